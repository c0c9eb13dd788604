"""The kinds by name, file extension and object type. A kind is imported only when it is used."""

import importlib
from collections.abc import Mapping
from typing import Any

from earmark.core import registry
from earmark.core.errors import UsageError
from earmark.core.kind import Kind
from earmark.core.metric import Metric

SUFFIXES = {
    "midi": (".mid", ".midi", ".rmi", ".kar", ".smf"),
    "chart": (".tja", ".osu", ".ssc", ".sm", ".json"),
}


CHART_KEYS = {"t", "hits", "times"}


def load_kind(name: str) -> Kind:
    """Import a kind, which declares its metrics."""
    if name not in SUFFIXES:
        raise UsageError(f"kind cannot be {name!r}; choose from {', '.join(SUFFIXES)}")
    return importlib.import_module(f"earmark.{name}.kind").KIND


def kind_of_object(source: Any) -> str:
    """The kind of something in memory."""
    first = source[0] if isinstance(source, list | tuple) and len(source) else source
    if type(source).__name__ == "Chart" or (isinstance(first, Mapping) and not CHART_KEYS.isdisjoint(first)):
        return "chart"
    return "midi"


def metrics(kind: str | None = None) -> list[Metric]:
    """The declared metrics of one kind, or of all."""
    names = [kind] if kind else SUFFIXES
    return [entry for name in names for entry in registry.registered(load_kind(name).name)]
