"""From jobs to values. This is all that a worker runs."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from earmark.core.arrays import Array
from earmark.core.errors import Inapplicable, InputError, Unavailable, Undefined, explain
from earmark.core.flaws import Flaw
from earmark.core.item import Item
from earmark.core.kind import Supplied
from earmark.core.provenance import Provenance
from earmark.core.scores import Problem
from earmark.inputs.jobs import Job
from earmark.run.plan import Call, Plan
from earmark.run.staging import Staged, staged

_LARGEST = 1e75
MOST_VIOLATIONS = 50


@dataclass(slots=True)
class Scored:
    """One item's values and its arrays for set metrics, with the reason for each that it lacks."""

    group: str | None
    notes: list[str]
    values: dict[str, float | None]
    missing: dict[str, str]
    arrays: dict[str, Array] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    length: float | None = None
    flaw: Flaw | None = None
    violations: list[tuple[float, str, str]] = field(default_factory=list)
    inapplicable: set[str] = field(default_factory=set)
    cohort: str | None = None


@dataclass(slots=True)
class Audited:
    """One item's results in an audit.

    values: a row for each condition and a column for each of the plan's names; the mean over replicates.
    arrays: by condition and statistic, from the first replicate.
    reasons: why the intact item lacks a value or an array.
    excluded: the variants that could not be made, by corruption or control and reason.
    crashed: those of them that failed, rather than declined the item.
    unsuited: the corruptions and controls that are for another sort of item.
    """

    group: str | None
    values: Array
    arrays: dict[tuple[int, str], Array] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    excluded: Counter[tuple[str, str]] = field(default_factory=Counter)
    crashed: set[str] = field(default_factory=set)
    unsuited: set[str] = field(default_factory=set)
    evaluations: int = 0
    inapplicable: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Outcome:
    """What came of one job, with the hash of its files if it may be kept."""

    results: list[Any] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    provenance: Provenance = field(default_factory=Provenance)
    digest: str = ""
    scenes: dict[str | None, Staged] = field(default_factory=dict)


class Case(NamedTuple):
    """An item with its inputs, ready to score. With a `refusal`, its part is unknown, and so are all its values."""

    item: Item
    inputs: Supplied
    job: Job
    outcome: Outcome
    refusal: str = ""

    def report(self, message: str) -> None:
        self.outcome.problems.append(Problem(self.job.source.name, message))


def embedded(plan: Plan, cases: Iterable[Case]) -> Iterable[Case]:
    """The cases in order, each once the networks have seen it. They are fed in batches across items."""
    for embedder in plan.embedders:
        cases = embedder.ahead_of(cases, lambda case: case.item)
    return cases


def score_cases(plan: Plan, cases: Iterable[Case], keeps_scenes: bool = False) -> None:
    for case in embedded(plan, cases):
        scored = score_case(plan, case, lists_violations=True)
        check_for_flaws(plan, case, scored)
        case.outcome.results.append(scored)
        if keeps_scenes:
            case.outcome.scenes[scored.group] = staged(plan.kind, case.item, case.inputs, scored.values, plan.settings)


def check_for_flaws(plan: Plan, case: Case, scored: Scored) -> None:
    try:
        if not case.refusal:
            scored.length = plan.kind.length(case.item)
            scored.flaw = plan.kind.flaw(case.item, case.inputs)
    except Undefined:  # Its metrics give the reason.
        pass
    except Exception as error:  # Like a metric, the check costs no other result.
        case.report(reason_for("the check for flaws", error))


def score_case(plan: Plan, case: Case, lists_violations: bool = False) -> Scored:
    item, inputs = case.item, case.inputs
    partners = dict.fromkeys(given for given in inputs.values() if isinstance(given, Item))
    notes = [*item.repairs, *(f"in the reference: {repair}" for partner in partners for repair in partner.repairs)]
    notes += [*plan.kind.notes(item, inputs), *case.job.notes]
    missing = {name: reason for name, reason in plan.unavailable.items() if name in plan.names}
    scored = Scored(item.group, notes, dict.fromkeys(plan.names), missing, cohort=plan.kind.cohort(item))

    def attempt(calls: list[Call], convert: Callable[[Any], Any], found: dict[str, Any], why: dict[str, str]) -> None:
        for name, function, asked in calls:
            try:
                if case.refusal:
                    raise Undefined(case.refusal)
                given = [_given(inputs[key]) for key in asked] if asked else ()
                found[name] = convert(function(item, *given))
            except (Exception, SystemExit) as error:  # A fault in one metric costs only that value.
                why[name] = reason_for(name, error)
                case.outcome.provenance.lasting &= not isinstance(error, Unavailable)
                if isinstance(error, Inapplicable):
                    scored.inapplicable.add(name)
                elif not isinstance(error, Undefined):
                    case.report(why[name])

    attempt(plan.value_calls, as_number, scored.values, scored.missing)
    attempt(plan.array_calls, np.asarray, scored.arrays, scored.left_out)
    if lists_violations:
        listed: dict[str, list[tuple[float, str, str]]] = {}
        attempt([call for call in plan.violation_calls if call.name not in scored.missing], _earliest, listed, {})
        scored.violations = sorted({violation for own in listed.values() for violation in own})
    return scored


def _earliest(violations: Iterable[tuple[float, str, str]]) -> list[tuple[float, str, str]]:
    """The first few of each rule, so that a frequent fault neither hides a rare one nor swells the report."""
    counts: Counter[str] = Counter()
    kept = []
    for time, rule, detail in sorted(violations):
        counts[rule] += 1
        kept += [(round(float(time), 3), str(rule), str(detail))] * (counts[rule] <= MOST_VIOLATIONS)
    return kept


def _given(value: Any) -> Any:
    if isinstance(value, Undefined):
        raise type(value)(*value.args)
    return value


def reason_for(name: str, error: BaseException) -> str:
    """What stands beside the null of a metric that raised."""
    return str(error) if isinstance(error, (Undefined, InputError)) else f"{name} failed: {explain(error)}"


def as_number(value: Any) -> float:
    """A plain int or float, small enough that its interval can be computed."""
    if value is None or not math.fabs(value) < _LARGEST:
        raise Undefined(f"the metric gave {value}")
    return value if type(value) is int else float(value)
