"""What `evaluate` and `compare` share: one plan, one reading of the reference, and a report for each system."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from earmark.analysis import bands
from earmark.analysis.sets import set_values
from earmark.analysis.summary import Items, by_course, summarise, with_ranges
from earmark.api.report import Report
from earmark.api.training_set import TrainingSet
from earmark.core.errors import UsageError
from earmark.core.item import Item
from earmark.core.settings import Settings
from earmark.core.threads import one_blas_thread
from earmark.run import statistics_file
from earmark.run.inputs import Inputs
from earmark.run.pairing import reference_problem
from earmark.run.plan import Plan, make_plan
from earmark.run.results import Results, problem_list, score_all
from earmark.run.runner import Runner
from earmark.run.score import Outcome, read_job


@dataclass
class Pipeline:
    plan: Plan
    runner: Runner
    reference: Results | None
    training: TrainingSet | None

    @classmethod
    def start(
        cls,
        systems: Sequence[Inputs],
        settings: Settings,
        only: str | Iterable[str] | None,
        runner: Runner,
        train: Any,
        describes_reference: bool = False,
    ) -> "Pipeline":
        """describes_reference: score the reference's own items even if a calibration gives a human range."""
        first = systems[0]
        plan = make_plan(first.kind, settings, only, set().union(*(inputs.given(settings) for inputs in systems)))
        training = None if train is None else TrainingSet.read(plan, train, runner)
        describes = len(first.reference_jobs) > 1 and (describes_reference or not plan.settings.calibration)
        reference = _read_reference(plan.for_reference_set(describes), first, runner)
        return cls(training.added_to(plan) if training else plan, runner, reference, training)

    @cached_property
    def reference_summary(self) -> dict[str, dict[str, Any]]:
        items = self.reference.items if self.reference else []
        with one_blas_thread():
            return with_ranges(items, list(items[0]["values"])) if items else {}

    def score(self, inputs: Inputs, label: str = "Scoring") -> Results:
        results = score_all(self.plan, inputs.jobs, self.runner, label)
        if not results.items and not results.problems:
            raise UsageError(f"{inputs.listing.label}: no file has the course {self.plan.settings.course}")
        return results

    def report(self, results: Results, inputs: Inputs) -> Report:
        plan, items = self.plan, results.items
        if plan.settings.calibration:
            bands.place(items, plan.settings.calibration)
        problems = results.problems + inputs.problems + (self.reference.problems if self.reference else [])
        with one_blas_thread():
            courses = by_course(items) if any("course" in item for item in items) else {}
            report = Report(
                signature=plan.signature,
                kind=plan.kind.name,
                metrics={metric.name: metric.describe() for metric in plan.metrics},
                items=items,
                summary=self._summary(items),
                by_course={course: self._summary(members) for course, members in courses.items()},
                problems=problem_list(problems + (self.training.problems if self.training else [])),
                copying=self.training.check(results) if self.training else None,
                **set_values(plan, results, self.reference),
            )
        for name, entry in self.reference_summary.items():
            report.summary[name]["reference"] = entry
        report.open_item = lambda item_id, system=None: _open_item(plan, inputs, item_id)
        return report

    def _summary(self, items: Items) -> dict[str, dict[str, Any]]:
        summary = summarise(items, [name for name, _, _ in self.plan.steps])
        if self.plan.settings.calibration:
            bands.add_human_range(summary, items, self.plan.settings.calibration)
        return summary


def _read_reference(plan: Plan, inputs: Inputs, runner: Runner) -> Results | None:
    if inputs.statistics:
        return statistics_file.load(plan, inputs.statistics)
    if not plan.metrics:
        return None
    # A human chart is judged by its own map.
    by_itself = plan.steps and plan.kind.always_reads_reference
    jobs = [job._replace(refs=(job.source,)) if by_itself else job for job in inputs.reference_jobs]
    results = score_all(plan, jobs, runner, "Reading the reference")
    results.problems = [reference_problem(*problem) for problem in results.problems]
    return results


def _open_item(plan: Plan, inputs: Inputs, item_id: str) -> tuple[Item, Item | None] | None:
    """Read an item and its reference again, to draw them."""
    plan = replace(plan, kind=replace(plan.kind, always_reads_reference=True))
    for job in inputs.jobs:
        if item_id == job.id or item_id.startswith(f"{job.id}:"):
            for found, item, ref in read_job(plan, job, Outcome()):
                if found == item_id:
                    return item, None if isinstance(ref, str) else ref
    return None
