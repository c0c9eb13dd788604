"""False alarms, power and coverage of earmark's tests and intervals, on seeded values whose truth is known."""

from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from earmark.analysis.set_tests import set_tests
from earmark.analysis.summary import summarise
from earmark.core.arrays import Array
from earmark.core.sample import Sample, Shelf
from earmark.core.scores import Key, Scores
from earmark.core.threads import one_blas_thread
from earmark.inputs.gathering import REFERENCE, REFERENCE_SET, SETS
from earmark.kinds import load_kind
from earmark.run.plan import Plan, make_plan
from earmark.run.settling import settle
from earmark.stats.bootstrap import SongTotals
from earmark.stats.extrapolation import intercept
from earmark.stats.frechet import Gaussian
from earmark.stats.significance import Test, paired_tests, two_sample_tests

Random = np.random.Generator

# Each has a mean of 0 and a deviation of 1.
SHAPES: dict[str, Callable[[Random, tuple[int, int]], Array]] = {
    "normal": lambda random, size: random.normal(size=size),
    "bounded": lambda random, size: random.uniform(-1, 1, size) * 3**0.5,
    "five levels": lambda random, size: random.binomial(4, 0.5, size) - 2.0,
    "yes or no": lambda random, size: random.choice([-1.0, 1.0], size),
    "heavy tails": lambda random, size: random.standard_t(3, size) / 3**0.5,
    "skewness 1": lambda random, size: (random.gamma(4, size=size) - 4) / 2,
    "skewness 2": lambda random, size: random.exponential(size=size) - 1,
}
STRONGLY_SKEWED = "skewness 2"
ITEMS_A_SONG = ("one", "mixed", "one large")
SONGS = (5, 10, 30, 200)
WIDTH = 16
SET_METRICS = ("frechet", "kernel_distance", "precision", "recall", "coverage")


class Side(NamedTuple):
    """One system's values. `items` is one of ITEMS_A_SONG."""

    songs: int
    deviation: float = 1.0
    items: str = "one"

    def draw(self, random: Random, shape: str, trials: int) -> tuple[Array, list[str]]:
        """A column for each trial, and each row's song. Where songs have several items, an eighth of those are NaN."""
        if self.items == "one":
            return self.deviation * SHAPES[shape](random, (self.songs, trials)), list(map(str, range(self.songs)))
        counts = 1 + np.arange(self.songs) * 3 % 8
        if self.items == "one large":
            counts[0] = counts.sum() // 2
        songs = np.repeat(np.arange(self.songs), counts)
        values = 0.8 * SHAPES[shape](random, (self.songs, trials))[songs]
        values += 0.6 * SHAPES[shape](random, values.shape)
        values[(random.random(values.shape) < 0.1) & (np.diff(songs, prepend=-1) == 0)[:, None]] = np.nan
        return self.deviation * values, list(map(str, songs))


def found(tests: Iterable[Test]) -> float:
    return float(np.mean([test.p is not None and test.p <= 0.05 for test in tests]))


def item_rate(sides: Sequence[Side], shape: str, trials: int, shift: float = 0.0) -> float:
    """How often a difference is found in one side's paired differences, or between two sides."""
    random = np.random.default_rng(0)
    *first, (values, songs) = (side.draw(random, shape, trials) for side in sides)
    if not first:
        return found(paired_tests(values + shift, songs))
    return found(two_sample_tests(SongTotals.of(*first[0]), SongTotals.of(values + shift, songs)))


def coverage(values: Array, songs: Sequence[str], truth: float = 0.0) -> float:
    """The share of columns whose interval holds the truth."""
    keys = [Key(str(row), song, song) for row, song in enumerate(songs)]
    summary = summarise(Scores(keys, list(map(str, range(values.shape[1]))), values))
    return float(np.mean([entry["ci"][0] <= truth <= entry["ci"][1] for entry in summary.values()]))


class Clips(NamedTuple):
    """One system's vectors. A song's items are alike, and an item's windows more so."""

    songs: int
    items: int = 1
    windows: int = 1

    def draw(self, random: Random, statistic: str, shift: float = 0.0, songs_seed: int | None = None) -> Scores:
        """Systems that are drawn with one `songs_seed` play the same songs."""
        of_songs = random if songs_seed is None else np.random.default_rng(songs_seed)
        vectors = shift + 0.8 * of_songs.normal(size=(self.songs, 1, 1, WIDTH))
        vectors = vectors + 0.5 * random.normal(size=(self.songs, self.items, 1, WIDTH))
        vectors = vectors + 0.33 * random.normal(size=(*self, WIDTH))
        shelf = Shelf()
        entries = [
            (f"{song}/{item}", str(song), shelf.put(vectors[song, item]))
            for song, item in product(range(self.songs), range(self.items))
        ]
        return Scores(samples={statistic: Sample.of(entries, shelf)})


class SetDesign(NamedTuple):
    first: Clips
    second: Clips
    paired: bool = False
    reference: Clips = Clips(100)


SET_DESIGNS = {
    "5 songs each": SetDesign(Clips(5, 2), Clips(5, 2)),
    "10 songs each": SetDesign(Clips(10), Clips(10)),
    "40 songs, 1 against 3 windows": SetDesign(Clips(40), Clips(40, windows=3)),
    "The same, paired": SetDesign(Clips(40), Clips(40, windows=3), paired=True),
    "20 against 200 songs": SetDesign(Clips(20), Clips(200)),
    "80 songs against 20 of 4 items": SetDesign(Clips(80), Clips(20, items=4)),
    "200 songs each, reference of 20": SetDesign(Clips(200), Clips(200), reference=Clips(20)),
}


