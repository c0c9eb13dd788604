"""`earmark.sweep`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from earmark.analysis.evaluation import Evaluation
from earmark.analysis.memo import stamp_of
from earmark.analysis.sweep import sweep_steps
from earmark.analysis.variety import with_vectors
from earmark.api.options import resolved
from earmark.api.results import Sweep
from earmark.core.option import names_in
from earmark.core.saving import check_folder
from earmark.inputs.checkpoints import checkpoints
from earmark.inputs.gathering import gather
from earmark.kinds import metrics
from earmark.output.alarms import alarms
from earmark.output.steps import describe_sweep
from earmark.run.plan import select


def sweep(
    systems: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Mapping[Any, Any],
    ref: Any = None,
    *,
    only: str | Iterable[str] | None = None,
    kind: str | None = None,
    manifest: str | os.PathLike[str] | None = None,
    controls: Any = None,
    ref_stats: str | os.PathLike[str] | None = None,
    train: Any = None,
    unpaired: bool = False,
    song_pattern: str | None = None,
    sample_pattern: str | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Sweep:
    """Evaluate the checkpoints of a run: each metric's curve, the best step, and where copying or collapse begins.

    systems: folders with a number in their names, a glob pattern, or a mapping from steps to what `evaluate` takes.
    only: as for `evaluate`. These metrics are then judged, in place of the primary ones.

    The other arguments are as for `evaluate`.
    """
    steps, names = checkpoints(systems), None if only is None else list(names_in(only))
    if out is not None:
        check_folder(out)
    inputs = {"kind": kind, "manifest": manifest, "ref_stats": ref_stats, "controls": controls, "unpaired": unpaired}
    inputs |= {"song_pattern": song_pattern, "sample_pattern": sample_pattern}
    with resolved(options) as (given, runner):
        found, stamp = gather([step.value for step in steps], ref, **inputs), stamp_of(train)
        evaluation = Evaluation.start(found, given, names, runner, train)
        evaluation = replace(evaluation, plan=with_vectors(evaluation.plan))
        scored, of_kind = evaluation.score(found), evaluation.plan.kind.name
        document = sweep_steps(
            evaluation.matched_to(scored),
            steps,
            scored,
            chosen=None if names is None else {metric.name for metric in select(of_kind, metrics(of_kind), names)[0]},
            may_pair=not unpaired,
            training_stamp=stamp,
            findings_of=lambda report: list(map(str, alarms(report))),
        )
    document["findings"] = describe_sweep(document)
    result = Sweep(document)
    if out is not None:
        result.save(out)
    return result
