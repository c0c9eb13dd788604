"""The copy check for charts: runs of hit types and rhythm."""

from earmark.analysis.copying import Matching, RunIndex
from earmark.chart.chart import Chart
from earmark.chart.features import interval_classes, tokens
from earmark.core.arrays import Array
from earmark.core.sample import Sample

MODEL = None
_MATCHING = Matching(span=9, lead=1, floor=14, ceiling=30)


def fingerprint(chart: Chart) -> Array:
    """For each hit: its type, its interval in beats, and its time. Bare onsets count as don."""
    _MATCHING.need(len(chart.times))
    symbols = 4 * interval_classes(chart) if chart.types is None else tokens(chart)
    return _MATCHING.fingerprint(symbols[1:], chart.times)


def index(train: Sample) -> RunIndex:
    return RunIndex(train, _MATCHING)
