"""How much of a piece its best-repeated segment explains: the fitness of Müller's scape plot, from notes."""

from itertools import pairwise

import numpy as np

from earmark.core.arrays import Array, count_table, unit_rows
from earmark.core.builtin import metric
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.midi.features import pitch_classes
from earmark.midi.grid import needs_grid
from earmark.midi.piece import Piece, last_end, some_pitched
from earmark.midi.timebase import seconds

MAX_BEATS = 2**15
_PART_BEATS = 1024
"""Cost is quadratic within a part, so a longer piece is cut into equal ones."""
_PAIRS_A_PASS = 2**19
"""A part with more pairs of beats takes its lengths in several passes, to save memory."""
_STRIDE = 4
_LENGTHS = np.array([2, 3, *(beats << octave for octave in range(8) for beats in (4, 5, 6, 7))])
_BAND_SECONDS = (3, 8, 15)
# Scores are whole numbers, so that float noise decides no tie. Their low bits count the repeats.
_COSINE_STEPS = 1024
_POINTS = 256
_COUNT = 1024

_indicator = metric("midi", "structure", bounds=(0, 1), source="Wu and Yang 2020", varies_with="tempo", seconds=0.001)


@_indicator
@needs_grid
def si_short(piece: Piece) -> float:
    """Structureness at 3 to 8 s: the fitness of the best-repeated segment of that length.

    Fitness is the harmonic mean of how closely a segment's repeats match it and how much of the piece they cover.
    The original renders audio; this uses each quarter-note beat's chroma, so values are not comparable with its.
    Repeats keep their key and length in beats. Segments start every 4 beats and last 2, 3, or 4 to 7 times a power
    of two. Over 1,024 beats it is the mean of equal parts, and over 32,768 undefined.
    """
    return _structureness(piece, 0)


@_indicator
@needs_grid
def si_mid(piece: Piece) -> float:
    """Structureness at 8 to 15 s. Like `si_short`, it is from beat-level chroma, where the original renders audio."""
    return _structureness(piece, 1)


@_indicator
@needs_grid
def si_long(piece: Piece) -> float:
    """Structureness from 15 s up. Like `si_short`, it is from beat-level chroma, where the original renders audio."""
    return _structureness(piece, 2)


def _structureness(piece: Piece, band: int) -> float:
    by_part = _best_fitness(piece)[:, band]
    if not (by_part >= 0).any():
        raise Undefined(f"too short to repeat a segment of {_BAND_SECONDS[band]} s")
    return float(by_part[by_part >= 0].mean())


