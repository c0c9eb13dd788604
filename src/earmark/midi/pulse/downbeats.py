"""Which beats begin a bar."""

import numpy as np

from earmark.core.arrays import Array
from earmark.midi.piece import Piece
from earmark.midi.pulse.accents import accents, harmony_change, note_times, standardised

_SLIP = 6.0
"""What a bar of another length costs, in standard deviations of one beat's evidence."""
_FAVOUR_FOUR = 1.2


def bar_places(piece: Piece, beats: Array) -> tuple[Array, int]:
    """Each beat's place in its bar, from 1, and the beats in a whole bar: 3 or 4. `beats` are seconds."""
    if len(beats) < 8:
        return np.arange(len(beats)) % 4 + 1, 4
    evidence = _evidence(piece, beats)
    (in_three, threes), (in_four, fours) = _downbeats(evidence, 3), _downbeats(evidence, 4)
    downbeats, size = (threes, 3) if in_three > _FAVOUR_FOUR * in_four + 1 else (fours, 4)
    number = np.arange(len(beats))
    latest = downbeats[np.maximum(downbeats.searchsorted(number, side="right") - 1, 0)]
    return (number - latest) % size + 1, size


def _evidence(piece: Piece, beats: Array) -> Array:
    """A bar tends to begin with a change of harmony, long and low notes, and the kick rather than the snare."""
    events, count = accents(piece), len(beats)
    beat_numbers = np.arange(count)
    position = np.interp(events.time, beats, beat_numbers)
    nearest = np.rint(position).astype(np.int64)
    accent = 0.5 * events.length + 0.4 * events.depth + 0.3 * events.kick - 0.4 * events.snare + 0.5
    on_beat = np.bincount(nearest, accent * (np.abs(position - nearest) < 0.13), count)

    # A note just before a beat belongs to it.
    beat = (np.interp(note_times(piece)[0], beats, beat_numbers) + 0.13).astype(np.int64)
    change, _, goes_on = harmony_change(piece, beat, count, 2)
    return standardised(np.array([on_beat, change * goes_on])).sum(axis=0) / 1.5


def _downbeats(evidence: Array, size: int) -> tuple[float, Array]:
    """The best choice of one beat from each `size` in turn, with its score. It keeps its place unless it pays."""
    rows = np.concatenate([evidence, np.zeros(-len(evidence) % size)]).reshape(-1, size).tolist()
    totals, history = [0.0] * size, []
    for row in rows:
        slipping = max(totals) - _SLIP
        history.append((totals, slipping))
        totals = [row[at] + (total if total > slipping else slipping) for at, total in enumerate(totals)]
    place, places = totals.index(max(totals)), []
    for before, slipping in reversed(history):
        places.append(place)
        if before[place] < slipping:
            place = before.index(max(before))
    return max(totals), size * np.arange(len(rows)) + places[::-1]
