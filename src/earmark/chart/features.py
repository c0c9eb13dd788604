"""What can be told from a chart's hits and tempo alone. Times are whole microseconds from the first hit."""

import numpy as np

from earmark.chart.chart import TYPES, Chart
from earmark.chart.lanes.rows import SYMBOLS, row_symbols
from earmark.core.arrays import Array, differences, percentile
from earmark.core.errors import Inapplicable, Undefined
from earmark.core.item import feature

SECOND = 1_000_000
SLACK = 3
"""Microseconds below an edge that count as on it, so that float noise decides nothing."""

_CLASS_BEATS = np.array([1 / 12, 1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 1.5, 2, 3, 4])
# Two neighbouring classes have the same relative error at their harmonic mean.
_CLASS_EDGES = 2 / (1 / _CLASS_BEATS[:-1] + 1 / _CLASS_BEATS[1:])
SHORT, LONG, OFF, ZERO, START = range(len(_CLASS_BEATS), len(_CLASS_BEATS) + 5)
TOKENS = len(TYPES) * (START + 1)
"""Taiko's."""


def need_hits(chart: Chart, least: int) -> None:
    if len(chart.times) < least:
        raise Undefined("no notes" if not len(chart.times) else f"fewer than {least} notes")


def hit_types(chart: Chart, least: int = 1) -> Array:
    if chart.lanes:
        raise Inapplicable("the chart has lanes, not don and ka")
    if chart.types is None:
        raise Undefined("the chart has onsets only, without don and ka")
    need_hits(chart, least)
    return chart.types


def symbols(chart: Chart, least: int = 1) -> Array:
    """Each hit in the alphabet of its game: a taiko type, or a row of lanes."""
    if not chart.lanes:
        return hit_types(chart, least)
    need_hits(chart, least)
    return row_symbols(chart)


def token_count(lanes: int) -> int:
    """How many tokens a game can have."""
    return SYMBOLS * (START + 1) if lanes else TOKENS


@feature
def microseconds(chart: Chart) -> Array:
    need_hits(chart, 1)
    return np.rint((chart.times - chart.times[0]) * SECOND).astype(np.int64)


@feature
def tempo(chart: Chart) -> float:
    """The median tempo over the notes, by the reference where there is one."""
    need_hits(chart, 1)
    judged = chart.context.map
    reference, estimate = (None, judged) if judged and judged.estimated else (judged, None)
    for source in (chart.context.bpm, reference, chart.bpm, chart.map, estimate):
        if source is not None:
            return source if isinstance(source, float | int) else percentile(source.tempo_at(chart.times), 50)
    raise Undefined("no tempo: neither the chart nor a reference gives one")


def beat_length(chart: Chart) -> float:
    """In microseconds."""
    return 60 * SECOND / tempo(chart)


@feature
def intervals(chart: Chart) -> Array:
    return differences(microseconds(chart))


@feature
def interval_classes(chart: Chart) -> Array:
    """Each hit's interval since the one before, as the nearest usual length in beats, or a catch-all."""
    gaps, beat = intervals(chart), beat_length(chart)
    beats = gaps / beat
    # Septuplets lie exactly between two classes. Where a chart has such a rhythm, rounding must not split it.
    lower = _CLASS_EDGES.searchsorted(beats - SLACK / beat)
    between = np.count_nonzero(lower != _CLASS_EDGES.searchsorted(beats + SLACK / beat))
    nearest = _CLASS_EDGES.searchsorted(beats) if 0 < between <= 2 else lower
    far = np.abs(beats / _CLASS_BEATS[nearest] - 1) > 0.18
    other = np.where(beats < _CLASS_BEATS[0], np.where(gaps < SLACK, ZERO, SHORT), np.where(beats > 4, LONG, OFF))
    return np.concatenate([[START], np.where(far, other, nearest)])


@feature
def tokens(chart: Chart) -> Array:
    """Each hit's interval class and symbol, as one number below `token_count`. No mirror of lanes changes it."""
    return symbols(chart) + (SYMBOLS if chart.lanes else len(TYPES)) * interval_classes(chart)


@feature
def local_density(chart: Chart) -> Array:
    """Hits a second in 2 s windows, every 0.5 s from the first hit."""
    times = microseconds(chart)
    step = SECOND // 2
    windows = -(-max(int(times[-1]) - 2 * SECOND - SLACK, 0) // step) + 1
    before = times.searchsorted(np.arange(windows + 4) * step - SLACK)
    return (before[4:] - before[:-4]) / 2


def last_hit(chart: Chart) -> float:
    return max(float(chart.times[-1]), 0.0) if len(chart.times) else 0.0


def seconds_played(chart: Chart) -> float:
    return max(int(microseconds(chart)[-1]) / SECOND, 1.0)


def known_course(chart: Chart) -> str:
    if chart.course is None:
        raise Undefined("the course is unknown; name it with --course")
    return chart.course
