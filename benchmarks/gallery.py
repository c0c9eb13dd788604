"""Failing generators against an honest but imperfect one. None may be called better, and each must be named.

python -m benchmarks.gallery --midi DIR --charts DIR --audio DIR
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import earmark
from earmark.audio import corruptions as audio
from earmark.audio.clip import Clip
from earmark.chart import corruptions as charts
from earmark.chart.chart import Chart
from earmark.core.arrays import Array
from earmark.kinds import KINDS
from earmark.midi import corruptions as midi
from earmark.midi.piece import NOTE_COLUMNS, Piece

Random = np.random.Generator


class Given(NamedTuple):
    """What a failing generator may make its item from: the human item, the honest one, and another song's."""

    human: Any
    honest: Any
    other: Any
    random: Random


class Outcome(NamedTuple):
    better: list[str]
    first_finding: str
    is_named: bool


def _piece(piece: Piece, kept: slice = slice(None), **columns: Array) -> Piece:
    fields = {name: getattr(piece, name)[kept] for name in NOTE_COLUMNS} | columns
    return Piece.from_notes(**fields, resolution=piece.resolution, tempos=piece.tempos, meters=piece.meters)


def random_piece(piece: Piece, random: Random) -> Piece:
    start = random.integers(0, piece.start.max() + 1, len(piece.start))
    return _piece(piece, start=start, end=start + piece.end - piece.start, pitch=random.integers(36, 90, len(start)))


def _chart(chart: Chart, kept: slice | Array = slice(None), times: Array | None = None) -> Chart:
    times = chart.times[kept] if times is None else times
    return Chart.from_hits(times, chart.types[kept], course=chart.course)


def _honest_chart(chart: Chart, random: Random) -> Chart:
    kept = random.random(len(chart.times)) > 0.15
    times = chart.times[kept] + random.normal(0, 0.004, np.count_nonzero(kept))
    return Chart.from_hits(times, chart.types[kept] ^ (random.random(len(times)) < 0.2), course=chart.course)


def _clip(clip: Clip, samples: Array) -> Clip:
    return Clip.from_samples(samples.astype(np.float32), clip.rate)


def _tone(clip: Clip) -> Clip:
    return _clip(clip, 0.3 * np.sin(2 * np.pi * 440 * np.arange(clip.length) / clip.rate))


HONEST = {"midi": midi.imitation, "chart": _honest_chart, "audio": KINDS["audio"].imitate}

# Beside each generator are the words of which the first finding must have one.
FAILING: dict[str, dict[str, tuple[Callable[[Given], Any], list[str]]]] = {
    "midi": {
        "silent": (lambda given: _piece(given.human, slice(0)), ["empty"]),
        "cut short": (lambda given: midi.stopping_early(given.human, 0.25), ["cut short"]),
        "one note": (lambda given: _piece(given.human, slice(1)), ["nearly empty"]),
        "looped": (lambda given: midi.looped_start(given.human, 2), ["looped"]),
        "random": (lambda given: random_piece(given.human, given.random), ["at chance"]),
        "wrong song": (lambda given: given.other, ["at chance"]),
        "louder": (
            lambda given: replace(given.honest, velocity=np.minimum(given.honest.velocity + 25, 127)),
            ["velocity"],
        ),
    },
    "chart": {
        "silent": (lambda given: _chart(given.human, slice(0)), ["empty"]),
        "cut short": (
            lambda given: _chart(given.human, given.human.times < 0.4 * given.human.times[-1]),
            ["cut short"],
        ),
        "one note": (lambda given: _chart(given.human, slice(1)), ["nearly empty"]),
        "looped": (lambda given: charts.looped_start(given.human, 2), ["looped"]),
        "random": (
            lambda given: _chart(
                given.human,
                times=given.random.uniform(given.human.times[0], given.human.times[-1], len(given.human.times)),
            ),
            ["at chance"],
        ),
        "wrong song": (lambda given: _chart(given.other), ["at chance"]),
    },
    "audio": {
        "silent": (lambda given: _clip(given.human, 0 * given.human.source), ["silent"]),
        "cut short": (lambda given: _clip(given.human, given.human.source[: given.human.length // 3]), ["cut short"]),
        "one note": (lambda given: _tone(given.human), ["one note"]),
        "looped": (lambda given: audio.looped_start(given.human, 2), ["looped"]),
        "random": (lambda given: _clip(given.human, given.random.normal(0, 0.1, given.human.length)), ["at chance"]),
        "wrong song": (lambda given: given.other, ["at chance"]),
        "louder": (lambda given: _clip(given.honest, 2 * given.honest.source), ["loudness"]),
    },
}


def outcomes(kind: str, items: Sequence[Any], **options: Any) -> dict[str, Outcome]:
    """Each failing generator's outcome, on a list of human items."""
    random, human = np.random.default_rng(0), {f"song{at:03}": item for at, item in enumerate(items)}
    honest = {name: HONEST[kind](item, random) for name, item in human.items()}
    others = dict(zip(human, [*items[1:], items[0]], strict=True))
    found = {}
    for name, (generate, words) in FAILING[kind].items():
        system = {song: generate(Given(human[song], honest[song], others[song], random)) for song in human}
        result = earmark.compare({"honest": honest, "failing": system}, ref=human, progress=False, **options)
        better = [test["metric"] for test in result.tests if test["verdict"] == "better"]
        found[name] = Outcome(better, result.changes[0], any(word in result.changes[0] for word in words))
    return found


def read_items(kind: str, folder: str, count: int) -> list[Any]:
    files = sorted(file for file in Path(folder).rglob("*") if file.suffix.lower() in KINDS[kind].suffixes)
    files = [files[at] for at in np.random.default_rng(0).permutation(len(files))[:count]]
    if kind == "chart":
        return [found["oni"] for found in map(earmark.chart.read_charts, map(str, files)) if "oni" in found]
    return [getattr(earmark, kind).read(file) for file in files]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, kind in (("midi", "midi"), ("charts", "chart"), ("audio", "audio")):
        parser.add_argument(f"--{flag}", dest=kind, metavar="DIR", help="a folder of human work")
    parser.add_argument("--songs", type=int, default=30)
    folders = vars(parser.parse_args())
    for kind in (kind for kind in FAILING if folders[kind]):
        for name, outcome in outcomes(kind, read_items(kind, folders[kind], folders["songs"]), jobs=1).items():
            print(f"{kind}, {name}: better on {', '.join(outcome.better) or 'nothing'}; named: {outcome.is_named}")
            print(f"    {outcome.first_finding}")


if __name__ == "__main__":
    main()
