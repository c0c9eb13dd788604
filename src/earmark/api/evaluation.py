"""`earmark.evaluate`."""

import os
from collections.abc import Iterable
from functools import partial
from typing import Any

from earmark.analysis.summary import summarise
from earmark.api.report import Report
from earmark.core.settings import Settings
from earmark.kinds import load_kind
from earmark.run.executors import one_blas_thread
from earmark.run.pairing import pair
from earmark.run.plan import make_plan
from earmark.run.runner import Runner
from earmark.run.score import score_job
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

    items, problems = [], pairing.problems
    for _, outcome in runner.run(partial(score_job, plan), pairing.jobs, plan.seconds, "Scoring"):
        items += [{"id": item.id, "values": item.values, "missing": item.missing} for item in outcome.results]
        problems += outcome.problems
    items.sort(key=lambda item: item["id"])
    with one_blas_thread():
        summary = summarise(items, [name for name, _, _ in plan.steps])
    report = Report(
        signature=plan.signature,
        kind=of_kind.name,
        metrics={metric.name: metric.describe() for metric in plan.metrics},
        items=items,
        summary=summary,
        problems=[problem._asdict() for problem in sorted(set(problems))],
    )
    if out is not None:
        report.save(out)
    return report
