"""The outcomes of a run, gathered in an order that does not depend on how it ran."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from earmark.core.flaws import Flaw
from earmark.core.sample import Sample, Shelf, Stored
from earmark.core.scores import Failure, Key, Problem, Scores, Violation
from earmark.inputs.jobs import Job
from earmark.run.plan import Plan
from earmark.run.runner import Runner
from earmark.run.score import Outcome, score_cases
from earmark.run.staging import Kept

_SCENE_BYTES = 400e6
_SYSTEMS_AT_ONCE = 50
"""Each has a journal with open files."""


def score_all(plan: Plan, jobs: Sequence[Job], runner: Runner, label: str = "Scoring", recipe: str = "") -> Scores:
    return score_each(plan, [jobs], runner, label, recipe)[0]


def score_each(
    plan: Plan,
    systems: Sequence[Sequence[Job]],
    runner: Runner,
    label: str = "Scoring",
    recipe: str = "",
    keeps_scenes: bool = False,
) -> list[Scores]:
    """Several systems in one pass. Jobs that share a partner run in turn, so that it is worked on once."""
    tables = [_Table(plan, _SCENE_BYTES / len(systems)) for _ in systems]
    for first in range(0, len(systems), _SYSTEMS_AT_ONCE):
        together = enumerate(systems[first : first + _SYSTEMS_AT_ONCE], first)
        jobs = [job._replace(system=at) if at else job for at, own in together for job in own]
        jobs.sort(key=lambda job: [source.name for files in job.partners.values() for source in files])
        for job, outcome in runner.run(
            partial(score_cases, plan, keeps_scenes=keeps_scenes), plan, jobs, label, recipe=recipe
        ):
            tables[job.system].add(job, outcome)
    return [table.scores() for table in tables]


class _Table:
    """One system's outcomes, as they come."""

    def __init__(self, plan: Plan, scene_bytes: float) -> None:
        self._plan, self._shelf, self._scenes = plan, Shelf(), Kept(scene_bytes)
        self._rows: list[tuple[Key, list[float | None], dict[str, str], list[str], float | None, Flaw | None]] = []
        self._problems: list[Problem] = []
        self._failures: list[Failure] = []
        self._fractional: set[str] = set()
        self._shelved: defaultdict[str, list[tuple[str, str, Stored]]] = defaultdict(list)
        self._left_out: defaultdict[str, list[str]] = defaultdict(list)
        self._violations: dict[str, list[Violation]] = {}
        self._inapplicable: Counter[str] = Counter()

    def add(self, job: Job, outcome: Outcome) -> None:
        self._problems += outcome.problems
        if outcome.problems and not outcome.results:
            self._failures.append(Failure(job.key(), "unreadable"))
        for scored in outcome.results:
            key, values = job.key(scored.group), list(scored.values.values())
            key = key if scored.cohort == scored.group else key._replace(cohort=scored.cohort)
            self._rows.append((key, values, scored.missing, scored.notes, scored.length, scored.flaw))
            self._fractional.update(name for name, value in scored.values.items() if type(value) is float)
            self._inapplicable.update(scored.inapplicable)
            if scored.group in outcome.scenes:
                self._scenes.add(key.id, outcome.scenes[scored.group])
            if scored.violations:
                self._violations[key.id] = list(map(Violation._make, scored.violations))
            for name, array in scored.arrays.items():
                self._shelved[name].append((key.id, key.song, self._shelf.put(array)))
            for name, reason in scored.left_out.items():
                self._left_out[name].append(reason)

    def scores(self) -> Scores:
        plan, rows = self._plan, sorted(self._rows, key=lambda row: _natural_order(row[0].id))
        keys, values, reasons, notes, lengths, flaws = zip(*rows, strict=True) if rows else [()] * 6
        prompts = {key.id: key.prompt for key in keys if key.prompt != key.id}
        return Scores(
            keys=keys,
            names=plan.names,
            values=np.array(values, dtype=float).reshape(len(rows), len(plan.names)),
            reasons=reasons,
            notes=notes,
            lengths=np.array(lengths, dtype=float),
            flaws=flaws,
            whole=frozenset(plan.names) - self._fractional,
            samples={
                name: Sample.of(self._shelved[name], self._shelf, self._left_out[name], prompts)
                for name, _, _ in plan.array_calls
            },
            problems=self._problems,
            failures=sorted(self._failures),
            violations=self._violations,
            scenes=self._scenes,
            inapplicable=frozenset(name for name, count in self._inapplicable.items() if count == len(rows)),
        )


def _natural_order(item_id: str) -> tuple[str, str]:
    """Numbers sort by size, so the items of a list keep their order."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), item_id), item_id
