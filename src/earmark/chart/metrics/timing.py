"""Whether the notes fall on the song's grid. The grid is the reference's, never the one that the chart declares."""

import math
from functools import partial

import numpy as np

from earmark.chart.anchors import matches
from earmark.chart.chart import Chart
from earmark.chart.features import need_hits
from earmark.chart.grid import beat_grid, covering, judging_bars
from earmark.chart.lag import FARTHEST_MS, whole_offset_ms
from earmark.chart.metrics.declare import chart_metric
from earmark.chart.phase import FEWEST_NOTES
from earmark.chart.timing_map import TimingMap
from earmark.core.arrays import Array, clamp, covered, differences, percentile
from earmark.core.errors import Undefined
from earmark.core.item import feature

TOLERANCE = 0.006
_NOISE = 1e-9
_REACH = TOLERANCE + _NOISE

timing = partial(chart_metric, "timing")
# The paper's measures keep any offset, so they rank two systems only if both are as late.
anchored = partial(timing, needs_equal={"phase_offset_ms": 2})


@timing(
    direction="higher", bounds=(None, 1), source="earmark", evidence="confirmed", catches="sparse_errors", chance=0.0
)
def on_grid(chart: Chart) -> float:
    """Share of notes within 6 ms of the grid once `phase_offset_ms` is taken away, corrected for chance.

    The grid has sixteenths and eighth-note triplets, and sixths of a beat too if the chart plays two in a row.
    With a that share, and c the share of the time from first to last note that is so near the grid,
    it is (a - c) / (1 - c): 1 when every note is on the grid, and 0 for random notes.
    """
    times, grid = _on_time(chart)
    if times[-1] - times[0] < 0.1:
        raise Undefined("the notes span under 0.1 s")
    near = _nearest(times, grid)[1]
    windows = (clamp(grid + side, times[0], times[-1]) for side in (-TOLERANCE, TOLERANCE))
    chance = covered(*windows) / (times[-1] - times[0])
    if chance > 1 - 1e-6:
        raise Undefined("the grid is so dense that every time is on it")
    return (np.count_nonzero(near) / len(times) - chance) / (1 - chance)


@timing(
    direction="zero",
    unit="ms",
    bounds=(-FARTHEST_MS, FARTHEST_MS),
    unnoticed=3.5,
    extent=500,  # That of the offsets which the grid can show.
    evidence="confirmed",
    catches="shift",
    sides=("early", "late"),
)
def phase_offset_ms(chart: Chart) -> float:
    """The shift of the whole chart against the beats, positive when late.

    It is the shift s that puts most notes within 12 ms of beats, half beats and bar lines, with
    that support scaled by 1 - 0.1 |s| / 250 ms so that an off-beat alias does not win. It is null if the
    notes keep to no pulse of the song, as random ones do. If one shift of up to 1 s puts clearly more
    notes on the reference's than any other does, that one counts instead.
    """
    offset = whole_offset_ms(chart)
    need_hits(chart, FEWEST_NOTES)
    if math.isnan(offset):
        raise Undefined("no offset stands out")
    return offset


@anchored(direction="higher", bounds=(0, 1), evidence="confirmed", catches="jitter")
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


@anchored(direction="lower", bounds=(0, 1))
def unmatched_rate(chart: Chart) -> float:
    """Share of notes that no anchor is left for within its gate of 10 to 50 ms."""
    return 1 - len(_errors(chart)) / len(chart.times)


@anchored(direction="lower", unit="ms", bounds=(0, 44), evidence="confirmed", catches="sparse_errors")
def timing_p99_ms(chart: Chart) -> float:
    """99th percentile, over matched notes, of the error beyond 6 ms."""
    errors = _errors(chart)
    if not len(errors):
        raise Undefined("no note is near an anchor")
    return 1000 * percentile(clamp(errors - TOLERANCE, 0, 0.044), 99)


@anchored(direction="lower", bounds=(0, 1))
def interval_violation_rate(chart: Chart) -> float:
    """Share of neighbouring matched notes whose interval is off their anchors' by over 6 ms and over 2.5%."""
    played, meant = map(differences, matches(chart))
    if not len(played):
        raise Undefined("fewer than 2 notes are near an anchor")
    return np.count_nonzero(np.abs(played - meant) > np.maximum(TOLERANCE, 0.025 * meant) + _NOISE) / len(played)


def grid_errors(chart: Chart) -> Array:
    """How late each note is, in seconds, for the point of `on_grid`'s grid that the chart's own offset leads it to."""
    times, grid = _on_time(chart)
    return chart.times - grid[((grid[:-1] + grid[1:]) / 2).searchsorted(times)]


def _on_time(chart: Chart) -> tuple[Array, Array]:
    """The notes without their offset, and the grid that `on_grid` holds them against."""
    offset = whole_offset_ms(chart)
    times = chart.times if math.isnan(offset) else chart.times - offset / 1000
    bars = covering(judging_bars(chart), times, margin=2 * TOLERANCE)
    return times, beat_grid(bars, 4, 6 if _plays_sixths(times, bars) else 3)[0]


def _nearest(times: Array, grid: Array) -> tuple[Array, Array]:
    """For each time, the first point of the grid that may be within the tolerance, and whether it is."""
    point = grid.searchsorted(times - _REACH)
    return point, grid[point] < times + _REACH


def _plays_sixths(times: Array, bars: TimingMap) -> bool:
    """A sixth of a beat is about 60 ms, so a lone note on one is more likely an error than a rhythm."""
    point, near = _nearest(times, beat_grid(bars, 6)[0])
    return bool((differences(point[near]) == 1).any())


@feature
def _errors(chart: Chart) -> Array:
    played, meant = matches(chart)
    return np.abs(played - meant)


@feature
def _error_shares(chart: Chart) -> Array:
    classes = (TOLERANCE * np.arange(1, 4)).searchsorted(_errors(chart))
    return np.bincount(classes, minlength=4) / len(chart.times)
