"""Overlap of whole-piece histograms with the reference's."""

import numpy as np

from earmark.core.arrays import Array
from earmark.core.builtin import metric
from earmark.midi.features import pitch_counts
from earmark.midi.grid import needs_grid
from earmark.midi.piece import Piece, pitched, reference_notes
from earmark.midi.timebase import nearest_sixteenth


@metric(
    "midi",
    "distribution",
    direction="higher",
    bounds=(0, 1),
    source="Sheng et al. 2021",
    catches="wrong_notes,thinned_voices",
)
def pd(piece: Piece, ref: Piece) -> float:
    """Overlap of the two normalised pitch histograms."""
    reference_notes(ref)
    return _overlap(pitch_counts(piece), pitch_counts(ref))


@metric(
    "midi",
    "distribution",
    direction="higher",
    bounds=(0, 1),
    source="Sheng et al. 2021",
    catches="stretched_lengths",
    misled_by="humanised",
)
@needs_grid
def dd(piece: Piece, ref: Piece) -> float:
    """Overlap of the two normalised histograms of note lengths, in sixteenths from 1 to 64."""
    reference_notes(ref)
    return _overlap(_length_counts(piece), _length_counts(ref))


def _length_counts(piece: Piece) -> Array:
    notes = pitched(piece)
    sixteenths = nearest_sixteenth(notes.end - notes.start, piece.resolution)
    return np.bincount(np.minimum(np.maximum(sixteenths, 1), 64), minlength=65)


def _overlap(ours: Array, theirs: Array) -> float:
    our_total, their_total = int(ours.sum()), int(theirs.sum())
    if not our_total:
        return 0.0
    return int(np.minimum(ours * their_total, theirs * our_total).sum()) / (our_total * their_total)
