"""The lines in which a piece may have been copied: its whole texture, its melody, and each track."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array, range_minimum, run_starts
from earmark.core.errors import Undefined
from earmark.midi.piece import DRUMS, Notes, Piece, some_pitched
from earmark.midi.timebase import seconds

FEWEST_ONSETS = 6
TEXTURE, MELODY, FIRST_TRACK = range(3)
WIDEST = 15
STEPS, PACES = 32, 8
"""The symbols that there is room for."""
_PACE_AN_OCTAVE = 8
_PACE_EDGES = np.array([-18.5, -10.5, -2.5, 2.5, 10.5, 18.5])
_PACE_SYMBOLS = _PACE_EDGES.searchsorted(np.arange(256).astype(np.int8))
_CHORD_QUARTERS = 0.104
"""It lies between the usual note lengths, so that rounding to another resolution crosses no edge."""
_MOST_TRACKS = 16
_BELOW_THE_MELODY = 10
_MELODY_HOLDS_FOR = 2


class Lines(NamedTuple):
    """The onsets of some lines, one line after another.

    role: TEXTURE, MELODY, or FIRST_TRACK plus a track's index.
    step: semitones from the onset before.
    pace: the gap before it against the gap before that, in eighths of an octave.
    time: seconds in the file.
    edges: where each line starts, and where the last ends. The first line is the texture.
    """

    role: Array
    step: Array
    pace: Array
    time: Array
    edges: Array

    @classmethod
    def of(cls, fingerprint: Array) -> "Lines":
        role, step, pace, time = fingerprint.T
        edges = np.append(np.flatnonzero(run_starts(role)), len(role))
        return cls(role.astype(np.int32), step.astype(np.int8), pace.astype(np.int8), time.copy(), edges)


def step_symbols(step: Array) -> Array:
    return np.minimum(np.maximum(step, -WIDEST), WIDEST).astype(np.int64) + WIDEST


def pace_symbols(pace: Array) -> Array:
    """From much shorter to much longer than the gap before."""
    return _PACE_SYMBOLS.take(pace.view(np.uint8))


def role_name(role: int) -> str:
    return {TEXTURE: "all tracks", MELODY: "melody"}.get(role, f"track {role - FIRST_TRACK + 1}")


def fingerprint(piece: Piece) -> Array:
    """The columns of `Lines`. Key, tempo and resolution change none but the last."""
    parts: dict[bytes, Array] = {}
    for role, ticks, pitch in _lines(piece):
        if len(ticks) >= FEWEST_ONSETS:
            pace = np.zeros(len(ticks))
            pace[2:] = np.rint(_PACE_AN_OCTAVE * np.diff(np.log2(np.diff(ticks)))).clip(-60, 60)
            time = seconds(piece, ticks) + piece.origin
            columns = [np.full(len(ticks), role), np.diff(pitch, prepend=pitch[0]), pace, time]
            # A doubled track, or a piece of one voice, gives the same line again.
            parts.setdefault(columns[1].tobytes() + ticks.tobytes(), np.column_stack(columns))
    if not parts:
        raise Undefined(f"fewer than {FEWEST_ONSETS} onsets")
    return np.concatenate(list(parts.values()), dtype=np.float32)


def _lines(piece: Piece) -> Iterator[tuple[int, Array, Array]]:
    notes, together = some_pitched(piece), _CHORD_QUARTERS * piece.resolution
    ticks, top = _highest(notes.start, notes.pitch, together)
    yield TEXTURE, ticks, top
    tracks = piece.track[piece.program != DRUMS]
    counts = np.bincount(tracks)
    for track in np.sort(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_TRACKS)]).tolist():
        own = tracks == track
        yield FIRST_TRACK + track, *_highest(notes.start[own], notes.pitch[own], together)
    kept = _in_melody(notes, ticks, top, piece.resolution)
    yield MELODY, ticks[kept], top[kept]


def _highest(start: Array, pitch: Array, together: float) -> tuple[Array, Array]:
    firsts = np.flatnonzero(np.diff(start, prepend=start[0] - together - 1) > together)
    return start[firsts], np.maximum.reduceat(pitch, firsts)


def _in_melody(notes: Notes, ticks: Array, top: Array, quarter: int) -> Array:
    """Which onsets lie under no note that is still held, nor far under one that was struck just before."""
    first = ticks.searchsorted(notes.start, side="right")
    held = ticks.searchsorted(notes.end - (notes.end - notes.start) / 4)
    remembered = ticks.searchsorted(notes.start + _MELODY_HOLDS_FOR * quarter)
    below = 127 - notes.pitch
    ceiling = range_minimum(
        np.tile(first, 2), np.append(held, remembered), np.append(below, below + _BELOW_THE_MELODY), len(ticks)
    )
    return 127 - top <= ceiling
