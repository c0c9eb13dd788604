"""What a kind's copy check consists of."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, NotRequired, Self, TypedDict

import numpy as np

from earmark.core.arrays import Array, percentile
from earmark.core.metric import Step
from earmark.core.sample import Sample

PERCENT = 99
LEAST_SONGS = 20
_PROBES = 300


class Copy(TypedDict):
    """The training item that an item most resembles, and where in seconds.

    line, source_line: which voices were matched, in a kind that has several.
    too_sparse: why a copy could not have been flagged, for an item that is not.
    """

    source: str | None
    share: float
    score: float
    flagged: bool
    start: float | None
    end: float | None
    source_start: float | None
    source_end: float | None
    line: NotRequired[str]
    source_line: NotRequired[str]
    too_sparse: NotRequired[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class CopyIndex:
    """A training set, ready to be searched. A subclass adds fields that are arrays, which are all that is saved.

    rule: a sentence on when an item is flagged.
    """

    ids: Sequence[str]
    threshold: float = math.inf
    rule: str = ""

    @classmethod
    def of(cls, train: Sample) -> Self:
        """From the fingerprints of one item or more."""
        raise NotImplementedError

    def find(self, fingerprint: Array) -> Copy:
        raise NotImplementedError

    def verdict(
        self, item: int | None = None, score: float = 0, share: float = 0, seconds: Sequence[float] = ()
    ) -> Copy:
        """What `find` returns. `seconds` has the passage's start and end in the item, and then in its source."""
        start, end, source_start, source_end = (round(float(seconds[at]), 3) if seconds else None for at in range(4))
        return {
            "source": None if item is None else self.ids[item],
            "share": float(share),
            "score": score,
            "flagged": score > self.threshold,
            "start": start,
            "end": end,
            "source_start": source_start,
            "source_end": source_end,
        }


class Copying(NamedTuple):
    fingerprint: Step
    index: type[CopyIndex]  # type: ignore[assignment]


def calibrate(
    train: Sample, nearest: Callable[[Array, Array], float | None], floor: float, ceiling: float
) -> tuple[float, str]:
    """A threshold, and how it was set.

    nearest: scores a training item's fingerprint against the items in a mask, which are the other songs.
        It gives None if one of those is a version of it, since that says nothing of chance.
    """
    song = np.unique(train.songs, return_inverse=True)[1]
    if song.max() + 1 < LEAST_SONGS:
        return floor, f"the default, as the training set has fewer than {LEAST_SONGS} songs"
    probes = np.random.default_rng(0).permutation(len(train))[:_PROBES].tolist()
    found = (nearest(train.shelf.get(train.places[item]), song != song[item]) for item in probes)
    if not (scores := [score for score in found if score is not None]):
        return floor, "the default, as each training item has another version"
    usual = percentile(np.array(scores), PERCENT)
    how = f"the {PERCENT}th percentile of {len(scores)} training items against the other songs"
    if floor <= usual <= ceiling:
        return usual, how
    limit, which = (floor, "lowest") if usual < floor else (ceiling, "highest")
    return limit, f"the {which} allowed; {how} is {usual:.3g}"
