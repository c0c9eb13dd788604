"""The beats and bars that a piece is judged on: its declared ones, or ones found from its notes.

A found grid is a tempo map and meters like any other. The piece is re-timed onto it with the same sound, so that a
metric reads ticks and need not know where they came from.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any, NamedTuple, cast

import numpy as np

from earmark.core.arrays import Array, percentile
from earmark.core.errors import Undefined
from earmark.core.item import Function, feature
from earmark.midi.piece import MAX_TICK, NOTE_COLUMNS, Piece, in_order
from earmark.midi.pulse.accents import accents, has_pulse
from earmark.midi.pulse.downbeats import bar_places
from earmark.midi.pulse.fit import TOLERANCE, Lacks, declared_fit
from earmark.midi.timebase import seconds, ticks_at

RESOLUTION = 9600
"""Re-timing moves a note by half a tick at most: 0.05 ms at 60 BPM."""
MAX_BEATS = 100_000
_NOMINAL = Piece.from_notes([], [], [])
_REMARKS = {
    Lacks.BARS: "the declared bars have one beat, so bars are found from the notes",
    Lacks.PHASE: "the notes keep only the declared tempo, so beats and bars are found from the notes",
    Lacks.BEATS: "the notes ignore the declared grid, so beats and bars are found from the notes",
}


class Beats(NamedTuple):
    """Seconds, and each beat's place in its bar from 1."""

    times: Array
    places: Array


def beats_from_notes(piece: Piece) -> Beats:
    """The beats of a piece, whatever it declares."""
    times = tracked_beats(piece)
    return Beats(times, bar_places(piece, times)[0])


def with_setting(piece: Piece, grid: str) -> Piece:
    """The piece, marked if its grid is to be found. That work waits until a metric asks for it."""
    finds_grid = grid == "auto" and declared_fit(piece).lacks is not Lacks.NOTHING
    return piece if finds_grid == piece.finds_grid else _marked(piece, finds_grid)


@feature
def _marked(piece: Piece, finds_grid: bool) -> Piece:
    return replace(piece, finds_grid=finds_grid)


def on_grid(piece: Piece, ref: Piece | None = None) -> Piece:
    """The piece with the same sound, and with ticks that follow its beats and bars, or those of `ref`.

    Raises `Undefined` if the grid must be found and there is no pulse.
    """
    if ref is not None and (piece.finds_grid or ref.finds_grid):
        return _on_grid_of(piece, ref)
    if not piece.finds_grid:
        return piece
    if isinstance(found := _found(piece), str):
        raise Undefined(found)
    return found


def on_any_grid(piece: Piece) -> Piece:
    """`on_grid`, or 120 BPM without a pulse. Set metrics use it, so that noise stays in its set and counts."""
    with suppress(Undefined):
        return on_grid(piece)
    return _marked(at_nominal_tempo(piece), False)


def needs_grid(function: Function) -> Function:
    """Give a function of a piece, and perhaps of its reference, those pieces on one grid."""

    @wraps(function)
    def gridded(piece: Piece, *refs: Piece, **options: Any) -> Any:
        if "ref" in options:
            refs = (options.pop("ref"),)
        return function(on_grid(piece, *refs), *map(on_grid, refs), **options)

    return cast(Function, gridded)


def remarks(piece: Piece, ref: Piece | None) -> Iterator[str]:
    """What a reader should know of the grid that the values rest on."""
    for side, prefix in ((piece, ""), (ref, "in the reference: ")):
        if side is not None and side.finds_grid:
            yield prefix + _REMARKS[declared_fit(side).lacks]


def at_nominal_tempo(piece: Piece) -> Piece:
    """A piece whose declared tempo means nothing, at 120 BPM. That costs far less than finding its beats."""
    if not piece.finds_grid or declared_fit(piece).lacks is not Lacks.BEATS:
        return piece
    try:
        return _retimed(piece, _NOMINAL)
    except Undefined:
        return piece


@feature
def _found(piece: Piece) -> Piece | str:
    """The piece on the grid of its notes, or why it has none, which is worth keeping too."""
    try:
        if declared_fit(piece).lacks is Lacks.BEATS:
            return _on_beats(piece, tracked_beats(piece))
        phase = _phase(piece)
        first, last = piece.start[[0, -1]] / piece.resolution - phase
        if last > MAX_BEATS:
            raise Undefined(f"bars are found only in pieces of up to {MAX_BEATS:,} beats")
        first = max(int(first + TOLERANCE), 0)
        beats = seconds(piece, (np.arange(first, max(last, first) + 2) + phase) * piece.resolution)
        if phase:
            return _on_beats(piece, beats)
        return replace(piece, meters=_meters(piece, beats, first, piece.resolution), finds_grid=False)
    except Undefined as reason:
        return str(reason)


