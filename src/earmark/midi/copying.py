"""The copy check for MIDI: runs of the top voice's intervals and rhythm."""

from functools import partial

import numpy as np

from earmark.core.arrays import Array
from earmark.core.kind import Copying
from earmark.core.metric import Step
from earmark.midi.piece import Piece, some_pitched
from earmark.midi.timebase import seconds
from earmark.stats.copy_index import Matching, RunIndex

_MATCHING = Matching(span=6, lead=2, floor=16, ceiling=25)
# These edges lie between the usual note lengths and their ratios, so that rounding to another resolution crosses none.
_CHORD_QUARTERS = 0.104
_RATIO_EDGES = np.array([1 / 4.9, 1 / 2.45, 1 / 1.22, 1.22, 2.45, 4.9])


def fingerprint(piece: Piece) -> Array:
    """For each chord or single note: the step to its highest pitch, its gap against the gap before, and its time."""
    notes = some_pitched(piece)
    firsts = np.flatnonzero(np.diff(notes.start, prepend=-piece.resolution) > _CHORD_QUARTERS * piece.resolution)
    _MATCHING.need(len(firsts))
    onsets = notes.start[firsts]
    steps, gaps = np.diff(np.maximum.reduceat(notes.pitch, firsts)), np.diff(onsets)
    tokens = 8 * (steps[1:] + 128) + _RATIO_EDGES.searchsorted(gaps[1:] / gaps[:-1])
    return _MATCHING.fingerprint(tokens, seconds(piece, onsets) + piece.origin)


COPYING = Copying(Step(name="fingerprint", function=fingerprint), partial(RunIndex, matching=_MATCHING))
