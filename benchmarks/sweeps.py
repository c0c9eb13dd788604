"""Runs with a planted best step and a planted collapse, and runs whose steps are all alike.

python -m benchmarks.sweeps --midi DIR --charts DIR --seeds 50
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import earmark
from benchmarks.gallery import FAILING, Given, Random, read_items
from earmark.chart import demo as charts
from earmark.midi import corruptions
from earmark.midi import demo as pieces

STEPS = range(500, 10_001, 500)
BEST, COLLAPSE = 5500, 8500
QUICK = {"midi": "note_f1,frechet,kernel_distance", "chart": None}

Collapse = Callable[[Sequence[Any], int, Random], Any]
"""Gives what a collapsed step makes of the item at a place, or None to leave it sound."""


def slipped(item: Any, share: float, random: Random) -> Any:
    """The item with a share of its notes wrong."""
    if isinstance(item, earmark.Piece):
        return corruptions.wrong_notes(item, share, random)
    times = item.times + (random.random(len(item.times)) < share) * random.uniform(-0.03, 0.03, len(item.times))
    types = item.types ^ (random.random(len(times)) < share)
    return earmark.Chart.from_hits(times, types, course=item.course, map=item.map)


def collapses(kind: str) -> dict[str, Collapse]:
    def failing(name: str, every: int) -> Collapse:
        generate = FAILING[kind][name][0]
        return lambda items, at, random: None if at % every else generate(Given(items[at], None, None, random))

    return {
        "one output": lambda items, at, random: slipped(items[0], 0.05, random),
        "three outputs": lambda items, at, random: slipped(items[at % 3], 0.05, random),
        "a third are empty": failing("silent", 3),
        "half are cut short": failing("cut short", 2),
        "looped": failing("looped", 1),
    }


def planted(items: Sequence[Any], collapse: Collapse | None) -> dict[int, list[Any]]:
    """A run that is best at `BEST`, and collapses from `COLLAPSE` if `collapse` is given."""
    random, run = np.random.default_rng(0), {}
    for step in STEPS:
        share = 0.04 + 0.03 * abs(step - BEST) / 500
        spoilt = [collapse(items, at, random) if collapse and step >= COLLAPSE else None for at in range(len(items))]
        run[step] = [
            slipped(item, share, random) if own is None else own for item, own in zip(items, spoilt, strict=True)
        ]
    return run


def false_alarms(result: earmark.Sweep) -> dict[str, bool]:
    best = result.best.values()
    return {
        "best": any(found["step"] is not None for found in best),
        "trend": any(found["trend"] not in ("none", "too few") for found in best),
        "collapse": result.collapse is not None,
    }


def equal_run(kind: str, seed: int, paired: bool, songs: int = 24) -> earmark.Sweep:
    """Independent draws of one generator: imitations of the reference, or new pieces of unequal lengths."""
    random = np.random.default_rng(seed)

    def draw() -> Any:
        number = int(random.integers(2**31))
        return (
            pieces.compose(number, int(random.integers(8, 40))) if kind == "midi" else charts.compose(number, bars=24)
        )

    human = [draw() for _ in range(songs)]
    run = {step: [slipped(item, 0.1, random) if paired else draw() for item in human] for step in STEPS}
    only = QUICK[kind] if paired or kind != "midi" else "frechet,kernel_distance,recall,coverage"
    return earmark.sweep(run, human, only=only, unpaired=not paired, progress=False, jobs=1, fresh=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, kind in (("midi", "midi"), ("charts", "chart")):
        parser.add_argument(f"--{flag}", dest=kind, metavar="DIR", help="a folder of human work")
    parser.add_argument("--seeds", type=int, default=50)
    given = vars(parser.parse_args())
    for kind in (kind for kind in QUICK if given[kind]):
        items = read_items(kind, given[kind], 24)
        for name, collapse in ({"no collapse": None} | collapses(kind)).items():
            result = earmark.sweep(planted(items, collapse), items, only=QUICK[kind], progress=False, jobs=1)
            best = {metric: found["step"] for metric, found in result.best.items()}
            print(f"{kind}, {name}: best {best}; collapse {result.collapse}", flush=True)
    counts = Counter()
    for seed in range(given["seeds"]):
        kind, paired = ("midi", "chart")[seed % 2], seed % 4 < 2
        counts.update(name for name, is_raised in false_alarms(equal_run(kind, seed, paired)).items() if is_raised)
        print(f"{seed + 1} runs of equal steps: {dict(counts)}", flush=True)


if __name__ == "__main__":
    main()
