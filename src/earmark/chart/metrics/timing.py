"""Whether the notes fall on the song's grid. The grid is the reference's, never the one that the chart declares."""

from functools import partial

import numpy as np

from earmark.chart.anchors import matches
from earmark.chart.chart import Chart
from earmark.chart.features import need_hits
from earmark.chart.grid import cut_bars, judging_bars
from earmark.chart.metrics.declare import chart_metric
from earmark.chart.timing_map import TimingMap
from earmark.core.arrays import Array, covered, expand_ranges, percentile, run_starts
from earmark.core.errors import Undefined
from earmark.core.item import feature

TOLERANCE = 0.006
SHIFTS_MS = np.arange(-500, 501) / 2
_NOISE = 1e-9
_TRIANGLE = 1 - np.abs(np.arange(-24, 25)) / 24

timing = partial(chart_metric, "timing")


@timing(direction="higher", bounds=(None, 1), source="earmark", evidence="confirmed", catches="sparse_errors")
def on_grid(chart: Chart) -> float:
    """Share of notes within 6 ms of a sixteenth or an eighth-note triplet, corrected for chance.

    With a that share, and c the share of the time from first to last note that is so near the grid,
    it is (a - c) / (1 - c): 1 when every note is on the grid, and 0 for random notes.
    """
    grid, times = _plain_grid(judging_bars(chart)), chart.times
    if times[-1] - times[0] < 0.1:
        raise Undefined("the notes span under 0.1 s")
    near = grid.searchsorted(times + (TOLERANCE + _NOISE)) > grid.searchsorted(times - (TOLERANCE + _NOISE))
    windows = (np.minimum(np.maximum(grid + side, times[0]), times[-1]) for side in (-TOLERANCE, TOLERANCE))
    chance = covered(*windows) / (times[-1] - times[0])
    if chance > 1 - 1e-6:
        raise Undefined("the grid is so dense that every time is on it")
    return (np.count_nonzero(near) / len(times) - chance) / (1 - chance)


@timing(direction="zero", unit="ms", bounds=(-250, 250), evidence="confirmed", catches="shift")
def phase_offset_ms(chart: Chart) -> float:
    """The shift of the whole chart against the beats, positive when late.

    It is the shift s that puts most notes within 12 ms of beats, half beats and bar lines, with
    that support scaled by 1 - 0.1 |s| / 250 ms so that an off-beat alias does not win.
    """
    support = phase_support(chart)
    if support.max() <= 0:
        raise Undefined("no note is near a beat")
    return SHIFTS_MS[(support * (1 - 0.1 * np.abs(SHIFTS_MS) / 250)).argmax()]


@timing(direction="higher", bounds=(0, 1), evidence="confirmed", catches="jitter")
def clean_rate(chart: Chart) -> float:
    """Share of notes within 6 ms of their anchor.

    Anchors are the bar's usual subdivisions, matched to notes one-to-one. They are so dense that
    random notes score about 0.6: read `on_grid` first.
    """
    return _error_shares(chart)[0]


@timing(bounds=(0, 1))
def error_6_12_rate(chart: Chart) -> float:
    """Share of notes 6 to 12 ms from their anchor."""
    return _error_shares(chart)[1]


@timing(bounds=(0, 1))
def error_12_18_rate(chart: Chart) -> float:
    """Share of notes 12 to 18 ms from their anchor."""
    return _error_shares(chart)[2]


@timing(bounds=(0, 1))
def error_over_18_rate(chart: Chart) -> float:
    """Share of notes matched to an anchor over 18 ms away."""
    return _error_shares(chart)[3]


@timing(direction="lower", bounds=(0, 1))
def unmatched_rate(chart: Chart) -> float:
    """Share of notes that no anchor is left for within its gate of 10 to 50 ms."""
    return 1 - len(_errors(chart)) / len(chart.times)


@timing(direction="lower", unit="ms", bounds=(0, 44), evidence="confirmed", catches="sparse_errors")
def timing_p99_ms(chart: Chart) -> float:
    """99th percentile, over matched notes, of the error beyond 6 ms."""
    errors = _errors(chart)
    if not len(errors):
        raise Undefined("no note is near an anchor")
    return 1000 * percentile((errors - TOLERANCE).clip(0, 0.044), 99)


@timing(direction="lower", bounds=(0, 1))
def interval_violation_rate(chart: Chart) -> float:
    """Share of neighbouring matched notes whose interval is off their anchors' by over 6 ms and over 2.5%."""
    played, meant = map(np.diff, matches(chart))
    if not len(played):
        raise Undefined("fewer than 2 notes are near an anchor")
    return np.count_nonzero(np.abs(played - meant) > np.maximum(TOLERANCE, 0.025 * meant) + _NOISE) / len(played)


@feature
def _errors(chart: Chart) -> Array:
    played, meant = matches(chart)
    return np.abs(played - meant)


@feature
def _error_shares(chart: Chart) -> Array:
    classes = (TOLERANCE * np.arange(1, 4)).searchsorted(_errors(chart))
    return np.bincount(classes, minlength=4) / len(chart.times)


@feature
def _plain_grid(bars: TimingMap) -> Array:
    return np.sort(np.concatenate([cut_bars(bars, 4 * bars.beats), cut_bars(bars, 3 * bars.beats), bars.edges[-1:]]))


@feature
def _phase_grid(bars: TimingMap) -> tuple[Array, Array]:
    """The half beats, each with the summed weight of the grids that it lies on."""
    halves = 2 * np.maximum(np.rint(bars.beats), 1)
    times, weights = np.append(cut_bars(bars, halves), bars.edges[-1]), np.full(int(halves.sum()) + 1, 0.5)
    weights[::2] += 0.3
    weights[np.append(0, halves.cumsum()).astype(np.int64)] += 0.2
    # Bars of almost no length would otherwise count one note many times over.
    keep = run_starts(times // 0.012)
    return times[keep], weights[keep]


def phase_support(chart: Chart) -> Array:
    """For each of SHIFTS_MS, how well the notes fit the beats once moved back by it."""
    grid, weights = _phase_grid(judging_bars(chart))
    need_hits(chart, 4)
    reach, steps = 0.262, len(SHIFTS_MS) + len(_TRIANGLE)
    note, point = expand_ranges(grid.searchsorted(chart.times - reach), grid.searchsorted(chart.times + reach))
    place = np.maximum((chart.times[note] - grid[point] + reach) * 2000, 0)
    below, weight = place.astype(np.int64), weights[point]
    above_weight = (place - below) * weight
    histogram = np.bincount(below, weight - above_weight, steps) + np.bincount(below + 1, above_weight, steps)
    return np.convolve(histogram[: steps - 1], _TRIANGLE, mode="valid") / len(chart.times)
