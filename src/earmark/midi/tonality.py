"""The key of the notes: from the time in each pitch class, and from the chords that the piece rests on."""

import numpy as np

from earmark.controls.chords import Chords, triads
from earmark.controls.harte import NO_CHORD
from earmark.core.arrays import Array, unit_rows
from earmark.core.item import feature
from earmark.midi.audible import tones
from earmark.midi.chords.learnt import heard_chords
from earmark.midi.piece import Piece
from earmark.midi.theory import rotations, templates

_SCALES = templates([(0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 11)])
_STEPS = np.array([[3, 0, 2, 0, 2.5, 2, 0, 3, 0, 2, 0, 1.7], [3, 0, 2, 2.5, 0, 2, 0, 3, 1.7, 0.3, 1.4, 0.8]])
"""How much a major and a minor key use each step: the tonic triad most, and then the rest of the scale."""
_PROFILES = unit_rows(rotations(_STEPS - _STEPS.mean(axis=1, keepdims=True)))
_DOMINANT = (np.arange(24) // 2 + 7) % 12 * 2
_TONIC_WEIGHT, _DOMINANT_WEIGHT, _FIRST_WEIGHT, _LAST_WEIGHT = 0.5, 0.2, 0.08, 0.03


@feature
def key_of(piece: Piece) -> int | None:
    """The key's number, or None if the notes keep to no scale."""
    notes = tones(piece)
    classes = notes.pitch % 12
    if not _keeps_to_a_scale(np.bincount(classes, minlength=12)):
        return None
    # The powers keep a drone, or one busy part, from outweighing the rest.
    use = np.bincount(classes, np.minimum(notes.end - notes.start, 2) ** 0.5, 12) ** 0.7
    scores = (_PROFILES @ unit_rows(use[None] - use.mean())[0] + _rest_on(heard_chords(piece))).round(9)
    # Ties go by the distance from the lowest note, so that a transposed piece gets the transposed key.
    lowest = 2 * int(notes.pitch.min())
    return (int(np.roll(scores, -lowest).argmax()) + lowest) % 24


def _keeps_to_a_scale(counts: Array) -> bool:
    """Three classes at least, and more notes in the best scale than random pitches would put there."""
    total, share = counts.sum(), (_SCALES @ counts).max() / max(counts.sum(), 1)
    if np.count_nonzero(counts > 0.01 * total) < 3:
        return False
    return bool(share >= min(7 / 12 + 0.02 + 1.6 / total**0.5, 1))


def _rest_on(chords: Chords) -> Array:
    """For each key: the time on its tonic and dominant chords, and whether the tonic begins and ends the piece."""
    named = (triads(chords) >= 0) & (triads(chords) < NO_CHORD)
    triad, lengths = triads(chords)[named], (chords.end - chords.start)[named]
    share = np.bincount(triad, lengths, 24) / max(lengths.sum(), 1e-9)
    first, last = np.bincount(triad[:1], minlength=24), np.bincount(triad[-1:], minlength=24)
    return _TONIC_WEIGHT * share + _DOMINANT_WEIGHT * share[_DOMINANT] + _FIRST_WEIGHT * first + _LAST_WEIGHT * last
