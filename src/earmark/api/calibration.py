"""`earmark.calibrate`."""

import os
from dataclasses import replace
from typing import Any

from earmark.analysis import bands
from earmark.api.options import resolved
from earmark.core.calibration import Calibration
from earmark.core.errors import UsageError
from earmark.core.kind import Kind
from earmark.core.option import CALIBRATION, Settings
from earmark.core.saving import check_file
from earmark.core.scores import Problem
from earmark.inputs.gathering import gather
from earmark.inputs.jobs import Job
from earmark.kinds import metrics
from earmark.run.collecting import score_all
from earmark.run.parts import check_parts
from earmark.run.plan import make_plan, requirements, select
from earmark.run.runner import Runner
from earmark.run.settling import settle


def calibrate(
    corpus: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    name: str | None = None,
    credit: str | None = None,
    kind: str | None = None,
    **options: Any,
) -> Calibration:
    """Fit the human range of each descriptive metric, and any model that the kind has.

    corpus: human work, in any form that `evaluate` takes.
    out: the file to save it as. Pass that, or the result, to `evaluate` as `calibration`.
    name, credit: what the file says of its corpus. The name is the folder's by default.
    """
    if out is not None:
        check_file(out, "calibration")
    with resolved(options) as (given, runner):
        (found,) = gather([corpus], kind=kind)
        settings = settle(found.kind, {**given, "calibration": False})
        check_parts([found], settings)
        calibration = fit_corpus(
            found.kind, found.jobs, found.problems, settings, runner, name or found.name, credit or ""
        )
    if out is not None:
        calibration.save(out)
    return calibration


def fit_corpus(
    kind: Kind,
    jobs: list[Job],
    problems: list[Problem],
    settings: Settings,
    runner: Runner,
    name: str,
    credit: str = "",
) -> Calibration:
    by_default = select(kind.name, metrics(kind.name), None)[0]
    descriptive = [metric for metric in by_default if (metric.scope, metric.role) == ("item", "descriptive")]
    names = [metric.name for metric in descriptive if not requirements(metric) and CALIBRATION not in metric.options]
    if not names:
        raise UsageError(f"{kind.name} has no descriptive metric to calibrate; `earmark stats` saves a reference set")
    plan = make_plan(kind, settings.changed(calibration=None, embedding=None), names, ())
    scores = score_all(plan := replace(plan, extra=kind.fitting().statistics), jobs, runner, "Calibrating")
    return bands.fit(plan, replace(scores, problems=[*scores.problems, *problems]), name, credit)
