"""Bars and phrases as bit patterns of sixteenth slots, so that many pairs are compared at once."""

from typing import NamedTuple

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.features import symbols
from earmark.chart.grid import any_bars
from earmark.chart.lanes.rows import SHAPES
from earmark.chart.timing_map import EDGE
from earmark.core.arrays import Array, run_starts
from earmark.core.errors import Undefined
from earmark.core.item import feature

_MAX_CELLS = 10_000_000


class Slots(NamedTuple):
    """The occupied slots, numbered through the map; their bars and colours; each bar's first slot; each hit's bar.

    `is_ka` has a column for each bit of a colour.
    """

    number: Array
    bar: Array
    is_ka: Array
    bar_first: Array
    bar_of_hit: Array


def colours(chart: Chart) -> Array:
    """What form compares of each hit. In taiko that is one bit, set for ka; with lanes it is a bit for each."""
    return symbols(chart) % SHAPES if chart.lanes else symbols(chart) & 1


@feature
def slots(chart: Chart) -> Slots:
    """Each hit goes to its nearest sixteenth, the earlier of two, and the slot decides its bar."""
    planes = np.arange(min(chart.lanes, SHAPES.bit_length()) or 1)
    is_set, bars = colours(chart)[:, None] >> planes & 1, any_bars(chart)
    sizes = np.maximum(np.floor(4 * bars.beats + 0.5), 1).astype(np.int64)
    bar_first = np.concatenate([[0], sizes.cumsum()])
    # Positions are in beats, so a tempo that changes within a bar moves no hit to another slot.
    position = np.interp(bars.beat_position(chart.times - EDGE), bars.edge_positions, bar_first)
    number = np.minimum(np.ceil(position - 0.5).astype(np.int64), bar_first[-1] - 1)
    bar = bar_first.searchsorted(number, side="right") - 1
    firsts = run_starts(number).nonzero()[0]
    return Slots(number[firsts], bar[firsts], np.add.reduceat(2 * is_set - 1, firsts) > 0, bar_first, bar)


class Patterns(NamedTuple):
    """A row for each unit, a bar or a phrase, that has hits.

    index, size, count: its place in the map, its slots, and its occupied slots.
    hit, ka: bits for the occupied slots, and for those that are ka.
    near, near_ka: bits for the slots within one of a hit, and for those whose nearest hit is ka.

    `ka` and `near_ka` have a first axis more, for the bits of a colour.
    """

    index: Array  # type: ignore[assignment]
    size: Array
    count: Array  # type: ignore[assignment]
    hit: Array
    ka: Array
    near: Array
    near_ka: Array

    def matched(self, a: Array, b: Array) -> Array:
        """Bits for the hits of each row of `a` that are within one slot of a hit in its row of `b`."""
        return self.hit.take(a, axis=0) & self.near.take(b, axis=0)

    def rhythm_similarity(self, a: Array, b: Array) -> Array:
        """The share of both rows' slots within one slot of the other's, corrected for chance."""
        in_a, in_b, size = self.count[a], self.count[b], np.maximum(self.size[a], self.size[b])
        in_both, triples = in_a + in_b, np.maximum(_triples(size), 1)
        share = (bits(self.matched(a, b)) + bits(self.matched(b, a))) / in_both
        # The chance that none of k random slots of N is among three given ones is C(N - k, 3) / C(N, 3).
        miss = (in_a * (_triples(size - in_b) / triples) + in_b * (_triples(size - in_a) / triples)) / in_both
        return np.where(miss > 0, np.maximum(1 - (1 - share) / np.maximum(miss, 1e-300), 0), 0)


def _triples(count: Array) -> Array:
    """The ways to pick three of so many, in order."""
    return count * (count - 1) * (count - 2)


def bits(words: Array) -> Array:
    counts = np.bitwise_count(words).astype(np.int64)
    return counts[..., 0] if counts.shape[-1] == 1 else counts.sum(axis=-1)  # A sum over one word is slow.


def patterns(chart: Chart, bars_a_unit: int) -> Patterns:
    """Units are counted from the first bar with a hit."""
    found = slots(chart)
    unit = (found.bar - found.bar[0]) // bars_a_unit
    starts = run_starts(unit)
    row, index = starts.cumsum() - 1, unit[starts]
    first_bar = found.bar[0] + index * bars_a_unit
    begin, end = found.bar_first[first_bar], found.bar_first.take(first_bar + bars_a_unit, mode="clip")
    column = found.number - begin[row] + 1
    width = (int(column.max()) + 1) // 64 * 64 + 64
    planes = found.is_ka.shape[1]
    if width * len(index) * planes > _MAX_CELLS:
        raise Undefined("the bars are too many and too long to compare")
    # The first plane of each grid marks the slots, and the others hold their colours.
    own, near = grids = np.zeros((2, 1 + planes, len(index) * width), dtype=bool)
    cell = row * width + column
    for plane, marks in zip(own, (True, *found.is_ka.T), strict=True):
        plane[cell] = marks
    # A slot takes its own hit, or else the hit before it, or else the one after.
    near[:] = own
    near[:, 1:] |= own[:, :-1] & ~near[0, 1:]
    near[:, :-1] |= own[:, 1:] & ~near[0, :-1]
    own, near = np.packbits(grids).view(np.uint64).reshape(2, 1 + planes, len(index), -1)
    return Patterns(index, end - begin, np.bincount(row), own[0], own[1:], near[0], near[1:])
