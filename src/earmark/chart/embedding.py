"""A chart as 32 numbers, and its distance from a cloud of others."""

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.features import SECOND, beat_length, intervals, microseconds, seconds_played, symbols
from earmark.chart.lanes import rows
from earmark.chart.timing_map import EDGE
from earmark.core.arrays import Array, clamp, distinct, entropy, ngram_codes, percentile
from earmark.core.embedding import Embedding
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.core.metric import BUILT_IN

NEIGHBOURS = 20
_MAX_BEATS = 2_000_000
_OCTAVE_EDGES = 2.0 ** np.arange(-4, 3)
_COARSE_EDGES = np.array([0.4, 0.9, 1.9])


@feature
def chart_vector(chart: Chart) -> Array:
    """Intervals a second in 8 classes, 16 type-bigram shares, 3 percentiles of hits a beat, and 5 summaries."""
    played, beat = symbols(chart, 5), beat_length(chart)
    types = _row_types(chart) if chart.lanes else played
    gaps = (intervals(chart) + EDGE * SECOND) / beat
    beat_of_hit = (microseconds(chart) + EDGE * SECOND) // beat
    if beat_of_hit[-1] > _MAX_BEATS:
        raise Undefined(f"more than {_MAX_BEATS:,} beats long")
    hits_a_beat = np.bincount(beat_of_hit.astype(np.int64))
    bigrams = np.bincount(ngram_codes(types, 2, 4), minlength=16)
    grams = ngram_codes(4 * _COARSE_EDGES.searchsorted(gaps, side="right") + types[1:], 4, 16)
    summaries = [
        *(percentile(hits_a_beat, percent) for percent in (10, 50, 90)),
        len(distinct(grams)) / len(grams),
        *(_lane_summaries(chart) if chart.lanes else _taiko_summaries(types, bigrams)),
    ]
    rates = np.bincount(_OCTAVE_EDGES.searchsorted(gaps, side="right"), minlength=8) / seconds_played(chart)
    return np.concatenate([rates, bigrams / len(gaps), summaries])


def _taiko_summaries(types: Array, bigrams: Array) -> list[float]:
    return [big_share(types), entropy(np.bincount(types)), entropy(bigrams), switch_share(types)]


def _row_types(chart: Chart) -> Array:
    """Four types for any number of lanes: bit 0 is set for a jack, and bit 1 for a chord."""
    return (rows.jacks(chart) + 2 * (rows.sizes(chart) > 1))[rows.rows(chart).of_hit]


def _lane_summaries(chart: Chart) -> list[float]:
    return [rows.hold_share(chart), rows.balance(chart), rows.pair_entropy(chart), rows.sizes(chart).mean()]


def big_share(types: Array) -> float:
    return np.count_nonzero(types & 2) / len(types)


def switch_share(types: Array) -> float:
    return np.count_nonzero((types[1:] ^ types[:-1]) & 1) / (len(types) - 1)


def standardise(vectors: Array, mean: Array, spread: Array) -> Array:
    return clamp((vectors - mean) / spread, -50, 50)


def neighbour_distance(point: Array, cloud: Array) -> float:
    """The mean Euclidean distance to the nearest points of a cloud."""
    offsets = cloud - point
    nearest = np.sqrt(np.sort(np.einsum("ij,ij->i", offsets, offsets))[:NEIGHBOURS])
    return float(nearest.sum()) / len(nearest)


PROFILE = Embedding(
    "profile",
    "chart",
    BUILT_IN,
    chart_vector,
    standardise=True,
    description="the 32 features of `human_distance`, standardised by the reference",
    stored_as="chart_vector",
)
