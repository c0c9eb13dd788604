"""A piece cut into passages of about 30 s, so that an excerpt and a whole work are heard alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from earmark.core.arrays import Array, clamp, count_table, differences, run_starts
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.midi.hearing.sounding import settled, sounding
from earmark.midi.piece import DRUMS, Piece
from earmark.midi.theory import PITCH_CLASS

Features: TypeAlias = dict[str, Array]
"""By name, a value or a row of values for each passage."""

PASSAGE_SECONDS = 30
FRAME = 0.125
TOGETHER = 0.0404
"""Onsets that follow each other this closely are heard as one event."""
_FEWEST_NOTES = 4
_MOST_PASSAGES = 120
_MOST_NOTES_A_PASSAGE = 20_000
APART = 128.0
"""Seconds between the starts of passages on one axis, so that nothing reaches from one to the next."""
_PAST_A_TIE = 3.1e-10
_RINGS_FOR = 2.0
_LINE_HOLDS_FOR = 0.6
_ON_AND_OFF = np.array([[1.0], [-1.0]])


class Notes(NamedTuple):
    """In order of onset. `time` counts from the start of the note's passage."""

    passage: Array
    time: Array
    length: Array
    pitch: Array
    program: Array

    @property
    def clock(self) -> Array:
        """The times of all passages on one axis."""
        return self.passage * APART + self.time

    def take(self, chosen: Array) -> "Notes":
        """The notes for which `chosen` is true."""
        rows = chosen.nonzero()[0]
        return self if len(rows) == len(chosen) else Notes(*[column[rows] for column in self])


class Events(NamedTuple):
    """Notes that start together. `first` is the index of the first of them, and `classes` has a bit for each class."""

    passage: Array
    time: Array
    first: Array
    size: Array
    top: Array
    bottom: Array
    classes: Array


class Line(NamedTuple):
    """An outer voice: the events that carry it, and its height at each. The bass's height is its negated pitch."""

    passage: Array
    time: Array
    height: Array


@dataclass(frozen=True)
class Passages:
    """`heard` is the share of the piece's passages that have enough notes to be here.

    The methods that count by passage take the passage of each value, in rising order.
    """

    count: int
    seconds: float
    notes: Notes
    drums: Notes
    heard: float

    def counts(self, passage: Array) -> Array:
        return differences(passage.searchsorted(self._edges))

    @cached_property
    def _edges(self) -> Array:
        return np.arange(self.count + 1)

    def mean(self, passage: Array, values: Array) -> Array:
        """0 for a passage that has none of the values."""
        return np.bincount(passage, values, self.count) / np.maximum(self.counts(passage), 1)

    def table(self, passage: Array, column: Array, width: int, weights: Array | None = None) -> Array:
        return count_table(passage, column, (self.count, width), weights)

    def shares(self, passage: Array, symbols: Array, width: int) -> Array:
        counts = self.table(passage, symbols, width)
        return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def spread(self, passage: Array, place: Array, width: int, weights: Array | None = None) -> Array:
        """Counts at fractional places. Each is shared by its two neighbours, so that a small move changes little."""
        place = clamp(place, 0, width - 1.000001)
        below = np.floor(place)
        cell, lower, upper = passage * width + below.astype(np.int64), below + 1 - place, place - below
        if weights is not None:
            lower, upper = lower * weights, upper * weights
        size = self.count * width
        return (np.bincount(cell, lower, size) + np.bincount(cell + 1, upper, size)).reshape(-1, width)

    def soft_shares(self, passage: Array, place: Array, width: int) -> Array:
        return self.spread(passage, place, width) / np.maximum(self.counts(passage), 1)[:, None]

    @cached_property
    def mean_pitch(self) -> Array:
        """For each note, that of its passage."""
        return self.mean(self.notes.passage, self.notes.pitch)[self.notes.passage]

    @cached_property
    def events(self) -> Events:
        notes = self.notes
        first = begins_event(notes.clock).nonzero()[0]
        top, bottom = np.maximum.reduceat(notes.pitch, first), np.minimum.reduceat(notes.pitch, first)
        classes = np.bitwise_or.reduceat(1 << PITCH_CLASS[notes.pitch], first)
        sizes = differences(np.concatenate([first, [len(notes.time)]]))
        time = np.add.reduceat(notes.time, first) / sizes
        return Events(notes.passage[first], time, first, sizes, top, bottom, classes)

    @cached_property
    def outer_lines(self) -> tuple[Line, Line]:
        """The top line and the bass. Each leaves out the events that another close by lies far beyond."""
        events = self.events
        clock, heights = events.passage * APART + events.time, np.array([events.top, -events.bottom], dtype=float)
        kept = np.ones(heights.shape, dtype=bool)
        for lag in range(1, 4):
            near = (_LINE_HOLDS_FOR - (clock[lag:] - clock[:-lag])) / _LINE_HOLDS_FOR
            rise = (heights[:, lag:] - heights[:, :-lag]) * clamp(2 * near, 0, 1)
            kept[:, lag:] &= rise > -7.5
            kept[:, :-lag] &= rise < 7.5
        top, bass = kept[0].nonzero()[0], kept[1].nonzero()[0]
        return (
            Line(events.passage[top], events.time[top], events.top[top]),
            Line(events.passage[bass], events.time[bass], -events.bottom[bass]),
        )

    @cached_property
    def pitches(self) -> Array:
        """Event by event, and each event's from the lowest up, so that the order within a chord does not matter."""
        event = np.arange(len(self.events.size)).repeat(self.events.size)
        return np.sort(event << 7 | self.notes.pitch) & 127

    @cached_property
    def frames(self) -> int:
        return int(self.seconds / FRAME) + 2

    def chroma_of(self, notes: Notes) -> Array:
        """By class, passage and frame: the time sounded up to that frame. Any span's chroma is then one difference."""
        edges = np.array([notes.time, notes.time + clamp(notes.length, FRAME, _RINGS_FOR)]) / FRAME
        edges, width = clamp(edges, 0, self.frames - 1), self.frames + 2
        below = np.floor(edges)
        cell = (PITCH_CLASS[notes.pitch] * self.count + notes.passage) * width + 1 + below.astype(np.int64)
        later = _ON_AND_OFF * (edges - below)
        cells, amounts = np.concatenate([cell, cell + 1]), np.concatenate([_ON_AND_OFF - later, later])
        change = np.bincount(cells.ravel(), amounts.ravel(), 12 * self.count * width).reshape(12, self.count, width)
        return change.cumsum(axis=2).cumsum(axis=2)[..., :-1].astype(np.float32)

    @cached_property
    def chroma(self) -> Array:
        return self.chroma_of(self.notes)

    def spans(self, seconds: float, hop: float) -> Array:
        """The chroma of each span of that length, by class, passage and start."""
        return spans_of(self.chroma, seconds, hop)


