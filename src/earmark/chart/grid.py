"""The bars that a chart's notes are measured in, and grids of points within them."""

import math

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.timing_map import MAX_BARS, MAX_BEATS, TimingMap
from earmark.core.arrays import Array, expand_ranges
from earmark.core.errors import Undefined
from earmark.core.item import feature


@feature
def judging_bars(chart: Chart) -> TimingMap:
    """The bars that timing is judged by. They are never the chart's own."""
    if chart.context.map is None:
        raise Undefined(chart.context.no_map)
    return _covering(chart.context.map, chart)


@feature
def any_bars(chart: Chart) -> TimingMap:
    """The reference's bars, or else the chart's own, or else estimated ones."""
    judged = chart.context.map
    if chart.map is not None and (judged is None or judged.estimated):
        return _covering(chart.map, chart)
    if judged is None:
        raise Undefined("no bars: neither the chart nor a reference has any")
    return judging_bars(chart)


def _covering(bars: TimingMap, chart: Chart) -> TimingMap:
    if not len(chart.times):
        raise Undefined("no notes")
    edges, margin = bars.edges, 0.4  # The margin holds the farthest shift that is tried.
    before = max(math.ceil((edges[0] - chart.times[0] + margin) / (edges[1] - edges[0])), 0)
    after = max(math.ceil((chart.times[-1] + margin - edges[-1]) / (edges[-1] - edges[-2])), 0)
    return _extended(bars, before, after) if before or after else bars


@feature
def _extended(bars: TimingMap, before: int, after: int) -> TimingMap:
    """The map with its first and last bars repeated."""
    if before + after > MAX_BARS or before * bars.beats[0] + after * bars.beats[-1] > MAX_BEATS:
        raise Undefined("the notes lie too far outside the timing map")
    edges = bars.edges
    earlier = edges[0] - (edges[1] - edges[0]) * np.arange(before, 0, -1)
    later = edges[-1] + (edges[-1] - edges[-2]) * np.arange(1, after + 1)
    source = np.arange(-before, len(edges) - 1 + after)
    meters = bars.numerators.take(source, mode="clip"), bars.denominators.take(source, mode="clip")
    return TimingMap(np.concatenate([earlier, edges, later]), *meters, bars.tempo_times, bars.tempo_bpm, bars.estimated)


def cut_bars(bars: TimingMap, parts: Array) -> Array:
    """The times that cut each bar into its number of equal parts. A fractional number leaves the last one short."""
    counts = np.ceil(parts - 1e-6).astype(np.int64)
    bar, step = expand_ranges(np.zeros_like(counts), counts)
    return bars.edges[bar] + step * (np.diff(bars.edges) / parts)[bar]


def beat_position(bars: TimingMap, times: Array) -> Array:
    """The quarter notes from the first tempo's start to each time."""
    starts, rates = bars.tempo_times, bars.tempo_bpm / 60
    elapsed = np.concatenate([[0], (np.diff(starts) * rates[:-1]).cumsum()])
    span = np.maximum(starts.searchsorted(times, side="right") - 1, 0)
    return elapsed[span] + (times - starts[span]) * rates[span]
