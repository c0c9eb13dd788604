"""`earmark.evaluate`."""

import os
from collections.abc import Iterable
from typing import Any

from earmark.api.report import Report
from earmark.api.session import Session
from earmark.core.settings import Settings
from earmark.run.inputs import gather
from earmark.run.plugins import load_plugins
from earmark.run.runner import Runner


def evaluate(
    generated: Any,
    ref: Any = None,
    *,
    only: str | Iterable[str] | None = None,
    kind: str | None = None,
    manifest: str | os.PathLike[str] | None = None,
    ref_stats: str | os.PathLike[str] | None = None,
    train: Any = None,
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
    train: the training set, to check each item for copying.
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
    session = Session.start([inputs], options, only, runner, train)
    report = session.report(session.score(inputs), inputs)
    if out is not None:
        report.save(out)
    return report
