"""Set metrics in a comparison: the systems are cut to one size, and groups of songs are left out in turn."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from earmark.analysis.documents import Estimate
from earmark.analysis.sets import measure_of, samples_for
from earmark.core.arrays import Array
from earmark.core.embedding import Embedding
from earmark.core.errors import Undefined
from earmark.core.metric import Metric, Step
from earmark.core.sample import Sample
from earmark.core.scores import Scores
from earmark.run.plan import Plan
from earmark.stats.equal_sizes import Songs, cut, equal_shapes
from earmark.stats.set_metrics import extrapolates
from earmark.stats.significance import FEWEST_SONGS, Test, difference_of, jackknife_test
from earmark.stats.student import Spread

Measure = Callable[[Sample], float]


class SetTests(NamedTuple):
    """Both are by system, and then by metric.

    tests: each later system minus the first, where both have a value.
    estimates: the values that were tested, and the items that each rests on. The `mean` is None where the metric is
        undefined on a system, or the system has too few usable songs to be cut to one size with the others.
    """

    tests: dict[str, dict[str, Test]]
    estimates: dict[str, dict[str, Estimate]]


class Measured(NamedTuple):
    """A metric on a cut sample. `left_out` has its value without each group of songs, or is None if one has none."""

    value: float
    left_out: Array | None
    songs: int
    items: int

    def estimate(self, metric: Metric) -> Estimate:
        ci = None if self.left_out is None else Spread.of_left_out(self.left_out).interval(self.value, metric.bounds)
        return {"mean": self.value, "ci": ci, "n": self.items}

    def minus(self, baseline: "Measured") -> Test:
        difference = difference_of(baseline.value, self.value)
        if self.left_out is None or baseline.left_out is None:
            return Test(difference, songs=self.songs)
        return jackknife_test(difference, self.left_out - baseline.left_out, self.songs)


def set_tests(
    plan: Plan, systems: Mapping[str, Scores], reference: Scores | None, paired: Mapping[str, bool]
) -> SetTests:
    """`paired` says for each later system whether its ids pair with the first's."""
    first, *later = systems
    found = SetTests({name: {} for name in later}, {name: {} for name in systems})
    for statistic, metrics in by_statistic(plan).items():
        samples = {name: sample for name, scores in systems.items() if (sample := scores.samples.get(statistic))}
        of_vectors, measured = is_embedding(metrics[0].per_item), {}
        partners = [first, *(name for name in later if paired[name])] if first in samples else []
        for name, songs in _cut_together(samples, first, partners, of_vectors).items():
            measures = measures_of(plan, metrics, systems[name], reference)
            measured[name] = measure_cut(measures, samples[name], songs, of_vectors)
        for metric in metrics:
            values = {name: own[metric.name] for name, own in measured.items() if metric.name in own}
            for name in systems:
                none: Estimate = {"mean": None, "ci": None, "n": len(samples.get(name, ()))}
                found.estimates[name][metric.name] = values[name].estimate(metric) if name in values else none
                if name != first and name in values and first in values:
                    found.tests[name][metric.name] = values[name].minus(values[first])
    return found


def by_statistic(plan: Plan) -> dict[str, list[Metric]]:
    """The set metrics that can run, by the name of what they take of each item."""
    grouped = defaultdict(list)
    for metric in plan.runnable:
        if metric.scope == "set":
            grouped[metric.per_item.name].append(metric)
    return grouped


def is_embedding(statistic: Step) -> bool:
    return isinstance(statistic.model, Embedding) and statistic.function == statistic.model.of


def _cut_together(
    samples: Mapping[str, Sample], first: str, partners: Sequence[str], of_vectors: bool
) -> dict[str, Songs]:
    """The songs to keep of each system. They join from the largest down, unless that leaves the others too little."""
    sizes = {name: len(set(sample.songs)) for name, sample in samples.items()}
    # The baseline is in every test, so it joins before the rest, unless it is too small for any.
    order = sorted(samples, key=lambda name: (name != first or sizes[name] < FEWEST_SONGS, -sizes[name]))
    kept: dict[str, Songs] = {}
    needed = 1.0
    for name in order:
        joined = {member: samples[member] for member in samples if member in kept or member == name}
        shapes = equal_shapes(joined, [member for member in partners if member in joined], of_vectors)
        songs = len(shapes[name])
        if songs >= needed:
            kept = shapes
            if len(kept) == 2:
                needed = _enough_of(songs)
    return kept


def _enough_of(songs: int) -> float:
    """How many of the songs that two systems could be tested on must remain when more systems join them."""
    return max(songs / 4, min(0.75 * songs, 10), min(songs, FEWEST_SONGS))


def measures_of(
    plan: Plan, metrics: Sequence[Metric], scores: Scores, reference: Scores | None
) -> list[tuple[Metric, Measure]]:
    """Each metric that has what it needs, as a function of one sample. What it finds of the reference is kept there."""

    def bound(metric: Metric) -> Measure:
        measure, (_, *others) = measure_of(plan, metric), samples_for(plan, metric, scores, reference)
        return lambda sample: float(measure(sample, *others))

    measures = []
    for metric in metrics:
        with suppress(Undefined):  # Each system's report gives the reason.
            measures.append((metric, bound(metric)))
    return measures


def measure_cut(
    measures: Sequence[tuple[Metric, Measure]], sample: Sample, songs: Songs, of_vectors: bool
) -> dict[str, Measured]:
    anywhere = any(getattr(metric.per_item.model, "passages", False) for metric, _ in measures)
    whole, measured = cut(sample, songs, of_vectors, anywhere), {}
    by_groups = defaultdict(list)
    for metric, measure in measures:
        with suppress(Undefined):
            measured[metric.name] = Measured(measure(whole), None, len(songs), len(whole))
            by_groups[_groups(metric, len(songs), len(whole))].append((metric.name, measure))
    for groups, members in by_groups.items():
        left_out = defaultdict(list)
        for group in range(groups):  # The metrics share each sample's features, and only one sample's are held.
            rest = cut(whole, [song for at, song in enumerate(songs) if at % groups != group], of_vectors)
            for name, measure in members:
                with suppress(Undefined):
                    left_out[name].append(measure(rest))
            rest.features.clear()
        for name, values in left_out.items():
            if len(values) == groups:
                measured[name] = measured[name]._replace(left_out=np.array(values))
    return measured


def _groups(metric: Metric, songs: int, items: int) -> int:
    """More groups give a steadier error, and each costs one more run of the metric."""
    if songs < FEWEST_SONGS:
        return 0
    if extrapolates(metric):  # A small set is quick, and cannot spare a quarter of its vectors.
        return min(songs, 8 if items < 30 else 4)
    return min(songs, 20 if items <= 300 else 10)
