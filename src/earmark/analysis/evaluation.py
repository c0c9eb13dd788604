"""What `evaluate` and `compare` share: one plan, one reading of the reference, and a report for each system."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earmark.analysis import bands
from earmark.analysis.chance import Chance, chances
from earmark.analysis.contest import typical_length
from earmark.analysis.copying import TrainingSet
from earmark.analysis.documents import SCHEMA, FailureJson, ItemJson, Names, ReportJson, Summary
from earmark.analysis.matching import matched
from earmark.analysis.sets import SetValue, set_value
from earmark.analysis.summary import summarise, with_ranges
from earmark.core.calibration import band_score
from earmark.core.copying import Copy
from earmark.core.errors import UsageError
from earmark.core.option import names_in
from earmark.core.scores import Scores, listed
from earmark.inputs import statistics_file
from earmark.inputs.gathering import Gathered, with_parts_of
from earmark.inputs.jobs import Job
from earmark.kinds import metrics as declared_metrics
from earmark.run.collecting import score_all, score_each
from earmark.run.parts import check_parts
from earmark.run.plan import Plan, make_plan, requirements
from earmark.run.runner import Runner
from earmark.run.settling import settle
from earmark.stats.student import Bounds

_NOTICEABLE = 0.01
"""Of a metric's range: how far from zero an item must be to count for one side."""


class System(NamedTuple):
    scores: Scores
    chances: Mapping[str, Chance]
    name: str = ""


