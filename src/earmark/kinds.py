"""The kinds by name, file extension and object type. A kind is imported only when it is used."""

import importlib
import re
from collections.abc import Mapping
from numbers import Number
from typing import Any

from earmark.core import registry
from earmark.core.errors import InputError, UsageError
from earmark.core.kind import Kind
from earmark.core.metric import Metric

SUFFIXES = {
    "midi": (".mid", ".midi", ".rmi", ".kar", ".smf"),
    "chart": (".tja", ".osu", ".ssc", ".sm", ".json"),
    "audio": (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"),
}


CHART_KEYS = {"t", "hits", "times"}
CONTROL_KEYS = {"melody", "dynamics", "rhythm", "beats", "downbeats"}
_AUDIO_FILE = re.compile(rb"RIFF....WAVE|fLaC|OggS|ID3|FORM|\xff[\xe0-\xff]", re.DOTALL)


def load_kind(name: str) -> Kind:
    """Import a kind, which declares its metrics."""
    if name not in SUFFIXES:
        raise UsageError(f"kind cannot be {name!r}; choose from {', '.join(SUFFIXES)}")
    return importlib.import_module(f"earmark.{name}.kind").KIND


def load_corruptions(name: str) -> None:
    importlib.import_module(f"earmark.{name}.corruptions")


def kind_of_object(source: Any) -> str:
    """The kind of something in memory."""
    first = source[0] if isinstance(source, list | tuple) and len(source) else source
    if (
        type(source).__name__ == "Chart"
        or holds_courses(source)
        or (isinstance(first, Mapping) and not CHART_KEYS.isdisjoint(first))
    ):
        return "chart"
    if type(source).__name__ == "Clip" or is_sound_with_rate(source):
        return "audio"
    if isinstance(source, bytes | bytearray | memoryview):
        return "audio" if _AUDIO_FILE.match(source[:12]) else "midi"
    shape = getattr(source, "shape", None)
    is_notes = shape is None or (len(shape) == 2 and shape[1] == 3) or getattr(source.dtype, "names", None)
    return "midi" if is_notes else "audio"


def holds_courses(source: Any) -> bool:
    """Whether it is what `read_charts` returns: one song's charts, each under its course."""
    if not isinstance(source, Mapping):
        return False
    charts = {key: part for key, part in source.items() if not isinstance(part, InputError)}
    return bool(charts) and all(
        type(part).__name__ == "Chart" and key == (part.course or "") for key, part in charts.items()
    )


def is_sound_with_rate(source: Any) -> bool:
    """Whether it is a tuple of an array and a number, in either order."""
    if not isinstance(source, tuple) or len(source) != 2:
        return False
    ranks = [0 if isinstance(part, Number) else getattr(part, "ndim", -1) for part in source]
    return min(ranks) == 0 < max(ranks)


def reference_suffixes(kind: str) -> tuple[str, ...]:
    """In order of preference. A clip's reference may be a control."""
    return SUFFIXES[kind] + ((".npz", ".beats", *SUFFIXES["midi"]) if kind == "audio" else ())


def metrics(kind: str | None = None) -> list[Metric]:
    """The declared metrics of one kind, or of all."""
    names = [kind] if kind else SUFFIXES
    return [entry for name in names for entry in registry.registered(load_kind(name).name)]
