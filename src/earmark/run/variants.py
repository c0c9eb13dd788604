"""The audit's work on one file: making each variant of each item, and scoring it."""

import hashlib
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from earmark.core.arrays import Array
from earmark.core.corruption import Control, Corruption
from earmark.core.errors import Undefined, explain
from earmark.core.item import Item
from earmark.core.metric import with_settings
from earmark.core.registry import is_built_in
from earmark.run.jobs import Job
from earmark.run.plan import Plan
from earmark.run.score import Outcome, read_job, score_item
from earmark.run.sources import Problem

INTACT = "intact"


@dataclass(frozen=True)
class Design:
    """What an audit does to each item."""

    plan: Plan
    corruptions: tuple[Corruption, ...]
    controls: tuple[Control, ...]
    replicates: int
    seed: int

    @cached_property
    def conditions(self) -> dict[tuple[str, float | None], int]:
        """The row of each (name, dose): the intact item, each control, and each dose of each corruption."""
        keys: list[tuple[str, float | None]] = [(INTACT, None), *((control.name, None) for control in self.controls)]
        keys += [(fault.name, dose) for fault in self.corruptions for dose in fault.doses]
        return {key: row for row, key in enumerate(keys)}


@dataclass
class Audited:
    """One item's results.

    values: a row for each condition and a column for each of the plan's steps; the mean over replicates.
    statistics: by condition and name, from the first replicate.
    excluded: the variants that could not be made, by corruption or control and reason.
    crashed: those of them that failed, rather than declined the item.
    """

    id: str
    values: Array
    statistics: dict[tuple[int, str], Array] = field(default_factory=dict)
    excluded: Counter[tuple[str, str]] = field(default_factory=Counter)
    crashed: set[str] = field(default_factory=set)
    evaluations: int = 0


def audit_job(design: Design, job: Job) -> Outcome:
    outcome = Outcome()
    for item_id, item, _ in read_job(design.plan, job, outcome):
        faults: set[str] = set()
        outcome.results.append(_audit_item(design, item_id, design.plan.kind.own_reference(item), faults))
        outcome.problems += [Problem(job.source.name, fault) for fault in faults]
    return outcome


def generator(*key: object) -> np.random.Generator:
    """The same numbers for the same key, in any process."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(ascii(key).encode()).digest()))


def _audit_item(design: Design, item_id: str, intact: Item, faults: set[str]) -> Audited:
    plan = design.plan
    audited = Audited(item_id, np.full((len(design.conditions), len(plan.steps)), np.nan))

    def score(
        name: str, dose: float | None, make: Callable[[], Item], times: int = 1, own_reference: bool = False
    ) -> None:
        row, replicates = design.conditions[name, dose], []
        for _ in range(times):
            try:
                variant = make()
                if type(variant) is not type(intact):
                    raise TypeError(f"it returned a {type(variant).__name__}, not a {type(intact).__name__}")
            except Exception as error:  # A user's corruption may fail in any way, and costs only that variant.
                audited.excluded[name, explain(error)] += 1
                if not isinstance(error, Undefined):
                    faults.add(f"{name} failed: {explain(error)}")
                    audited.crashed.add(name)
                continue
            scored, failed = score_item(plan, item_id, variant, variant if own_reference else intact)
            faults.update(failed)
            replicates.append(list(scored.values.values()))
            for statistic, array in scored.statistics.items():
                audited.statistics.setdefault((row, statistic), array)
        audited.evaluations += len(replicates)
        table = np.array(replicates, dtype=float).reshape(len(replicates), len(plan.steps))
        with np.errstate(invalid="ignore"):
            audited.values[row] = np.nansum(table, axis=0) / (~np.isnan(table)).sum(axis=0)

    def applied(function: Callable[..., Item], *arguments: object) -> Item:
        # A user's function might change the item in place, and with it every later variant.
        return with_settings(function, plan.settings)(intact if is_built_in(function) else deepcopy(intact), *arguments)

    score(INTACT, None, partial(replace, intact))
    for control in design.controls:
        score(
            control.name,
            None,
            partial(applied, control.function),
            1,
            control.moves_reference,
        )
    for fault in design.corruptions:
        for dose in fault.doses:
            make = partial(applied, fault.function, dose)
            if fault.is_random:
                score(
                    fault.name,
                    dose,
                    partial(make, generator(design.seed, item_id, fault.name, dose)),
                    design.replicates,
                )
            else:
                score(fault.name, dose, make)
    return audited
