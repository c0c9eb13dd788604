"""Whether a piece states a figure and comes back to it.

A search that changes a few notes at a time can match any average of human music. It seldom arrives at a figure of
nine notes that returns, since the steps on the way earn little.
"""

from collections.abc import Iterator

import numpy as np

from earmark.core.arrays import Array, differences, ngram_codes
from earmark.core.item import feature
from earmark.midi.hearing.passages import Passages, begins_event, passages
from earmark.midi.piece import Piece

_STEPS = 8
"""A motif has this many steps, and so one note more."""
_WIDEST = 14
# A major and a minor third are the same step, so that a motif is known again on another degree of the scale.
_DEGREES = np.minimum((np.arange(128) * 7 / 12 + 0.45).astype(np.int64), _WIDEST)
_SAME_PACE = 0.3
_FEWEST_PITCHES = 4
"""Of a motif, since repeated notes and trills return by themselves."""
_PITCH_BITS = np.kron(np.eye(2, dtype=np.uint64), np.uint64(1) << np.arange(64, dtype=np.uint64))
"""For each of the 128 pitches, a column of two words in which only its own bit is set."""


@feature
def motif_share(piece: Piece) -> Array:
    """The share of a line's notes that lie in a motif which it plays twice, for the line that has the most."""
    heard = passages(piece)
    # A few notes in the background do not carry a piece.
    least = len(heard.events.time) / 4
    return np.array([max(_notes_in_motifs(time, pitch) / max(len(pitch), least) for time, pitch in _lines(heard))])


def _lines(heard: Passages) -> Iterator[tuple[Array, Array]]:
    """The times and pitches of the outer voices, and of each instrument's highest notes."""
    events, notes = heard.events, heard.notes
    time = events.passage * heard.seconds + events.time
    yield from ((time, events.top), (time, -events.bottom))
    yield from ((line.passage * heard.seconds + line.time, line.height) for line in heard.outer_lines)
    if len(programs := np.flatnonzero(np.bincount(notes.program))) > 1:
        for own in (notes.take(notes.program == program) for program in programs):
            time = own.passage * heard.seconds + own.time
            first = begins_event(time).nonzero()[0]
            yield time[first], np.maximum.reduceat(own.pitch, first)


def _notes_in_motifs(time: Array, pitch: Array) -> int:
    if len(pitch) < 2 * _STEPS:
        return 0
    step, change = differences(pitch), differences(np.log(differences(time) + 0.05))
    symbols = (np.sign(step) * _DEGREES[np.abs(step)] + _WIDEST) * 3 + 1
    symbols[1:] += change > _SAME_PACE
    symbols[1:] -= change < -_SAME_PACE
    returns = _recurs(ngram_codes(symbols, _STEPS, 3 * (2 * _WIDEST + 1)))
    starts = (returns & (_pitches_in_figures(pitch) >= _FEWEST_PITCHES)).nonzero()[0]
    return int(np.minimum(differences(starts), _STEPS + 1).sum()) + _STEPS + 1 if len(starts) else 0


def _recurs(codes: Array) -> Array:
    """Whether each code is found elsewhere too."""
    order, recurs = codes.argsort(), np.zeros(len(codes), dtype=bool)
    twins = (differences(codes[order]) == 0).nonzero()[0]
    recurs[order[twins]] = recurs[order[twins + 1]] = True
    return recurs


def _pitches_in_figures(pitch: Array) -> Array:
    """How many different pitches each run of a motif's length has."""
    bits = _PITCH_BITS.take(pitch, axis=1)
    for reach in (1, 2, 4, 1):  # Runs of 2, 4, 8 and then 9 notes.
        bits = bits[:, reach:] | bits[:, :-reach]
    low, high = np.bitwise_count(bits)
    return low + high
