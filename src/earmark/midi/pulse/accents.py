"""Notes that start together as one event, and how strongly each event suggests a beat."""

from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array, count_table, differences, run_starts, unit_rows
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.midi.piece import DRUMS, Piece
from earmark.midi.theory import PITCH_CLASS
from earmark.midi.timebase import seconds

MAX_HOURS = 3
_TOGETHER = 0.03
_LONGEST_EVENT = 0.07
_KICK, _SNARE = (np.isin(np.arange(128), keys) for keys in ((35, 36), (37, 38, 39, 40)))
_WEIGHTS = np.array([0.7, 0.3, 0.4, 0.4, 0.5, 0.15])  # Length, loudness, depth, kick, snare, all drums.


class Accents(NamedTuple):
    """A value for each event. All but the times are in standard deviations from the events around it.

    time, first: the mean and the earliest of its onsets, in seconds.
    """

    time: Array
    first: Array
    strength: Array
    length: Array
    depth: Array
    kick: Array
    snare: Array


@feature
def note_times(piece: Piece) -> tuple[Array, Array]:
    """Onsets and lengths in seconds, rounded so that float noise from the tempo map decides nothing."""
    start, end = seconds(piece, piece.start).round(6), seconds(piece, piece.end).round(6)
    if start.max(initial=0) > 3600 * MAX_HOURS:
        raise Undefined(f"beats are found only in pieces of up to {MAX_HOURS} hours")
    return start, end - start


@feature
def accents(piece: Piece) -> Accents:
    """The events of a piece that has notes."""
    start, length = note_times(piece)
    begins = event_begins(start)
    firsts, is_pitched = begins.nonzero()[0], piece.program != DRUMS
    velocity = piece.velocity / 80
    drum_velocity = velocity * ~is_pitched
    lowest = np.minimum.reduceat(np.where(is_pitched, piece.pitch, 128), firsts)
    has_pitch = lowest < 128
    usual_lowest = _local_mean(lowest * has_pitch, 6) / np.maximum(_local_mean(has_pitch, 6), 1e-9)
    cues = np.array(
        [
            np.sqrt(np.add.reduceat(is_pitched * np.minimum(length, 1.5), firsts)),
            np.maximum.reduceat(velocity, firsts),
            np.maximum(usual_lowest - lowest, 0),
            np.maximum.reduceat(_KICK[piece.pitch] * drum_velocity, firsts),
            np.maximum.reduceat(_SNARE[piece.pitch] * drum_velocity, firsts),
            np.sqrt(np.add.reduceat(drum_velocity**2, firsts)),
        ]
    )
    cues = standardised(cues)
    strength = _WEIGHTS @ cues
    time = np.add.reduceat(start, firsts) / differences(np.concatenate([firsts, [len(start)]]))
    return Accents(time, start[firsts], strength / max(strength.std(), 0.1), cues[0], cues[2], cues[3], cues[4])


def harmony_change(piece: Piece, cell: Array, count: int, reach: int) -> tuple[Array, Array, Array]:
    """For each of `count` cells, how far the harmony of the next `reach` cells is from that of as many before it.

    `cell` is that of each note. It also returns whether any pitch starts before each cell, and whether any does after.
    """
    weight = (piece.program != DRUMS) * np.minimum(note_times(piece)[1], 1)
    # The rows are running sums, with a margin at each end.
    sums = count_table(cell + reach + 1, PITCH_CLASS[piece.pitch], (count + 2 * reach, 12), weight).cumsum(axis=0)
    spans = unit_rows(sums[reach:] - sums[:-reach])
    has_notes = spans.sum(axis=1) > 0
    return 1 - np.einsum("ij,ij->i", spans[:-reach], spans[reach:]), has_notes[:-reach], has_notes[reach:]


def event_begins(start: Array) -> Array:
    """True at each event's first note. A long chain of close onsets, such as a glissando, is several events."""
    begins = differences(np.concatenate([[-1], start])) > _TOGETHER + 1e-7
    since = start - np.maximum.accumulate(np.where(begins, start, -np.inf))
    return begins | run_starts(np.floor((since + 1e-7) / _LONGEST_EVENT))


def standardised(rows: Array) -> Array:
    """Each row against its own neighbourhood, so that a quiet passage has accents too."""
    rows = rows - _local_mean(rows, 12)
    squares = rows**2
    return rows / np.sqrt(_local_mean(squares, 24) + 0.1 * squares.mean(axis=-1, keepdims=True) + 1e-4)


def _local_mean(rows: Array, reach: int) -> Array:
    count = rows.shape[-1]
    sums = np.zeros((*rows.shape[:-1], count + 2 * reach + 1))
    sums[..., reach + 1 : reach + 1 + count] = rows
    sums.cumsum(axis=-1, out=sums)
    place = np.arange(count)
    return (sums[..., 2 * reach + 1 :] - sums[..., :count]) / (
        np.minimum(place, reach) + np.minimum(place[::-1], reach) + 1
    )


def has_pulse(time: Array) -> bool:
    """Whether a gap between events is followed by an equal one more often than by a nearly equal one.

    That holds under rubato, and not for random onsets. Gaps are taken over 1, 2 and 4 events, for uneven rhythms.
    """
    for events in (1, 2, 4):
        gaps = time[events:] - time[:-events]
        before, after = gaps[:-events], gaps[events:]
        both = before + after
        # Joining notes into events makes the shortest gaps regular by itself.
        unevenness = (np.abs(before - after) / both)[(both > 0.17 * events) & (both < 4 * events)] * events
        equal, close = np.count_nonzero(unevenness < 0.1), np.count_nonzero(unevenness < 0.3)
        # By chance a third of the close ones are equal. This asks for three standard deviations more.
        if 3 * equal - close > 3 * np.sqrt(2 * close + 4):
            return True
    return False
