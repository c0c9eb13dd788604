"""Time and memory at the far end: `python -m benchmarks.scale --help`."""

import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

import earmark
from benchmarks.features import corpus
from benchmarks.timing import Usage, files_in, shell
from earmark.kinds import KINDS

_VECTORS = """
import earmark, numpy as np
a, b = np.random.default_rng(0).normal(size=(2, 50_000, 128))
earmark.frechet_distance(a, b), earmark.kernel_distance(a, b), earmark.neighbourhoods(a, b)
"""


def midi(folder: Path, scratch: Path) -> Iterator[tuple[str, Usage]]:
    files = files_in(folder, KINDS["midi"].suffixes)
    few, many = (corpus(files, count, scratch / f"midi{count}") for count in (10_000, 100_000))
    yield "10,000 MIDI files, one core", shell("earmark", "eval", few, "--json", "--jobs", 1)
    yield "10,000 MIDI files, two cores", shell("earmark", "eval", few, "--json", "--jobs", 2)
    yield "100,000 MIDI files, two cores", shell("earmark", "eval", many, "--json", "--jobs", 2)


def audio(folder: Path, scratch: Path) -> Iterator[tuple[str, Usage]]:
    clip = earmark.audio.read(files_in(folder, KINDS["audio"].suffixes)[0])
    soundfile.write(scratch / "clip.flac", clip.source[: 3 * clip.rate], clip.rate)
    for count in (500, 2000):
        clips = corpus([scratch / "clip.flac"], count, scratch / f"audio{count}")
        yield (
            f"{count:,} pairs of 3 s clips (CLAP from its cache)",
            shell("earmark", "eval", clips, "--ref", clips, "--json"),
        )
    with soundfile.SoundFile(hour := scratch / "hour.flac", "w", 48_000, 2) as file:
        for _ in range(120):
            file.write(np.resize(clip.source, 30 * 48_000).repeat(2).reshape(-1, 2))
    yield "An hour of 48 kHz stereo against itself", shell("earmark", "eval", hour, "--ref", hour, "--caption", "music")


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.scale")
    parser.add_argument("--midi", type=Path, metavar="DIR", help="its files are linked until there are 100,000")
    parser.add_argument("--audio", type=Path, metavar="DIR", help="its first clip is repeated")
    parser.add_argument("--vectors", action="store_true", help="the set measures on 50,000 vectors a side")
    options = parser.parse_args()

    def runs(scratch: Path) -> Iterator[tuple[str, Usage]]:
        yield from midi(options.midi, scratch) if options.midi else ()
        yield from audio(options.audio, scratch) if options.audio else ()
        if options.vectors:
            yield "Set measures, 50,000 against 50,000 vectors of 128", shell("python", "-c", _VECTORS)

    print("| Work | Wall time | Peak memory of the largest process |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for work, used in runs(Path(scratch)):
            print(f"| {work} | {used.wall:.1f} s | {used.megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
