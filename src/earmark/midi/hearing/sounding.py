"""When each note starts and stops sounding."""

from dataclasses import replace
from typing import Literal

import numpy as np

from earmark.core.arrays import Array
from earmark.core.item import feature
from earmark.midi.piece import DRUMS, MAX_TICK, NOTE_COLUMNS, Piece
from earmark.midi.timebase import seconds


def settled(piece: Piece) -> Piece:
    """The piece with notes that share an onset and a pitch in one order, whatever the order of its tracks."""
    return _reordered(piece) or piece


@feature
def _reordered(piece: Piece) -> Piece | Literal[False]:
    """False if no notes share both, so that no piece holds itself."""
    if not ((piece.start[1:] == piece.start[:-1]) & (piece.pitch[1:] == piece.pitch[:-1])).any():
        return False
    # By start, pitch, end, program, velocity and track. Packing them into three keys halves the sorting.
    order = np.lexsort(
        (piece.track, piece.end << 15 | piece.program << 7 | piece.velocity, piece.start << 7 | piece.pitch)
    )
    return replace(piece, **{name: getattr(piece, name)[order] for name in NOTE_COLUMNS})


def pedalled_ends(piece: Piece) -> Array:
    """The tick at which each note is released by both its key and its track's pedal."""
    if not len(piece.pedals):
        return piece.end
    down, up, track = piece.pedals.T
    # Each track gets its own stretch of one axis, so one search finds the pedal at every release.
    span = (track * (MAX_TICK + 1) + down).searchsorted(piece.track * (MAX_TICK + 1) + piece.end, side="right") - 1
    held = (span >= 0) & (track[span] == piece.track) & (piece.program != DRUMS)
    return np.where(held, np.maximum(piece.end, up[span]), piece.end)


@feature
def sounding(piece: Piece) -> tuple[Array, Array]:
    """In seconds. The pedal holds a note, and striking its key again ends it."""
    key = (piece.program << 7 | piece.pitch).astype(np.uint16)
    order = key.argsort(kind="stable")
    again = key[order[1:]] == key[order[:-1]]
    struck, following = order[:-1][again], order[1:][again]
    end = pedalled_ends(piece).copy()
    end[struck] = np.minimum(end[struck], piece.start[following])
    start, stop = seconds(piece, np.array([piece.start, end]))
    return start, stop
