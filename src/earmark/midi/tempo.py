"""The tempo of the notes. The header only proposes one, which the notes must bear out."""

from typing import NamedTuple

import numpy as np

from earmark.controls.pace import is_at_tempo
from earmark.core.arrays import Array
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.midi.audible import audible
from earmark.midi.grid import MAX_BEATS, tracked_beats
from earmark.midi.piece import Piece
from earmark.midi.pulse.accents import accents
from earmark.midi.pulse.fit import Lacks, declared_fit
from earmark.midi.pulse.recurrence import SLOTS, mean_at, onset_recurrence
from earmark.midi.timebase import seconds, ticks_at

_FEWEST_EVENTS = 4
_BRISK, _FASTEST_WALTZ = 130, 210
_LEVELS = np.array([[1 / 2, 1, 2, 4], [1 / 2, 1, 3, 6], [1 / 3, 1, 2, 4], [1 / 2, 3 / 2, 3, 6]])
"""The distances, in quarter notes, at which music recurs in 4/4, 3/4, triplets and 6/8."""
_OFF_BEAT = np.arange(0.25, 4, 0.5)


class Pulse(NamedTuple):
    """tempo: quarter notes a minute, or 0 without a pulse. beats: their times.

    is_declared: whether they are the file's own.
    """

    tempo: float
    beats: Array
    is_declared: bool = False


_NONE = Pulse(0.0, np.empty(0))


@feature
def pulse_of(piece: Piece) -> Pulse:
    piece = audible(piece)
    if not len(piece.start) or len(accents(piece).time) < _FEWEST_EVENTS:
        return _NONE
    tracked = _tracked(piece)
    if declared_fit(piece).lacks is Lacks.BEATS:
        return tracked
    first, last = piece.start[[0, -1]] // piece.resolution
    if last - first > MAX_BEATS:
        raise Undefined(f"a tempo is found only in pieces of up to {MAX_BEATS:,} beats")
    declared = _pulse(seconds(piece, np.arange(first, last + 2) * piece.resolution))._replace(is_declared=True)
    places = ticks_at(piece, accents(piece).time) / piece.resolution - declared_fit(piece).offset
    recurrence = onset_recurrence(piece, places)
    if _is_scattered(recurrence, len(places)):
        return _NONE
    return declared if _bears_out(recurrence, places, declared.tempo, tracked.tempo) else tracked


def _tracked(piece: Piece) -> Pulse:
    """The tracker joins a slow, even stream of notes in twos or threes, where a listener would count each."""
    pulse = _pulse(beats := tracked_beats(piece))
    for parts in (2, 3) if pulse.tempo else ():
        if parts * pulse.tempo <= _BRISK and abs(len(accents(piece).time) / len(beats) - parts) < 0.2:
            return _pulse(divided(beats, parts))
    return pulse


def divided(beats: Array, parts: int) -> Array:
    """The times of the beats and of their equal parts."""
    return np.interp(np.arange(parts * (len(beats) - 1) + 1) / parts, np.arange(len(beats)), beats)


def _pulse(beats: Array) -> Pulse:
    """The median over time of the tempo of four beats, which evens out how each is placed."""
    if len(beats) < 2:
        return _NONE
    reach = min(4, len(beats) - 1)
    lengths = np.sort(beats[reach:] - beats[:-reach]) / reach
    return Pulse(60 / float(lengths[lengths.cumsum().searchsorted(lengths.sum() / 2)]), beats)


def _is_scattered(recurrence: Array, events: int) -> bool:
    """Random notes on a grid of sixteenths recur after any number of them alike, and after none surely."""
    on, off = (mean_at(recurrence, SLOTS * lags) for lags in (np.arange(1, 9), _OFF_BEAT))
    if not off or on > (1.02 + 1.5 / events**0.5) * off:
        return False
    sixteenths = recurrence[SLOTS // 4 : 8 * SLOTS + 1 : SLOTS // 4]
    return bool(np.nanmax(sixteenths) < min(0.85, (1.02 + 6 / events**0.5) * off))


def _support(recurrence: Array, beat: float) -> float:
    """For a beat of that many quarter notes."""
    return max(mean_at(recurrence, round(beat * SLOTS) * lags) for lags in _LEVELS)


def _bears_out(recurrence: Array, places: Array, declared: float, tracked: float) -> bool:
    """Whether the declared beat is as good a reading as the tracked one. `places` are the events', in quarters."""

    def share_on(parts: int) -> float:
        return float(np.mean(np.abs(parts * places - np.rint(parts * places)) < 0.2))

    support = _support(recurrence, 1)
    if not tracked:
        return support > 0.15
    if is_at_tempo(tracked, declared):
        return True
    # Half or twice the tempo is a fair way to write it, unless that needs 32nd notes or hardly any between beats.
    if is_at_tempo(tracked, 2 * declared):
        return share_on(8) - share_on(4) < 0.05
    if is_at_tempo(tracked, declared / 2):
        return declared <= _BRISK or share_on(1) < 0.65
    if is_at_tempo(tracked, declared / 3) and declared <= _FASTEST_WALTZ:
        return True
    if mean_at(recurrence, SLOTS * np.array([1 / 2, 1])) < 0.1:  # Nothing moves at the declared beat.
        return False
    rivals = [_support(recurrence, beat) for beat in (declared / tracked, 2 / 3, 3 / 4, 4 / 3, 3 / 2)]
    return 0.3 < declared / tracked < 3.2 and support >= max(rivals) - 0.02
