"""What a set metric is given: an array for each item of a set."""

import math
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array
from earmark.core.item import Item


class Stored(NamedTuple):
    offset: int
    dtype: str
    shape: tuple[int, ...]


class Shelf:
    """Arrays in a temporary file, so that memory does not grow with the number of items."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(max_size=2**21)  # noqa: SIM115  It lives as long as the shelf.
        weakref.finalize(self, self._file.close)

    def put(self, array: Array) -> Stored:
        place = Stored(self._file.seek(0, 2), array.dtype.str, array.shape)
        self._file.write(array.tobytes())
        return place

    def get(self, place: Stored) -> Array:
        self._file.seek(place.offset)
        content = self._file.read(math.prod(place.shape) * np.dtype(place.dtype).itemsize)
        return np.frombuffer(content, place.dtype).reshape(place.shape)


@dataclass(frozen=True, eq=False)
class Sample(Item):
    """Iterating gives each item's array, in the order of `ids`.

    A set that is known only by its mean and covariance has those `moments`, and no items.
    left_out: how many items have no array, by reason.
    prompts: for each item that is one of several samples, what they all answer.
    """

    ids: Sequence[str]
    songs: Sequence[str]
    places: Sequence[Stored]
    shelf: Shelf
    moments: tuple[Array, Array] | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)
    prompts: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        entries: Iterable[tuple[str, str, Stored]],
        shelf: Shelf,
        left_out: Iterable[str] = (),
        prompts: Mapping[str, str] | None = None,
    ) -> "Sample":
        """From each item's id, song and place on the shelf, in any order."""
        ids, songs, places = list(zip(*sorted(entries), strict=True)) or [(), (), ()]
        return cls(ids, songs, places, shelf, left_out=Counter(left_out), prompts=prompts or {})

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Array]:
        return map(self.shelf.get, self.places)

    @property
    def rows(self) -> int:
        """The number of vectors in all."""
        return sum(math.prod(place.shape[:-1]) for place in self.places)

    def subset(self, indices: Sequence[int]) -> "Sample":
        if len(indices) == len(self):
            return self
        return Sample.of(
            ((self.ids[at], self.songs[at], self.places[at]) for at in indices), self.shelf, prompts=self.prompts
        )

    def blocks(self, rows: int) -> Iterator[Array]:
        """All items' vectors, stacked into matrices of about that many rows."""
        held: list[Array] = []
        for count, vectors in enumerate(map(np.atleast_2d, self), 1):
            held.append(vectors)
            if len(held) * len(vectors) >= rows or count == len(self):
                yield np.concatenate(held)
                held.clear()
