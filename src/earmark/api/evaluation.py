"""`earmark.evaluate`."""

import os
from collections.abc import Iterable
from typing import Any

from earmark.analysis.evaluation import Evaluation
from earmark.analysis.stage import Stage
from earmark.api.options import resolved
from earmark.api.results import Report
from earmark.core.saving import check_folder
from earmark.inputs.gathering import gather
from earmark.output.alarms import alarms


def evaluate(
    generated: Any,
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
) -> Report:
    """Score generated music, and summarise it.

    generated, ref: a folder (searched recursively), a file, an object, or a list or mapping of
        files and objects. Items pair by id: the path below the folder, the key, or the list index.
    only: metrics or families; nothing else is computed or loaded.
    manifest: a CSV or JSON file of references, songs, parts, controls and prompts.
    controls: a folder of files that pair by name, such as `.lab` chords; or a mapping from ids to controls by name.
    ref_stats: a file from `save_statistics`, as the reference of the set metrics.
    train: the training set, or its index from `save_index`, to check each item for copying.
    unpaired: use the reference only as a set, even where names match.
    song_pattern: a regular expression that picks an item's song from its id. Songs are resampled whole.
    sample_pattern: a regular expression for what names a sample in an id. The rest names its prompt.
    out: a folder to save the report in.
    options: `plugin` (modules or .py files that declare metrics); `jobs`, `scheduler`, `fresh` and
        `progress` (see `Runner`); `calibration` and `embedding`; and those of the kind and of your own metrics.

    A file that cannot be read is listed in the report's `problems`, and the rest are scored.
    """
    if out is not None:
        check_folder(out)
    with resolved(options) as (given, runner):
        (system,) = gather(
            [generated],
            ref,
            kind=kind,
            manifest=manifest,
            ref_stats=ref_stats,
            controls=controls,
            song_pattern=song_pattern,
            sample_pattern=sample_pattern,
            unpaired=unpaired,
        )
        evaluation = Evaluation.start([system], given, only, runner, train)
        (scored,) = evaluation.score([system], runner.keeps_scenes(out, only))
        document = evaluation.matched_to([scored]).report(scored)
    document["findings"] = list(map(str, alarms(document)))
    document["selected"] = bool(only)
    report = Report(document, Stage(evaluation, {"": (system, scored.scores)}))
    if out is not None:
        report.save(out)
    return report
