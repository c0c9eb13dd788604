"""A shift of whole beats or half beats, which the grid cannot tell from none. The reference's notes can."""

import math

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.phase import clear_offset_ms
from earmark.core.arrays import Array, expand_ranges, percentile
from earmark.core.item import feature

_REACH, _NEAR, _STEP = 1.05, 0.012, 0.008
_MOST_PAIRS = 2_000_000
# Two charts of one song differ in many notes, so a shift must explain much of that, and far beyond chance.
_LEAST_SHARE_EXPLAINED, _LEAST_DEVIATIONS = 0.3, 5


@feature
def whole_offset_ms(chart: Chart) -> float:
    """`clear_offset_ms`, unless another shift of up to 1 s puts clearly more notes on the reference's."""
    offset, ref, bars = clear_offset_ms(chart), chart.context.ref, chart.context.map
    if math.isnan(offset) or ref is None or ref.map is None or bars is None or not len(ref.times):
        return offset
    # The reference's notes go with its map, should that have been moved.
    ours, theirs = chart.times, ref.times + (bars.edges[0] - ref.map.edges[0])
    before = _is_on(ours - offset / 1000, theirs)
    missed = min(len(ours), len(theirs)) - np.count_nonzero(before)
    if missed < _LEAST_DEVIATIONS**2 or (lag := _commonest_lag(ours, theirs)) is None:
        return offset
    after = _is_on(ours - lag, theirs)
    gain, changed = np.count_nonzero(after) - np.count_nonzero(before), np.count_nonzero(after != before)
    is_clear = gain >= max(_LEAST_SHARE_EXPLAINED * missed, _LEAST_DEVIATIONS * math.sqrt(changed))
    return round(2000 * lag) / 2 if is_clear and abs(lag - offset / 1000) > 2 * _NEAR else offset


def _is_on(times: Array, notes: Array) -> Array:
    return notes.searchsorted(times + _NEAR) > notes.searchsorted(times - _NEAR)


def _commonest_lag(ours: Array, theirs: Array) -> float | None:
    low, high = theirs.searchsorted(ours - _REACH), theirs.searchsorted(ours + _REACH)
    if not 0 < (high - low).sum() <= _MOST_PAIRS:
        return None
    note, other = expand_ranges(low, high)
    lags = ours[note] - theirs[other]
    steps = ((lags + _REACH) / _STEP).astype(np.int64)
    best = np.convolve(np.bincount(steps), np.ones(3))[1:-1].argmax()
    return percentile(lags[np.abs(steps - best) <= 1], 50)