@feature
def _best_fitness(piece: Piece) -> Array:
    """A row for each part that has sound, and a column for each band; -1 where no segment fits twice."""
    first = int(some_pitched(piece).start[0]) // piece.resolution
    beats = -(-last_end(piece) // piece.resolution) - first
    if beats > MAX_BEATS:
        raise Undefined(f"too long: {beats:,} beats, and the limit is {MAX_BEATS:,}")
    chroma = _chroma(piece, first, beats)
    if not chroma.any():
        raise Undefined("no note has any length")
    times = seconds(piece, (first + np.arange(beats + 1)) * piece.resolution)
    parts = -(-beats // _PART_BEATS)
    edges = pairwise(beats * part // parts for part in range(parts + 1))
    return np.array([_scape(chroma[low:high], times[low : high + 1]) for low, high in edges if chroma[low:high].any()])


def _chroma(piece: Piece, first: int, beats: int) -> Array:
    """The ticks for which each pitch class sounds in each beat."""
    notes, classes, shape = some_pitched(piece), pitch_classes(piece), (beats + 2, 12)
    change = np.zeros(shape)
    for ticks, sign in ((notes.start, 1), (notes.end, -1)):
        beat, offset = np.divmod(ticks - first * piece.resolution, piece.resolution)
        change += sign * count_table(beat, classes, shape, piece.resolution - offset)
        change += sign * count_table(beat + 1, classes, shape, offset)
    return change.cumsum(axis=0)[:beats]


def _similarity(chroma: Array) -> Array:
    """Points for each pair of beats: the most alike quarter score 0 to 1, the rest -2, and two rests 0."""
    unit, rests = unit_rows(chroma), np.flatnonzero(~chroma.any(axis=1))
    cosine = _COSINE_STEPS * unit @ unit.T
    cosine += 0.5
    cosine = cosine.astype(np.intp)
    at_most = np.bincount(cosine.ravel()).cumsum()
    sounding_pairs = (len(chroma) - len(rests)) ** 2
    cut = min(int(at_most.searchsorted(cosine.size - sounding_pairs // 4)), _COSINE_STEPS - 1)
    above = np.arange(_COSINE_STEPS + 1) - cut
    points = np.where(above > 0, above * _POINTS // (_COSINE_STEPS - cut), -2 * _POINTS).astype(np.int32)
    points = points.take(cosine)
    points[rests[:, None], rests] = 0
    np.fill_diagonal(points, _POINTS)
    return points


def _scape(chroma: Array, times: Array) -> Array:
    """The best fitness in each band."""
    beats, best = len(chroma), np.full(len(_BAND_SECONDS) + 1, -1.0)
    # A row for each length of segment, and a column for each start. Band 0 holds those that do not count.
    starts, lengths = np.arange(0, beats, _STRIDE), _LENGTHS[beats >= 2 * _LENGTHS, None]
    ends = starts + lengths
    band = np.searchsorted(_BAND_SECONDS, times.take(ends, mode="clip") - times[starts] + 1e-6) * (ends <= beats)
    counted = band.any(axis=1)
    if counted.any():
        lengths, band = lengths[counted], band[counted]
        passes = min(1 + beats**2 // _PAIRS_A_PASS, len(lengths))
        sums, groups = _diagonal_sums(chroma), np.array_split(lengths[:, 0], passes)
        total = np.vstack([_best_families(_gains(sums, group), group) for group in groups])
        count = np.maximum(-total % _COUNT, 1)
        score = ((total + count) / (_COUNT * _POINTS) - lengths) / (count * lengths)
        coverage = (count - 1) * lengths / beats
        np.maximum.at(best, band.ravel(), (2 * score * coverage / np.maximum(score + coverage, 1e-12)).ravel())
    return best[1:]


def _diagonal_sums(chroma: Array) -> list[Array]:
    """Running sums of similarity. The columns are dealt into `_STRIDE` tables, whose whole rows subtract fast."""
    beats = len(chroma)
    # Rows one longer than the matrix's turn its diagonals into columns, along which sums run.
    skewed = np.zeros((beats + 1, beats + 2), np.int32)
    sums = skewed.reshape(-1)[: (beats + 1) ** 2].reshape(beats + 1, beats + 1)
    np.multiply(_similarity(chroma), _COUNT, out=sums[1:, 1:])
    skewed.cumsum(axis=0, out=skewed)
    return [sums[:, phase::_STRIDE].copy() for phase in range(_STRIDE)]


def _gains(sums: list[Array], lengths: Array) -> Array:
    """What a repeat adds, by the beat at which it ends, and by the length and the start of the segment."""
    before, beats = sums[0] + 1, len(sums[0]) - 1
    gains = np.zeros((beats + 1, len(lengths), -(-beats // _STRIDE)), np.int32)
    for at, length in enumerate(lengths.tolist()):
        after = sums[length % _STRIDE][length:, length // _STRIDE :]
        np.subtract(after, before[:-length, : after.shape[1]], out=gains[length:, at, : after.shape[1]])
    return gains


def _best_families(gains: Array, lengths: Array) -> Array:
    """For each segment, the greatest sum of gains whose repeats do not overlap. `gains` is overwritten."""
    by_end_and_length = gains.reshape(-1, gains.shape[2])
    begins = np.maximum(np.arange(len(gains))[:, None] - lengths, 0) * len(lengths) + np.arange(len(lengths))
    # No repeat is shorter than this, so that many ends in a row build only on what came before them all.
    shortest, rows = int(lengths[0]), list(gains)
    for at in range(1, len(gains), shortest):
        block = gains[at : at + shortest]
        block += by_end_and_length.take(begins[at : at + shortest], axis=0)
        for earlier, best in pairwise(rows[at - 1 : at + shortest]):
            np.maximum(best, earlier, out=best)
    return gains[-1].copy()
