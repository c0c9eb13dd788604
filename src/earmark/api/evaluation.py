"""`earmark.evaluate`."""

import os
from collections.abc import Iterable
from typing import Any

from earmark.analysis import bands
from earmark.analysis.sets import set_values
from earmark.analysis.summary import Items, by_course, summarise
from earmark.api.report import Report
from earmark.core.errors import UsageError
from earmark.core.settings import Settings
from earmark.kinds import load_kind
from earmark.run.executors import one_blas_thread
from earmark.run.pairing import pair
from earmark.run.plan import Plan, make_plan
from earmark.run.results import Results, problem_list, score_all
from earmark.run.runner import Runner
from earmark.run.sources import choose_kind, list_sources


def evaluate(
    generated: Any,
    ref: Any = None,
    *,
    only: str | Iterable[str] | None = None,
    kind: str | None = None,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Report:
    """Score generated music, and summarise it.

    generated, ref: a folder (searched recursively), a file, an object, or a list or mapping of
        files and objects. Items pair by id: the path below the folder, the key, or the list index.
    only: metrics or families; nothing else is computed or loaded.
    jobs: worker processes. By default a long run uses every core.
    out: a folder to save the report in.
    settings: the options of `earmark.core.settings.Settings`.

    A file that cannot be read is listed in the report's `problems`, and the rest are scored.
    """
    options, runner = Settings.of(**settings), Runner(jobs, progress)
    listing = list_sources(generated)
    of_kind = load_kind(choose_kind(listing, kind))
    pairing = pair(listing, None if ref is None else list_sources(ref), of_kind)
    given = {"ref": ref is not None, "pairs": pairing.is_paired}
    plan = make_plan(of_kind, options, only, {need for need, has in given.items() if has})

    results = score_all(plan, pairing.jobs, runner)
    results.problems += pairing.problems
    if not results.items and not results.problems:
        raise UsageError(f"no file has a {plan.settings.course} course")
    report = make_report(plan, results, None)
    if out is not None:
        report.save(out)
    return report


def make_report(plan: Plan, results: Results, reference: Results | None) -> Report:
    items, calibration = results.items, plan.settings.calibration
    if calibration:
        bands.place(items, calibration)

    def summary_of(members: Items) -> dict[str, dict[str, Any]]:
        summary = summarise(members, [name for name, _, _ in plan.steps])
        if calibration:
            bands.add_human_range(summary, members, calibration)
        return summary

    with one_blas_thread():
        courses = by_course(items) if any("course" in item for item in items) else {}
        return Report(
            signature=plan.signature,
            kind=plan.kind.name,
            metrics={metric.name: metric.describe() for metric in plan.metrics},
            items=items,
            summary=summary_of(items),
            by_course={course: summary_of(members) for course, members in courses.items()},
            problems=problem_list(results.problems),
            **set_values(plan, results, reference),
        )
