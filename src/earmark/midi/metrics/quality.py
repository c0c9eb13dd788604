"""How many pitches are used, and how many sound at once."""

import numpy as np

from earmark.core.arrays import covered, entropy
from earmark.core.builtin import metric
from earmark.core.errors import Undefined
from earmark.midi.features import class_counts, pitch_counts, time_with_voices, voices
from earmark.midi.options import POLYPHONY_THRESHOLD
from earmark.midi.piece import Piece, last_end, some_pitched

MUSPY = "Dong et al. 2020"


@metric("midi", "quality", unit="pitches", bounds=(1, 128), source=MUSPY)
def polyphony(piece: Piece) -> float:
    """Mean number of distinct pitches that sound, over the time when any does."""
    start, end = voices(piece)
    sounding = covered(start, end)
    if not sounding:
        raise Undefined("no pitched note has a length")
    return int((end - start).sum()) / sounding


@metric("midi", "quality", bounds=(0, 1), source="Dong et al. 2018", options=POLYPHONY_THRESHOLD, unnoticed=0.006)
def polyphony_rate(piece: Piece, *, polyphony_threshold: int = 2) -> float:
    """Share of the time, from 0 to the last note end, when at least two distinct pitches sound."""
    polyphonic = time_with_voices(piece, polyphony_threshold)
    if not last_end(piece):
        raise Undefined("no pitched note has a length")
    return polyphonic / last_end(piece)


@metric("midi", "quality", unit="bits", bounds=(0, 7), source=MUSPY)
def pitch_entropy(piece: Piece) -> float:
    """Entropy of the note counts by pitch."""
    some_pitched(piece)
    return entropy(pitch_counts(piece))


@metric("midi", "quality", unit="semitones", bounds=(0, 127), source=MUSPY)
def pitch_range(piece: Piece) -> int:
    """Highest pitch minus lowest."""
    some_pitched(piece)
    used = pitch_counts(piece).nonzero()[0]
    return int(used[-1] - used[0])


@metric("midi", "quality", unit="pitches", bounds=(0, 128), source=MUSPY)
def n_pitches_used(piece: Piece) -> int:
    """Number of distinct pitches."""
    return int(np.count_nonzero(pitch_counts(piece)))


@metric("midi", "quality", unit="classes", bounds=(0, 12), source=MUSPY)
def n_pitch_classes_used(piece: Piece) -> int:
    """Number of distinct pitch classes."""
    return int(np.count_nonzero(class_counts(piece)))
