"""How well the chart profile reads offsets, jitter and damage that were put into human charts.

Run `python -m benchmarks.chart_checks --taiko DIR --songs DIR --steps DIR`, with any of the three.
"""

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

import earmark
from benchmarks.play import row
from benchmarks.timing import files_in
from earmark import Chart
from earmark.chart import corruptions, read_charts
from earmark.chart.courses import COURSES
from earmark.chart.flaws import flaw
from earmark.chart.lag import whole_offset_ms
from earmark.chart.song import Song, estimated_map
from earmark.core.arrays import event_f1

Songs = dict[str, list[Chart]]
Change = Callable[[Chart], Chart]
RANDOM = np.random.default_rng(0)


def late(chart: Chart, ms: float, deviation: float = 0) -> Chart:
    return chart.with_hits(chart.times + RANDOM.normal(ms, deviation, len(chart.times)) / 1000, chart.types)


def misread(offsets: list[float | None], ms: float) -> int:
    return np.count_nonzero(~(np.abs(np.array(offsets, dtype=float) - ms) <= 3))


def offsets_by_notes(songs: Songs) -> None:
    """Each course, made late, against a reference that has notes."""
    shifts = (0, 20, 150, 500, 1000)
    courses = [chart for charts in songs.values() for chart in charts]
    cases = {
        "The course itself": [(chart, chart) for chart in courses],
        "The next course of its song": [pair for charts in songs.values() for pair in pairwise(charts)],
        "Itself, with the chart's bars reversed": [(corruptions.reversed_bars(chart, 1), chart) for chart in courses],
    }
    row("Offsets misread, against", *(f"{ms} ms late" for ms in shifts))
    for label, pairs in cases.items():
        found = {ms: [whole_offset_ms(late(chart, ms).against(ref)) for chart, ref in pairs] for ms in shifts}
        row(f"{label} ({len(pairs)})", *(misread(offsets, ms) for ms, offsets in found.items()))


def timing_by_map(courses: list[Chart]) -> None:
    """Each course against its own map, without the reference's notes."""
    score, others = earmark.Scorer("on_grid,phase_offset_ms"), np.roll(np.arange(len(courses)), 10)

    def scattered(chart: Chart, count: int) -> Chart:
        return Chart.from_hits(RANDOM.uniform(chart.times[0], chart.times[-1], count))

    cases = [(f"{ms} ms late", ms, [late(chart, ms) for chart in courses]) for ms in (0, 30, 60, 120)]
    cases += [(f"20 ms late, deviation {by} ms", 20, [late(chart, 20, by) for chart in courses]) for by in (4, 15, 30)]
    cases += [
        ("Random", None, [scattered(chart, len(chart.times)) for chart in courses]),
        ("8 random notes", None, [scattered(chart, 8) for chart in courses]),
        ("Another song's", None, [courses[at] for at in others]),
    ]
    row("Notes", "Mean `on_grid`", "Courses without an offset", "Offsets misread by over 3 ms")
    for label, ms, charts in cases:
        values = [score(chart, human.map) for chart, human in zip(charts, courses, strict=True)]
        offsets = [own["phase_offset_ms"] for own in values if own["phase_offset_ms"] is not None]
        on_grid = np.nanmean(np.array([own["on_grid"] for own in values], dtype=float))
        row(label, f"{on_grid:.2f}", len(values) - len(offsets), "" if ms is None else misread(offsets, ms))


