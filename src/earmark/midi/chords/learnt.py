"""Chords from the notes in seconds: one network proposes changes, another scores triads, and Viterbi joins them."""

from typing import NamedTuple

import numpy as np

from earmark.controls.chords import Chords
from earmark.controls.harte import NO_CHORD
from earmark.core.arrays import Array, run_starts
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.midi.audible import tones
from earmark.midi.chords import naming, networks
from earmark.midi.chords.frames import RINGS_FOR, Frames, change_features, frames_of, segment_features
from earmark.midi.piece import Piece

MAX_NOTES = 200_000
_LEAST_CHANGE = 0.08
_CHANGE_COST = 1.0
_NO_CHORD_COST = 1.0
_SEGMENTS_A_BLOCK = 256


class Segments(NamedTuple):
    """cuts: the frames at which a chord may begin, and then the end. odds: the log odds that one does."""

    cuts: Array
    odds: Array
    channels: Array
    numbers: Array


@feature
def heard_chords(piece: Piece) -> Chords:
    """From time 0 to the end of the last note that has a pitch."""
    notes = tones(piece)
    if not len(notes.pitch):
        return Chords.of([])
    if len(notes.pitch) > MAX_NOTES:
        raise Undefined(f"too long for chord recognition: {len(notes.pitch):,} notes, and the limit is {MAX_NOTES:,}")
    # Counting from the lowest note makes a transposed piece the very same sums, so that even ties fall alike.
    lowest = int(notes.pitch.min())
    frames = frames_of(notes._replace(pitch=notes.pitch - lowest))
    segments = segments_of(frames, networks.weights())
    triads = _best_path(_log_likelihoods(frames, segments), _CHANGE_COST - segments.odds)
    begins = run_starts(triads) | (segments.odds > 0)
    cuts = np.append(segments.cuts[:-1][begins], segments.cuts[-1])
    labels = naming.labels(frames.between(cuts[:-1], cuts[1:]), triads[begins], lowest)
    return _timed(frames, np.repeat(labels, np.diff(cuts)), float(notes.end.max()))


def segments_of(frames: Frames, learnt: networks.Weights) -> Segments:
    odds = networks.change_odds(change_features(frames), learnt).clip(-20, 20)
    change = 1 / (1 + np.exp(-odds))
    change[0] = 1
    first = np.flatnonzero(change > _LEAST_CHANGE)
    cuts = np.append(first, len(change))
    return Segments(cuts, odds[first], *segment_features(frames, cuts, change[first]))


def _log_likelihoods(frames: Frames, segments: Segments) -> Array:
    scores = np.empty((len(segments.odds), NO_CHORD + 1))
    for at in range(0, len(scores), _SEGMENTS_A_BLOCK):
        block = slice(at, at + _SEGMENTS_A_BLOCK)
        scores[block, :NO_CHORD], scores[block, NO_CHORD] = networks.triad_scores(
            segments.channels[block], segments.numbers[block], networks.weights()
        )
    scores[:, NO_CHORD] -= _NO_CHORD_COST
    return scores * np.minimum(np.diff(frames.edges[segments.cuts]), 2)[:, None] ** 0.5


def _best_path(scores: Array, costs: Array) -> Array:
    """The state of each step, where a change into a step has that step's cost."""
    totals, floors = scores.copy(), [0.0]
    for before, row, cost in zip(totals[:-1], totals[1:], np.maximum(costs[1:], 0).tolist(), strict=True):
        floors.append(before[before.argmax()] - cost)
        row += np.maximum(before, floors[-1])
    best = totals.argmax(axis=1).tolist()
    path = [best[-1]]
    for step in range(len(scores) - 1, 0, -1):
        path.append(path[-1] if totals[step - 1, path[-1]] >= floors[step] else best[step - 1])
    return np.array(path[::-1])


def _timed(frames: Frames, labels: Array, end: float) -> Chords:
    """Each frame's label, with no chord before the first and in what is left of a long rest."""
    edges = np.append(frames.edges[:-1], end)
    rests = np.minimum(frames.stop + RINGS_FOR, edges[1:])
    times = np.concatenate([[0], np.column_stack([edges[:-1], rests]).ravel(), [end]])
    names = np.append("N", np.column_stack([labels, np.full(len(labels), "N")]))
    lasting = np.diff(times) > 0
    times, names = times[:-1][lasting], names[lasting]
    begins = run_starts(names)
    return Chords(times[begins], np.append(times[begins][1:], end), tuple(names[begins].tolist()))
