"""A piece of symbolic music, as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from earmark.core.arrays import Array
from earmark.core.errors import InputError, Undefined
from earmark.core.item import Item, feature

MAX_NOTES = 2_000_000
MAX_TICK = 2**31 - 1
MAX_RESOLUTION = 2**15 - 1
DRUMS = 128
"""The program of a note on the drum channel."""


class Notes(NamedTuple):
    """Half-open spans [start, end) in ticks, sorted by start and then pitch."""

    start: Array
    end: Array
    pitch: Array


@dataclass(frozen=True, eq=False)
class Piece(Item):
    """Notes sorted by start and then pitch, with their time base. Build one with `from_notes`.

    resolution: ticks a quarter note.
    tempos: (tick, microseconds a quarter), from tick 0.
    meters: (tick, numerator, denominator), from tick 0.
    """

    start: Array
    end: Array
    pitch: Array
    program: Array
    resolution: int
    tempos: tuple[tuple[int, float], ...]
    meters: tuple[tuple[int, int, int], ...]

    @classmethod
    def from_notes(
        cls,
        start: ArrayLike,
        end: ArrayLike,
        pitch: ArrayLike,
        *,
        program: ArrayLike = 0,
        resolution: int = 480,
        tempos: Iterable[tuple[int, float]] = (),
        meters: Iterable[tuple[int, int, int]] = (),
    ) -> "Piece":
        """A piece from whole ticks and MIDI pitches, in any order. It is 120 BPM and 4/4 until told otherwise.

        program: 0 to 127, or 128 for drums; one for all notes or one for each.
        """
        starts, ends, pitches = _whole(start, "start"), _whole(end, "end"), _whole(pitch, "pitch")
        programs = _whole(program, "program")
        if programs.ndim == 0:
            programs = np.full(starts.shape, programs)
        if starts.ndim != 1 or not starts.shape == ends.shape == pitches.shape == programs.shape:
            raise InputError("start, end, pitch and program must be flat arrays of one length")
        if len(starts) > MAX_NOTES:
            raise InputError(f"too many notes: {len(starts):,}, and the limit is {MAX_NOTES:,}")
        if not 0 < resolution <= MAX_RESOLUTION or resolution != int(resolution):
            raise InputError(f"the resolution is {resolution}; it must be 1 to {MAX_RESOLUTION} ticks a quarter")
        lengths = ends - starts
        if len(starts):
            # A bitwise OR is negative if any value is, and passes a power of two if any value does.
            if not 0 <= np.bitwise_or.reduce(starts | ends | lengths) <= MAX_TICK:
                raise InputError(f"notes must lie between ticks 0 and {MAX_TICK:,}, and not end before they start")
            if not 0 <= np.bitwise_or.reduce(pitches) <= 127:
                raise InputError("pitches must be 0 to 127")
            if programs.view(np.uint64).max() > DRUMS:
                raise InputError("programs must be 0 to 127, or 128 for drums")
        order = (starts << 32 | pitches << 25 | np.minimum(lengths, 2**25 - 1)).argsort()
        tempo_at = {0: 500_000.0} | {int(tick): float(length) for tick, length in tempos}
        meter_at = {0: (4, 4)} | {int(tick): (int(top), int(bottom)) for tick, top, bottom in meters}
        if min(tempo_at) < 0 or min(meter_at) < 0:
            raise InputError(f"tempo and meter changes must lie between ticks 0 and {MAX_TICK:,}")
        return cls(
            starts[order],
            ends[order],
            pitches[order],
            programs[order],
            int(resolution),
            tuple(sorted(tempo_at.items())),
            tuple((tick, *meter) for tick, meter in sorted(meter_at.items())),
        )


def _whole(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "iu" and not (
        array.dtype.kind == "f" and np.all((np.abs(array) < 2**53) & (array == np.floor(array)))
    ):
        raise InputError(f"{name} must hold whole numbers; times are ticks, not seconds")
    return array.astype(np.int64, copy=False)


@feature
def pitched(piece: Piece) -> Notes:
    """The notes that are not on the drum channel."""
    keep = piece.program != DRUMS
    if keep.all():
        return Notes(piece.start, piece.end, piece.pitch)
    return Notes(piece.start[keep], piece.end[keep], piece.pitch[keep])


def some_pitched(piece: Piece, reason: str = "no pitched notes") -> Notes:
    """The pitched notes, for a value that needs at least one."""
    notes = pitched(piece)
    if not len(notes.pitch):
        raise Undefined(reason)
    return notes


def reference_notes(ref: Piece) -> Notes:
    return some_pitched(ref, "the reference has no pitched notes")


@feature
def last_end(piece: Piece) -> int:
    """The tick at which the last pitched note ends; 0 without one."""
    return int(pitched(piece).end.max(initial=0))
