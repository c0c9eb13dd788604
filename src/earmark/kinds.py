"""The one place that names the built-in kinds. Importing it makes them known."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from earmark.audio.kind import Audio
from earmark.chart.kind import Charts
from earmark.core.corruption import control, corruption
from earmark.core.declaring import metric
from earmark.core.embedding import Embedding
from earmark.core.errors import UsageError
from earmark.core.item import Item
from earmark.core.kind import Kind
from earmark.core.metric import BUILT_IN, Metric
from earmark.core.option import SHARED, Option, by_name
from earmark.core.registry import DECLARED, KINDS, in_order, kind_named
from earmark.midi.kind import Midi

# Users' declarations are checked against the kinds, so `earmark` takes the decorators from here.
__all__ = ["KINDS", "Embedding", "add_kind", "control", "corruption", "load_kind", "metric", "metrics"]

BUILT_IN_KINDS = (Midi(), Charts(), Audio())
KINDS.update({kind.name: kind for kind in BUILT_IN_KINDS})


def add_kind(kind: Kind) -> None:
    """Make a kind of your own known. It gets the set measures, on whichever embedding you declare for it."""
    from earmark.stats import diversity, set_metrics

    if not kind.name or not kind.suffixes or kind.name in [known.name for known in BUILT_IN_KINDS]:
        raise UsageError("a kind needs `suffixes`, and a `name` that no built-in kind has")
    KINDS[kind.name] = kind
    set_metrics.declare(kind.name, "sets", needs=("sets",))
    diversity.declare(kind.name)


def load_kind(name: str) -> Kind:
    """A kind, with its metrics declared."""
    kind = kind_named(name)
    kind.declare_metrics()
    return kind


def described(name: str) -> Kind:
    """The kind of a stored result, which may be one that is not known here."""
    return KINDS.get(name) or Kind()


def group_word(name: str) -> str:
    """What a kind's documents call a group. Every report of schema 1 has the charts' key for them, even if empty."""
    return Charts.group if described(name).group == Kind.group else described(name).group


def metrics(kind: str | None = None) -> list[Metric]:
    """The declared metrics of one kind, or of all."""
    return [
        replace(entry, primary=True) if entry.name in owner.primary else entry
        for owner in map(load_kind, [kind] if kind else list(KINDS))
        for entry in in_order(DECLARED[owner.name].metrics.values())
    ]


def options_of(kind: Kind) -> Mapping[str, Option]:
    """The options that apply to a kind: the shared ones, its own, and those of users' declarations."""
    declared = [entry for entries in vars(DECLARED[kind.name]).values() for entry in entries.values()]
    users = [option for entry in declared if entry.version != BUILT_IN for option in entry.options]
    return by_name([*SHARED, *kind.options, *users])


def kind_of_object(source: Any) -> Kind:
    """The kind of something in memory. Later kinds are asked first, and the first takes what is left."""
    first, *others = KINDS.values()
    return next((kind for kind in reversed(others) if kind.claims(source)), first)


def is_one_object(given: Any) -> bool:
    if isinstance(given, Mapping | list | tuple):
        return any(kind.is_one(given) for kind in KINDS.values())
    whole = isinstance(given, Item | bytes | bytearray | memoryview | io.IOBase) or hasattr(given, "__array__")
    # mido's files and music21's streams iterate over their own events.
    whole = whole or hasattr(given, "ticks_per_beat") or hasattr(type(given), "isStream")
    return whole or not isinstance(given, Iterable)
