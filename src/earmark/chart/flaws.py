"""Whether a chart is no real attempt at its song."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.features import last_hit
from earmark.chart.grid import any_bars
from earmark.chart.lanes.rows import lane_counts
from earmark.core.arrays import Array, distinct
from earmark.core.errors import Undefined
from earmark.core.flaws import Events, Flaw, cut_short, looped, too_little

_PHRASE_SECONDS, _PHRASE_BARS = 10, 8
# Bars often run on through a song's fade, so more of them may stay empty than of a reference's notes.
_SHORTEST_IN_BARS = 0.6
_FEWEST_BARS_FILLED = 0.1
_MOST_IN_ONE_LANE = 0.95
_MOST_OF_ONE_COLOUR, _ENOUGH_FOR_A_COLOUR = 0.98, 50  # Easy courses have long stretches of dons.


def flaw(chart: Chart, ref: Chart | None) -> Flaw | None:
    """A reference without notes still has bars, which say how long the song is."""
    ref = ref if ref is not None and len(ref.times) else None
    labels = _labels(chart)
    # Bare onsets repeat far more often than notes do, so they are held against the reference's bare onsets.
    ref_labels = None if labels is None or ref is None else _labels(ref)
    ours, theirs = _in_seconds(chart, labels), None if ref is None else _in_seconds(ref, ref_labels)
    found = too_little(ours, theirs) or (_leaves_bars_empty(chart) if ref is None else None)
    found = found or _unless_shared(_in_one_lane, chart, ref) or looped(ours, theirs)
    if found is None:
        # Bars that are copied across a change of tempo repeat only in beats.
        with suppress(Undefined):
            in_bars = _in_bars(chart, ours)
            # Few charts loop, and only then does it matter whether the reference does.
            found = looped(in_bars, None) and looped(in_bars, _in_bars(ref, theirs) if ref and theirs else None)
    return found or _unless_shared(_of_one_colour, chart, ref)


def _unless_shared(check: Callable[[Chart], Flaw | None], chart: Chart, ref: Chart | None) -> Flaw | None:
    found = check(chart)
    return None if found and ref and check(ref) else found


def _leaves_bars_empty(chart: Chart) -> Flaw | None:
    if (bars := chart.context.map or chart.map) is None:
        return None
    if last_hit(chart) < _SHORTEST_IN_BARS * bars.edges[-1]:
        return cut_short(last_hit(chart), bars.edges[-1], "s")
    bars = any_bars(chart) if bars.is_open else bars
    filled, count = len(distinct(bars.edges.searchsorted(chart.times, side="right"))), len(bars.beats)
    if filled < _FEWEST_BARS_FILLED * count:
        return Flaw("nearly empty", f"notes in {filled:,} of {count:,} bars")
    return None


def _of_one_colour(chart: Chart) -> Flaw | None:
    if chart.types is None or chart.lanes:
        return None
    count, kas = len(chart.types), np.count_nonzero(chart.types & 1)
    is_stuck = count >= _ENOUGH_FOR_A_COLOUR and max(kas, count - kas) >= _MOST_OF_ONE_COLOUR * count
    return Flaw("stuck on one note", "ka" if 2 * kas > count else "don") if is_stuck else None


def _in_one_lane(chart: Chart) -> Flaw | None:
    with suppress(Undefined):
        counts = lane_counts(chart)
        if counts.max() >= _MOST_IN_ONE_LANE * counts.sum():
            return Flaw("stuck on one note", f"lane {counts.argmax()}")
    return None


def _labels(chart: Chart) -> Array | None:
    """Each hit's type, or its lanes as bits."""
    if chart.types is None and chart.lanes:
        with suppress(Undefined):
            hits = chart.objects.rows(chart.objects.is_hit)
            return np.bincount(chart.hit_at(hits.time), 2.0**hits.lane, len(chart.times))
    return chart.types


def _in_seconds(chart: Chart, labels: Array | None) -> Events:
    labels = np.zeros(len(chart.times), dtype=np.int64) if labels is None else labels
    return Events(chart.times, labels, last_hit(chart), _PHRASE_SECONDS, "s")


def _in_bars(chart: Chart, events: Events) -> Events:
    bars = any_bars(chart)
    places = np.interp(bars.beat_position(chart.times), bars.edge_positions, np.arange(len(bars.edges)))
    return Events(places, events.labels, places[-1], _PHRASE_BARS, "bars")
