"""Whether a piece states a figure and comes back to it.

A search that changes a few notes at a time can match any average of human music. It seldom arrives at a figure of
nine notes that returns, since the steps on the way earn little.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.core.arrays import Array, ngram_codes
from earmark.core.item import feature
from earmark.midi.hearing.melody import line_of
from earmark.midi.hearing.passages import TOGETHER, Passages, passages
from earmark.midi.piece import Piece

_STEPS = 8
"""A motif has this many steps, and so one note more."""
_WIDEST = 14
# A major and a minor third are the same step, so that a motif is known again on another degree of the scale.
_DEGREES = np.minimum((np.arange(128) * 7 / 12 + 0.45).astype(np.int64), _WIDEST)
_SAME_PACE = 0.3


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
    for height in (events.top, -events.bottom):
        yield time, height
        kept = line_of(heard, height)
        yield time[kept], height[kept]
    if len(programs := np.flatnonzero(np.bincount(notes.program))) > 1:
        for own in (notes.take(notes.program == program) for program in programs):
            time = own.passage * heard.seconds + own.time
            first = np.flatnonzero(np.diff(time, prepend=-1) > TOGETHER)
            yield time[first], np.maximum.reduceat(own.pitch, first)


def _notes_in_motifs(time: Array, pitch: Array) -> int:
    if len(pitch) < 2 * _STEPS:
        return 0
    step, gap = np.diff(pitch), np.log(np.diff(time) + 0.05)
    change = np.diff(gap, prepend=gap[0])
    pace = 1 + (change > _SAME_PACE).astype(np.int64) - (change < -_SAME_PACE)
    codes = ngram_codes((np.sign(step) * _DEGREES[np.abs(step)] + _WIDEST) * 3 + pace, _STEPS, 3 * (2 * _WIDEST + 1))
    _, which, counts = np.unique(codes, return_inverse=True, return_counts=True)
    # Repeated notes and trills return by themselves, so a motif has four pitches or more.
    ordered = np.sort(sliding_window_view(pitch, _STEPS + 1), axis=1)
    is_varied = np.count_nonzero(np.diff(ordered, axis=1), axis=1) >= 3
    return int(np.count_nonzero(np.convolve((counts[which] > 1) & is_varied, np.ones(_STEPS + 1))))