@feature
def passages(piece: Piece) -> Passages:
    start, end = sounding(piece := settled(piece))
    is_drum = piece.program == DRUMS
    if np.count_nonzero(~is_drum) < _FEWEST_NOTES:
        raise Undefined("no pitched notes" if is_drum.all() else f"fewer than {_FEWEST_NOTES} pitched notes")
    # Whole microseconds keep float noise from deciding which side of an edge a note is on.
    time, length = ((span + _PAST_A_TIE).round(6) for span in (start - start[0], end - start))
    whole = max(round(time[-1] / PASSAGE_SECONDS), 1)
    seconds = time[-1] / whole + FRAME
    number = (time / seconds).astype(np.int64)
    starts = run_starts(number).nonzero()[0]
    counts = np.add.reduceat(~is_drum, starts, dtype=np.int64)
    if (number.searchsorted(number[starts], side="right") - starts).max() > _MOST_NOTES_A_PASSAGE:
        raise Undefined(f"a passage has over {_MOST_NOTES_A_PASSAGE:,} notes")
    filled = number[starts[counts >= _FEWEST_NOTES]]
    if not len(filled):
        raise Undefined(f"no passage of {PASSAGE_SECONDS} s has {_FEWEST_NOTES} pitched notes")
    kept = filled[:: -(-len(filled) // _MOST_PASSAGES)]
    place = kept[:-1].searchsorted(number)
    notes = Notes(place, time - number * seconds, length, piece.pitch, piece.program)
    inside = kept[place] == number
    pitched, drums = notes.take(inside & ~is_drum), notes.take(inside & is_drum)
    return Passages(len(kept), seconds, pitched, drums, len(filled) / whole)


def begins_event(times: Array) -> Array:
    """Which of these rising times are not heard together with the one before."""
    begins = np.ones(len(times), dtype=bool)
    begins[1:] = differences(times) > TOGETHER
    return begins


def spans_of(chroma: Array, seconds: float, hop: float) -> Array:
    """`Passages.spans`, from what `Passages.chroma_of` gives."""
    size, step = min(round(seconds / FRAME), chroma.shape[2] - 1), round(hop / FRAME)
    spans = chroma[..., size::step] - chroma[..., :-size:step]
    return np.maximum(spans, 0, out=spans)


def weighted(values: Array, weights: Array) -> Array:
    """The mean along the last axis; 0 where there is no weight."""
    return np.add.reduce(values * weights, -1) / np.maximum(np.add.reduce(weights, -1), 1e-6)


def norms(spans: Array) -> Array:
    return np.sqrt(np.einsum("cps,cps->ps", spans, spans))


def cosines(first: Array, second: Array, first_norms: Array, second_norms: Array) -> tuple[Array, Array]:
    """Between chroma vectors, with a weight that fades to 0 as either falls silent."""
    cosine = np.einsum("cps,cps->ps", first, second) / np.maximum(first_norms * second_norms, 1e-3)
    return cosine, np.minimum(np.minimum(first_norms, second_norms), 1)


def cosines_after(spans: Array, lengths: Array, lag: int) -> tuple[Array, Array]:
    """`cosines` between each span and the one `lag` later. `lengths` are their norms."""
    return cosines(spans[..., lag:], spans[..., :-lag], lengths[:, lag:], lengths[:, :-lag])


def band_peaks(curves: Array, step: float, edges: tuple[float, ...]) -> Array:
    """The highest point of each row between each two lags, in seconds. A band beyond the row has 0."""
    places = [round(edge / step) for edge in edges]
    padded = np.zeros((len(curves), places[-1]))
    padded[:, : curves.shape[1]] = curves[:, : places[-1]]
    return np.maximum.reduceat(padded, places[:-1], axis=1)
