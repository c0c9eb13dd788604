"""Everything that a chart puts before the player, of which the hits are a part."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from earmark.core.arrays import Array, expand_ranges

NO_LANE = -1
MAX_LANES = 100
LEAST_GAP = 0.020
"""Seconds between two hits that one drum or key can take."""


class Shape(IntEnum):
    """What an object is. Those up to LIFT begin with a hit."""

    TAP = 0
    HOLD = 1  # Also a slider, outside taiko.
    ROLL = 2  # StepMania's: a hold that is kept alive by tapping.
    LIFT = 3
    DRUMROLL = 4
    SPINNER = 5  # Also a balloon.
    MINE = 6
    FAKE = 7  # Need be neither hit nor avoided, like TJA's ad-lib note.


class Objects(NamedTuple):
    """A row for each object. Build one with `of`.

    time, end: in seconds. They are equal if it has no length, and `end` is NaN if it should have one and has not.
    lane: from 0 at the left, or NO_LANE.
    shape: a Shape.
    """

    time: Array
    end: Array
    lane: Array
    shape: Array

    @classmethod
    def of(
        cls, time: ArrayLike, end: ArrayLike | None = None, lane: ArrayLike = NO_LANE, shape: ArrayLike = Shape.TAP
    ) -> "Objects":
        """A table from its columns, where one lane or shape may stand for all."""
        seconds = np.array(time, dtype=float)
        ends = seconds if end is None else np.array(end, dtype=float)
        return cls(seconds, ends, np.full(len(seconds), lane, np.int16), np.full(len(seconds), shape, np.int8))

    @property
    def is_hit(self) -> Array:
        return self.shape <= Shape.LIFT.value

    def rows(self, which: Array) -> "Objects":
        return Objects(*(column[which] for column in self))

    def played(self) -> "Objects":
        """Without the mines and fakes."""
        is_played = self.shape < Shape.MINE.value
        return self if is_played.all() else self.rows(is_played)

    def in_order(self) -> "Objects":
        return self.rows(self.time.argsort(kind="stable"))

    def moved(self, before: Array, after: Array, added: Array) -> "Objects":
        """The table once the hits at `before` are at `after` (NaN if gone), and there are new taps at `added`.

        Lengths stay. What is no hit moves with the hit before it, and a new tap takes that hit's lane.
        """
        is_hit, time, lanes = self.is_hit, self.time, np.full(len(added), NO_LANE)
        if len(before):
            leader = _last_reached(before, self.time)
            if np.count_nonzero(is_hit) == len(before):  # Hits at one time may then part.
                leader[is_hit] = np.arange(len(before))
            time = np.where(is_hit, after[leader], self.time + np.nan_to_num(after - before)[leader])
            lanes = self.lane[is_hit][_last_reached(self.time[is_hit], added)]
        kept = self._replace(time=time, end=time + (self.end - self.time)).rows(~np.isnan(time))
        return Objects(*map(np.concatenate, zip(kept, Objects.of(added, lane=lanes), strict=True))).in_order()

    def copied(self, before: Array, source: Array, after: Array) -> "Objects":
        """A table with a copy, at each time of `after`, of the hit at `before[source]` and of what follows it."""
        leader = _last_reached(before, self.time)
        copy, row = expand_ranges(leader.searchsorted(source), leader.searchsorted(source, side="right"))
        time = after[copy] + (self.time - before[leader])[row]
        return self.rows(row)._replace(time=time, end=time + (self.end - self.time)[row]).in_order()


def _last_reached(ordered: Array, times: Array) -> Array:
    return np.maximum(ordered.searchsorted(times, side="right") - 1, 0)
