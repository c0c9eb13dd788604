"""How a set of pieces compares with a reference set, which need not be paired with it."""

from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from earmark.analysis import distances, set_metrics
from earmark.core.arrays import Array, covered, ngram_codes
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.core.registry import metric
from earmark.core.sample import Sample
from earmark.midi.features import class_counts, pitch_classes, pitch_counts, time_with_voices, voices
from earmark.midi.piece import Notes, Piece, last_end, some_pitched
from earmark.midi.theory import SCALES
from earmark.midi.timebase import onsets_in_bars

_OCTAVES_OF_LENGTH = 0.75 * 2.0 ** np.arange(-3, 4)
_OCTAVES_OF_GAP = 0.75 * 2.0 ** np.arange(-6, 3)
_STEP_CLASS = np.searchsorted([1, 3, 5, 8, 13], np.arange(128), side="right")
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


def _shares(symbols: Array, size: int) -> Array:
    return np.bincount(symbols, minlength=size) / len(symbols)


def _two_notes(piece: Piece) -> Notes:
    notes = some_pitched(piece)
    if len(notes.start) < 2 or not (notes.end > notes.start).any():
        raise Undefined("fewer than 2 notes, or none with a length")
    return notes


def piece_vector(piece: Piece) -> Array:
    """57 numbers that do not depend on a piece's length, tempo or resolution. docs/comparing.md lists them."""
    start, end, pitch = _two_notes(piece)
    counts, (_, offset, length), (on, off) = class_counts(piece), onsets_in_bars(piece), voices(piece)
    sounding = covered(on, off)
    return np.concatenate(
        [
            np.roll(counts, -(SCALES[::2] @ counts).argmax()) / len(pitch),
            _shares(_OCTAVES_OF_LENGTH.searchsorted((end - start) / piece.resolution), 8),
            _shares(_OCTAVES_OF_GAP.searchsorted(np.diff(start) / piece.resolution), 10),
            _shares((32 * offset + length) // (2 * length) & 15, 16),
            _shares(_STEP_CLASS[np.abs(np.diff(pitch))], 6),
            [pitch.mean() / 12, pitch.std() / 12, np.log2(len(pitch) * piece.resolution / last_end(piece))],
            [(off - on).sum() / sounding, time_with_voices(piece, 2) / sounding],
        ]
    )


set_metrics.declare(
    "midi",
    "sets",
    "57 features of each piece, standardised by the reference",
    standardise=True,
    statistic=piece_vector,
    needs=("sets",),
    catches="onset_jitter",
)


def yang_lerch_features(piece: Piece) -> Array:
    """The columns of _FEATURE_WIDTHS. Times are in quarter notes, and histograms sum to 1."""
    start, end, pitch = _two_notes(piece)
    steps = len(pitch) - 1
    values = _VALUE_EDGES.searchsorted((end - start) / piece.resolution)
    counts = np.array([np.count_nonzero(pitch_counts(piece)), len(pitch), np.ptp(pitch)])
    means = [np.abs(np.diff(pitch)).sum() / steps, (start[-1] - start[0]) / piece.resolution / steps]
    tables = [_shares(ngram_codes(symbols, n, 12), 12**n) for symbols in (pitch_classes(piece), values) for n in (1, 2)]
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
    metric, "midi", "sets", statistic=yang_lerch_features, needs=("sets",), source="Yang and Lerch 2020"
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
