"""Human bands: where people's work lies on each metric. One mechanism serves every kind."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from earmark.core.arrays import Array, percentile
from earmark.core.errors import InputError, Undefined, UsageError
from earmark.core.files import read_bytes
from earmark.core.item import Item
from earmark.core.saving import save_text
from earmark.core.scores import ProblemJson

FORMAT = 1
FEWEST_ITEMS = 21
"""A band needs this many items, so that some lie beyond each edge and each has 20 neighbours."""
UNGROUPED = "all"


class Band(NamedTuple):
    """The 10th, 50th, 90th and 95th percentiles of `n` human values."""

    low: float
    median: float
    high: float
    limit: float
    n: int

    @classmethod
    def of(cls, values: Array) -> "Band":
        low, median, high, limit = (percentile(values, percent) for percent in (10, 50, 90, 95))
        return cls(low, median, high, limit, len(values))

    def distance(self, value: Any) -> Any:
        """How far outside the band a value is, or each of an array's, in half-widths; negative below it."""
        outside = value - np.minimum(np.maximum(value, self.low), self.high)
        return outside / max((self.high - self.low) / 2, 1e-9)

    def score(self, value: float) -> float:
        return band_score(float(self.distance(value)))

    def excess(self, value: float) -> float:
        return max(value - self.limit, 0.0)


def band_score(distance: float) -> float:
    return 1 / (1 + distance**2)


class Corpus(TypedDict):
    name: str
    credit: str
    songs: int
    items: int


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Item):
    """What `earmark.calibrate` fits.

    settings: the settings that its values were computed with.
    counts: the items of each group, including groups that were too small to fit.
    bands: by group and metric.
    model: the kind's own statistics, by group and name.
    problems: the files that could not be used. They are not saved.
    made_for: the sorts of item that it was fitted on, in a kind that has several, as charts have games.
    is_built_in: whether a run has it by default.
    """

    kind: str
    corpus: Corpus
    settings: dict[str, Any]
    counts: dict[str, int]
    bands: dict[str, dict[str, Band]]
    model: dict[str, dict[str, Array]]
    problems: list[ProblemJson] = field(default_factory=list)
    made_for: list[str] = field(default_factory=list)
    is_built_in: bool = False

    def band(self, group: str | None, name: str) -> Band:
        bands = self.bands[self.fitted(group)]
        if name not in bands:
            raise Undefined(f"the calibration has too few values of {name} for {group}")
        return bands[name]

    def fitted(self, group: str | None) -> str:
        """The key of an item's group, if the calibration covers it."""
        if (key := group or UNGROUPED) in self.bands:
            return key
        raise Undefined(f"the calibration has {self.counts.get(key, 0)} {key} items, and a band needs {FEWEST_ITEMS}")

    @cached_property
    def label(self) -> str:
        """Its entry in a signature: the corpus, and a hash of everything in it."""
        digest = hashlib.sha256(json.dumps([self.settings, self.bands]).encode())
        for arrays in self.model.values():
            for array in arrays.values():
                digest.update(array.astype("<f8").tobytes())
        return f"{self.corpus['name'].replace('|', ' ')}@{digest.hexdigest()[:8]}"

    def to_dict(self) -> "_Stored":
        stored: _Stored = {
            "calibration": FORMAT,
            "kind": self.kind,
            "corpus": self.corpus,
            "settings": self.settings,
            "counts": self.counts,
            "bands": _map_leaves(self.bands, Band._asdict),
            "model": _map_leaves(self.model, np.ndarray.tolist),
        }
        if self.made_for:
            stored["made_for"] = self.made_for
        return stored

    def save(self, path: str | os.PathLike[str]) -> None:
        save_text(path, "calibration", json.dumps(self.to_dict(), separators=(",", ":")) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Calibration":
        import msgspec

        try:
            content = read_bytes(Path(path).expanduser(), 2**30)
            fields = json.loads(content)
            if isinstance(fields, dict) and isinstance(version := fields.get("calibration"), int) and version > FORMAT:
                raise InputError(f"it has format {version}; upgrade earmark to open it")
            stored = msgspec.convert(fields, _Stored)
            bands = _map_leaves(stored["bands"], lambda band: Band(**band))
            model = _map_leaves(stored["model"], np.array)
            for part in (bands, model):
                _map_leaves(part, _check_finite)
            described = stored["kind"], stored["corpus"], stored["settings"], stored["counts"]
            return cls(*described, bands, model, made_for=stored.get("made_for", []))
        except InputError as error:
            raise UsageError(f"{path}: {error}") from error
        except (ValueError, TypeError, RecursionError, msgspec.ValidationError) as error:
            raise UsageError(f"{path} is not a calibration, or is damaged ({error})") from error

    def __repr__(self) -> str:
        return f"<Calibration {self.label}: {self.kind}, {self.corpus['items']:,} items>"


class _Stored(TypedDict):
    calibration: int
    kind: str
    corpus: Corpus
    settings: dict[str, Any]
    counts: dict[str, int]
    bands: dict[str, dict[str, dict[str, float | int]]]
    model: dict[str, dict[str, Any]]
    made_for: NotRequired[list[str]]


def _check_finite(numbers: Any) -> None:
    if np.asarray(numbers).dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise ValueError("it holds a value that is no finite number")


def _map_leaves(groups: Mapping[str, Mapping[str, Any]], convert: Callable[[Any], Any]) -> dict[str, dict[str, Any]]:
    return {group: {name: convert(leaf) for name, leaf in leaves.items()} for group, leaves in groups.items()}
