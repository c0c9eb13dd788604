"""What a report draws and plays. Scenes are kept as items are scored, and any that were not are made on demand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from earmark.analysis.documents import ItemJson
from earmark.analysis.evaluation import Evaluation
from earmark.core.metric import Input
from earmark.core.scene import Packed
from earmark.core.scores import Scores
from earmark.inputs.gathering import Gathered
from earmark.inputs.jobs import Job
from earmark.run.plan import Plan
from earmark.run.reading import read_job
from earmark.run.score import Outcome
from earmark.run.staging import Shown, Staged, staged


class Take(NamedTuple):
    """One of the versions that a listener switches between. `sound` is the source of its recording, if it has one."""

    role: str
    scene: Packed | str
    sound: Any = None


@dataclass
class Stage:
    evaluation: Evaluation
    systems: Mapping[str, tuple[Gathered, Scores]]

    def takes(self, system: str, item: ItemJson) -> Iterator[Take]:
        """The item, its reference, and the source of a flagged copy."""
        plan, training = self.evaluation.plan, self.evaluation.training
        job, group = _located(self._jobs[system], item["id"])
        if job is None:
            return
        beside = [entry for entry in plan.kind.inputs if entry.name in plan.kind.shown_beside and job.sources_of(entry)]
        found = self.systems[system][1].scenes.get(job.key(group).id)
        if found is None or (beside and set(beside).isdisjoint(plan.inputs)):
            found = _staged_anew(plan, job, group, item["values"], beside)
        yield from _take("item", found.item, job.source.value)
        for entry in (entry for entry in beside if entry.name == found.partner):
            yield from _take("reference", found.reference, job.sources_of(entry)[0].value)
        if training and "copy" in item and item["copy"]["flagged"]:
            source, group = _located(training.jobs, item["copy"]["source"] or "")
            if source is None:
                yield Take("source", "the training set was given as an index, which holds no music")
            else:
                whole = replace(plan, settings=training.settings or plan.settings)
                yield from _take("source", _staged_anew(whole, source, group, {}, []).item, source.source.value)

    def sound(self, source: Any) -> bytes:
        return self.evaluation.plan.kind.playable(source, self.evaluation.plan.settings)

    @cached_property
    def _jobs(self) -> dict[str, dict[str, Job]]:
        return {
            system: {name: job for job in found.jobs for name in (job.source.name, job.id)}
            for system, (found, _) in self.systems.items()
        }


def _located(jobs: Mapping[str, Job], name: str) -> tuple[Job | None, str | None]:
    """An item's job and group. Either part of its id may hold a colon."""
    places = [len(name), *(at for at, character in enumerate(name) if character == ":")]
    return next(((jobs[name[:at]], name[at + 1 :] or None) for at in places if name[:at] in jobs), (None, None))


def _take(role: str, shown: Shown, own_source: Any) -> Sequence[Take]:
    if isinstance(shown, Packed):
        return [Take(role, shown, own_source if shown.sound is True else shown.sound or None)]
    return [Take(role, shown)] if shown else []


def _staged_anew(
    plan: Plan, job: Job, group: str | None, values: Mapping[str, float | None], beside: Sequence[Input]
) -> Staged:
    outcome = Outcome()
    for case in read_job(plan, job, outcome, list(dict.fromkeys([*plan.inputs, *beside]))):
        if case.item.group == group:
            return staged(plan.kind, case.item, case.inputs, values, plan.settings)
    return Staged(outcome.problems[0].message if outcome.problems else "its file has changed since it was scored")