def set_distances(songs: Songs) -> None:
    """Every other song, changed, against the rest."""
    named = [{f"{name} {chart.course}": chart for chart in charts} for name, charts in songs.items()]
    ours, theirs = ({name: chart for song in named[first::2] for name, chart in song.items()} for first in (0, 1))
    changes: dict[str, Change] = {
        "None": lambda chart: chart,
        "Rounded to whole milliseconds": lambda chart: chart.with_hits(chart.times.round(3), chart.types),
        "Jitter of up to 3 ms": lambda chart: corruptions.jitter(chart, 3, RANDOM),
        "Jitter of up to 20 ms": lambda chart: corruptions.jitter(chart, 20, RANDOM),
        "A fifth of the colours flipped": lambda chart: corruptions.type_shuffle(chart, 0.2, RANDOM),
        "Two bursts of notes added": lambda chart: corruptions.bursts(chart, 2, RANDOM),
        "A fifth of the notes dropped": lambda chart: corruptions.density_scale(chart, 0.8, RANDOM),
    }
    row("Change", "`frechet`", "`frechet` with `--embedding profile`", "Mean `human_closeness`")
    calibration = earmark.calibrate(theirs, jobs=1)
    for label, change in changes.items():
        charts, options = {name: change(chart) for name, chart in ours.items()}, {"unpaired": True, "jobs": 1}
        felt = earmark.evaluate(charts, theirs, only="frechet,human_closeness", calibration=calibration, **options)
        paper = earmark.evaluate(charts, theirs, only="frechet", embedding="profile", **options)
        closeness = felt.summary["human_closeness"]["mean"]
        row(label, f"{felt.sets['frechet']:.2f}", f"{paper.sets['frechet']:.2f}", f"{closeness:.2f}")


def flaws(songs: Songs) -> None:
    pairs = [(chart, ref) for charts in songs.values() for chart in charts for ref in (None, *charts)]
    found = sum(flaw(chart.against(ref) if ref else chart, ref) is not None for chart, ref in pairs)
    print(f"Flaws, alone and against each course of the song: {found} in {len(pairs)} cases")


def estimated_maps(folder: Path) -> None:
    """Each file's Oni course by its own map, and by the map that is estimated from the audio beside it."""
    score = earmark.Scorer("on_grid,phase_offset_ms")
    row("Song", "Tempo, authored and estimated", "Bar line F1", "`on_grid` by each", "Offset", "`onset_support`")
    for file in files_in(folder, [".tja"]):
        chart, audio = read_charts(file)["oni"], file.with_suffix(".ogg")
        maps = chart.map, estimated_map(Song(str(audio)).clip, "madmom")
        values = [score(chart, bars) for bars in maps]
        heard = earmark.evaluate([chart, late(chart, 60)], audio=str(audio), only="onset_support", jobs=1)
        row(
            file.stem,
            ", ".join(f"{np.median(bars.tempo_at(chart.times)):.1f}" for bars in maps),
            f"{event_f1(maps[1].edges, maps[0].edges, 0.07):.2f}",
            ", ".join(f"{own['on_grid']:.2f}" for own in values),
            values[1]["phase_offset_ms"],
            ", ".join(f"{item['values']['onset_support']:.2f}" for item in heard.items),
        )


def lane_sequences(folder: Path) -> None:
    """Every other song by a calibration of the rest."""
    files = files_in(folder, [".sm", ".ssc"])
    calibration, names = earmark.calibrate(files[1::2], jobs=1), "unseen_rate,transition_familiarity"
    print("Charts in the calibration:", {course: calibration.counts[course] for course in calibration.bands})
    for name, entry in earmark.evaluate(files[::2], only=names, calibration=calibration, jobs=1).summary.items():
        print(f"`{name}` of {entry['n']} other charts: {entry['mean']:.2f}")


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.chart_checks", description=__doc__)
    parser.add_argument("--taiko", type=Path, metavar="DIR", help="TJA files")
    parser.add_argument("--songs", type=Path, metavar="DIR", help="TJA files, each with an Ogg file of its name")
    parser.add_argument("--steps", type=Path, metavar="DIR", help="StepMania files")
    options = parser.parse_args()
    if options.taiko:
        read = {file.stem: read_charts(file) for file in files_in(options.taiko, [".tja"])}
        songs = {
            name: [replace(found[course], song=None) for course in COURSES if isinstance(found.get(course), Chart)]
            for name, found in read.items()
        }
        offsets_by_notes(songs)
        timing_by_map([chart for charts in songs.values() for chart in charts])
        set_distances(songs)
        flaws(songs)
    if options.songs:
        estimated_maps(options.songs)
    if options.steps:
        lane_sequences(options.steps)


if __name__ == "__main__":
    main()
