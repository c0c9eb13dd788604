"""What the chart formats have in common: numbers, song names and errors that know their line."""

import math
from pathlib import Path
from typing import TypeAlias

from earmark.chart.chart import MAX_HITS, Chart
from earmark.chart.timing_map import MAX_BARS
from earmark.core.errors import InputError

Courses: TypeAlias = dict[str, Chart | InputError]
MAX_CHANGES = 100_000


class Fault(InputError):
    """An error at a position in the text. Lines are only counted if it is reported."""

    def __init__(self, position: int, cause: str) -> None:
        super().__init__(cause)
        self.position = position


def located(error: InputError, text: str, start: int, course: str) -> InputError:
    """The error with its course and line, which is that of `start` unless it knows better."""
    line = text.count("\n", 0, error.position if isinstance(error, Fault) else start) + 1
    return InputError(f"{course}{', ' if course else ''}line {line}: {error}")


def number(text: str, name: str, position: int, *, positive: bool = False) -> float:
    """A finite number, with a decimal point or comma."""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or (positive and value <= 0):
        wanted = "a finite number above zero" if positive else "a finite number"
        raise Fault(position, f"{name} is {text.strip()[:40]!r}; it must be {wanted}")
    return value


def check_counts(*, bars: float = 0, hits: int = 0, changes: int = 0) -> None:
    for name, count, limit in ("bars", bars, MAX_BARS), ("hits", hits, MAX_HITS), ("commands", changes, MAX_CHANGES):
        if not count <= limit:
            raise InputError(f"too many {name}: {count:,.0f}, and the limit is {limit:,}")


def song_beside(path: Path, name: str) -> str | None:
    name = name.strip().strip('"').replace("\\", "/")
    return str(path.parent / name) if name else None
