"""`earmark.compare`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from earmark.analysis.comparison import compare_systems
from earmark.analysis.evaluation import Evaluation
from earmark.analysis.stage import Stage
from earmark.api.options import resolved
from earmark.api.results import Comparison
from earmark.core.errors import UsageError
from earmark.core.notices import notice
from earmark.core.saving import check_folder
from earmark.inputs import checkpoints
from earmark.inputs.gathering import gather
from earmark.output.alarms import alarms
from earmark.output.changes import describe_changes


def compare(
    systems: Mapping[str, Any] | Sequence[str | os.PathLike[str]],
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
) -> Comparison:
    """Evaluate several systems, and test each against the first.

    systems: a mapping from names to what `evaluate` takes, or a list of folders.

    The other arguments are as for `evaluate`.
    """
    named = dict(systems) if isinstance(systems, Mapping) else checkpoints.named(systems)
    if len(named) < 2:
        raise UsageError("compare needs at least two systems")
    if not isinstance(systems, Mapping) and checkpoints.are_out_of_order(list(named)):
        notice(f"{next(iter(named))} is the baseline, as it comes first; `earmark sweep` orders checkpoints by number")
    if out is not None:
        check_folder(out)
    with resolved(options) as (given, runner):
        found = gather(
            named.values(),
            ref,
            kind=kind,
            manifest=manifest,
            ref_stats=ref_stats,
            controls=controls,
            song_pattern=song_pattern,
            sample_pattern=sample_pattern,
            unpaired=unpaired,
        )
        gathered = dict(zip(map(str, named), found, strict=True))
        evaluation = Evaluation.start(found, given, only, runner, train)
        scored = dict(zip(gathered, evaluation.score(found, runner.keeps_scenes(out, only)), strict=True))
        document = compare_systems(evaluation.matched_to(scored.values()), scored, may_pair=not unpaired)
    for report in document["systems"].values():
        report["findings"] = list(map(str, alarms(report)))
        report["selected"] = bool(only)
    document["changes"] = describe_changes(document)
    result = Comparison(document, Stage(evaluation, {name: (gathered[name], scored[name].scores) for name in scored}))
    if out is not None:
        result.save(out)
    return result
