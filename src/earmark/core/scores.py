"""The one table of a run's results. Every summary and test groups its rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypedDict

import numpy as np

from earmark.core.arrays import Array
from earmark.core.flaws import Cause, Flaw
from earmark.core.sample import Sample
from earmark.core.text import last_name


class Key(NamedTuple):
    """What a row is.

    song: what it is resampled with.
    prompt, sample: what was asked for, and which of the answers to that it is.
    source: the name of its file below the folder.
    cohort: the group of a calibration that it belongs to, if that is not `group`.
    """

    id: str
    song: str
    prompt: str
    sample: str = ""
    group: str | None = None
    source: str = ""
    cohort: str | None = None

    @property
    def peers(self) -> str | None:
        return self.cohort or self.group


class Problem(NamedTuple):
    path: str
    message: str

    def within(self, place: str) -> "Problem":
        return Problem(self.path, f"in {place}: {self.message}")


class ProblemJson(TypedDict):
    path: str
    message: str


def listed(problems: Iterable[Problem]) -> list[ProblemJson]:
    """Problems as a result holds them."""
    return [{"path": last_name(path), "message": message} for path, message in sorted(set(problems))]


class Failure(NamedTuple):
    """An item that was asked for and has no row."""

    key: Key
    cause: Cause


class Violation(NamedTuple):
    """A rule that an item breaks, with the second at which it does, and what is wrong there in a few words."""

    time: float
    rule: str
    detail: str = ""


@dataclass(frozen=True)
class Scores:
    """A row for each item, and a column for each metric that has a value for each.

    values: NaN where there is none; `reasons` then has the cause, by row and name.
    lengths, flaws: each item's length, or NaN; and how it fails outright, or None.
    violations: by item id, the rules that it breaks, in order of time.
    scenes: by item id, what was kept for a report to draw.
    inapplicable: the metrics and statistics that apply to none of the items.
    whole: the metrics whose values are whole numbers.
    samples: the arrays that set metrics take, by the name of their statistic.
    """

    keys: Sequence[Key] = ()
    names: Sequence[str] = ()
    values: Array = field(default_factory=lambda: np.empty((0, 0)))
    reasons: Sequence[Mapping[str, str]] = ()
    notes: Sequence[Sequence[str]] = ()
    lengths: Array = field(default_factory=lambda: np.empty(0))
    flaws: Sequence[Flaw | None] = ()
    whole: frozenset[str] = frozenset()
    samples: Mapping[str, Sample] = field(default_factory=dict)
    problems: Sequence[Problem] = ()
    failures: Sequence[Failure] = ()
    violations: Mapping[str, Sequence[Violation]] = field(default_factory=dict)
    inapplicable: frozenset[str] = frozenset()
    scenes: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def ids(self) -> list[str]:
        return [key.id for key in self.keys]

    @property
    def songs(self) -> list[str]:
        return [key.song for key in self.keys]

    def column(self, name: str) -> Array:
        return self.values[:, self.names.index(name)]

    def rows(self, indices: Iterable[int]) -> "Scores":
        kept = list(indices)
        listed = {name: [getattr(self, name)[row] for row in kept] for name in ("keys", "reasons", "notes", "flaws")}
        return replace(self, values=self.values[kept], lengths=self.lengths[kept], **listed)  # type: ignore[arg-type]

    def without(self, names: Collection[str]) -> "Scores":
        kept = [column for column, name in enumerate(self.names) if name not in names]
        reasons = [{name: why for name, why in row.items() if name not in names} for row in self.reasons]
        return replace(self, names=[self.names[at] for at in kept], values=self.values[:, kept], reasons=reasons)

    def grouped(self, order: Sequence[str], otherwise: str, by: str = "group") -> dict[str, list[int]]:
        """The rows of each value of a key: those in `order` first, and then the others by name."""
        rows = defaultdict(list)
        for row, key in enumerate(self.keys):
            rows[getattr(key, by) or otherwise].append(row)
        return {group: rows[group] for group in dict.fromkeys([*order, *sorted(rows)]) if group in rows}

    def row(self, index: int) -> dict[str, float | None]:
        """One item's values as plain numbers, with None for a missing one."""
        return {
            name: None if value != value else int(value) if name in self.whole else value
            for name, value in zip(self.names, self.values[index].tolist(), strict=True)
        }
