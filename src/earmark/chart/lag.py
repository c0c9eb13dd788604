"""A shift of whole beats or half beats, which the grid cannot tell from none. The reference's notes can."""

import math

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.phase import clear_offset_ms
from earmark.core.arrays import Array, expand_ranges, percentile
from earmark.core.item import feature

FARTHEST_MS = 1050
_REACH, _NEAR, _STEP = FARTHEST_MS / 1000, 0.012, 0.008
_STEPS_A_PEAK = 4
_MOST_PAIRS = 2_000_000
# Where the notes are unrelated to the reference's, many shifts fit about equally well, and none leads by this much.
_LEAST_DEVIATIONS = 1.5
_LEAST_SHARE_EXPLAINED = 0.2
"""Of the notes that the grid's offset leaves off the reference's."""


@feature
def whole_offset_ms(chart: Chart) -> float:
    """`clear_offset_ms`, unless one shift of up to 1 s puts clearly more notes on the reference's than any other."""
    offset, ref, bars = clear_offset_ms(chart), chart.context.ref, chart.context.map
    if math.isnan(offset) or ref is None or ref.map is None or bars is None or not len(ref.times):
        return offset
    # The reference's notes go with its map, should that have been moved.
    ours, theirs = chart.times, ref.times + (bars.edges[0] - ref.map.edges[0])
    by_grid = np.count_nonzero(_is_on(ours - offset / 1000, theirs))
    missed = min(len(ours), len(theirs)) - by_grid
    if missed < _LEAST_DEVIATIONS**2 or len(lags := _lags(ours, theirs)) == 0:
        return offset
    lag, rival = _two_commonest(lags)
    if abs(lag - offset / 1000) <= 2 * _NEAR:
        return offset
    by_lag = _is_on(ours - lag, theirs)
    explains = np.count_nonzero(by_lag) - by_grid >= _LEAST_SHARE_EXPLAINED * missed
    return round(2000 * lag) / 2 if explains and _leads(by_lag, _is_on(ours - rival, theirs)) else offset


def _leads(first: Array, second: Array) -> bool:
    """McNemar's test, on the notes that only one of two shifts explains."""
    gain = np.count_nonzero(first) - np.count_nonzero(second)
    return bool(gain > _LEAST_DEVIATIONS * math.sqrt(np.count_nonzero(first != second)))


def _is_on(times: Array, notes: Array) -> Array:
    return notes.searchsorted(times + _NEAR) > notes.searchsorted(times - _NEAR)


def _lags(ours: Array, theirs: Array) -> Array:
    """How late each of our notes is for each of theirs within reach. There are none if there would be too many."""
    low, high = theirs.searchsorted(ours - _REACH), theirs.searchsorted(ours + _REACH)
    if (high - low).sum() > _MOST_PAIRS:
        return np.empty(0)
    note, other = expand_ranges(low, high)
    return ours[note] - theirs[other]


def _two_commonest(lags: Array) -> tuple[float, float]:
    """The middles of the two highest peaks of their histogram. The second is NaN if there is only one."""
    steps = ((lags + _REACH) / _STEP).astype(np.int64)
    counts = np.convolve(np.bincount(steps), np.ones(3))[1:-1]

    def middle(peak: int) -> float:
        return percentile(lags[np.abs(steps - peak) <= 1], 50) if counts[peak] else math.nan

    best = int(counts.argmax())
    commonest = middle(best)
    counts[max(best - _STEPS_A_PEAK, 0) : best + _STEPS_A_PEAK + 1] = 0
    return commonest, middle(int(counts.argmax()))
