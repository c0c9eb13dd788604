"""What the runner needs to know about MIDI, charts or audio."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from earmark.core.errors import InputError
from earmark.core.item import Item
from earmark.core.settings import Settings

# What one file holds: a single item under "", or one for each course. A damaged part is its error.
Parts: TypeAlias = Mapping[str, Item | InputError]


@dataclass(frozen=True)
class Kind:
    """
    read: the items in a path, bytes or object.
    seconds: the typical time to score one file, which decides whether workers are worth starting.
    check: raises `UsageError` for settings that cannot work, before any file is read.
    """

    name: str
    read: Callable[[Any, Settings], Parts]
    seconds: float
    check: Callable[[Settings], object] = lambda settings: None
