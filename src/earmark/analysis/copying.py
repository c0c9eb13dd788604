"""The copy check as a step of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from earmark.analysis.documents import CopyCheck
from earmark.core.copying import Copy
from earmark.core.errors import UsageError
from earmark.core.kind import Kind
from earmark.core.metric import Step
from earmark.core.option import Settings
from earmark.core.scores import Problem, Scores
from earmark.inputs import index_file
from earmark.inputs.gathering import Gathered, gather
from earmark.inputs.index_file import Indexed
from earmark.inputs.jobs import Job
from earmark.run.collecting import score_all
from earmark.run.plan import Plan
from earmark.run.runner import Runner


@dataclass
class TrainingSet:
    """An index of the training items' fingerprints. Unless it was saved, `jobs` and `settings` can read them again."""

    indexed: Indexed
    fingerprint: Step
    problems: list[Problem]
    jobs: Mapping[str, Job] = field(default_factory=dict)
    settings: Settings | None = None

    @classmethod
    def read(cls, kind: Kind, settings: Settings, train: Any, runner: Runner) -> "TrainingSet":
        """From the items, or from the file of their saved index."""
        if index_file.is_index_file(train):
            return cls(index_file.load(train, kind), kind.copying().fingerprint, [])
        return cls.of(gather([train], kind=kind.name)[0], settings, runner)

    @classmethod
    def of(cls, corpus: Gathered, settings: Settings, runner: Runner) -> "TrainingSet":
        kind, (step, index) = corpus.kind, corpus.kind.copying()
        # An item can be copied from any group, and from any part.
        whole = settings.changed(**dict.fromkeys([kind.group, *(option.name for option in kind.parts)]))
        plan = Plan(kind, whole, (), {}, "training set", {}, extra=(step,))
        scores = score_all(plan, corpus.jobs, runner, "Reading the training set")
        if not (sample := scores.samples[step.name]):
            causes = [*sample.left_out, *(": ".join(problem) for problem in scores.problems)]
            raise UsageError(f"no item of the training set can be used ({min(causes)})")
        problems = [problem.within("the training set") for problem in (*scores.problems, *corpus.problems)]
        return cls(Indexed(corpus.name, index.of(sample)), step, problems, {job.id: job for job in corpus.jobs}, whole)

    def added_to(self, plan: Plan) -> Plan:
        label = f"train:{self.indexed.name}({len(self.indexed.search.ids)})"
        return replace(plan, signature=f"{plan.signature}|{label}", extra=(self.fingerprint,))

    def check(self, scores: Scores) -> tuple[CopyCheck, dict[str, Copy]]:
        """The check as a whole, and each item's nearest source by its id."""
        index, sample = self.indexed.search, scores.samples[self.fingerprint.name]
        found = dict(zip(sample.ids, map(index.find, sample), strict=True))
        return {
            "threshold": index.threshold,
            "rule": index.rule,
            "train_items": len(index.ids),
            "checked": len(found),
            "flagged": sum(copy["flagged"] for copy in found.values()),
            "too_sparse": sum("too_sparse" in copy for copy in found.values()),
            "left_out": dict(sorted(sample.left_out.items())[:3]),
        }, found
