"""The part of a piece that is scored: some of its bars, seconds or tracks."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.core.parts import Range, Tracks, Window
from earmark.midi import grid
from earmark.midi.piece import DRUMS, MAX_TICK, NOTE_COLUMNS, Piece, note_order
from earmark.midi.timebase import bars, beats, seconds, ticks_at

_HAIRS_A_QUARTER = 32  # 16 ms at 120 BPM.


class Choice(NamedTuple):
    """What is given of these applies at once."""

    bars: Range | None
    span: Range | None
    tracks: Tracks | None


@feature
def part_of(piece: Piece, choice: Choice, ref: Piece | None = None) -> Piece:
    """The notes that start in the part, with time counted from its first beat.

    The grid is found from the whole piece, and is the reference's where the two share one.
    """
    remarks = tuple(grid.remarks(piece, None))
    with suppress(Undefined):
        piece = grid.on_grid(piece, ref)
    kept = _in_tracks(piece, choice.tracks) if choice.tracks else np.ones(len(piece.start), dtype=bool)
    origin, first, stop = 0, 0, MAX_TICK + 1
    if choice.bars:
        piece = grid.on_any_grid(piece)
        lines = np.minimum([choice.bars.first - 1, choice.bars.last], bars(piece).count(MAX_TICK))
        first, stop = np.ceil(bars(piece).ticks(lines)).astype(np.int64).tolist()
        origin = first
        if any(meter[1:] == (2, 4) for meter in piece.meters):  # Many files write 4/4 music so.
            remarks += (
                f"its bars are in 2/4, so bar {choice.bars.first:g} starts on beat {first // piece.resolution + 1}",
            )
    if choice.span:
        start, end = _whole_ticks(ticks_at(piece, np.array(choice.span)))
        if start > first:
            shared = None if ref is None else part_of(ref, choice).window
            before = _beat_before(piece, start) if shared is None else round(_tick_at(piece, shared.origin))
            origin, first = min(before, start), start
        stop = min(stop, end)
    moved = _from_tick(piece, _starting_between(piece, kept, first, stop), origin)
    origin_time, start_time, end_time = seconds(piece, np.array([origin, first, max(first, stop)])).tolist()
    window = Window(origin_time, start_time, math.inf if stop >= MAX_TICK else end_time)
    if piece.finds_grid:  # The whole has no pulse, but the part may.
        return grid.with_setting(replace(moved, window=window), "auto")
    return replace(moved, window=window, repairs=(*piece.repairs, *remarks))


def unknown_tracks(choices: Sequence[Tracks], pieces: Iterable[Piece]) -> Iterator[tuple[Tracks, str]]:
    """Each choice with a name that none of the pieces has. They are taken only until all names are found."""
    asked = {name for choice in choices for name in _names_asked(choice)}
    seen: dict[str, str] = {}
    for piece in pieces if asked else ():
        used = np.flatnonzero(np.bincount(piece.track)).tolist()
        names = [*(piece.track_names[track] for track in used), *(str(track + 1) for track in used)]
        seen |= {_plain(name): name for name in [*names, *["drums"] * bool((piece.program == DRUMS).any())] if name}
        if asked <= seen.keys():
            return
    known = sorted(seen.values(), key=lambda name: (name.isdigit(), len(name) * name.isdigit(), name))
    listed = ", ".join(known[:12]) + ", ..." * (len(known) > 12)
    for choice in choices if seen else ():
        if lacking := [written for name, written in _names_asked(choice).items() if name not in seen]:
            yield choice, f"no item or reference has the track {lacking[0]!r}; they have {listed}"


def _names_asked(tracks: Tracks) -> dict[str, str]:
    """Each name as it is compared, and as it was written. Any piece may be rid of drums."""
    written = [*tracks.kept, *(name for name in tracks.dropped if _plain(name) != "drums")]
    return {_plain(name): name for name in written}


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _in_tracks(piece: Piece, tracks: Tracks) -> Array:
    def named(written: Iterable[str]) -> Array:
        names = set(map(_plain, written))
        chosen = [str(at) in names or _plain(name) in names for at, name in enumerate(piece.track_names, 1)]
        return np.array(chosen, dtype=bool)[piece.track] | ((piece.program == DRUMS) & ("drums" in names))

    return (named(tracks.kept) if tracks.kept else True) & ~named(tracks.dropped)


def _starting_between(piece: Piece, kept: Array, first: int, stop: int) -> Array:
    """A note that is a hair early for an edge is heard on it. Such notes alone make no part, or a prompt would."""
    exactly = kept & (piece.start >= first) & (piece.start < stop)
    heard = piece.start + piece.resolution // _HAIRS_A_QUARTER
    return kept & (heard >= first) & (heard < stop) if exactly.any() else exactly


def _whole_ticks(ticks: Array) -> list[int]:
    """The first tick at or after each. A tempo is stored in whole microseconds, which must not move a note out."""
    return np.ceil(np.minimum(ticks * (1 - 2e-6) - 1e-6, MAX_TICK + 1)).astype(np.int64).tolist()


def _tick_at(piece: Piece, time: float) -> float:
    return float(ticks_at(piece, np.array([time]))[0])


def _beat_before(piece: Piece, tick: int) -> int:
    """Counting from a beat keeps the notes on their grid."""
    if piece.finds_grid:
        return tick
    ruler = beats(piece)
    return math.ceil(ruler.ticks(ruler.locate(np.array([tick]))[0])[0])


def _from_tick(piece: Piece, kept: Array, origin: int) -> Piece:
    notes = {name: getattr(piece, name)[kept] for name in NOTE_COLUMNS}
    notes |= {name: np.maximum(notes[name] - origin, 0) for name in ("start", "end")}
    order = note_order(notes["start"], notes["pitch"], notes["end"] - notes["start"])  # Early notes join those at 0.
    tempos = {max(tick - origin, 0): quarter for tick, quarter in piece.tempos}
    meters = {max(tick - origin, 0): (top, bottom) for tick, top, bottom in piece.meters}
    if origin and not piece.finds_grid:
        # A time signature cuts short the bar before it, so stating one again keeps the bar lines where they were.
        ruler = bars(piece)
        line = math.ceil(ruler.ticks(np.array([ruler.count(origin)]))[0]) - origin
        meters.setdefault(line, meters[0])
    return replace(
        piece,
        **{name: column[order] for name, column in notes.items()},
        pedals=np.maximum(piece.pedals[piece.pedals[:, 1] > origin] - [origin, origin, 0], 0),
        tempos=tuple(tempos.items()),
        meters=tuple((tick, *meter) for tick, meter in sorted(meters.items())),
    )