@feature
def tracked_beats(piece: Piece) -> Array:
    """In seconds; none without a pulse."""
    if not len(piece.start) or not has_pulse(accents(piece).time):
        return np.empty(0)
    from earmark.midi.pulse.tracking import beat_times  # Numba is slow to import, and most files never need it.

    return beat_times(accents(piece))


@feature
def _phase(piece: Piece) -> float:
    """How far after the declared beats the true ones fall, in quarter notes: where the accents are strongest."""
    lacks, division, offset = declared_fit(piece)
    if lacks is Lacks.BARS:
        return 0.0
    events = accents(piece)
    part = np.rint((ticks_at(piece, events.time) / piece.resolution - offset) * division).astype(np.int64) % division
    phase = offset + np.bincount(part, np.exp(0.7 * events.strength.clip(-2, 2))).argmax() / division
    if abs(phase - round(phase)) <= TOLERANCE:
        return 0.0
    # The beat comes with its earliest notes, so that they do not fall into the bar before.
    lateness = (piece.start / piece.resolution - phase + 0.5) % 1 - 0.5
    near = lateness[np.abs(lateness) <= TOLERANCE]
    return float(phase + (percentile(near, 10) if len(near) else 0)) % 1


def _on_beats(piece: Piece, beats: Array) -> Piece:
    """The time before the first beat becomes a whole number of beats, and the last tempo runs on."""
    if len(beats) < 2:
        raise Undefined("no pulse was found in the notes")
    lead = int(np.ceil(beats[0] / (beats[1] - beats[0]) - 0.1))
    if lead:
        starts, quarters = np.append(0, lead + np.arange(len(beats) - 1)), np.append(beats[0] / lead, np.diff(beats))
    else:
        starts, quarters = np.arange(len(beats) - 1), np.diff(beats[1:], prepend=0)
    tempos = tuple(zip((starts * RESOLUTION).tolist(), (1e6 * quarters).tolist(), strict=True))
    meters = _meters(piece, beats, lead, RESOLUTION)
    return _retimed(piece, replace(_NOMINAL, resolution=RESOLUTION, tempos=tempos, meters=meters))


def _meters(piece: Piece, beats: Array, lead: int, resolution: int) -> tuple[tuple[int, int, int], ...]:
    """A time signature cuts short the bar before it, so one is stated after the pickup and after each short bar."""
    places, size = bar_places(piece, beats)
    downbeats = lead + np.flatnonzero(places == 1)
    restarts = downbeats[1:][np.diff(downbeats) != size].tolist()
    return tuple((beat * resolution, size, 4) for beat in sorted({0, int(downbeats[0]) % size, *restarts}))


@feature
def _on_grid_of(piece: Piece, ref: Piece) -> Piece:
    """Two pieces whose ticks both follow their beats are compared beat for beat, and any others by their seconds."""
    try:
        base = on_grid(ref)
    except Undefined as reason:
        raise Undefined(f"in the reference: {reason}") from None
    if _keeps_beats(piece) and _keeps_beats(ref):
        meters = {tick * piece.resolution // base.resolution: (top, bottom) for tick, top, bottom in base.meters}
        return replace(piece, meters=tuple((tick, *meter) for tick, meter in meters.items()), finds_grid=False)
    return _retimed(piece, base)


def _keeps_beats(piece: Piece) -> bool:
    with suppress(Undefined):
        return not piece.finds_grid or (declared_fit(piece).lacks is not Lacks.BEATS and not _phase(piece))
    return False


def _retimed(piece: Piece, base: Piece) -> Piece:
    """The same sound under the tempos and meters of `base`."""
    finer = -(-RESOLUTION // base.resolution)

    def moved(ticks: Array) -> Array:
        exact = (finer * ticks_at(base, seconds(piece, ticks))).round(3)  # Float noise must not decide a half.
        return np.minimum(exact + 0.5, MAX_TICK).astype(np.int64)

    columns = {name: getattr(piece, name) for name in NOTE_COLUMNS}
    return in_order(
        **columns | {"start": moved(piece.start), "end": moved(piece.end)},
        track_names=piece.track_names,
        pedals=np.column_stack([moved(piece.pedals[:, :2]), piece.pedals[:, 2]]),
        repairs=piece.repairs,
        resolution=finer * base.resolution,
        tempos={finer * tick: quarter for tick, quarter in base.tempos},
        meters={finer * tick: (top, bottom) for tick, top, bottom in base.meters},
    )
