"""The places in a bar where a note may be meant to fall, and which of them each note is meant for."""

from bisect import bisect_left
from functools import lru_cache
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.features import SECOND, SLACK
from earmark.chart.grid import judging_bars
from earmark.chart.timing_map import TimingMap
from earmark.core.arrays import Array, clamp, differences, run_starts
from earmark.core.item import feature

_PULSES = {5: (3, 2), 6: (3, 3), 7: (2, 2, 3), 9: (3, 3, 3), 12: (3, 3, 3, 3)}
_BEAT_CUTS = {1: 0.78, 2: 0.58, 3: 0.58, 4: 0.58, 6: 0.44, 8: 0.44, 12: 0.44, 5: 0.32}
_BAR_CUTS = {1: 1.0, 2: 0.5, 3: 0.5, 4: 0.5, 5: 0.38, 6: 0.38, 8: 0.38} | dict.fromkeys((10, 12, 16, 20, 24, 32), 0.28)
_PULSE_CUTS = {1: 0.88, 2: 0.52, 3: 0.52, 4: 0.52}
_STEPS_A_BEAT = 480  # Every cut divides it.
_UNMATCHED_COST = 1.25
_CHAIN_GAP = 0.004 + 1e-12
# Anchors are over 4 ms apart, and a gate wider than 10 ms stops halfway to the next.
_NEIGHBOURS = np.arange(-3, 3)[:, None]
_BESIDE = np.arange(-1, 1)[:, None]
_SLACK = SLACK / SECOND
_LAST_ANCHOR = attrgetter("anchor")


class Anchors(NamedTuple):
    """`gaps` has the gap before each, and that after the last."""

    times: Array
    salience: Array
    gaps: Array


