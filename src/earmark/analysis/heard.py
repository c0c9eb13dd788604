"""The items of a listening test in one order, with each metric's values for them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from earmark.analysis.contest import are_paired
from earmark.analysis.documents import Estimate
from earmark.analysis.evaluation import Evaluation
from earmark.analysis.set_tests import set_tests
from earmark.analysis.sets import set_value
from earmark.core.arrays import Array
from earmark.core.metric import Metric
from earmark.core.scores import Scores
from earmark.inputs.ratings import Answer
from earmark.inputs.study import Heard
from earmark.stats import agreement as formulas
from earmark.stats.agreement import Answers


class MetricValues(NamedTuple):
    """A metric's value for each item, with the commonest `reason` for a NaN. A set metric has its own `estimates`."""

    metric: Metric
    values: Array
    reason: str
    estimates: Sequence[Estimate] | None = None


class Items:
    """What the listeners heard, in a fixed order. A file with several groups has the mean of their values."""

    def __init__(
        self, heard: Iterable[Heard], scores: Mapping[str, Scores], songs: Mapping[Heard, str], may_pair: bool
    ) -> None:
        self.heard = sorted(heard)
        rows = defaultdict(list)
        for system, own in scores.items():
            for row, key in enumerate(own.keys):
                for group in {"", (key.group or "").casefold()}:
                    rows[Heard(system, key.source, group)].append(row)
        self.rows = [rows[item] for item in self.heard]
        self.scores = {name: self._only_heard(name, scores[name]) for name in sorted(scores)}
        self.parts = [scores[item.system].rows(own) for item, own in zip(self.heard, self.rows, strict=True)]
        self.flaws = [next((f.cause for f in part.flaws if f), None) if part else "unreadable" for part in self.parts]
        self.song_names = [songs[item._replace(group="")] for item in self.heard]
        owners = ["" if may_pair else item.system for item in self.heard]
        self.songs = _numbered(list(zip(owners, self.song_names, strict=True)))
        self.units = {"item": np.arange(len(self.heard)), "system": _numbered([item.system for item in self.heard])}

    def _only_heard(self, system: str, scores: Scores) -> Scores:
        rows = {row for item, own in zip(self.heard, self.rows, strict=True) if item.system == system for row in own}
        kept = scores.rows(sorted(rows))
        ids = set(kept.ids)
        samples = {name: s.subset([at for at, i in enumerate(s.ids) if i in ids]) for name, s in kept.samples.items()}
        return replace(kept, samples=samples)

    def column(self, metric: Metric) -> MetricValues:
        reasons = [own[metric.name] for part in self.parts for own in part.reasons if metric.name in own]
        values = np.array([known_mean(part.column(metric.name)) for part in self.parts])
        return MetricValues(metric, values, _commonest(reasons))

    def of_set(self, metric: Metric, evaluation: Evaluation, estimates: Sequence[Estimate]) -> MetricValues:
        found = {
            name: set_value(evaluation.plan, metric, own, evaluation.reference) for name, own in self.scores.items()
        }
        values = [
            known_mean(np.array([found[item.system].each.get(name, np.nan) for name in part.ids]))
            for item, part in zip(self.heard, self.parts, strict=True)
        ]
        return MetricValues(
            metric, np.array(values), _commonest([v.reason for v in found.values() if v.reason]), estimates
        )

    def answers(self, given: Sequence[Answer]) -> Answers:
        """They are sorted, so that the order of the rows moves nothing. An answer without a rater has its own."""
        place, given = {item: at for at, item in enumerate(self.heard)}, sorted(given)
        rivals = [place[answer.rival] for answer in given if answer.rival]
        return Answers(
            np.array([place[answer.item] for answer in given]),
            np.array(rivals) if rivals else None,
            np.array([answer.value for answer in given]),
            _numbered([(answer.rater, 0 if answer.rater else at) for at, answer in enumerate(given)]),
        )


def measures_of(
    evaluation: Evaluation, metrics: Sequence[Metric], items: Items, may_pair: bool
) -> Iterator[MetricValues]:
    first = next(iter(items.scores.values()))
    paired = {name: may_pair and are_paired(first, own) for name, own in items.scores.items()}
    estimates = set_tests(evaluation.plan, items.scores, evaluation.reference, paired).estimates
    none: Estimate = {"mean": None, "ci": None, "n": 0}
    for metric in metrics:
        if metric.scope == "set":
            yield items.of_set(metric, evaluation, [estimates[name].get(metric.name, none) for name in items.scores])
        else:
            yield items.column(metric)


def by_unit(values: Array, units: Array) -> Array:
    return formulas.means(values, units, np.ones((1, len(units))), units.max() + 1)[0]


def known_mean(values: Array) -> float:
    return float(np.nanmean(values)) if known_count(values) else np.nan


def known_count(values: Array) -> int:
    return int(np.count_nonzero(~np.isnan(values)))


def or_null(value: Array | float) -> float | None:
    return None if np.isnan(value) else float(value)


def _numbered(names: Sequence[Any]) -> Array:
    number = {name: at for at, name in enumerate(sorted(set(names)))}
    return np.array([number[name] for name in names])


def _commonest(reasons: Sequence[str]) -> str:
    return Counter(reasons).most_common(1)[0][0] if reasons else ""
