"""From one job to its values. This is all that a worker runs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from earmark.core.errors import InputError, Undefined, explain
from earmark.core.item import Item
from earmark.core.kind import Parts
from earmark.run.pairing import Job, reference_problem
from earmark.run.plan import Plan
from earmark.run.sources import Problem


@dataclass(slots=True)
class Scored:
    """One item's values. `missing` gives the reason for each that is None."""

    id: str
    values: dict[str, float | None] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Outcome:
    """What came of one job."""

    results: list[Any] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def score_job(plan: Plan, job: Job) -> Outcome:
    outcome = Outcome()
    for item_id, item, ref in read_job(plan, job, outcome.problems):
        scored, faults = score_item(plan, item_id, item, ref)
        outcome.results.append(scored)
        outcome.problems += [Problem(job.source.name, fault) for fault in faults]
    return outcome


def read_job(plan: Plan, job: Job, problems: list[Problem]) -> Iterator[tuple[str, Item, Item | str]]:
    """Each item of a job with its id, and its reference or the reason that it has none."""
    parts = _read(plan, job.source.value)
    ref: Item | str = job.unpaired
    for source in job.refs if any(metric.needs_partner for metric in plan.runnable) else ():
        found = _read(plan, source.value)[""]
        if isinstance(found, InputError):
            problems.append(reference_problem(source.name, str(found)))
        ref = f"the reference cannot be read: {found}" if isinstance(found, InputError) else found
    for item in parts.values():
        if isinstance(item, InputError):
            problems.append(Problem(job.source.name, str(item)))
        else:
            yield job.id, item, ref


def _read(plan: Plan, source: Any) -> Parts:
    try:
        return plan.kind.read(source, plan.settings)
    except Exception as error:  # Whatever one file does to a reader, it costs only that file.
        return {"": InputError(explain(error))}


def score_item(plan: Plan, item_id: str, item: Item, ref: Item | str) -> tuple[Scored, list[str]]:
    """An item's values, and a message for each metric that failed unexpectedly."""
    scored, faults = Scored(item_id), []
    for name, function, paired in plan.steps:
        scored.values[name] = None
        if function is None or (paired and isinstance(ref, str)):
            scored.missing[name] = plan.unavailable.get(name) or str(ref)
            continue
        try:
            scored.values[name] = as_number(function(item, ref) if paired else function(item))
        except Undefined as reason:
            scored.missing[name] = str(reason)
        except Exception as error:  # A fault in one metric costs only that value.
            scored.missing[name] = f"{name} failed: {explain(error)}"
            faults.append(scored.missing[name])
    return scored, faults


def as_number(value: Any) -> float:
    """A plain, finite int or float."""
    if value is None or not math.isfinite(value):
        raise Undefined(f"the metric gave {value}")
    return value if type(value) is int else float(value)
