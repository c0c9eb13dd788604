"""The keywords that every run takes."""

from dataclasses import fields
from typing import Any

from earmark.core.errors import UsageError
from earmark.core.settings import Settings, unknown
from earmark.run.plugins import load_plugins
from earmark.run.runner import Runner


def resolve(options: dict[str, Any]) -> tuple[Settings, Runner]:
    """Load any `plugin`, and split the other keywords into the fields of `Settings` and of `Runner`."""
    given = dict(options)
    load_plugins(given.pop("plugin", None))
    known = [entry.name for owner in (Settings, Runner) for entry in fields(owner)]
    if strangers := sorted(given.keys() - known):
        raise UsageError(unknown("option", strangers[0], [*known, "plugin"]))
    runner = Runner(**{entry.name: given.pop(entry.name) for entry in fields(Runner) if entry.name in given})
    return Settings.of(**given), runner
