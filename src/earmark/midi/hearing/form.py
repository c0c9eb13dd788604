"""What returns, and whether one moment leads to the next."""

import numpy as np

from earmark.core.arrays import Array, clamp, differences, expand_ranges
from earmark.midi.hearing.passages import (
    APART,
    Features,
    Notes,
    Passages,
    band_peaks,
    begins_event,
    cosines_after,
    norms,
    weighted,
)

_STEP = 0.05
_RETURNS_TRIED = 24
_LAGS = (0.6, 1.4, 3, 6, 12, 20)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def features(heard: Passages) -> Features:
    events, (passage, _, top) = heard.events, heard.outer_lines[0]
    return {
        "returning figures": _returning(heard, passage, top, (1, 2, 3, 4, 6, 10)),
        "returning shapes": _returning(heard, passage[1:], clamp(differences(top), -12, 12) + 12, (3, 5, 8)),
        "returning chords": _returning(heard, events.passage, events.classes, (1, 2, 3, 6, 12, 24)),
        "returning notes": _returning(heard, heard.notes.passage, heard.pitches, (2, 3, 4, 6)),
        "recurrence": recurrence(heard, heard.notes),
        "likeness by distance": _likeness(heard),
        "drift": _drift(heard),
    }


def _returning(heard: Passages, passage: Array, symbols: Array, sizes: tuple[int, ...]) -> Array:
    """For each size, the share of the runs of that many symbols that have been heard before in the passage."""
    symbols, codes, high = symbols.astype(np.uint64), np.ones(len(symbols) + 1, dtype=np.uint64), passage << 48
    shares = []
    for size in range(1, sizes[-1] + 1):
        codes = (codes[:-1] + symbols[size - 1 :]) * _MIXER
        if size in sizes:
            # A run's hash fills the low bits and its passage the high ones, so one sort finds every repeat.
            keys = high[: len(codes)] | (codes >> np.uint64(16)).view(np.int64)
            keys.sort()
            repeats = (keys[1:] == keys[:-1]).nonzero()[0]
            shares.append(heard.counts(passage[repeats]) / np.maximum(heard.counts(passage[1 : len(codes)]), 1))
    # A little repetition is far from none, and much is near to very much.
    return np.sqrt(np.array(shares).T + 0.002)


def recurrence(heard: Passages, notes: Notes) -> Array:
    """For each band of lags, the greatest share of the notes that come again at one lag, beyond the usual share."""
    lane = notes.passage << 7 | notes.pitch
    order = lane.astype(np.uint16).argsort(kind="stable")
    passage, axis = notes.passage[order], (notes.time + lane * APART)[order]
    once = begins_event(axis)  # Two instruments in unison are one note.
    passage, axis = passage[once], axis[once]
    after = np.arange(1, len(axis) + 1)
    first, second = expand_ranges(after, np.minimum(axis.searchsorted(axis + _LAGS[-1]), after + _RETURNS_TRIED))
    width = round(_LAGS[-1] / _STEP)
    counts = heard.spread(passage[first], (axis[second] - axis[first]) / _STEP, width)
    room = np.maximum(1 - np.arange(width) * _STEP / heard.seconds, 0.3)
    shares = counts / room / np.maximum(heard.counts(passage), 1)[:, None]
    return band_peaks(3 * _above_surroundings(shares), _STEP, _LAGS)


def _above_surroundings(rows: Array) -> Array:
    """The mean of 3 places less that of 31, with each row mirrored at its ends. SciPy's filters are slow to import."""
    sums = np.hstack([rows[:, 15::-1], rows, rows[:, :-16:-1]]).cumsum(axis=1)
    return (sums[:, 17:-14] - sums[:, 14:-17]) / 3 - (sums[:, 31:] - sums[:, :-31]) / 31


def _likeness(heard: Passages) -> Array:
    """How alike the harmony of two moments is, by the time between them."""
    spans = heard.spans(2, 0.5)
    lengths, longest = norms(spans), max(spans.shape[2] - 4, 1)
    return np.array([weighted(*cosines_after(spans, lengths, min(lag, longest))) for lag in (4, 8, 16, 32)]).T


def _drift(heard: Passages) -> Array:
    """How density, height and width change between neighbouring moments, and between distant ones."""
    notes, width = heard.notes, int(heard.seconds * 2) + 2
    height = notes.pitch - heard.mean_pitch
    moments = [heard.spread(notes.passage, 2 * notes.time, width, weights) for weights in (None, height, height**2)]
    sums = np.cumsum(moments, axis=2)
    size = min(3, width - 1)
    count, first, second = sums[..., size:] - sums[..., :-size]
    mean = first / (count + 0.5)
    curves = np.array(
        [np.log(np.maximum(count, 0) + 1), mean / 6, np.sqrt(np.maximum(second / (count + 0.5) - mean**2, 0)) / 4]
    )
    changes = []
    for lag in (3, 6, 12, 24):
        lag = min(lag, curves.shape[2] // 2)
        change = np.abs(curves[..., lag:] - curves[..., : curves.shape[2] - lag])
        changes.append(change.sum(axis=2) / change.shape[2])
    return np.log(np.concatenate(changes).T + 0.05)
