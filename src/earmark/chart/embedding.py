"""A chart as a vector, and its distance from a cloud of others.

There are two vectors. The paper's has the edges of its classes on the usual note lengths, so that a jitter of a few
milliseconds moves many notes across them. It stays as it is, since calibrations hold it. The set measures use one whose
edges lie between the usual lengths.
"""

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.features import SECOND, beat_length, intervals, microseconds, seconds_played, symbols
from earmark.chart.lanes import rows
from earmark.chart.timing_map import EDGE
from earmark.core.arrays import Array, clamp, differences, distinct, entropy, ngram_codes, percentile
from earmark.core.embedding import Embedding
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.core.metric import BUILT_IN
from earmark.core.sample import Sample

NEIGHBOURS = 20
_MAX_BEATS = 2_000_000
_OCTAVE_EDGES = 2.0 ** np.arange(-4, 3)
_COARSE_EDGES = np.array([0.4, 0.9, 1.9])
# No usual length is near 0.85 of a power of two, and no usual place is 0.055 of a beat before a beat.
_FELT_EDGES, _FELT_LEAD = 0.85 * _OCTAVE_EDGES, 0.055


@feature
def chart_vector(chart: Chart) -> Array:
    """Intervals a second in 8 classes, 16 type-bigram shares, 3 percentiles of hits a beat, and 5 summaries."""
    types, beat = _types(chart), beat_length(chart)
    hits_a_beat = _hits_a_beat((microseconds(chart) + EDGE * SECOND) // beat)
    crowding = [percentile(hits_a_beat, percent) for percent in (10, 50, 90)]
    return _vector(chart, types, (intervals(chart) + EDGE * SECOND) / beat, _OCTAVE_EDGES, crowding)


def felt_vector(chart: Chart) -> Array:
    """As `chart_vector`, but no change that is too small to feel moves it. Its last number is the chart's lanes.

    Percentiles of hits a beat move in whole steps, so the shares of beats with 0, 1 and 2 hits take their place.
    """
    types, beats = _types(chart), microseconds(chart) / beat_length(chart)
    hits_a_beat = _hits_a_beat(beats + _FELT_LEAD)
    crowding = np.bincount(hits_a_beat, minlength=3)[:3] / len(hits_a_beat)
    return np.append(_vector(chart, types, differences(beats), _FELT_EDGES, crowding.tolist()), chart.lanes)


def _hits_a_beat(beats: Array) -> Array:
    if beats[-1] > _MAX_BEATS:
        raise Undefined(f"more than {_MAX_BEATS:,} beats long")
    return np.bincount(beats.astype(np.int64))


def _vector(chart: Chart, types: Array, gaps: Array, edges: Array, crowding: list[float]) -> Array:
    """`gaps` and the `edges` of their classes are in beats."""
    rates = np.bincount(edges.searchsorted(gaps, side="right"), minlength=8) / seconds_played(chart)
    bigrams = np.bincount(ngram_codes(types, 2, 4), minlength=16)
    grams = ngram_codes(4 * _COARSE_EDGES.searchsorted(gaps, side="right") + types[1:], 4, 16)
    summaries = _lane_summaries(chart) if chart.lanes else _taiko_summaries(types, bigrams)
    return np.concatenate([rates, bigrams / len(gaps), [*crowding, len(distinct(grams)) / len(grams), *summaries]])


def _taiko_summaries(types: Array, bigrams: Array) -> list[float]:
    return [big_share(types), entropy(np.bincount(types)), entropy(bigrams), switch_share(types)]


def _types(chart: Chart) -> Array:
    """Four types in any game. With lanes, bit 0 is set for a jack, and bit 1 for a chord."""
    played = symbols(chart, 5)
    return rows.jacks(chart) + 2 * (rows.sizes(chart) > 1) if chart.lanes else played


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


def of_like_games(generated: Sample, *references: Sample) -> list[Sample]:
    """Samples of `felt_vector`, with each reference cut to the generated games. It refuses what cannot be compared."""
    games = set(_lanes_of_each(generated))
    if 0 in games and len(games) > 1:
        raise Undefined("the set holds both taiko charts and charts with lanes; score each game by itself")
    samples = [generated]
    for reference in references:
        theirs = _lanes_of_each(reference)
        if lacking := sorted(games.difference(theirs)):
            raise Undefined(f"the reference has no {f'chart of {lacking[0]} lanes' if lacking[0] else 'taiko chart'}")
        samples.append(reference.subset([at for at, game in enumerate(theirs) if game in games]))
    return samples


@feature
def _lanes_of_each(sample: Sample) -> list[int]:
    return [int(vector[-1]) for vector in sample]


def _taiko_vector(chart: Chart) -> Array:
    """Statistics that were saved with this embedding do not say their game, and are all of taiko."""
    if chart.lanes:
        raise Undefined("the embedding `profile` is for taiko, and the chart has lanes")
    return chart_vector(chart)


FELT = Embedding(
    "felt",
    "chart",
    BUILT_IN,
    felt_vector,
    standardise=True,
    description="32 features of each chart that ignore unfelt jitter, standardised by the reference",
    stored_as="felt_vector",
)
PROFILE = Embedding(
    "profile",
    "chart",
    BUILT_IN,
    _taiko_vector,
    standardise=True,
    description="the 32 features of a taiko chart's `human_distance`, standardised by the reference",
    stored_as="chart_vector",
)
