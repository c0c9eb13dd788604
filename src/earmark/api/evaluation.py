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
from earmark.core.threads import one_blas_thread
from earmark.run import statistics_file
from earmark.run.inputs import Inputs, gather
from earmark.run.pairing import reference_problem
from earmark.run.plan import Plan, make_plan
from earmark.run.plugins import load_plugins
from earmark.run.results import Results, problem_list, score_all
from earmark.run.runner import Runner


def evaluate(
    generated: Any,
    ref: Any = None,
    *,
    only: str | Iterable[str] | None = None,
    kind: str | None = None,
    manifest: str | os.PathLike[str] | None = None,
    ref_stats: str | os.PathLike[str] | None = None,
    song_pattern: str | None = None,
    plugin: str | Iterable[str] | None = None,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Report:
    """Score generated music, and summarise it.

    generated, ref: a folder (searched recursively), a file, an object, or a list or mapping of
        files and objects. Items pair by id: the path below the folder, the key, or the list index.
    only: metrics or families; nothing else is computed or loaded.
    manifest: a CSV or JSON Lines file of prompts, spans, references and songs.
    ref_stats: a file from `save_statistics` or fadtk, as the reference of the set metrics.
    song_pattern: a regular expression that picks an item's song from its id. Songs are resampled whole.
    plugin: modules or .py files that declare metrics.
    jobs: worker processes. By default a long run uses every core.
    out: a folder to save the report in.
    settings: the options of `earmark.core.settings.Settings`.

    A file that cannot be read is listed in the report's `problems`, and the rest are scored.
    """
    load_plugins(plugin)
    options, runner = Settings.of(**settings), Runner(jobs, progress)
    inputs = gather(generated, ref, kind=kind, manifest=manifest, ref_stats=ref_stats, song_pattern=song_pattern)
    plan = make_plan(inputs.kind, options, only, inputs.given(options))
    reference = reference_set(plan, inputs, runner)
    report = make_report(plan, score_system(plan, inputs, runner), reference)
    if out is not None:
        report.save(out)
    return report


def score_system(plan: Plan, inputs: Inputs, runner: Runner, label: str = "Scoring") -> Results:
    results = score_all(plan, inputs.jobs, runner, label)
    if not results.items and not results.problems:
        raise UsageError(f"{inputs.listing.label}: no file has the course {plan.settings.course}")
    results.problems += inputs.problems
    return results


def reference_set(plan: Plan, inputs: Inputs, runner: Runner) -> Results | None:
    """What the set metrics compare with, if any of them will run."""
    plan = plan.for_reference_set()
    if inputs.statistics:
        return statistics_file.load(plan, inputs.statistics)
    if not plan.metrics:
        return None
    results = score_all(plan, inputs.reference_jobs, runner, "Reading the reference")
    results.problems = [reference_problem(*problem) for problem in results.problems]
    return results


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
            problems=problem_list(results.problems + (reference.problems if reference else [])),
            **set_values(plan, results, reference),
        )