@dataclass
class Evaluation:
    plan: Plan
    runner: Runner
    reference: Scores | None
    training: TrainingSet | None
    reference_name: str = ""
    advice: str = ""

    @classmethod
    def start(
        cls,
        systems: Sequence[Gathered],
        options: Mapping[str, Any],
        only: str | Iterable[str] | None,
        runner: Runner,
        train: Any,
    ) -> "Evaluation":
        first = systems[0]
        saved = statistics_file.settings_of(first.statistics, first.kind) if first.statistics else None
        settings = settle(first.kind, options, saved)
        check_parts(systems, settings)
        given = set().union(*(system.given(settings) for system in systems))
        plan = make_plan(first.kind, settings, only, given)
        if len(systems) > 1 and only is not None and (needed := _needed_for_verdicts(plan, given)):
            plan = make_plan(first.kind, settings, [*names_in(only), *needed], given)
        training = None if train is None else TrainingSet.read(plan.kind, plan.settings, train, runner)
        # A calibration gives the human range already, but a comparison shows the reference's own values too.
        describes = len(first.reference_jobs) > 1 and (len(systems) > 1 or not settings.calibration)
        wanted = plan.for_reference_set(describes)
        source = first.statistics or with_parts_of(
            first.reference_jobs, [j for s in systems for j in s.jobs], plan.kind
        )
        reference = read_reference(wanted, source, runner) if wanted.steps or first.statistics else None
        if reference and len(reference) > 1 and not describes and _is_beyond_calibration(plan, reference):
            reference = read_reference(plan.for_reference_set(True), source, runner)
        if reference is not None and plan.lacks_human:
            plan = replace(plan, settings=plan.settings.changed(human=bands.model_of(plan.kind, reference)))
        return cls(training.added_to(plan) if training else plan, runner, reference, training, first.reference_name)

    @cached_property
    def reference_summary(self) -> Summary:
        return with_ranges(self.reference, self._bounds) if self.reference else {}

    def score(self, systems: Sequence[Gathered], keeps_scenes: bool = False) -> list[System]:
        """This also drops from the plan the metrics that apply to no item of any system."""
        kind, jobs, scored = self.plan.kind, [system.jobs for system in systems], []
        tables = score_each(self.plan, jobs, self.runner, keeps_scenes=keeps_scenes)
        inapplicable = [scores.inapplicable for scores in tables if scores] or [frozenset()]
        if dropped := self.plan.left_out(frozenset.intersection(*inapplicable)):
            plan = self.plan.without_calibration(dropped) if _is_beyond_calibration(self.plan, *tables) else self.plan
            if plan is not self.plan:
                self.advice = "no calibration is built in for these; one from `earmark calibrate` gives more metrics"
            self.plan = replace(plan, metrics=tuple(m for m in plan.metrics if m.name not in dropped))
            self.reference = None if self.reference is None else self.reference.without(dropped)
            tables = [scores.without(dropped) for scores in tables]
        by_chance = chances(self.plan, list(zip(jobs, tables, strict=True)), self.runner)
        for system, scores, found in zip(systems, tables, by_chance, strict=True):
            if not scores and not scores.problems:
                wanted = getattr(self.plan.settings, kind.group, "that is asked for")
                raise UsageError(f"{system.listing.label}: no file has the {kind.group} {wanted}")
            problems, failures = [*scores.problems, *system.problems], [*scores.failures, *system.absent]
            scored.append(System(replace(scores, problems=problems, failures=failures), found, system.listing.name))
        return scored

    def matched_to(self, systems: Iterable[System]) -> "Evaluation":
        if self.reference is None:
            return self
        return replace(self, reference=matched(self.reference, [system.scores for system in systems]))

    def names(self, generated: str = "") -> Names:
        calibration = self.plan.settings.calibration
        corpus = calibration.corpus["name"] if calibration else ""
        return {"generated": generated, "reference": self.reference_name, "calibration": corpus}

    def report(self, system: System) -> ReportJson:
        plan, scores, summary = self.plan, system.scores, self._summary(system.scores)
        for name, chance in system.chances.items():
            summary[name]["chance"] = chance.value
            if chance.reached is not None:
                summary[name]["at_chance"] = chance.reached
        for name, entry in self.reference_summary.items():
            summary[name]["reference"] = entry
        sets = {m.name: set_value(plan, m, scores, self.reference) for m in plan.metrics if m.scope == "set"}
        sampled = {name: found.samples for name, found in sets.items() if found.samples}
        copying, copies = self.training.check(scores) if self.training else (None, {})
        groups = scores.grouped(plan.kind.groups, "unknown") if any(key.group for key in scores.keys) else {}
        sides = [side for side in (scores, self.reference, self.training) if side is not None]
        return {
            "schema": SCHEMA,
            "signature": plan.signature,
            "kind": plan.kind.name,
            "names": self.names(system.name),
            "findings": [],
            "failures": _failures(scores),
            "unreadable_references": 0 if self.reference is None else len(self.reference.failures),
            "length": {
                "typical": typical_length(scores),
                "reference": typical_length(self.reference) if self.reference else None,
                "unit": plan.kind.length_unit,
            },
            "items": list(self._items(scores, sets, copies)),
            "summary": summary,
            "problems": listed(problem for side in sides for problem in side.problems),
            "metrics": {metric.name: metric.describe() for metric in plan.metrics},
            "sets": {name: found.value for name, found in sets.items()},
            "sets_missing": {name: found.reason for name, found in sets.items() if found.value is None},
            "set_sizes": {
                name: dict(zip(("generated", "reference"), (len(sample) or None for sample in samples), strict=False))
                for name, samples in sampled.items()
            },
            "sets_left_out": {
                name: dict(sorted(ours.left_out.items())[:3]) for name, (ours, *_) in sampled.items() if ours.left_out
            },
            "set_details": {name: found.details for name, found in sets.items() if found.details},
            "copying": copying,
            "by_group": {group: self._summary(scores.rows(rows)) for group, rows in groups.items()},
            "advice": self.advice,
        }

    @property
    def _bounds(self) -> dict[str, Bounds]:
        return {metric.name: metric.bounds for metric in self.plan.metrics}

    def _summary(self, scores: Scores) -> Summary:
        summary, calibration = summarise(scores, self._bounds), self.plan.settings.calibration
        for name, shares in bands.human_shares(scores, calibration).items() if calibration else ():
            summary[name]["human"] = shares
        # Early and late would cancel in a mean.
        for metric in (m for m in self.plan.metrics if m.direction == "zero" and m.name in summary):
            values, entry = scores.column(metric.name), summary[metric.name]
            entry["size"] = summarise(
                replace(scores, names=["size"], values=np.abs(values)[:, None]), {"size": (0, None)}
            )["size"]
            entry["size"].pop("missing", None)
            beyond = (side * values > _NOTICEABLE * metric.extent for side in (-1, 1))
            entry["sides"] = {w: int(b.sum()) / max(len(b), 1) for w, b in zip(metric.sides, beyond, strict=True)}
        return summary

    def _items(self, scores: Scores, sets: Mapping[str, SetValue], copies: Mapping[str, Copy]) -> Iterator[ItemJson]:
        calibration = self.plan.settings.calibration
        distances = bands.distances(scores, calibration) if calibration else None
        ranking = {name: found.each for name, found in sets.items() if found.each}
        for row, key in enumerate(scores.keys):
            item: ItemJson = {"id": key.id, "values": scores.row(row), "missing": dict(scores.reasons[row])}
            if key.song != key.id:
                item["song"] = key.song
            if key.prompt != key.id:
                item["prompt"], item["sample"] = key.prompt, key.sample
            if key.group:
                item["group"] = key.group
            if key.cohort:
                item["cohort"] = key.cohort
            if scores.notes[row]:
                item["notes"] = list(scores.notes[row])
            if flaw := scores.flaws[row]:
                item["flaw"] = flaw.cause
            if key.id in scores.violations:
                item["violations"] = [
                    {"rule": v.rule, "time": v.time, "detail": v.detail} for v in scores.violations[key.id]
                ]
            if distances is not None:
                placed = zip(scores.names, distances[row].tolist(), strict=True)
                item["bands"] = {name: {"distance": d, "score": band_score(d)} for name, d in placed if d == d}
            if key.id in copies:
                item["copy"] = copies[key.id]
            if own := {name: each[key.id] for name, each in ranking.items() if key.id in each}:
                item["frechet"] = own
            yield item


