"""One system against a baseline: a test for each metric, and what it means."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from earmark.analysis.bootstrap import SongTotals
from earmark.analysis.distances import some_rows
from earmark.analysis.sets import samples_for
from earmark.analysis.significance import Test, holm, jackknife_test, paired_tests, two_sample_tests
from earmark.analysis.summary import Items, songs_of, value_table
from earmark.core.errors import Undefined
from earmark.core.metric import Metric, with_settings
from earmark.core.sample import Sample
from earmark.run.plan import Plan
from earmark.run.results import Results

ALPHA = 0.05
_FEWEST_SONGS_FOR_SETS = 10


def contrast(
    plan: Plan, baseline: Results, system: Results, reference: Results | None, human: Mapping[str, float]
) -> list[dict[str, Any]]:
    """A row for each metric that either system has. `human` is the reference's value of each."""
    shared = {item["id"] for item in baseline.items} & {item["id"] for item in system.items}
    paired = 2 * len(shared) > min(len(baseline.items), len(system.items))
    by_item = [metric for metric in plan.runnable if metric.scope != "set"]
    tests = dict(
        zip(by_item, _item_tests(by_item, baseline.items, system.items, shared if paired else None), strict=True)
    )
    tests |= _set_tests(plan, baseline, system, reference, paired)
    tested = [metric for metric, test in tests.items() if test.p is not None]
    adjusted = dict(zip(tested, holm([tests[metric].p or 0.0 for metric in tested]), strict=True))
    before = SongTotals.of(_table(baseline.items, by_item), songs_of(baseline.items)).means()
    offsets = {m.name: mean - human[m.name] for m, mean in zip(by_item, before, strict=True) if m.name in human}
    return [
        {
            "metric": metric.name,
            "difference": test.difference,
            "ci": test.ci,
            "p": test.p,
            "p_adjusted": adjusted.get(metric),
            "paired": paired,
            "songs": test.songs,
            "verdict": _verdict(metric, test, adjusted.get(metric, 1.0), len(tested), offsets.get(metric.name)),
        }
        for metric in plan.runnable
        if (test := tests[metric]).difference is not None
    ]


def _verdict(metric: Metric, test: Test, p_adjusted: float, tests: int, from_human: float | None) -> str:
    if p_adjusted > ALPHA or not test.difference:
        return "too few" if test.least_p * max(tests, 1) > ALPHA else "unclear"
    if metric.role == "directional":
        return "better" if (test.difference > 0) == (metric.direction == "higher") else "worse"
    if from_human is not None and test.ci:
        # Across the reference, a real difference may still leave the two equally far from it.
        same_side = from_human * (from_human + test.difference) >= 0
        gains = [abs(from_human) - abs(from_human + change) for change in ([test.difference] if same_side else test.ci)]
        if min(gains) > 0 or (max(gains) < 0 and abs(from_human + test.difference) > abs(from_human)):
            return "nearer" if gains[0] > 0 else "further"
    return "higher" if test.difference > 0 else "lower"


def _table(items: Items, metrics: Sequence[Metric]) -> Any:
    """A metric whose best value is zero is compared by magnitude."""
    table = value_table(items, [metric.name for metric in metrics])
    return np.where([metric.direction == "zero" for metric in metrics], np.abs(table), table)


def _item_tests(metrics: Sequence[Metric], baseline: Items, system: Items, shared: set[str] | None) -> list[Test]:
    if not metrics or not baseline or not system:
        return [Test()] * len(metrics)
    if shared is None:
        return two_sample_tests(
            *(SongTotals.of(_table(items, metrics), songs_of(items)) for items in (baseline, system))
        )
    before, after = ([item for item in items if item["id"] in shared] for items in (baseline, system))
    differences = _table(after, metrics) - _table(before, metrics)
    # The same music at another resolution differs only by float noise, which is no finding.
    differences[np.abs(differences) <= 1e-12 * np.abs(_table(before, metrics))] = 0
    return paired_tests(differences, songs_of(before))


def _set_tests(
    plan: Plan, baseline: Results, system: Results, reference: Results | None, paired: bool
) -> dict[Metric, Test]:
    tests = {}
    resamples: dict[str, list[tuple[Sample, Sample]]] = {}
    for metric in (metric for metric in plan.runnable if metric.scope == "set"):
        measure = with_settings(metric.function, plan.settings)
        tests[metric] = Test()
        try:
            (first, *rest), (second, *_) = (samples_for(metric, plan, side, reference) for side in (baseline, system))
            if metric.statistic_name not in resamples:
                resamples[metric.statistic_name] = _resamples(first, second, paired)
            (first, second), *left_out = resamples[metric.statistic_name]
            songs = min(len(set(first.songs)), len(set(second.songs)))
            difference = float(measure(second, *rest) - measure(first, *rest))
            tests[metric] = Test(difference, songs=songs)
            if left_out:
                tests[metric] = jackknife_test(
                    difference, [measure(b, *rest) - measure(a, *rest) for a, b in left_out], songs
                )
        except Undefined:
            continue
    return tests


def _resamples(first: Sample, second: Sample, paired: bool) -> list[tuple[Sample, Sample]]:
    """The two samples at one size, since set measures are biased by it; then the same without each group of songs."""
    if paired:
        shared = set(first.ids) & set(second.ids)
        first, second = (
            side.subset([at for at, name in enumerate(side.ids) if name in shared]) for side in (first, second)
        )
    size = min(len(first), len(second))
    if not size:
        raise Undefined("the systems share no usable item")
    first, second = (side.subset(some_rows(len(side), size).tolist()) for side in (first, second))
    numbers = [np.unique(side.songs, return_inverse=True)[1] for side in (first, second)]
    songs = min(number.max() for number in numbers) + 1
    groups = 0 if songs < _FEWEST_SONGS_FOR_SETS else min(songs, 20 if size <= 300 else 10)
    kept = [[np.flatnonzero(number % groups != group).tolist() for number in numbers] for group in range(groups)]
    return [(first, second), *((first.subset(a), second.subset(b)) for a, b in kept)]
