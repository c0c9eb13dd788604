"""Chords by the best segmentation of half beats, after music-x-lab's midi-chord-recognition.

Every score is a whole number that float32 holds exactly. Ties therefore go to the first chord and
the shortest span on any machine, and the fastest matrix product can be used.
"""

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
_SPANS_A_BLOCK = 512  # Their scores stay in the processor's cache.


def _weights() -> Array:
    """A row for each chord: what it pays for chroma, for bass, and for being chosen."""
    size = np.maximum(vocabulary.TONES.sum(axis=1, keepdims=True), 1)
    cost = (6 * size + 3 * vocabulary.INVERTED[:, None]) * FRAME
    weights = np.hstack([60 * (2 * vocabulary.TONES - 1) / size, 30 * vocabulary.BASS, -cost])
    weights[vocabulary.NO_CHORD] = [0] * 24 + [POINT // 5]
    return weights.astype(np.float32)


_WEIGHTS = _weights()


@feature
def frame_chords(piece: Piece, qualities: frozenset[str] | None = None) -> Array:
    """The vocabulary index of the chord in each half beat, from all qualities or only some."""
    candidates = vocabulary.with_qualities(qualities)
    weights = _WEIGHTS[candidates]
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
        best_fit[block] = (weights @ _span_features(sums, first[block], last[block] + 1).T).max(axis=0)
    on_beat, mid_bar = number % 2, 2 * number - 2 == number.max()
    scores = best_fit + back * (POINT * 7 // 10) + (on_beat * (POINT // 5) + mid_bar * (POINT * 3 // 20))[first]

    cuts = _best_cuts(scores.tolist(), choices.tolist())
    chords = candidates[(_span_features(sums, cuts[:-1], cuts[1:]) @ weights.T).argmax(axis=1)]
    return chords.repeat(cuts[1:] - cuts[:-1])


def _span_features(sums: Array, first: Array, end: Array) -> Array:
    features = (sums.take(end, axis=0) - sums.take(first, axis=0)).astype(np.float32)
    features[:, -1] = 1
    return features


def _best_cuts(scores: list[int], choices: list[int]) -> Array:
    """The span boundaries with the best total. `scores` lists each frame's spans, shortest first."""
    totals, starts = [0], [0]
    at = 0
    for frame, count in enumerate(choices):
        best, best_start = scores[at] + totals[frame], frame
        start = frame
        for score in scores[at + 1 : at + count]:
            start -= 1
            if (total := score + totals[start]) > best:
                best, best_start = total, start
        totals.append(best)
        starts.append(best_start)
        at += count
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
    """Running sums over frames of 12 chroma values, 12 bass values and a spare column."""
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
    sums[1:, :12] = _chroma(first[heard], stop[heard], start_part, end_part, pitch_classes(piece)[heard], frames)

    first, stop = (40 * start + start_unit) // (5 * start_unit), (40 * end + end_unit) // (5 * end_unit)
    lowest = range_minimum(first, stop, notes.pitch, 8 * frames)
    slot = (lowest < 128).nonzero()[0]
    sums[1:, 12:24] = count_table(slot >> 3, lowest[slot] % 12, (frames, 12)) * (FRAME // 8)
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