def _is_beyond_calibration(plan: Plan, *tables: Scores) -> bool:
    """Whether the run has the built-in calibration, and all these items are of other sorts than it is for."""
    calibration, sorts_of = plan.settings.calibration, plan.kind.sorts_of
    sorts = {*sorts_of(key.peers for scores in tables for key in scores.keys)}
    return bool(calibration and calibration.is_built_in and sorts and sorts.isdisjoint(sorts_of(calibration.bands)))


def _needed_for_verdicts(plan: Plan, given: set[str]) -> set[str]:
    """The metrics that the chosen ones' verdicts rest on, which the plan lacks and the run can compute."""
    needed = {name for metric in plan.runnable for name in (*metric.needs_equal, *metric.checked_by)}
    possible = {metric.name for metric in declared_metrics(plan.kind.name) if given.issuperset(requirements(metric))}
    return (needed - {metric.name for metric in plan.metrics}) & possible


def _failures(scores: Scores) -> list[FailureJson]:
    flawed = [(key, *flaw) for key, flaw in zip(scores.keys, scores.flaws, strict=True) if flaw]
    absent = [(key, cause, "") for key, cause in scores.failures]
    return [{"id": key.id, "cause": cause, "detail": detail} for key, cause, detail in (*flawed, *absent)]


def read_reference(plan: Plan, jobs: Sequence[Job] | Path, runner: Runner) -> Scores:
    """From the reference's own jobs, or from the file of its saved statistics."""
    if isinstance(jobs, Path):
        recipes = {name: plan.recipes.get(name, "") for name, _, _ in plan.array_calls}
        return Scores(samples=statistics_file.load(jobs, plan.kind, recipes, plan.settings))
    if plan.names and plan.kind.needs_surroundings:  # Human work is judged by itself.
        jobs = [job._replace(partners={"ref": (job.source,)}) for job in jobs]
    scores = score_all(plan, jobs, runner, "Reading the reference")
    return replace(scores, problems=[problem.within("the reference") for problem in scores.problems])
