"""How strongly a piece's accents, harmony and drums come back after each distance in beats."""

import numpy as np

from earmark.core.arrays import Array
from earmark.midi.piece import DRUMS, Piece
from earmark.midi.pulse.accents import accents, harmony_change, note_times

SLOTS = 24
"""The parts of a beat in `onset_recurrence`."""


def onset_recurrence(piece: Piece, places: Array) -> Array:
    """For each lag in slots, the share of the accents that have a partner. `places` are the events', in beats."""
    weights = np.exp(0.5 * accents(piece).strength.clip(-2, 2))
    slots = np.bincount(np.rint((places - places[0]) * SLOTS).astype(np.int64), weights)
    return _autocorrelation(np.convolve(slots, [0.5, 1, 0.5])[:, None], 32 * SLOTS)


def pattern_recurrence(piece: Piece, cells: Array, lags: int) -> Array:
    """For each lag in cells, how alike the music is, from -1 to 1. `cells` are the times at which they begin."""
    events, (start, length), count = accents(piece), note_times(piece), len(cells)
    numbers = np.arange(count)
    at = np.rint(np.interp(events.time, cells, numbers)).astype(np.int64)
    cues = [np.bincount(at, np.maximum(cue + 0.5, 0), count) for cue in (events.strength, events.length)]
    cues += [np.bincount(at, np.maximum(cue, 0), count) for cue in (events.depth, events.kick, events.snare)]

    cell = np.rint(np.interp(start, cells, numbers)).astype(np.int64)
    change, has_begun, _ = harmony_change(piece, cell, count, 4)
    has_notes = np.bincount(cell, (piece.program != DRUMS) * length, count) > 0
    signals = np.column_stack([*cues, change * has_begun * has_notes])
    signals -= signals.mean(axis=0)
    # The floor keeps a cue that hardly varies from being blown up into a pattern.
    return _autocorrelation(signals / (signals.std(axis=0) + 0.1), lags)


def _autocorrelation(signals: Array, lags: int) -> Array:
    """Summed over the columns, with 1 at lag 0. A lag that fewer than a third of the rows can show is NaN."""
    count = len(signals)
    size = 1 << (count + lags).bit_length()
    sums = np.fft.irfft((np.abs(np.fft.rfft(signals, size, axis=0)) ** 2).sum(axis=1))[:lags]
    pairs = count - np.arange(lags)
    means = sums / np.where(3 * pairs >= count, pairs, np.nan)
    return (means / max(means[0], 1e-9)).round(9)


def mean_at(recurrence: Array, lags: Array) -> float:
    """Over the lags that the piece is long enough for; 0 without one."""
    index = np.rint(lags).astype(np.int64)
    values = recurrence[index[index < len(recurrence)]]
    values = values[~np.isnan(values)]
    return float(values.mean()) if len(values) else 0.0
