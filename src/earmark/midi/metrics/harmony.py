"""Keys, scales and chords."""

import math
from collections import Counter

import numpy as np

from earmark.controls.keys import key_number, parse_key
from earmark.core.arrays import Array, covered, entropy, unit_rows
from earmark.core.builtin import metric
from earmark.core.errors import Undefined
from earmark.midi import options
from earmark.midi.chords import chords_by_step, dp, vocabulary
from earmark.midi.features import class_counts, classes_by_bar, pitch_classes
from earmark.midi.grid import needs_grid
from earmark.midi.piece import Piece, last_end, some_pitched
from earmark.midi.theory import QUALITIES, SCALES, rotations, templates
from earmark.models import chord_encoder

# Krumhansl and Kessler's profiles times 100. Whole numbers keep ties between keys exact.
_PROFILES = np.array(
    [
        [635, 223, 348, 233, 438, 409, 252, 519, 239, 366, 229, 288],
        [633, 268, 352, 538, 260, 353, 254, 475, 398, 269, 334, 317],
    ],
    dtype=float,
)
_KEYS = rotations(12 * _PROFILES - _PROFILES.sum(axis=1, keepdims=True))
_KEY_LENGTHS = np.sqrt((_KEYS**2).sum(axis=1))
_OUT_OF_KEY = SCALES == 0

_BAR_CHORD_NAMES = ("maj", "min", "dim", "aug", "7", "maj7", "min7", "dim7", "sus4", "sus2")
_BAR_CHORDS = templates(QUALITIES[name] for name in _BAR_CHORD_NAMES).T.copy()
_TWELVE_OVER_SIZE = 12 / _BAR_CHORDS.sum(axis=0)
_PAIRS_THAT_AVERAGE_OUT = 8
"""With so many, the chord encoder's coarser rounding keeps `cs` within 0.002."""


@metric("midi", "harmony", unit="bits", bounds=(0, math.log2(12)), source="Wu and Yang 2020")
def pce(piece: Piece) -> float:
    """Entropy of the note counts by pitch class."""
    some_pitched(piece)
    return entropy(class_counts(piece))


@metric("midi", "harmony", bounds=(0, 1), source="Mogren 2016")
def sc(piece: Piece) -> float:
    """Share of notes in the major or minor scale that holds most of them."""
    return (SCALES @ class_counts(piece)).max() / len(some_pitched(piece).pitch)


@metric("midi", "harmony", bounds=(0, 1), source="Dong et al. 2018", options=(options.ROOT, options.MODE))
def pisr(piece: Piece, *, root: int = 0, mode: str = "major") -> float:
    """Share of notes in the scale that `root` and `mode` name. Minor is natural minor."""
    notes = some_pitched(piece)
    return SCALES[key_number(root, mode)] @ class_counts(piece) / len(notes.pitch)


