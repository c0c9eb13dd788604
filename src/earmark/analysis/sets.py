"""The one way in which set metrics are called, for a report, a comparison and an audit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from earmark.core.errors import Undefined
from earmark.core.metric import Metric
from earmark.core.sample import Sample
from earmark.core.scores import Scores
from earmark.run.plan import Plan
from earmark.run.score import as_number, reason_for


@dataclass
class SetValue:
    """A set metric's value or `reason`, with the samples that it rests on, its parts, and its value for each item."""

    value: float | None = None
    reason: str = ""
    samples: Sequence[Sample] = ()
    details: dict[str, float] = field(default_factory=dict)
    each: Mapping[str, float] = field(default_factory=dict)


@contextmanager
def _as_undefined(metric: Metric) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:  # A fault in one metric costs only that value.
        raise Undefined(reason_for(metric.name, error)) from error


def measure_of(plan: Plan, metric: Metric) -> Callable[..., float]:
    """The metric as a function of samples, which gives a finite number or raises `Undefined`."""
    function = metric.bound(plan.settings)

    def measure(*samples: Sample) -> float:
        with _as_undefined(metric):
            return as_number(function(*samples))

    return measure


def samples_for(plan: Plan, metric: Metric, generated: Scores, reference: Scores | None) -> list[Sample]:
    """The arguments of a set metric."""
    if metric.name in plan.unavailable:
        raise Undefined(plan.unavailable[metric.name])
    sides = {"item": generated} | (
        {"reference item": Scores() if reference is None else reference} if metric.needs_reference_set else {}
    )
    samples = []
    for side, scores in sides.items():
        sample = scores.samples.get(metric.per_item.name)
        if sample is None or not (sample or sample.moments):
            commonest = sorted((-count, why) for why, count in sample.left_out.items()) if sample is not None else []
            raise Undefined(f"no {side} can be used" + (f": {commonest[0][1]}" if commonest else ""))
        samples.append(sample)
    return plan.kind.comparable(metric.per_item.name, samples)


def set_value(plan: Plan, metric: Metric, generated: Scores, reference: Scores | None) -> SetValue:
    found = SetValue()
    try:
        found.samples = samples = samples_for(plan, metric, generated, reference)
        value = measure_of(plan, metric)(*samples)
        with _as_undefined(metric):
            if metric.details:
                parts = metric.bound(plan.settings, metric.details)(*samples)
                found.details = {name: as_number(part) for name, part in parts.items()}
            if metric.each:
                each = map(as_number, metric.bound(plan.settings, metric.each)(*samples))
                found.each = dict(zip(samples[0].ids, each, strict=True))
        found.value = value
    except Undefined as reason:
        found.reason = str(reason)
    return found
