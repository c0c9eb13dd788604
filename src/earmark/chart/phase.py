"""How far a whole chart is shifted against the beats, and whether that shift is more than chance."""

import math

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.grid import beat_grid, judging_bars
from earmark.chart.timing_map import TICKS_A_BEAT, TimingMap
from earmark.core.arrays import Array, differences, expand_ranges, run_starts
from earmark.core.item import feature

SHIFTS_MS = np.arange(-500, 501) / 2
FEWEST_NOTES = 4
_PREFERENCE = 1 - 0.1 * np.abs(SHIFTS_MS) / 250
_TRIANGLE = 1 - np.abs(np.arange(-24, 25)) / 24
_FALSE_ALARMS = 0.001
_WEAKEST_PULSE = 0.1


@feature
def clear_offset_ms(chart: Chart) -> float:
    """The best supported shift, or NaN if the notes keep to no pulse of the song, so that any shift would be luck."""
    bars = judging_bars(chart)
    if len(chart.times) < FEWEST_NOTES or (support := phase_support(chart)).max() <= 0:
        return math.nan
    best = float(SHIFTS_MS[(support * _PREFERENCE).argmax()])
    return best if _keeps_a_pulse(chart.times - best / 1000, _half_beats(bars)[0]) else math.nan


@feature
def phase_support(chart: Chart) -> Array:
    """For each of SHIFTS_MS, how well the notes fit the beats once moved back by it."""
    grid, weights = _half_beats(judging_bars(chart))
    reach, steps = 0.262, len(SHIFTS_MS) + len(_TRIANGLE)
    note, point = expand_ranges(grid.searchsorted(chart.times - reach), grid.searchsorted(chart.times + reach))
    place = np.maximum((chart.times[note] - grid[point] + reach) * 2000, 0)
    below, weight = place.astype(np.int64), weights[point]
    above_weight = (place - below) * weight
    histogram = np.bincount(below, weight - above_weight, steps) + np.bincount(below + 1, above_weight, steps)
    return np.convolve(histogram[: steps - 1], _TRIANGLE, mode="valid") / len(chart.times)


@feature
def _half_beats(bars: TimingMap) -> tuple[Array, Array]:
    """Their times, each with the summed weight of the grids that it lies on."""
    times, tick = beat_grid(bars, 2)
    weights = 0.5 + 0.3 * (tick % TICKS_A_BEAT == 0) + 0.2 * (tick == 0)
    # Bars of almost no length would otherwise count one note many times over. Few maps have any, and `//` is slow.
    keep = slice(None) if differences(times).min(initial=1) > 0.013 else run_starts(times // 0.012)
    return times[keep], weights[keep]


def _keeps_a_pulse(times: Array, half_beats: Array) -> bool:
    """Rayleigh's test of whether the notes gather at one phase of the half beat, the sixteenth or the sixth.

    Unlike the height of the support's peak, it still finds notes that scatter widely, and it is not
    fooled by a steady rhythm at another tempo, which makes many peaks.
    """
    position = np.interp(times, half_beats, np.arange(len(half_beats)))
    turn = np.exp(2j * np.pi * position)
    twice = turn * turn
    strength = min(max(abs(pulse.sum()) for pulse in (turn, twice, twice * turn)) / len(times), 1 - 1e-12)
    # The notes of one half beat count once, or a single cluster would pass.
    free = np.count_nonzero(run_starts(np.rint(position + 0.125))) - 1
    # This is minus the log of one pulse's p-value: the usual n R^2 for a weak one, and growing without bound near 1.
    surprise = free / 2 * (strength**2 - math.log1p(-(strength**2)))
    return bool(strength >= _WEAKEST_PULSE and surprise > math.log(3 / _FALSE_ALARMS))
