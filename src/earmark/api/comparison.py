"""`earmark.compare`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from earmark.analysis.comparison import compare_systems
from earmark.analysis.evaluation import Evaluation
from earmark.api.options import resolved
from earmark.api.results import Comparison
from earmark.core.errors import UsageError
from earmark.core.saving import check_folder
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
    named = dict(systems) if isinstance(systems, Mapping) else _named(systems)
    if len(named) < 2:
        raise UsageError("compare needs at least two systems")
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
        scored = dict(zip(gathered, evaluation.score(found), strict=True))
        document = compare_systems(evaluation.matched_to(scored.values()), scored, may_pair=not unpaired)
    for report in document["systems"].values():
        report["findings"] = list(map(str, alarms(report)))
    document["changes"] = describe_changes(document)
    result = Comparison(document, lambda item, system: evaluation.draw(gathered[system], item))
    if out is not None:
        result.save(out)
    return result


def _named(folders: Sequence[str | os.PathLike[str]]) -> dict[str, Any]:
    """Each folder under the shortest end of its path that tells it from the others."""
    if isinstance(folders, str | os.PathLike) or not all(isinstance(folder, str | os.PathLike) for folder in folders):
        raise UsageError("give the systems as a list of folders, or as a mapping from their names")
    parts = [Path(os.path.abspath(folder)).parts for folder in folders]  # noqa: PTH100  A link keeps its own name.
    for depth in range(1, max(map(len, parts), default=0) + 1):
        if len(set(names := ["/".join(path[-depth:]) for path in parts])) == len(set(parts)):
            numbered = [name if name not in names[:at] else f"{name} ({at + 1})" for at, name in enumerate(names)]
            return dict(zip(numbered, folders, strict=True))
    return {}
