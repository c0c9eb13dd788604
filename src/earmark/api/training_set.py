"""The copy check as a step of a run."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from earmark.core.arrays import Array
from earmark.core.errors import Undefined, UsageError
from earmark.run.inputs import gather
from earmark.run.plan import Plan
from earmark.run.results import Results, score_all
from earmark.run.runner import Runner
from earmark.run.sources import Problem


@dataclass
class TrainingSet:
    """An index of the training items' fingerprints; or the `reason` that there can be none."""

    problems: list[Problem]
    reason: str = ""
    fingerprint: Callable[..., Array] | None = None
    index: Any = None
    size: int = 0
    labels: tuple[str, ...] = ()

    @classmethod
    def read(cls, plan: Plan, train: Any, runner: Runner) -> "TrainingSet":
        inputs = gather(train, kind=plan.kind.name)
        copying = importlib.import_module(f"earmark.{plan.kind.name}.copying")
        try:
            labels: tuple[str, ...] = (copying.MODEL(plan.settings),) if copying.MODEL else ()
        except Undefined as reason:
            return cls([], str(reason))
        # A chart can be copied from any course.
        plan = replace(
            plan, metrics=(), settings=replace(plan.settings, course=None), extra_statistics=(copying.fingerprint,)
        )
        results = score_all(plan, inputs.jobs, runner, "Reading the training set")
        sample = results.samples["fingerprint"]
        if not sample:
            causes = [*results.lacking["fingerprint"], *(": ".join(problem) for problem in results.problems)]
            raise UsageError(f"no item of the training set can be used ({min(causes)})")
        problems = [
            Problem(path, f"in the training set: {message}") for path, message in results.problems + inputs.problems
        ]
        labels += (f"train:{inputs.name}({len(sample)})",)
        return cls(problems, "", copying.fingerprint, copying.index(sample), len(sample), labels)

    def added_to(self, plan: Plan) -> Plan:
        signature = "|".join([plan.signature, *(label for label in self.labels if label not in plan.signature)])
        return replace(plan, signature=signature, extra_statistics=(self.fingerprint,) if self.fingerprint else ())

    def check(self, results: Results) -> dict[str, Any]:
        """Give each item its `copy`, and return a report's `copying`."""
        if self.index is None:
            return {"reason": self.reason}
        sample = results.samples["fingerprint"]
        found = dict(zip(sample.ids, map(self.index.find, sample), strict=True))
        for item in results.items:
            item |= {"copy": found[item["id"]]} if item["id"] in found else {}
        return {
            "threshold": self.index.threshold,
            "rule": self.index.rule,
            "train_items": self.size,
            "checked": len(found),
            "flagged": sum(bool(copy["flagged"]) for copy in found.values()),
            "left_out": dict(sorted(results.lacking["fingerprint"].items())[:3]),
        }