@lru_cache(maxsize=256)
def _bar_anchors(numerator: float, denominator: float) -> Array:
    """Rows of fractions of the bar, and of their salience."""
    regular = numerator == int(numerator) and numerator <= 16 and denominator in (1, 2, 4, 8, 16)
    beats = int(numerator) if regular else 1
    spans = [(0, beats, _BAR_CUTS)]
    if regular:
        spans += [(beat, beat + 1, _BEAT_CUTS) for beat in range(beats)]
        if denominator == 8 and beats in _PULSES:
            spans += [(start, end, _PULSE_CUTS) for start, end in pairwise(accumulate(_PULSES[beats], initial=0))]
    salience = np.zeros(beats * _STEPS_A_BEAT)
    for start, end, cuts in spans:
        for parts, weight in cuts.items():
            places = salience[start * _STEPS_A_BEAT : end * _STEPS_A_BEAT : (end - start) * _STEPS_A_BEAT // parts]
            np.maximum(places, weight, out=places)
    return np.array([salience.nonzero()[0] / len(salience), salience[salience > 0]])


@feature
def anchors(bars: TimingMap) -> Anchors:
    edges, lengths = bars.edges, differences(bars.edges)
    changes = (run_starts(bars.numerators) | run_starts(bars.denominators)).nonzero()[0].tolist()
    all_times, all_salience = [], []
    for first, stop in pairwise([*changes, len(lengths)]):
        fractions, weights = _bar_anchors(bars.numerators[first], bars.denominators[first])
        all_times.append((edges[first:stop, None] + lengths[first:stop, None] * fractions).ravel())
        all_salience.append(weights[None].repeat(stop - first, axis=0).ravel())
    times, salience = np.concatenate([*all_times, edges[-1:]]), np.concatenate([*all_salience, [1.0]])
    gaps = _gaps_around(times)
    if gaps.min() <= _CHAIN_GAP:
        times, salience = _merge(times, salience, gaps <= _CHAIN_GAP)
        gaps = _gaps_around(times)
    return Anchors(times, salience, gaps)


def _gaps_around(times: Array) -> Array:
    gaps = np.empty(len(times) + 1)
    gaps[0] = gaps[-1] = np.inf
    np.subtract(times[1:], times[:-1], out=gaps[1:-1])
    return gaps


def _merge(times: Array, salience: Array, close: Array) -> tuple[Array, Array]:
    """Each chain of anchors at most 4 ms apart becomes its most salient, the nearest to time 0 on a tie."""
    chained = (close[:-1] | close[1:]).nonzero()[0]
    chain = np.cumsum(~close[chained]) - 1
    firsts = (~close[chained]).nonzero()[0]
    merit = salience[chained] - np.abs(times[chained]) * 1e-7  # Too small to outweigh any step in salience.
    best = (merit == np.maximum.reduceat(merit, firsts)[chain]).nonzero()[0]
    winners = chained[best[run_starts(chain[best])]]
    salience[winners] = np.minimum(salience[winners] + 0.03 * (np.bincount(chain) - 1), 1)
    keep = np.ones(len(times), dtype=bool)
    keep[chained] = False
    keep[winners] = True
    return times[keep], salience[keep]


class _Choices(NamedTuple):
    """Some anchors for each note, which is a column."""

    anchor: Array
    salience: Array
    distance: Array
    gate: Array
    is_midway: Array

    @classmethod
    def of(cls, grid: Anchors, times: Array, anchor: Array) -> "_Choices":
        anchor = clamp(anchor, 0, len(grid.times) - 1)
        distance = np.abs(grid.times.take(anchor) - times)
        gate = clamp(np.minimum(grid.gaps.take(anchor), grid.gaps[1:].take(anchor)) / 2, 0.010, 0.050)
        is_midway = (np.abs(distance - gate) < _SLACK) & (gate > 0.010 + _SLACK)
        return cls(anchor, grid.salience.take(anchor), distance, gate, is_midway)

    def cost(self, is_quantised: bool) -> Array:
        """Some tuplets lie exactly midway between two anchors. In a quantised chart, rounding must not split them."""
        ratio = self.distance / self.gate
        if is_quantised:
            ratio[self.is_midway] = np.inf
        return np.where(ratio <= 1, ratio - 0.08 * self.salience, np.inf)


@feature
def matches(chart: Chart) -> tuple[Array, Array]:
    """The times of the notes that have an anchor, and of those anchors: one-to-one, at the least total cost."""
    grid = anchors(judging_bars(chart))
    following = grid.times.searchsorted(chart.times)
    # A farther anchor never costs less than a nearer one on its side, so only rivals look past the first.
    beside = _Choices.of(grid, chart.times, following + _BESIDE)
    is_quantised = int(np.count_nonzero(beside.is_midway | (beside.distance < _SLACK))) > len(chart.times) / 10
    before, after = beside.cost(is_quantised)
    chosen = np.where(np.minimum(before, after) < np.inf, np.where(after < before, *beside.anchor[::-1]), -1)

    claims = np.sort(chosen[chosen >= 0])
    if not run_starts(claims).all():
        near = _Choices.of(grid, chart.times, following + _NEIGHBOURS)
        cost = near.cost(is_quantised)
        usable = cost < np.inf
        takers = np.bincount(near.anchor[usable], minlength=len(grid.times))
        rivals = (usable & (takers[near.anchor] > 1)).any(axis=0)
        chosen[rivals] = _assign(near.anchor[:, rivals], cost[:, rivals])
    matched = chosen >= 0
    return chart.times[matched], grid.times[chosen[matched]]


class _Matching(NamedTuple):
    """What it saves against leaving all notes unmatched, its last note and anchor, and the matching before them."""

    saving: float = 0
    note: int = -1
    anchor: int = -1
    earlier: "_Matching | None" = None


def _assign(candidates: Array, cost: Array) -> Array:
    """The anchor of each note, or -1, in the cheapest assignment.

    Gates overlap only where they are equally wide, so two notes never gain by crossing over. One pass in order
    is therefore enough. It takes linear time, which SciPy's general solvers do not.
    """
    savings = np.rint((_UNMATCHED_COST - cost) * 1e6)  # Whole numbers keep ties exact.
    # Of these matchings, each ends at no earlier an anchor than the one before it, and saves more.
    best = [_Matching()]
    for note, (own, saved) in enumerate(zip(candidates.T.tolist(), savings.T.tolist(), strict=True)):
        longer = []
        for anchor, saving in zip(own, saved, strict=True):
            if saving > 0:
                earlier = best[bisect_left(best, anchor, key=_LAST_ANCHOR) - 1]
                longer.append(_Matching(earlier.saving + saving, note, anchor, earlier))
        # This note's anchors begin no later than any other's to come, so one matching that ends before them is enough.
        first = bisect_left(best, own[0], key=_LAST_ANCHOR) - 1
        best, others = [best[first]], sorted(best[first + 1 :] + longer, key=_LAST_ANCHOR)
        for matching in others:
            if matching.saving > best[-1].saving:
                best.append(matching)
    chosen, last = np.full(cost.shape[1], -1), best[-1]
    while last.earlier is not None:
        chosen[last.note], last = last.anchor, last.earlier
    return chosen
