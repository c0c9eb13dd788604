"""How a set of pieces compares with a reference set, which need not be paired with it."""

from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from earmark.core.arrays import Array, ngram_codes
from earmark.core.builtin import metric
from earmark.core.item import feature
from earmark.core.sample import Sample
from earmark.midi.embeddings import HEARD
from earmark.midi.features import pitch_classes, pitch_counts, shares, two_notes
from earmark.midi.grid import on_any_grid
from earmark.midi.hearing.aspects import DIMENSIONS
from earmark.midi.piece import Piece
from earmark.stats import distances, diversity, set_metrics

_NOTE_VALUES = np.array([1 / 4, 1 / 3, 3 / 8, 1 / 2, 2 / 3, 3 / 4, 1, 4 / 3, 3 / 2, 2, 3, 4])
_VALUE_EDGES = (_NOTE_VALUES[:-1] + _NOTE_VALUES[1:]) / 2
_FEATURE_WIDTHS = {
    **dict.fromkeys(("pitch_count", "note_count", "pitch_range", "mean_pitch_interval", "mean_onset_interval"), 1),
    "pitch_class_histogram": 12,
    "pitch_class_transitions": 144,
    "length_histogram": 12,
    "length_transitions": 144,
}
_COLUMNS = dict(zip(_FEATURE_WIDTHS, pairwise(accumulate(_FEATURE_WIDTHS.values(), initial=0)), strict=True))
_MOST_PIECES = 300


_ASPECTS = {
    "harmony": ("which pitches sound together, and how they keep to a key", "wrong_notes,wrong_accompaniment"),
    "melody": ("how the top line, the bass and the inner voices move", "redrawn_pitches"),
    "rhythm": ("when notes start, how long they last, and the pulse", "timing_jitter"),
    "form": ("what returns, and how one moment leads to the next", "bar_shuffle,looped_start"),
    "instruments": ("which instruments play, and what the drums do", "random_instruments,random_drums,missing_drums"),
}

set_metrics.declare("midi", "sets", needs=("sets",), catches="onset_jitter", unnoticed_kernel=0.75, varies_with="tempo")
for (_aspect, (_meaning, _faults)), _span in zip(
    _ASPECTS.items(), pairwise(accumulate(DIMENSIONS.values(), initial=0)), strict=True
):
    set_metrics.declare_part(
        HEARD, "aspects", f"{_aspect}_distance", _span, _meaning, needs=("sets",), catches=_faults, varies_with="tempo"
    )


def yang_lerch_features(piece: Piece) -> Array:
    """The columns of _FEATURE_WIDTHS. Times are in quarter notes, and histograms sum to 1."""
    piece = on_any_grid(piece)
    start, end, pitch = two_notes(piece)
    steps = len(pitch) - 1
    values = _VALUE_EDGES.searchsorted((end - start) / piece.resolution)
    counts = np.array([np.count_nonzero(pitch_counts(piece)), len(pitch), np.ptp(pitch)])
    means = [np.abs(np.diff(pitch)).sum() / steps, (start[-1] - start[0]) / piece.resolution / steps]
    tables = [shares(ngram_codes(symbols, n, 12), 12**n) for symbols in (pitch_classes(piece), values) for n in (1, 2)]
    return np.concatenate([counts, means, *tables], dtype=np.float32)


@feature
def _distances_within(reference: Sample) -> tuple[Array, dict[str, Array]]:
    theirs = set_metrics.matrix(reference, _MOST_PIECES)
    distances.need_rows(3, theirs)
    return theirs, {name: distances.distances_within(theirs[:, slice(*span)]) for name, span in _COLUMNS.items()}


@feature
def _by_feature(generated: Sample, reference: Sample) -> dict[str, distances.DensityOverlap]:
    ours, (theirs, within) = set_metrics.matrix(generated, _MOST_PIECES), _distances_within(reference)
    between = {
        name: distances.distances_between(ours[:, slice(*span)], theirs[:, slice(*span)])
        for name, span in _COLUMNS.items()
    }
    return {name: distances.density_overlap(within[name], between[name]) for name in _COLUMNS}


def _overlaps(generated: Sample, reference: Sample) -> dict[str, float]:
    return {name: found.overlap for name, found in _by_feature(generated, reference).items()}


def _divergences(generated: Sample, reference: Sample) -> dict[str, float]:
    return {name: found.kl for name, found in _by_feature(generated, reference).items()}


yang_lerch = partial(
    metric,
    "midi",
    "sets",
    statistic=yang_lerch_features,
    needs=("sets",),
    source="Yang and Lerch 2020",
    misled_by="nominal_tempo,humanised,pedal_in_lengths,transposed",
)


@yang_lerch(direction="higher", bounds=(0, 1), details=_overlaps, catches="wrong_notes")
def feature_overlap(generated: Sample, reference: Sample) -> float:
    """Mean over nine features of the overlap of two densities: of distances within the reference, and between the sets.

    The report's `set_details` has each feature's value.
    """
    return float(np.mean(list(_overlaps(generated, reference).values())))


@yang_lerch(direction="lower", unit="nats", bounds=(0, None), details=_divergences, catches="wrong_notes")
def feature_kl(generated: Sample, reference: Sample) -> float:
    """Mean KL divergence of the densities of `feature_overlap`, which share one grid."""
    return float(np.mean(list(_divergences(generated, reference).values())))


diversity.declare("midi")