def set_plan(metrics: Sequence[str] = SET_METRICS) -> Plan:
    """The set measures are the same functions on every embedding, so MIDI's stand for all, and need no weights."""
    kind = load_kind("midi")
    return make_plan(kind, settle(kind, {"embedding": "notation"}, None), metrics, {REFERENCE, REFERENCE_SET, SETS})


def set_rates(design: SetDesign, trials: int, shift: float = 0.0, metrics: Sequence[str] = SET_METRICS) -> list[float]:
    """How often each metric finds a difference, if each of the second system's dimensions is moved by `shift`."""
    plan, random, tests = set_plan(metrics), np.random.default_rng(0), []
    statistic = plan.metrics[0].per_item.name
    for _ in range(trials):
        seed = int(random.integers(2**32)) if design.paired else None
        systems = {
            "a": design.first.draw(random, statistic, 0.0, seed),
            "b": design.second.draw(random, statistic, shift, seed),
        }
        reference = design.reference.draw(random, statistic)
        tests.append(set_tests(plan, systems, reference, {"b": design.paired}).tests["b"])
    return [found(trial.get(name, Test()) for trial in tests) for name in metrics]


def extrapolation_error(vectors: int, width: int, trials: int) -> float:
    """The mean size of the error of `frechet_inf` where the true distance is 1."""
    random, truth = np.random.default_rng(0), Gaussian(np.zeros(width), np.eye(width))
    values = [intercept([random.normal(width**-0.5, 1, (vectors, width))], vectors, truth) for _ in range(trials)]
    return float(np.abs(np.subtract(values, 1)).mean())


ITEM_DESIGNS: dict[str, Callable[[int], list[list[Side]]]] = {
    "Paired": lambda songs: [[Side(songs)]],
    "Paired, unequal items a song": lambda songs: [[Side(songs, items=items)] for items in ITEMS_A_SONG[1:]],
    "Unpaired": lambda songs: [[Side(songs), Side(songs)]],
    "Unpaired, twice the spread, against 200": lambda songs: [[Side(songs, 2), Side(200)]],
    "Unpaired, the same or half the spread, against 200": lambda songs: [[Side(songs, s), Side(200)] for s in (1, 0.5)],
    "Unpaired, unequal items a song and spread": lambda songs: [[Side(songs, 2, "mixed"), Side(songs)]],
}


def standard_shift(sides: Sequence[Side]) -> float:
    """Three standard errors, if each song were one item."""
    return 3 * sum(side.deviation**2 / side.songs for side in sides) ** 0.5


def _print(title: str, headings: Iterable[object], rows: Iterable[tuple[str, Iterable[str]]]) -> None:
    columns = [title, *map(str, headings)]
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name, cells in rows:
        print(f"| {' | '.join([name, *cells])} |", flush=True)


def _item_cell(designs: list[list[Side]], trials: int) -> str:
    shapes = [shape for shape in SHAPES if shape != STRONGLY_SKEWED]
    alarms = max(item_rate(sides, shape, trials) for sides, shape in product(designs, shapes))
    return f"{100 * alarms:.1f} / {100 * item_rate(designs[0], 'normal', trials, standard_shift(designs[0])):.0f}"


def _coverage_cell(songs: int, shape: str, trials: int) -> str:
    draws = (Side(songs, items=items).draw(np.random.default_rng(0), shape, trials) for items in ITEMS_A_SONG[:2])
    return f"{100 * min(coverage(*drawn) for drawn in draws):.1f}"


def _set_cells(design: SetDesign, trials: int) -> list[str]:
    rates = zip(set_rates(design, trials), set_rates(design, trials // 4, shift=0.5), strict=True)
    return [f"{100 * alarms:.1f} / {100 * power:.0f}" for alarms, power in rates]


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.simulations", description=__doc__)
    parser.add_argument("--trials", type=int, default=1600, help="for each design; set metrics get an eighth as many")
    trials = parser.parse_args().trials
    # The rates are nearest to their limits with the fewest songs, so those get more trials.
    sizes = [(songs, 3 * trials if songs == min(SONGS) else trials) for songs in SONGS]
    _print(
        "Songs: worst false alarms / power at 3 standard errors, %",
        SONGS,
        ((name, [_item_cell(designs(songs), runs) for songs, runs in sizes]) for name, designs in ITEM_DESIGNS.items()),
    )
    _print(
        "Songs: coverage of the 95% interval, %",
        SONGS,
        ((shape, [_coverage_cell(songs, shape, runs) for songs, runs in sizes]) for shape in SHAPES),
    )
    _print(
        "False alarms / power at half a deviation, %",
        SET_METRICS,
        ((name, _set_cells(design, trials // 8)) for name, design in SET_DESIGNS.items()),
    )
    widths = (64, 128)
    errors = [f"{extrapolation_error(20_000, width, 10):.3f}" for width in widths]
    _print("Dimensions: error of `frechet_inf` at a true distance of 1", widths, [("20,000 vectors", errors)])


if __name__ == "__main__":
    with one_blas_thread():
        main()
