"""The audit's work: making each variant of each item, and scoring it."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from earmark.core.corruption import Control, Corruption
from earmark.core.errors import Inapplicable, Undefined, explain
from earmark.core.item import Item
from earmark.core.sample import Shelf, Stored
from earmark.core.scores import Key, Problem
from earmark.inputs.jobs import Job
from earmark.run.plan import Plan
from earmark.run.runner import Runner
from earmark.run.score import Audited, Case, embedded, score_case

INTACT = "intact"


@dataclass(frozen=True)
class Design:
    """What an audit does to each item."""

    plan: Plan
    corruptions: Sequence[Corruption]
    controls: Sequence[Control]
    replicates: int
    seed: int

    @cached_property
    def conditions(self) -> dict[tuple[str, float | None], int]:
        """The row of each (name, dose): the intact item, each control, and each dose of each corruption."""
        keys: list[tuple[str, float | None]] = [(INTACT, None), *((control.name, None) for control in self.controls)]
        keys += [(fault.name, dose) for fault in self.corruptions for dose in fault.doses]
        return {key: row for row, key in enumerate(keys)}

    @cached_property
    def halves(self) -> tuple[Plan, Plan]:
        """The plans of the metrics that start from the human item, and of those that compare with it."""
        alone, paired = (tuple(m for m in self.plan.metrics if m.has_partner == side) for side in (False, True))
        return replace(self.plan, metrics=alone), replace(self.plan, metrics=paired)


@dataclass
class Variants:
    """An audit's items by their keys, sorted by id. `shelved` has their arrays by condition and statistic."""

    items: dict[Key, Audited]
    shelf: Shelf
    shelved: dict[tuple[int, str], list[tuple[str, str, Stored]]]
    problems: list[Problem]


def audit_all(design: Design, jobs: Sequence[Job], runner: Runner) -> Variants:
    found, work = Variants({}, Shelf(), defaultdict(list), []), partial(_audit_cases, design)
    also = [*design.corruptions, *design.controls]
    recipe = (design.replicates, design.seed, *design.conditions)
    for job, outcome in runner.run(work, design.plan, jobs, "Auditing", scorings=150, also=also, recipe=recipe):
        found.problems += outcome.problems
        for item in outcome.results:
            found.items[key := job.key(item.group)] = item
            while item.arrays:
                place, array = item.arrays.popitem()
                found.shelved[place].append((key.id, key.song, found.shelf.put(array)))
    return replace(found, items={key: found.items[key] for key in sorted(found.items, key=lambda key: key.id)})


def generator(*key: object) -> np.random.Generator:
    """The same numbers for the same key, in any process."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(ascii(key).encode()).digest()))


def _audit_cases(design: Design, cases: Iterable[Case]) -> None:
    for case in cases:
        audited = Audited(case.item.group, np.full((len(design.conditions), len(design.plan.names)), np.nan))
        human, (alone, paired) = design.plan.kind.own_reference(case.item), design.halves
        if alone.metrics:
            _audit_from(human, human, replace(design, plan=alone), design.plan, case, audited)
        if paired.metrics:
            # Against itself an item scores full marks, which no fault could improve on.
            try:
                start = design.plan.kind.imitate(human, generator(design.seed, case.job.key(case.item.group).id))
            except Undefined:
                start = human
            _audit_from(start, human, replace(design, plan=paired), design.plan, case, audited)
        case.outcome.results.append(audited)


def _audit_from(start: Item, human: Item, design: Design, whole: Plan, case: Case, audited: Audited) -> None:
    """Score each variant of `start` by the design's share of the `whole` plan."""
    plan, rows, tally = design.plan, deque[int](), Audited(None, np.empty(0))
    sums, counts = np.zeros((2, len(design.conditions), len(plan.names)))
    for variant in embedded(plan, _variants(design, start, human, case, tally, rows)):
        row, scored = rows.popleft(), score_case(plan, variant)
        values = np.array(list(scored.values.values()), dtype=float)
        sums[row] += np.nan_to_num(values)
        counts[row] += ~np.isnan(values)
        audited.arrays = {(row, name): array for name, array in scored.arrays.items()} | audited.arrays
        audited.reasons |= {} if row else scored.missing | scored.left_out
        audited.inapplicable |= set() if row else scored.inapplicable
        tally.evaluations += 1
    with np.errstate(invalid="ignore"):
        audited.values[:, [whole.names.index(name) for name in plan.names]] = sums / counts
    audited.excluded |= tally.excluded
    audited.crashed |= tally.crashed
    audited.unsuited |= tally.unsuited
    audited.evaluations = max(audited.evaluations, tally.evaluations)


def _variants(
    design: Design, intact: Item, human: Item, case: Case, audited: Audited, rows: deque[int]
) -> Iterator[Case]:
    """Each variant of `intact` that can be made, with `human` as its reference. Its condition is added to `rows`."""
    plan, item_id = design.plan, case.job.key(case.item.group).id
    makers: list[tuple[str, float | None, Callable[[], Item]]] = [(INTACT, None, partial(replace, intact))]
    makers += [(control.name, None, partial(control.bound(plan.settings), intact)) for control in design.controls]
    for fault in design.corruptions:
        for dose in fault.doses:
            random = [generator(design.seed, item_id, fault.name, dose)] if fault.is_random else []
            make = partial(fault.bound(plan.settings), intact, dose, *random)
            makers += [(fault.name, dose, make)] * (design.replicates if random else 1)
    moves_reference = {c.name: c.bound(plan.settings) for c in design.controls if c.moves_reference}
    for name, amount, make_variant in makers:
        try:
            variant = make_variant()
            ref = human
            if name in moves_reference:
                ref = variant if intact is human else moves_reference[name](human)
            if type(variant) is not type(intact):
                raise TypeError(f"it returned a {type(variant).__name__}, not a {type(intact).__name__}")
        except Inapplicable as reason:
            audited.unsuited.add(name)
            if amount is not None:
                audited.excluded[name, str(reason)] += 1
                continue
            variant, ref = intact, human  # Faults are contrasted with a control, which here changes nothing.
        except Exception as error:  # A user's corruption may fail in any way, and costs only that variant.
            audited.excluded[name, explain(error)] += 1
            if not isinstance(error, Undefined):
                case.report(f"{name} failed: {explain(error)}")
                audited.crashed.add(name)
            continue
        partners = {entry.name: ref for entry in plan.inputs if entry.may_be_partner}
        rows.append(design.conditions[name, amount])
        yield case._replace(item=variant, inputs={**case.inputs, **partners})
