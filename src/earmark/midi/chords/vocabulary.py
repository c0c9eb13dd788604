"""The 349 chord labels, as parallel arrays. Index 0 is no chord."""

import numpy as np

from earmark.controls.keys import ROOTS
from earmark.core.arrays import Array
from earmark.core.errors import Undefined, UsageError
from earmark.midi.piece import Piece, last_end
from earmark.midi.theory import QUALITIES, templates
from earmark.midi.timebase import beats

NO_CHORD = 0
MAX_BEATS = 100_000

_INVERSIONS = {
    "maj": ("3", "5"),
    "min": ("b3", "5"),
    "7": ("3", "5", "b7"),
    "maj7": ("3", "5", "7"),
    "min7": ("5", "b7"),
}
_SEMITONES = {"": 0, "b3": 3, "3": 4, "5": 7, "b7": 10, "7": 11}
_MINOR_FAMILY = {"min", "min7", "minmaj7", "min6", "min9", "dim", "dim7", "hdim7"}
_SHAPES = [(quality, bass) for quality in QUALITIES for bass in ("", *_INVERSIONS.get(quality, ()))]
_CHORDS = [(root, quality, bass) for root in range(12) for quality, bass in _SHAPES]

LABELS = ("N", *(f"{ROOTS[root]}:{quality}/{bass}".rstrip("/") for root, quality, bass in _CHORDS))
ROOT, TONES, BASS = (
    np.vstack([np.zeros(12), templates(shapes)])
    for shapes in (
        [(0,) for _ in _SHAPES],
        [QUALITIES[quality] for quality, _ in _SHAPES],
        [(_SEMITONES[bass],) for _, bass in _SHAPES],
    )
)
INVERTED = (ROOT != BASS).any(axis=1)
ROOT_AND_FAMILY = np.array([NO_CHORD, *(1 + 2 * root + (quality in _MINOR_FAMILY) for root, quality, _ in _CHORDS)])
POLYDIS_INPUT = np.hstack([ROOT, TONES, BASS]).astype(np.float32)


def with_qualities(qualities: frozenset[str] | None) -> Array:
    """The indices of no chord and of the chords with these qualities; of all, for None."""
    if qualities is None:
        return np.arange(len(LABELS))
    if not qualities:
        raise UsageError(f"no chord quality is named; choose from {', '.join(QUALITIES)}")
    if strangers := qualities - QUALITIES.keys():
        raise UsageError(f"unknown chord quality {min(strangers)!r}; choose from {', '.join(QUALITIES)}")
    return np.flatnonzero([True, *(quality in qualities for _, quality, _ in _CHORDS)])


def beats_to_label(piece: Piece) -> int:
    """The beats up to the end of the last pitched note, if they are within the limit."""
    count = beats(piece).count(last_end(piece))
    if count > MAX_BEATS:
        raise Undefined(f"too long for chord recognition: {count:,} beats, and the limit is {MAX_BEATS:,}")
    return count
