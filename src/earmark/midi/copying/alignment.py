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
_SAME_PACE = 2
_NEVER = np.float32(-1e4)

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
    table[:2] = 0
    peaks = np.zeros(BAND, np.float32)
    for row in range(stop - first):
        at, base = first + row, corner + row
        one, two = np.int32(step[at]), np.int32(step[at]) + np.int32(step[at - 1])
        own_pace = np.int32(pace[at])
        kept, near, lost = stakes.step_kept[at], stakes.step_near[at], stakes.step_lost[at]
        pace_kept, pace_lost = stakes.pace_kept[at], stakes.pace_lost[at]
        changed, added, dropped = stakes.after_changed[at], stakes.after_added[at], stakes.after_lost[at]
        joined = stakes.after_joined[at]
        steps, earlier_steps, paces = their_step[base:], their_step[base - 1 :], their_pace[base:]
        here, above, twice_above = table[row + 2], table[row + 1], table[row]
        begin, end = np.int32(low + 1 - base), np.int32(high - base)
        # No cell depends on its own row, so the compiler can work on many at once.
        for column in range(BAND):
            theirs, earlier = np.int32(steps[column]), np.int32(earlier_steps[column])
            their_two, apart = theirs + earlier, abs(theirs - one)
            rhythm = pace_kept if abs(np.int32(paces[column]) - own_pace) <= _SAME_PACE else pace_lost
            best = above[column + 1] + (kept if apart == 0 else near if apart == 1 else lost) + rhythm
            best = max(best, twice_above[column + 1] + (changed + rhythm if two == their_two else _NEVER))
            best = max(best, twice_above[column + 2] + (added if two == theirs else _NEVER))
            best = max(
                best, above[column] + ((joined if theirs * earlier == 0 else dropped) if one == their_two else _NEVER)
            )
            best = max(best, np.float32(0)) if begin <= column < end else np.float32(0)
            here[column + 1] = best
            peaks[column] = max(peaks[column], best)
    return peaks.max()


@compiled
def scores(step: Array, pace: Array, stakes: Stakes, their_step: Array, their_pace: Array, jobs: Array) -> Array:
    """The best score in each job's band."""
    table = np.zeros(((jobs[:, 1] - jobs[:, 0]).max() + 2, BAND + 2), np.float32)
    found = np.empty(len(jobs))
    for at in range(len(jobs)):
        found[at] = _fill(step, pace, stakes, their_step, their_pace, jobs[at], table)
    return found


@compiled
def passage(
    step: Array, pace: Array, stakes: Stakes, their_step: Array, their_pace: Array, job: Array
) -> tuple[int, int, int, int]:
    """The first and last onset of a band's best alignment, in the query and then in the source."""
    table = np.zeros((job[1] - job[0] + 2, BAND + 2), np.float32)
    _fill(step, pace, stakes, their_step, their_pace, job, table)
    last_row, last_column = divmod(table.argmax(), BAND + 2)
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
