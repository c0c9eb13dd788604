"""Figures of nine notes as numbers, whose sorted order proposes where two lines may run together.

Figures that begin alike lie together, so a query takes the neighbours of each of its own. Those are long matches in a
large training set and short ones in a small set, and they are always as few.
"""

import numpy as np

from earmark.core.arrays import Array, ngram_codes, run_starts
from earmark.midi.copying.alignment import BAND
from earmark.midi.copying.lines import PACES, STEPS, Lines, pace_symbols, step_symbols

_BITS = 61
_NOTES = 9
_HOLDERS = 3
"""A figure is listed for this many items. Leaving out a common one would hide a much duplicated song."""
_MOST_ASKED = 1200
_NEIGHBOURS = 6000
_FEWEST_BITS = 10
_MOST_PROPOSALS = 1000
_REACH = 30
"""Onsets. A band is aligned this far beyond its outermost figures, and figures this close are of one passage."""
_PLACE_BITS = 26


def keys_of(step: Array, pace: Array) -> Array:
    """For each onset, from the highest bits down: the next 4 steps (20 bits), 3 paces (9), 4 steps and 4 paces (12)."""
    after = np.zeros(_NOTES - 1, np.int64)
    steps = ngram_codes(np.concatenate([step_symbols(step), after]), 4, STEPS)
    paces = ngram_codes(np.concatenate([pace_symbols(pace), after]), 4, PACES)
    # The first step's pace depends on the note before the figure, so it is left out.
    opening = steps[1:-4] << 9 | paces[1:-4] % 2**9
    return (opening << 20 | steps[5:]) << 12 | paces[5:]


def counts(keys: Array) -> tuple[Array, Array]:
    """The arguments of `Commonness`, from sorted keys. A figure counts once, however many items hold it."""
    different = keys[run_starts(keys)]
    steps = np.bincount(different >> 41, minlength=STEPS**4).astype(np.int32)
    paces = (different >> 32) % 2**9 << 9 | (different >> 3) % 2**9
    return steps, np.bincount(paces, minlength=PACES**6).astype(np.int32)


class FirstUses:
    """The first use of each figure in each training item."""

    def __init__(self, most: int) -> None:
        self._keys, self._places, self._count = np.empty(most, np.int64), np.empty(most, np.int32), 0

    def add(self, lines: Lines, offset: int) -> None:
        keys, firsts = np.unique(keys_of(lines.step, lines.pace), return_index=True)
        own = slice(self._count, self._count + len(keys))
        self._keys[own], self._places[own], self._count = keys, firsts + offset, own.stop

    def in_order(self) -> tuple[Array, Array]:
        order = self._keys[: self._count].argsort(kind="stable")
        self._keys, self._places = self._keys[order], self._places[order]
        kept = np.ones(len(order), dtype=bool)
        kept[_HOLDERS:] = self._keys[_HOLDERS:] != self._keys[:-_HOLDERS]
        return self._keys[kept], self._places[kept]


def proposals(lines: Lines, keys: Array, places: Array) -> tuple[Array, Array, Array, Array]:
    """Stretches of the query, likeliest first: the first and last onset, one within, and the training onset like it."""
    own, at = np.unique(keys_of(lines.step, lines.pace), return_index=True)
    # A long query asks about every second or third onset. A very long one must still ask within each passage.
    asked = at % min(-(-len(own) // _MOST_ASKED), 3) == 0
    own, at = own[asked], at[asked]
    reach = min(max(_NEIGHBOURS // (2 * len(own)), 3), 100)
    entry = (keys.searchsorted(own)[:, None] + np.arange(-reach, reach)).clip(0, len(keys) - 1)
    shared = _BITS - np.frexp(keys[entry] ^ own[:, None])[1]
    figure, column = np.nonzero(shared >= min(_FEWEST_BITS, shared.max()))
    votes, at, place = shared[figure, column] - _FEWEST_BITS + 1, at[figure], places[entry[figure, column]]

    # Sorting by diagonal, and then by onset, brings the figures of one passage together.
    cell = (place - at + 2**_PLACE_BITS) // (BAND // 2) << _PLACE_BITS | at
    order = cell.argsort(kind="stable")
    firsts = np.flatnonzero(np.diff(cell[order], prepend=-2 * _REACH) > _REACH)
    best = np.argsort(-np.add.reduceat(votes[order], firsts), kind="stable")[:_MOST_PROPOSALS]
    firsts, lasts = firsts[best], np.append(firsts[1:], len(cell))[best] - 1
    middle = order[(firsts + lasts) // 2]
    return at[order[firsts]] - _REACH, at[order[lasts]] + _NOTES + _REACH, at[middle], place[middle].astype(np.int64)


def in_shared_runs(step: Array, pace: Array, their_step: Array, their_pace: Array) -> Array:
    """Which onsets of a line lie in a figure that the other line has too."""
    theirs, ours = np.sort(keys_of(their_step, their_pace)), keys_of(step, pace)
    shared = theirs.take(theirs.searchsorted(ours), mode="clip") == ours
    shared[1 - _NOTES :] = False
    return np.convolve(shared, np.ones(_NOTES))[: len(shared)] > 0
