"""From ticks to seconds, bars and beats.

Nothing here lists the bars of a piece, so a note far out costs no more than any other.
"""

import math
from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array, distinct
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.midi.piece import Piece, last_end, pitched


def seconds(piece: Piece, ticks: Array) -> Array:
    """The time of each tick."""
    if len(piece.tempos) == 1 and piece.tempos[0][1] > 0:
        return ticks * (piece.tempos[0][1] / (1e6 * piece.resolution))
    changes, elapsed, tick_length = _tempo_map(piece)
    span = changes.searchsorted(ticks, side="right") - 1
    return elapsed[span] + (ticks - changes[span]) * tick_length[span]


def ticks_at(piece: Piece, times: Array) -> Array:
    """The tick, with its fraction, at each time."""
    changes, elapsed, tick_length = _tempo_map(piece)
    span = elapsed[1:].searchsorted(times, side="right")
    return changes[span] + (times - elapsed[span]) / tick_length[span]


@feature
def _tempo_map(piece: Piece) -> tuple[Array, Array, Array]:
    changes, quarter = np.array(list(zip(*piece.tempos, strict=True)), dtype=float)
    if not quarter.min() > 0:
        raise Undefined("a tempo event gives a quarter note no length")
    tick_length = quarter / (1e6 * piece.resolution)
    elapsed = np.zeros(len(changes))
    np.cumsum((changes[1:] - changes[:-1]) * tick_length[:-1], out=elapsed[1:])
    return changes, elapsed, tick_length


def nearest_sixteenth(ticks: Array, resolution: int) -> Array:
    """Ticks as whole sixteenths; halves round up."""
    return (8 * ticks + resolution) // (2 * resolution)


class Ruler(NamedTuple):
    """Bars or beats, in runs of one length that each begin at a time signature.

    Lengths are in ticks times `scale`, which makes them whole numbers at any resolution.
    A time signature cuts short the cell that it interrupts.
    """

    scale: int
    begin: Array
    length: Array
    first: Array

    def locate(self, ticks: Array) -> tuple[Array, Array, Array]:
        """For each tick: its cell, its offset in the cell, and the cell's length."""
        position = ticks * self.scale
        if len(self.begin) == 1:
            length = self.length[0]
            cell = position // length
            return cell, position - cell * length, length
        run = self.begin.searchsorted(position, side="right") - 1
        cell, offset = np.divmod(position - self.begin[run], self.length[run])
        room = np.append(self.begin[1:], np.iinfo(np.int64).max)[run] - (position - offset)
        return self.first[run] + cell, offset, np.minimum(self.length[run], room)

    def count(self, end: int) -> int:
        """How many cells it takes to reach the tick `end`."""
        run = self.begin.searchsorted(end * self.scale, side="right") - 1
        return int(self.first[run] - (self.begin[run] - end * self.scale) // self.length[run])

    def run_of(self, cells: Array) -> Array:
        return self.first.searchsorted(cells, side="right") - 1

    def ticks(self, cells: Array) -> Array:
        """The tick at each position, counted in cells; both may be fractional."""
        whole = cells.astype(np.int64)
        run = self.run_of(whole)
        start = self.begin[run] + (whole - self.first[run]) * self.length[run]
        length = np.minimum(self.length[run], np.append(self.begin[1:], np.inf)[run] - start)
        return (start + (cells - whole) * length) / self.scale


def beats_a_bar(numerator: int) -> int:
    """6/8, 9/8 and 12/8 are felt in threes."""
    return numerator // 3 if numerator % 3 == 0 and numerator > 3 else numerator


@feature
def bars(piece: Piece) -> Ruler:
    return _ruler(piece, in_beats=False)


@feature
def beats(piece: Piece) -> Ruler:
    return _ruler(piece, in_beats=True)


def _ruler(piece: Piece, in_beats: bool) -> Ruler:
    for _, numerator, denominator in piece.meters:
        if not (0 < numerator < 256 and denominator in (1, 2, 4, 8, 16, 32, 64, 128)):
            raise Undefined(f"the time signature {numerator}/{denominator} is not valid")
    scale = math.lcm(*(denominator for _, _, denominator in piece.meters))
    runs = [(0, 1, 0)]
    for tick, numerator, denominator in piece.meters:
        length = 4 * piece.resolution * numerator * scale // denominator
        begin, previous_length, first = runs[-1]
        first -= (begin - tick * scale) // previous_length
        runs.append((tick * scale, length // beats_a_bar(numerator) if in_beats else length, first))
    return Ruler(scale, *np.array(runs[1:]).T)


@feature
def onsets_in_bars(piece: Piece) -> tuple[Array, Array, Array]:
    """For each pitched onset: its bar, its offset in the bar, and the bar's length."""
    return bars(piece).locate(pitched(piece).start)


@feature
def bar_count(piece: Piece) -> int:
    """The bars up to the end of the last pitched note."""
    bar = onsets_in_bars(piece)[0]
    return max(bars(piece).count(last_end(piece)), int(bar[-1]) + 1) if len(bar) else 0


def onset_grid(piece: Piece, places: int) -> tuple[Array, int]:
    """The places that hold an onset, numbered through the piece, and the number of bars."""
    bar, offset, length = onsets_in_bars(piece)
    filled = distinct(bar * places + (2 * places * offset + length) // (2 * length))
    return filled, max(bar_count(piece), int(filled[-1]) // places + 1) if len(filled) else 0
