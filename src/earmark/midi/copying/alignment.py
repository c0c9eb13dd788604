"""Local alignment of two lines, with changed, split, added and lost notes.

A score is the evidence in bits that one line follows the other, rather than music in general. So a step that
most music would take earns little, and a figure that the line has played before earns nothing.
"""

from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array
from earmark.stats.compiled import compiled

BAND = 32
"""The diagonals that are compared at once. An alignment may drift by half as many notes."""
MARGIN = 2 * BAND
"""The cells to leave free before and after the training lines, since a band reads past their ends."""
_WIDTH = BAND + 2
_NEXT = np.uint64(1)
_ZERO, _ONE, _SAME_PACE, _NEVER = np.array([0, 1, 2, -1e9], np.float32)

# In a copy: how often a step is kept, or changed by a semitone; a pace is kept; a note is changed, added or split.
_STEP_KEPT, _STEP_NEAR, _PACE_KEPT = 0.55, 0.08, 0.5
_CHANGED, _ADDED, _SPLIT = 0.12, 0.05, 0.35


class Stakes(NamedTuple):
    """The bits that each onset of a query earns or loses, by how the source's compares with it."""

    step_kept: Array
    step_near: Array
    step_lost: Array
    pace_kept: Array
    pace_lost: Array
    after_changed: Array
    after_added: Array
    after_lost: Array
    after_joined: Array

    @classmethod
    def of(cls, step: Array, step_chance: Array, pace_chance: Array) -> "Stakes":
        """From the chance of each step and pace in music at large. A copy takes its notes from there or the source."""
        step_free, pace_free = 1 - _STEP_KEPT - _STEP_NEAR, 1 - _PACE_KEPT
        kept = _STEP_KEPT / step_chance + step_free
        splits = (step == 0) | (np.roll(step, 1) == 0)
        # Across an odd note the context is spoilt, so the step counts as no rarer than a usual one.
        across = np.minimum(kept, 8)
        odds = [
            np.maximum(kept, 1.0001),  # The least gain carries a passage on through its repeats.
            _STEP_NEAR / 2 / np.maximum(step_chance, 0.05) + step_free,
            np.full(len(step), step_free),
            np.maximum(_PACE_KEPT / pace_chance + pace_free, 1),
            np.full(len(step), pace_free),
            across * _CHANGED,
            across * np.where(splits, _SPLIT, _ADDED),
            across * _ADDED,
            across * _SPLIT,
        ]
        return cls(*np.log2(np.array(odds, np.float32)))


@compiled
def _fill(
    step: Array, pace: Array, stakes: Stakes, their_step: Array, their_pace: Array, job: Array, table: Array
) -> float:
    """Fill a band's cells with the best score of an alignment that ends in each, and return the greatest.

    job: the query's first onset, and the one after its last; the source's onset at row 0 and column 0; and the
        edges of the source's line.
    table: it has row r and column c at [r + 2, c + 1], with zeros above and at both sides.
    """
    first, stop, corner, low, high = job
    # The compiler works on a whole row at once only with float32 throughout, unsigned indices, separate arrays,
    # and a width that it does not know in advance. That is ten times as fast.
    size = stop - first + BAND
    ones, twos = np.empty(size, np.float32), np.empty(size, np.float32)
    paces, outside = np.empty(size, np.float32), np.empty(size, np.float32)
    for place in range(size):
        at = corner + place
        ones[place], twos[place] = their_step[at], their_step[at] + their_step[at - 1]
        paces[place], outside[place] = their_pace[at], 0 if low < at < high else _NEVER
    flat, new = table.reshape(-1), np.empty(table.shape[1] - 2, np.float32)
    peaks = np.zeros(BAND, np.float32)
    for row in range(stop - first):
        at = first + row
        one, two, own_pace = np.float32(step[at]), np.float32(step[at] + step[at - 1]), np.float32(pace[at])
        kept, near, lost = stakes.step_kept[at], stakes.step_near[at], stakes.step_lost[at]
        pace_kept, pace_lost, changed = stakes.pace_kept[at], stakes.pace_lost[at], stakes.after_changed[at]
        added, dropped, joined = stakes.after_added[at], stakes.after_lost[at], stakes.after_joined[at]
        above, twice_above = (row + 1) * _WIDTH, row * _WIDTH
        for column in range(len(new)):  # No cell depends on its own row.
            cell, up, twice_up = np.uint64(row + column), np.uint64(above + column), np.uint64(twice_above + column)
            theirs, their_two, apart = ones[cell], twos[cell], abs(ones[cell] - one)
            rhythm = pace_kept if abs(paces[cell] - own_pace) <= _SAME_PACE else pace_lost
            skipped = joined if (theirs == _ZERO) | (theirs == their_two) else dropped
            best = flat[up + _NEXT] + (kept if apart == _ZERO else near if apart == _ONE else lost) + rhythm
            best = max(best, flat[twice_up + _NEXT] + (changed + rhythm if two == their_two else _NEVER))
            best = max(best, flat[twice_up + _NEXT + _NEXT] + (added if two == theirs else _NEVER))
            best = max(best, flat[up] + (skipped if one == their_two else _NEVER))
            new[column] = max(best + outside[cell], _ZERO)
        for column in range(len(new)):
            flat[np.uint64(above + _WIDTH + 1 + column)] = new[column]
            peaks[column] = max(peaks[column], new[column])
    return peaks.max()


@compiled
def scores(step: Array, pace: Array, stakes: Stakes, their_step: Array, their_pace: Array, jobs: Array) -> Array:
    """The best score in each job's band."""
    table = np.zeros(((jobs[:, 1] - jobs[:, 0]).max() + 2, _WIDTH), np.float32)
    found = np.empty(len(jobs))
    for at in range(len(jobs)):
        found[at] = _fill(step, pace, stakes, their_step, their_pace, jobs[at], table)
    return found


@compiled
def passage(
    step: Array, pace: Array, stakes: Stakes, their_step: Array, their_pace: Array, job: Array
) -> tuple[int, int, int, int]:
    """The first and last onset of a band's best alignment, in the query and then in the source."""
    table = np.zeros((job[1] - job[0] + 2, _WIDTH), np.float32)
    _fill(step, pace, stakes, their_step, their_pace, job, table)
    last_row, last_column = divmod(table.argmax(), _WIDTH)
    row, column = last_row, last_column
    while table[row, column] > 0:
        at, theirs = job[0] + row - 2, job[2] + row + column - 3
        two, their_two = step[at] + step[at - 1], their_step[theirs] + their_step[theirs - 1]
        if step[at] == their_step[theirs]:
            row -= 1
        elif two == their_step[theirs] and table[row - 2, column + 1] > table[row - 1, column]:
            row, column = row - 2, column + 1
        elif step[at] == their_two and table[row - 1, column - 1] > table[row - 1, column]:
            row, column = row - 1, column - 1
        else:
            row -= 2 if two == their_two else 1
    return job[0] + row - 2, job[0] + last_row - 2, job[2] + row + column - 3, job[2] + last_row + last_column - 3
