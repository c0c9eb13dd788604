"""Which pitches sound together, how well they keep to a key, and how the harmony moves."""

import numpy as np

from earmark.core.arrays import Array, clamp, expand_ranges
from earmark.midi.hearing.passages import (
    FRAME,
    TOGETHER,
    Features,
    Passages,
    cosines,
    cosines_after,
    norms,
    spans_of,
    weighted,
)
from earmark.midi.theory import PITCH_CLASS, QUALITIES, SCALES, templates

_ANGLES = 2 * np.pi * np.arange(1, 7)[:, None] * np.arange(12) / 12
_FOURIER = np.vstack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_CHORDS = templates(QUALITIES[name] for name in ("maj", "min", "dim", "7", "dim7"))
_CHORDS = (_CHORDS / np.linalg.norm(_CHORDS, axis=1, keepdims=True)).astype(np.float32)
_SCALES = SCALES[::2].astype(np.float32)
# Two pitches by their distance: unison or octave, semitone, tone, third, fourth or fifth, tritone, sixth, sevenths.
_DYADS = np.array([0, 1, 2, 3, 3, 4, 5, 4, 6, 6, 7, 8])[np.arange(128) % 12]
_DYADS[13::12] = 9
_NEIGHBOURS = 12
_CLASS_AND_NEIGHBOURS = (PITCH_CLASS + np.array([[0], [-1], [1]])) % 12


def features(heard: Passages) -> Features:
    found = {f"colour over {seconds} s": _colour(heard, seconds) for seconds in (0.25, 1, 4, 45)}
    found |= {f"chord fit over {seconds} s": _chord_fit(heard, seconds) for seconds in (0.25, 1)}
    found |= {f"outside the key of {seconds} s": _outside_key(heard, seconds) for seconds in (1, 4, 45)}
    found |= {f"change over {seconds} s": _change(heard, seconds) for seconds in (0.25, 0.5, 1, 2)}
    return found | {"dyads": _dyads(heard), "stray notes": _strays(heard), "top against the rest": _top_fit(heard)}


def _product(rows: Array, spans: Array) -> Array:
    return (rows @ spans.reshape(12, -1)).reshape(-1, *spans.shape[1:])


def _colour(heard: Passages, seconds: float) -> Array:
    """The Fourier magnitudes of chroma, which no transposition changes: how triadic, diatonic or chromatic it is."""
    spans = heard.spans(seconds, max(seconds / 2, 0.25))
    total, parts = spans.sum(axis=0), _product(_FOURIER, spans) ** 2
    return weighted(np.sqrt(parts[:6] + parts[6:]) / np.maximum(total, 1e-3), total).T


def _chord_fit(heard: Passages, seconds: float) -> Array:
    spans = heard.spans(seconds, max(seconds / 2, 0.25))
    length = norms(spans)
    return weighted(_product(_CHORDS, spans).max(axis=0) / np.maximum(length, 1e-3), length)


def _outside_key(heard: Passages, seconds: float) -> Array:
    spans = heard.spans(seconds, seconds / 2)
    total = spans.sum(axis=0)
    outside = weighted(1 - _product(_SCALES, spans).max(axis=0) / np.maximum(total, 1e-3), total)
    return np.sqrt(np.maximum(outside, 0) + 0.002)


def _change(heard: Passages, seconds: float) -> Array:
    """The mean and the deviation of the likeness of neighbouring spans."""
    hop = max(seconds / 4, FRAME)
    spans, lag = heard.spans(seconds, hop), round(seconds / hop)
    cosine, weight = cosines_after(spans, norms(spans), lag)
    mean = weighted(cosine, weight)
    return np.array([mean, np.sqrt(weighted((cosine - mean[:, None]) ** 2, weight))]).T


def _dyads(heard: Passages) -> Array:
    """The shares of the intervals between notes that sound together, by the time for which they do."""
    notes, count = heard.notes, len(heard.notes.time)
    clock, index = notes.clock, np.arange(count)
    end = clock + clamp(notes.length, FRAME, 1)
    first, second = expand_ranges(index + 1, np.minimum(clock.searchsorted(end), index + 1 + _NEIGHBOURS))
    # Successive notes that overlap by a hair do not sound together.
    overlap = clamp(np.minimum(end[first], end[second]) - clock[second] - TOGETHER, 0, 0.5)
    dyad = _DYADS[np.abs(notes.pitch[first] - notes.pitch[second])]
    times = heard.table(notes.passage[first], dyad, 10, overlap) + 0.002
    return np.sqrt(times / (times.sum(axis=1, keepdims=True) + 0.5))


def _strays(heard: Passages) -> Array:
    """How many notes are of a class or a pitch that their surroundings hardly use, or use a neighbour of."""
    notes, columns = heard.notes, []
    frame, own = (notes.time / FRAME).astype(np.int64), clamp(notes.length, FRAME, 2) / FRAME
    # Where the running chroma of each note's class, and of the two beside it, begins in the flat array.
    rows = (_CLASS_AND_NEIGHBOURS.take(notes.pitch, axis=1) * heard.count + notes.passage) * (heard.frames + 1)
    for seconds in (1, 4):
        reach = round(seconds / FRAME)
        low, high = np.maximum(frame - reach, 0), np.minimum(frame + reach, heard.frames)
        around = heard.chroma.take(rows + high) - heard.chroma.take(rows + low)
        others, beside = np.maximum(around[0] - own, 0), np.maximum(around[1], around[2])
        columns += [np.exp(-others / own), beside / (around[0] + beside + 1e-3)]
    counts = heard.table(notes.passage, notes.pitch, 128)
    columns.append(1 / counts[notes.passage, notes.pitch])
    return np.sqrt(np.maximum([heard.mean(notes.passage, column) for column in columns], 0)).T


def _top_fit(heard: Passages) -> Array:
    """The likeness of the upper notes' chroma to the lower notes', over a moment and over the passage."""
    upper = heard.chroma_of(heard.notes.take(heard.notes.pitch > heard.mean_pitch + 3))
    lower, columns = heard.chroma - upper, []
    for seconds in (1, 4, 45):
        above, below = (spans_of(side, seconds, seconds / 2) for side in (upper, lower))
        columns.append(weighted(*cosines(above, below, norms(above), norms(below))))
    return np.array(columns).T
