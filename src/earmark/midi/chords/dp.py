"""Chords by the best segmentation of half beats, after music-x-lab's midi-chord-recognition.

Every score is a whole number that float32 holds exactly. Ties therefore go to the first chord and
the shortest span on any machine, and the fastest matrix product can be used.
"""

from functools import cache

import numpy as np

from earmark.core.arrays import Array, count_table, expand_ranges, range_minimum
from earmark.core.item import feature
from earmark.midi.chords import vocabulary
from earmark.midi.features import pitch_classes
from earmark.midi.piece import Piece, pitched
from earmark.midi.timebase import beats, beats_a_bar

FRAME = 5280  # Parts of a frame: exact at 96, 120, 220, 480 and 960 ticks a quarter.
POINT = 60 * FRAME  # A score of 1.
LONGEST_SPAN = 12
_NO_CHORD_FIT = POINT // 5
_BASS_WEIGHT = 30
_CHROMA, _CHOSEN, _BASS = slice(12), 12, slice(13, 25)  # The columns of features and weights.
_SPANS_A_BLOCK = 448  # Their scores stay in the processor's cache.


@cache
def _weights(qualities: frozenset[str] | None) -> tuple[Array, Array, Array]:
    """The chords that may be chosen, and a row for each: what it pays for chroma, for being chosen, and for bass.

    The last array has the rows of the real chords without their bass, in rounds of one chord on each bass from C to B.
    """
    size = np.maximum(vocabulary.TONES.sum(axis=1, keepdims=True), 1)
    cost = (6 * size + 3 * vocabulary.INVERTED[:, None]) * FRAME
    weights = np.hstack([60 * (2 * vocabulary.TONES - 1) / size, -cost, _BASS_WEIGHT * vocabulary.BASS])
    weights[vocabulary.NO_CHORD] = 0
    weights[vocabulary.NO_CHORD, _CHOSEN] = _NO_CHORD_FIT
    chords = vocabulary.with_qualities(qualities)
    by_bass = chords[1:][vocabulary.BASS[chords[1:]].argmax(axis=1).argsort(kind="stable")]
    rounds = by_bass.reshape(12, -1).T.ravel()
    return chords, weights[chords].astype(np.float32), weights[rounds, : _BASS.start].astype(np.float32)


@feature
def frame_chords(piece: Piece, qualities: frozenset[str] | None = None) -> Array:
    """The vocabulary index of the chord in each half beat, from all qualities or only some."""
    candidates, weights, rounds = _weights(qualities)
    frames = 2 * vocabulary.beats_to_label(piece)
    if not frames:
        return np.empty(0, dtype=np.int64)
    sums = _running_features(piece, frames)
    number = _frame_numbers(piece, frames)

    # A span reaches back at most to the frame before the downbeat of its last frame's bar.
    ends = np.arange(1, frames + 1)
    choices = np.minimum(np.minimum(number + 1, ends), LONGEST_SPAN)
    last, back = expand_ranges(np.zeros_like(choices), choices)
    first = last - back
    best_fit = np.empty(len(first), dtype=np.int64)
    for at in range(0, len(first), _SPANS_A_BLOCK):
        block = slice(at, at + _SPANS_A_BLOCK)
        best_fit[block] = _best_fit(_span_features(sums, first[block], last[block] + 1).T, rounds)
    on_beat, mid_bar = number % 2, 2 * number - 2 == number.max()
    scores = best_fit + back * (POINT * 7 // 10) + (on_beat * (POINT // 5) + mid_bar * (POINT * 3 // 20))[first]

    cuts = _best_cuts(scores.tolist(), choices.tolist())
    chords = candidates[(_span_features(sums, cuts[:-1], cuts[1:]) @ weights.T).argmax(axis=1)]
    return chords.repeat(cuts[1:] - cuts[:-1])


def _span_features(sums: Array, first: Array, end: Array) -> Array:
    features = (sums.take(end, axis=0) - sums.take(first, axis=0)).astype(np.float32)
    features[:, _CHOSEN] = 1
    return features


def _best_fit(features: Array, rounds: Array) -> Array:
    """The best chord's score for each column. Adding the bass only to the best chord on it halves the product."""
    on_each_bass = (rounds @ features[: _BASS.start]).reshape(-1, 12, features.shape[1]).max(axis=0)
    on_each_bass += _BASS_WEIGHT * features[_BASS]
    return on_each_bass.max(axis=0, initial=_NO_CHORD_FIT)


def _best_cuts(scores: list[int], choices: list[int]) -> Array:
    """The span boundaries with the best total. `scores` lists each frame's spans, shortest first."""
    totals, starts, following = [0], [0], iter(scores).__next__
    for frame, count in enumerate(choices):
        best = following() + totals[frame]
        start = best_start = frame
        while count := count - 1:
            start -= 1
            if (total := following() + totals[start]) > best:
                best, best_start = total, start
        totals.append(best)
        starts.append(best_start)
    cuts = [len(choices)]
    while cuts[-1]:
        cuts.append(starts[cuts[-1]])
    return np.array(cuts[::-1])


def _frame_numbers(piece: Piece, frames: int) -> Array:
    """Each frame's place in its bar, from 1."""
    ruler, frame = beats(piece), np.arange(frames)
    run = ruler.run_of(frame >> 1)
    frames_a_bar = np.array([2 * beats_a_bar(numerator) for _, numerator, _ in piece.meters])
    return (frame - 2 * ruler.first[run]) % frames_a_bar[run] + 1


def _running_features(piece: Piece, frames: int) -> Array:
    """Running sums over frames of 12 chroma values, a spare column and 12 bass values."""
    notes = pitched(piece)
    # Positions in frames are the fractions start / start_unit and end / end_unit.
    beat, offset, start_unit = beats(piece).locate(notes.start)
    start = 2 * (beat * start_unit + offset)
    beat, offset, end_unit = beats(piece).locate(notes.end)
    end = 2 * (beat * end_unit + offset)

    sums = np.zeros((frames + 1, 25), dtype=np.int32)
    first, stop = (5 * start + start_unit) // (5 * start_unit), -((end_unit - 5 * end) // (5 * end_unit))
    heard = first < stop
    start_part, end_part = _parts(start, start_unit)[heard], _parts(end, end_unit)[heard]
    sums[1:, _CHROMA] = _chroma(first[heard], stop[heard], start_part, end_part, pitch_classes(piece)[heard], frames)

    first, stop = (40 * start + start_unit) // (5 * start_unit), (40 * end + end_unit) // (5 * end_unit)
    lowest = range_minimum(first, stop, notes.pitch, 8 * frames)
    slot = (lowest < 128).nonzero()[0]
    sums[1:, _BASS] = count_table(slot >> 3, lowest[slot] % 12, (frames, 12)) * (FRAME // 8)
    return sums.cumsum(axis=0, out=sums)


def _parts(position: Array, unit: Array) -> Array:
    return np.rint(position / unit * FRAME).astype(np.int64)


def _chroma(first: Array, stop: Array, start: Array, end: Array, classes: Array, frames: int) -> Array:
    """For each frame and class, the largest overlap of a note that covers the frames [first, stop)."""
    last = stop - 1
    shape = (frames + 1, 12)
    held = count_table(np.minimum(first + 1, last), classes, shape) - count_table(last, classes, shape)
    chroma = (held.cumsum(axis=0)[:frames] > 0) * FRAME
    for frame in (first, last):
        overlap = np.minimum(end - frame * FRAME, FRAME) - np.maximum(start - frame * FRAME, 0)
        np.maximum.at(chroma.reshape(-1), frame * 12 + classes, overlap)
    return chroma
