"""The bars that a chart's notes are measured in, and grids of points within them."""

import math
from dataclasses import replace

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.timing_map import MAX_BARS, MAX_BEATS, TICKS_A_BEAT, TimingMap
from earmark.core.arrays import Array, clamp, differences, expand_ranges
from earmark.core.errors import Undefined
from earmark.core.item import feature


@feature
def judging_bars(chart: Chart) -> TimingMap:
    """The bars that timing is judged by. They are never the chart's own."""
    if chart.context.map is None:
        raise Undefined(chart.context.no_map)
    return covering(chart.context.map, chart.times)


@feature
def any_bars(chart: Chart) -> TimingMap:
    """The reference's bars, or else the chart's own, or else estimated ones."""
    judged = chart.context.map
    if chart.map is not None and (judged is None or judged.estimated):
        return covering(chart.map, chart.times)
    if judged is None:
        raise Undefined("no bars: neither the chart nor a reference has any")
    return judging_bars(chart)


def covering(bars: TimingMap, times: Array, margin: float = 0.4) -> TimingMap:
    """A map that reaches `margin` seconds past the times. The default holds the farthest shift against the grid."""
    if not len(times):
        raise Undefined("no notes")
    edges = bars.edges
    before = max(math.ceil((edges[0] - times[0] + margin) / (edges[1] - edges[0])), 0)
    after = max(math.ceil((times[-1] + margin - edges[-1]) / (edges[-1] - edges[-2])), 0)
    return _extended(bars, before, after) if before or after else bars


@feature
def _extended(bars: TimingMap, before: int, after: int) -> TimingMap:
    """The map with its first and last bars repeated."""
    if before + after > MAX_BARS or before * bars.beats[0] + after * bars.beats[-1] > MAX_BEATS:
        raise Undefined("the notes lie too far outside the timing map")
    edges = bars.edges
    earlier = edges[0] - (edges[1] - edges[0]) * np.arange(before, 0, -1)
    later = edges[-1] + (edges[-1] - edges[-2]) * np.arange(1, after + 1)
    source = clamp(np.arange(-before, len(edges) - 1 + after), 0, len(edges) - 2)
    ticks = bars.ticks
    if ticks is not None:
        firsts = np.append(0, bars.tick_counts.cumsum())
        ticks = ticks[expand_ranges(firsts[source], firsts[source + 1])[1]]
    return replace(
        bars,
        edges=np.concatenate([earlier, edges, later]),
        numerators=bars.numerators[source],
        denominators=bars.denominators[source],
        ticks=ticks,
    )


def beat_grid(bars: TimingMap, *cuts: int) -> tuple[Array, Array]:
    """The times that cut every beat into each of these numbers of parts, in order, and their ticks within the bar.

    The cuts divide TICKS_A_BEAT. The beats count from each bar line, and follow changes of tempo and pauses.
    """
    times, step = _ticks(bars)
    wanted = np.zeros(step.max() + 1, dtype=bool)
    for parts in cuts:
        wanted[:: TICKS_A_BEAT // parts] = True
    chosen = wanted.take(step).nonzero()[0]
    return times[chosen], step[chosen]


@feature
def _ticks(bars: TimingMap) -> tuple[Array, Array]:
    bar, step = bars.tick_places()
    within = step * (differences(bars.edges) / (TICKS_A_BEAT * bars.beats))[bar] if bars.ticks is None else bars.ticks
    times, step = np.concatenate([bars.edges[bar] + within, bars.edges[-1:]]), np.concatenate([step, [0]])
    order = slice(None) if bars.ticks is None else times.argsort(kind="stable")  # A delay may be negative.
    return times[order], step[order]
