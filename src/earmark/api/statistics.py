"""`earmark.save_statistics`."""

import os
from collections.abc import Iterable
from typing import Any, TypedDict

from earmark.api.options import resolved
from earmark.core.errors import UsageError
from earmark.core.option import HUMAN
from earmark.core.saving import check_file
from earmark.core.scores import ProblemJson, listed
from earmark.inputs import statistics_file
from earmark.inputs.gathering import REFERENCE, REFERENCE_SET, SETS, gather
from earmark.run.collecting import score_all
from earmark.run.parts import check_parts
from earmark.run.plan import make_plan
from earmark.run.settling import settle


class Saved(TypedDict):
    """The number of items saved for each metric, and the reasons for those that have none."""

    saved: dict[str, int]
    missing: dict[str, str]
    problems: list[ProblemJson]


def save_statistics(
    reference: Any,
    out: str | os.PathLike[str],
    *,
    only: str | Iterable[str] | None = None,
    kind: str | None = None,
    **options: Any,
) -> Saved:
    """Save what the set metrics need of a reference, to give to `evaluate` as `ref_stats`."""
    file = check_file(out, "statistics file")
    with resolved(options) as (given, runner):
        (found,) = gather([reference], kind=kind)
        whole = make_plan(found.kind, settle(found.kind, given), only, {REFERENCE, REFERENCE_SET, SETS, HUMAN.name})
        check_parts([found], whole.settings)
        wanted = [metric.name for metric in whole.metrics if metric.needs_reference_set]
        missing = {name: reason for name, reason in whole.unavailable.items() if name in wanted}
        if not (plan := whole.for_reference_set()).steps:
            raise UsageError(next(iter(missing.values()), "no chosen metric compares with a reference set"))
        scores = score_all(plan, found.jobs, runner)
    if not scores:
        raise UsageError("nothing could be read" + "".join(f": {': '.join(p)}" for p in scores.problems[:1]))
    settings = plan.settings.of(option for step in plan.steps for option in step.options if option.signed)
    settings |= plan.kind.read_with(plan.settings)
    if (chosen := getattr(given.get("embedding"), "name", given.get("embedding"))) and not os.path.isdir(chosen):  # noqa: PTH112
        settings["embedding"] = chosen
    statistics_file.save(file, plan.kind, scores.samples, plan.recipes, settings)
    saved = {metric.name: len(scores.samples[metric.per_item.name]) for metric in plan.metrics}
    return {"saved": saved, "missing": missing, "problems": listed([*scores.problems, *found.problems])}