@metric("midi", "harmony", bounds=(0, 1), source="Zhu et al. 2025", options=options.KEY, misled_by="humanised")
@needs_grid
def ook(piece: Piece, *, key: str | None = None, steps_a_quarter: int = 4) -> float:
    """Share of sixteenth steps that an out-of-key note overlaps.

    The steps start at the first onset and run to the last note end. Unless `key` is given,
    it is the Krumhansl-Kessler profile that correlates best with the time in each class.
    """
    notes, classes = some_pitched(piece), pitch_classes(piece)
    lengths = notes.end - notes.start
    time_in_class = np.bincount(classes, lengths, 12)
    if not time_in_class.any():
        raise Undefined("no pitched note has a length")
    number = (_KEYS @ time_in_class / _KEY_LENGTHS).argmax() if key is None else parse_key(key)
    outside = _OUT_OF_KEY[number][classes] & (lengths > 0)
    begin = int(notes.start[0])
    first = (notes.start[outside] - begin) * steps_a_quarter // piece.resolution
    last = -((begin - notes.end[outside]) * steps_a_quarter // piece.resolution)
    return covered(first, last) / -((begin - last_end(piece)) * steps_a_quarter // piece.resolution)


@metric("midi", "harmony", unit="bits", bounds=(0, math.log2(120)), source="Yeh et al. 2020")
@needs_grid
def che(piece: Piece) -> float:
    """Entropy of the bars' chords, by root and type.

    A bar's chord is the first of 120 templates with the best cosine to its onset counts by pitch
    class. A bar whose best cosine is under 0.5 has no chord and is left out.
    """
    counts = classes_by_bar(piece)
    fit = counts @ _BAR_CHORDS
    fit *= fit
    fit *= _TWELVE_OVER_SIZE
    best = fit.argmax(axis=1)
    labels = best[fit[np.arange(len(best)), best] >= 3 * np.einsum("ij,ij->i", counts, counts)]
    if not len(labels):
        raise Undefined("no bar has a chord")
    return entropy(np.bincount(labels))


@metric(
    "midi",
    "harmony",
    direction="higher",
    bounds=(0, 1),
    source="Ren et al. 2020; Zhu et al. 2025",
    options=options.METHOD,
    seconds=0.002,
    catches="reharmonised_bars",
    unnoticed=0.006,
)
@needs_grid
def ca(piece: Piece, ref: Piece, *, method: str = "dp") -> float:
    """Share of beats whose chord has the reference's root and family (major or minor).

    It runs over the longer piece; the shorter has no chord there. With `method="viterbi"` it
    counts bars. A piece without any chord scores 0 against one that has some.
    """
    ours, theirs = (vocabulary.ROOT_AND_FAMILY[chords_by_step(side, method)] for side in (piece, ref))
    if not ours.any() and not theirs.any():
        raise Undefined("neither piece has a chord")
    if not ours.any():
        return 0.0
    shorter, longer = sorted((ours, theirs), key=len)
    agreed = np.count_nonzero(shorter == longer[: len(shorter)])
    return (agreed + np.count_nonzero(longer[len(shorter) :] == vocabulary.NO_CHORD)) / len(longer)


@metric(
    "midi",
    "harmony",
    direction="higher",
    bounds=(-1, 1),
    source="Wang et al. 2020",
    options=options.CHORD_WEIGHTS,
    model=chord_encoder.prepare,
    catches="reharmonised_bars,stopping_early",
    unnoticed=0.006,
)
@needs_grid
def cs(piece: Piece, ref: Piece, *, chord_weights: str | None = None) -> float:
    """Mean cosine between the chord embeddings of the reference's 8-beat segments and the piece's.

    A segment that the piece does not reach scores 0. The embedding is PolyDis's chord encoder,
    given the chord at the middle of each beat.
    """
    ours, theirs = dp.frame_chords(piece)[1::2], dp.frame_chords(ref)[1::2]
    count = min(len(ours), len(theirs)) // 8
    wanted = len(theirs) // 8
    if not wanted:
        raise Undefined("the reference is shorter than 8 beats")
    if not count:
        return 0.0
    segments = np.stack([ours[: 8 * count], theirs[: 8 * count]]).reshape(2, count, 8)
    differing = segments[:, (segments[0] != segments[1]).any(axis=1)]
    fine = _effective_count(differing, wanted) < _PAIRS_THAT_AVERAGE_OUT
    embeddings = chord_encoder.encode(differing.reshape(-1, 8), vocabulary.POLYDIS_INPUT, chord_weights, fine)
    first, second = np.split(unit_rows(embeddings.astype(float)), 2)
    return np.clip(((first * second).sum() + count - len(first)) / wanted, -1, 1)


def _effective_count(pairs: Array, total: int) -> float:
    """How many independent errors a mean over `total` segments averages. A pair that returns repeats its error."""
    repeats = Counter(map(tuple, np.hstack(list(pairs)).tolist()))
    return total**2 / max(sum(times**2 for times in repeats.values()), 1)
