"""The keywords that every run takes."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from typing import Any

from earmark.core.errors import UsageError
from earmark.core.settings import Settings, unknown
from earmark.run.plugins import load_plugins
from earmark.run.runner import Runner


@contextmanager
def resolved(options: dict[str, Any]) -> Iterator[tuple[Settings, Runner]]:
    """Load any `plugin`, and split the other keywords into the fields of `Settings` and of `Runner`.

    The runner's workers end with the block.
    """
    given = dict(options)
    load_plugins(given.pop("plugin", None))
    known = [entry.name for owner in (Settings, Runner) for entry in fields(owner) if entry.init]
    if strangers := sorted(given.keys() - known):
        raise UsageError(unknown("option", strangers[0], [*known, "plugin"]))
    runner = Runner(**{entry.name: given.pop(entry.name) for entry in fields(Runner) if entry.name in given})
    with closing(runner.processes):
        yield Settings.of(**given), runner
