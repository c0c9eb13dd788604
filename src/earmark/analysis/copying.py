"""The copy check as a step of a run."""

from dataclasses import dataclass, replace
from typing import Any

from earmark.analysis.documents import CopyCheck
from earmark.core.errors import Undefined, UsageError
from earmark.core.kind import CopyIndex
from earmark.core.metric import Step
from earmark.core.scores import Copy, Problem, Scores
from earmark.inputs.gathering import gather
from earmark.run.collecting import score_all
from earmark.run.plan import Plan
from earmark.run.runner import Runner


@dataclass
class TrainingSet:
    """An index of the training items' fingerprints; or the `reason` that there can be none."""

    problems: list[Problem]
    reason: str = ""
    fingerprint: Step | None = None
    index: CopyIndex | None = None
    size: int = 0
    labels: tuple[str, ...] = ()

    @classmethod
    def read(cls, plan: Plan, train: Any, runner: Runner) -> "TrainingSet":
        (corpus,), (step, make_index) = gather([train], kind=plan.kind.name), plan.kind.copying()
        try:
            labels: tuple[str, ...] = (step.model(plan.settings),) if step.model else ()
        except Undefined as reason:
            return cls([], str(reason))
        # An item can be copied from any group, and from any part.
        any_group = plan.settings.changed(**dict.fromkeys([plan.kind.group, *plan.parts]))
        plan = replace(plan, metrics=(), settings=any_group, extra=(step,), signature="|".join(labels))
        scores = score_all(plan, corpus.jobs, runner, "Reading the training set")
        if not (sample := scores.samples[step.name]):
            causes = [*sample.left_out, *(": ".join(problem) for problem in scores.problems)]
            raise UsageError(f"no item of the training set can be used ({min(causes)})")
        problems = [problem.within("the training set") for problem in (*scores.problems, *corpus.problems)]
        return cls(
            problems, "", step, make_index(sample), len(sample), (*labels, f"train:{corpus.name}({len(sample)})")
        )

    def added_to(self, plan: Plan) -> Plan:
        signature = "|".join([plan.signature, *(label for label in self.labels if label not in plan.signature)])
        return replace(plan, signature=signature, extra=(self.fingerprint,) if self.fingerprint else ())

    def check(self, scores: Scores) -> tuple[CopyCheck, dict[str, Copy]]:
        """The check as a whole, and each item's nearest source by its id."""
        if self.index is None or self.fingerprint is None:
            return {"reason": self.reason}, {}
        sample = scores.samples[self.fingerprint.name]
        found = dict(zip(sample.ids, map(self.index.find, sample), strict=True))
        return {
            "threshold": self.index.threshold,
            "rule": self.index.rule,
            "train_items": self.size,
            "checked": len(found),
            "flagged": sum(copy["flagged"] for copy in found.values()),
            "left_out": dict(sorted(sample.left_out.items())[:3]),
        }, found
