"""What several MIDI metrics count in the same way."""

import numpy as np

from earmark.core.arrays import Array, count_table, covered, run_starts
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.midi.piece import MAX_TICK, Notes, Piece, pitched, some_pitched
from earmark.midi.theory import PITCH_CLASS
from earmark.midi.timebase import onsets_in_bars


@feature
def pitch_classes(piece: Piece) -> Array:
    """The class of each pitched note."""
    return PITCH_CLASS[pitched(piece).pitch]


@feature
def pitch_counts(piece: Piece) -> Array:
    return np.bincount(pitched(piece).pitch, minlength=128)


@feature
def class_counts(piece: Piece) -> Array:
    return np.bincount(pitch_classes(piece), minlength=12)


def counts_by_bar(piece: Piece, columns: Array, width: int) -> Array:
    """Pitched onsets counted by column, with a row for each bar that has any."""
    some_pitched(piece)
    row = run_starts(onsets_in_bars(piece)[0]).cumsum()
    return count_table(row - 1, columns, (row[-1], width)).astype(float)


@feature
def classes_by_bar(piece: Piece) -> Array:
    return counts_by_bar(piece, pitch_classes(piece), 12)


@feature
def voices(piece: Piece) -> tuple[Array, Array]:
    """The sorted starts and sorted ends of spans in which each sounding pitch counts once."""
    notes = some_pitched(piece)
    # With the pitch above the tick's 32 bits, one sort orders by pitch and then by time. No span then starts before
    # the one before it has ended, and masking the pitch off again leaves the ticks.
    lane = notes.pitch << 32
    start, end = lane | notes.start, lane | notes.end
    start.sort()
    end.sort()
    np.maximum(start[1:], end[:-1], out=start[1:])
    start &= MAX_TICK
    end &= MAX_TICK
    start.sort()
    end.sort()
    return start, end


def time_with_voices(piece: Piece, least: int) -> float:
    """The ticks during which at least `least` distinct pitches sound."""
    start, end = voices(piece)
    # That many sound from the (i + least - 1)th start to the ith end.
    start = start[least - 1 :]
    return covered(start, np.maximum(start, end[: len(start)]))


def shares(symbols: Array, size: int) -> Array:
    return np.bincount(symbols, minlength=size) / len(symbols)


def two_notes(piece: Piece) -> Notes:
    notes = some_pitched(piece)
    if len(notes.start) < 2 or not (notes.end > notes.start).any():
        raise Undefined("fewer than 2 notes, or none with a length")
    return notes
