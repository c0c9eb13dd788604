"""A piece of symbolic music, as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from earmark.core.arrays import Array
from earmark.core.errors import InputError, Undefined
from earmark.core.item import Item, feature

MAX_NOTES = 2_000_000
MAX_TICK = 2**31 - 1
MAX_RESOLUTION = 2**15 - 1
MAX_TRACK = 2**20 - 1
DEFAULT_VELOCITY = 80
NOTE_COLUMNS = ("start", "end", "pitch", "program", "velocity", "track")
"""The fields of a `Piece` that hold one value for each note."""
DRUMS = 128
"""The program of a drum note."""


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
    track: each note's part, as an index into `track_names`. A part without a name has "".
    pedals: a row of start, end and track for each span of the sustain pedal, sorted by track and then start.
    finds_grid: whether the metrics that need beats and bars find them from the notes. `read` sets it.
    """

    start: Array
    end: Array
    pitch: Array
    program: Array
    resolution: int
    tempos: tuple[tuple[int, float], ...]
    meters: tuple[tuple[int, int, int], ...]
    velocity: Array = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    track: Array = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    track_names: tuple[str, ...] = ()
    pedals: Array = field(default_factory=lambda: np.empty((0, 3), dtype=np.int64))
    finds_grid: bool = field(default=False, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if not len(self.velocity):
            object.__setattr__(self, "velocity", np.full(len(self.start), DEFAULT_VELOCITY))
        if not len(self.track):
            object.__setattr__(self, "track", _track_for_each_program(self.program))
        if not self.track_names and len(self.track):
            object.__setattr__(self, "track_names", ("",) * (int(self.track.max()) + 1))
        super().__post_init__()

    @classmethod
    def from_notes(
        cls,
        start: ArrayLike,
        end: ArrayLike,
        pitch: ArrayLike,
        *,
        program: ArrayLike = 0,
        velocity: ArrayLike = DEFAULT_VELOCITY,
        track: ArrayLike | None = None,
        track_names: Iterable[str] = (),
        pedals: ArrayLike = (),
        resolution: int = 480,
        tempos: Iterable[tuple[int, float]] = (),
        meters: Iterable[tuple[int, int, int]] = (),
    ) -> "Piece":
        """A piece from whole ticks and MIDI pitches, in any order. It is 120 BPM and 4/4 until told otherwise.

        program, velocity, track: one for all notes or one for each. Programs are 0 to 127, or 128 for drums.
        Tracks count from 0, and without them each program is a track.
        pedals: rows of start, end and track.
        """
        starts, ends, pitches = _whole(start, "start"), _whole(end, "end"), _whole(pitch, "pitch")
        if starts.ndim != 1 or not starts.shape == ends.shape == pitches.shape:
            raise InputError("start, end and pitch must be flat arrays of one length")
        check_note_count(len(starts))
        if not 0 < resolution <= MAX_RESOLUTION or resolution != int(resolution):
            raise InputError(f"the resolution is {resolution}; it must be 1 to {MAX_RESOLUTION} ticks a quarter")
        _check_spans(starts, ends, "notes")
        if not 0 <= np.bitwise_or.reduce(pitches) <= 127:
            raise InputError("pitches must be 0 to 127")
        programs = _column(program, "program", len(starts), DRUMS, "programs must be 0 to 127, or 128 for drums")
        if track is None:
            track = 0 if isinstance(program, int) else _track_for_each_program(programs)
        tracks = _column(track, "track", len(starts), MAX_TRACK, f"tracks must be 0 to {MAX_TRACK:,}")
        names = (track_names,) if isinstance(track_names, str) else tuple(map(str, track_names))
        names += ("",) * (int(tracks.max(initial=-1)) + 1 - len(names))
        tempo_at = {int(tick): float(length) for tick, length in tempos}
        meter_at = {int(tick): (int(top), int(bottom)) for tick, top, bottom in meters}
        if min(tempo_at, default=0) < 0 or min(meter_at, default=0) < 0:
            raise InputError(f"tempo and meter changes must lie between ticks 0 and {MAX_TICK:,}")
        return in_order(
            start=starts,
            end=ends,
            pitch=pitches,
            program=programs,
            velocity=_column(velocity, "velocity", len(starts), 127, "velocities must be 0 to 127"),
            track=tracks,
            track_names=names,
            pedals=_pedal_rows(pedals, len(names)),
            resolution=int(resolution),
            tempos=tempo_at,
            meters=meter_at,
        )


def in_order(*, tempos: dict[int, float], meters: dict[int, tuple[int, int]], **fields: Any) -> Piece:
    """A piece from valid fields whose notes are in any order, and whose tempos and meters are keyed by tick."""
    order = note_order(fields["start"], fields["pitch"], fields["end"] - fields["start"])
    for name in NOTE_COLUMNS:
        fields[name] = fields[name][order].astype(np.int64, copy=False)
    return Piece(
        **fields,
        tempos=tuple(sorted(({0: 500_000.0} | tempos).items())),
        meters=tuple((tick, *meter) for tick, meter in sorted(({0: (4, 4)} | meters).items())),
    )


def note_order(start: Array, pitch: Array, length: Array) -> Array:
    """By start, then pitch, then length."""
    start_bits, length_bits = (int(np.bitwise_or.reduce(column)).bit_length() for column in (start, length))
    index_bits, keys = len(start).bit_length(), start << 7 | pitch
    if start_bits + 7 + length_bits + index_bits > 63:
        return np.lexsort([length, keys])
    # Sorting numbers that carry their index in their lowest bits is twice as fast as `argsort`.
    keys <<= length_bits
    keys |= length
    keys <<= index_bits
    keys |= np.arange(len(start))
    keys.sort()
    keys &= (1 << index_bits) - 1
    return keys


def check_note_count(count: int) -> None:
    if count > MAX_NOTES:
        raise InputError(f"too many notes: {count:,}, and the limit is {MAX_NOTES:,}")


def _check_spans(start: Array, end: Array, what: str) -> None:
    # A bitwise OR is negative if any value is, and passes a power of two if any value does.
    if not 0 <= np.bitwise_or.reduce(start | end | (end - start)) <= MAX_TICK:
        raise InputError(f"{what} must lie between ticks 0 and {MAX_TICK:,}, and not end before they start")


def _column(values: ArrayLike, name: str, count: int, highest: int, rule: str) -> Array:
    """A whole number from 0 to `highest` for each of `count` notes."""
    if type(values) is int and 0 <= values <= highest:
        return np.full(count, values)
    column = _whole(values, name, hint="")
    if column.shape not in ((), (count,)):
        raise InputError(f"{name} must be one number, or a flat array with one for each note")
    if column.view(np.uint64).max(initial=0) > highest:
        raise InputError(rule)
    return column if column.ndim else np.full(count, column)


def _track_for_each_program(programs: Array) -> Array:
    programs = np.asarray(programs, dtype=np.int64)
    return (np.bincount(programs) > 0).cumsum()[programs] - 1


def _pedal_rows(pedals: ArrayLike, tracks: int) -> Array:
    if not np.asarray(pedals).size:
        return np.empty((0, 3), dtype=np.int64)
    rows = _whole(pedals, "pedals")
    if rows.ndim != 2 or rows.shape[1] != 3:
        raise InputError(f"pedals have three columns (start, end, track), not the shape {rows.shape}")
    start, end, track = rows.T
    _check_spans(start, end, "pedals")
    if track.min() < 0 or track.max() >= tracks:
        raise InputError("a pedal's track must be one of the piece's tracks, which count from 0")
    return rows[np.lexsort([end, start, track])]


def _whole(values: ArrayLike, name: str, hint: str = "; times are ticks, not seconds") -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "iu" and not (
        array.dtype.kind == "f" and np.all((np.abs(array) < 2**53) & (array == np.floor(array)))
    ):
        raise InputError(f"{name} must hold whole numbers{hint}")
    return array.astype(np.int64, copy=False)


@feature
def pitched(piece: Piece) -> Notes:
    """The notes that are not drums."""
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
