"""Print one Markdown table of timings for the folders that are given."""

import os
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, print_table


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--midi", type=Path, metavar="DIR", help="songs, for the ratios against smg-metrics and muspy")
    parser.add_argument("--long-midi", type=Path, metavar="DIR", help="its two largest files are the long pair")
    parser.add_argument("--audit", type=Path, metavar="DIR", help="160 MIDI songs or more, to time a default audit")
    parser.add_argument("--charts", type=Path, metavar="DIR", help="charts with their own timing maps")
    parser.add_argument("--audio", type=Path, metavar="DIR", help="clips of 30 s")
    parser.add_argument("--files", type=int, default=20, help="how many files a slow peer is given")
    options = parser.parse_args()
    # Before NumPy and torch load: every ratio is for one thread.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))

    def rows() -> Iterator[Row]:
        if options.midi:
            from benchmarks import midi

            yield from midi.rows(options.midi, options.files, options.long_midi)
        if options.audit:
            from benchmarks import midi

            yield midi.audit_row(options.audit)
        if options.charts:
            from benchmarks import charts

            yield from charts.rows(options.charts)
        if options.audio:
            from benchmarks import audio

            yield from audio.rows(options.audio, options.files)

    print_table(rows())


main()
