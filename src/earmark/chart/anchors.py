"""The places in a bar where a note may be meant to fall, and which of them each note is meant for."""

from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.features import SECOND, SLACK
from earmark.chart.grid import judging_bars
from earmark.chart.timing_map import TimingMap
from earmark.core.arrays import Array, clamp, differences, distinct, run_starts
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
# The notes that can take an anchor can take at most 10 others, so it never needs more than its 12 best.
_RIVALS_AN_ANCHOR = 12
_WINDOW, _LOOKAHEAD = 2_000, 1_000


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
        # Notes can compete only within a cluster whose candidates overlap.
        cluster = np.concatenate([[0], (near.anchor[0, 1:] > near.anchor[-1, :-1]).cumsum()])
        contested = np.isin(chosen, claims[~run_starts(claims)])
        rivals = np.isin(cluster, cluster[contested]).nonzero()[0]
        chosen[rivals] = _assign(near.anchor[:, rivals], near.cost(is_quantised)[:, rivals])
    matched = chosen >= 0
    return chart.times[matched], grid.times[chosen[matched]]


def _assign(candidates: Array, cost: Array) -> Array:
    """The anchor of each note, or -1, in the cheapest assignment.

    The solver's time is quadratic, so it gets a window of notes at a time. It also sees the notes that follow:
    a note displaces its neighbours only until that has cost more than leaving one unmatched.
    """
    usable = cost < np.inf
    usable[1:] &= candidates[1:] != candidates[:-1]
    chosen, taken = np.full(cost.shape[1], -1), np.zeros(candidates.max() + 1, dtype=bool)
    waiting = _contenders(candidates, cost, usable) if len(chosen) > _WINDOW else np.arange(len(chosen))
    while len(waiting):
        seen = waiting[: _WINDOW + _LOOKAHEAD]
        settled = len(seen) if len(seen) == len(waiting) else _WINDOW
        picked = _cheapest(candidates[:, seen], cost[:, seen], usable[:, seen] & ~taken[candidates[:, seen]])[:settled]
        chosen[waiting[:settled]] = picked
        taken[picked[picked >= 0]] = True
        waiting = waiting[settled:]
    return chosen


def _contenders(candidates: Array, cost: Array, usable: Array) -> Array:
    """The notes that are among the best for some anchor, so that no crowd on one anchor outgrows a window."""
    order = np.lexsort((cost[usable], candidates[usable]))
    wanted = candidates[usable][order]
    rank = np.arange(len(order)) - wanted.searchsorted(wanted)
    return distinct(usable.nonzero()[1][order[rank < _RIVALS_AN_ANCHOR]])


def _cheapest(candidates: Array, cost: Array, usable: Array) -> Array:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    used, columns = np.unique(candidates[usable], return_inverse=True)
    notes = np.arange(cost.shape[1])
    # Each note has a column of its own for staying unmatched. Whole, positive weights suit the solver.
    weights = np.rint((np.concatenate([cost[usable], np.full(len(notes), _UNMATCHED_COST)]) + 1) * 1e6)
    places = np.concatenate([usable.nonzero()[1], notes]), np.concatenate([columns, len(used) + notes])
    picked = min_weight_full_bipartite_matching(csr_array((weights, places)))[1]
    return np.concatenate([used, np.full(len(notes), -1)])[picked]
