"""When notes start, how long they last, and whether there is a pulse."""

from bisect import bisect_left
from functools import cache

import numpy as np

from earmark.core.arrays import Array, differences
from earmark.midi.hearing.passages import Features, Passages, band_peaks

_STEP = 0.025
_BLUR = 0.035
"""Seconds. A player's unevenness is well within it, and a generator's jitter is not."""
_SHORT_SECONDS = 4
_FAST_SIZES = sorted(2**twos * 3**threes * 5**fives for twos in range(13) for threes in range(8) for fives in range(6))


def features(heard: Passages) -> Features:
    notes, events = heard.notes, heard.events
    within = events.passage[1:] == events.passage[:-1]
    passage, gap = events.passage[1:][within], differences(events.time)[within]
    ratio = np.abs(differences(np.log2(gap + 0.05)))
    # Gaps within about a third of each other are heard as equal.
    uneven = np.abs(differences(gap)) / np.minimum(gap[1:], gap[:-1])
    rates = [heard.counts(side.passage) / heard.seconds for side in (notes, events)]
    sounded = heard.spans(0.25, 0.25).sum(axis=0) / 2
    return {
        "density": np.log(np.column_stack([*rates, sounded.mean(axis=1) + 0.1])),
        "gaps": np.sqrt(heard.soft_shares(passage, np.log2(gap / 0.06), 7) + 0.01),
        "gap ratios": np.sqrt(heard.soft_shares(passage[1:], 2 * (ratio - 0.3), 4) + 0.01),
        "evenness": heard.mean(passage[1:], np.exp(-((uneven / 0.4) ** 4))),
        "lengths": np.sqrt(heard.soft_shares(notes.passage, np.log2(notes.length / 0.06 + 1) / 1.5, 5) + 0.01),
        "rests": np.sqrt(np.maximum(1 - sounded, 0).mean(axis=1) + 0.01),
        "pulse": _pulse(heard),
    }


def _pulse(heard: Passages) -> Array:
    """The peaks of the onsets' autocorrelation over the passage, and over stretches too short for rubato."""
    width, size = int(heard.seconds / _STEP) + 2, round(_SHORT_SECONDS / _STEP)
    curve = heard.spread(heard.notes.passage, heard.notes.time / _STEP, width).astype(np.float32)
    stretches = _padded(curve, width + -width % size).reshape(-1, size)
    short = band_peaks(_autocorrelation(stretches), _STEP, (0.15, 0.6, 2)).reshape(heard.count, -1, 2)
    weights = np.minimum(stretches.sum(axis=1), 8).reshape(heard.count, -1, 1)
    local = (short * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1)
    return np.hstack([local, band_peaks(_autocorrelation(curve), _STEP, (0.15, 0.6, 1.5, 4, 12))])


def _autocorrelation(curves: Array) -> Array:
    """Of the blurred curves, without their slow swells."""
    width = curves.shape[1]
    size = _FAST_SIZES[bisect_left(_FAST_SIZES, width * 3 // 2)]
    # NumPy transforms several rows at once, and in float32, only if they are padded already and it has to scale them.
    spectra = np.fft.rfft(_padded(curves - curves.mean(axis=1, keepdims=True), size), norm="ortho")
    products = np.fft.irfft(((spectra.real**2 + spectra.imag**2) * _passed(size)).astype(np.complex64), size)
    return products[:, : width // 2] / np.maximum(products[:, :1], 1e-6 / size)


@cache
def _passed(size: int) -> Array:
    """The share of the power at each frequency that is neither blurred away nor a slow swell."""
    hertz = np.fft.rfftfreq(size, _STEP)
    return (np.exp(-((2 * np.pi * _BLUR * hertz) ** 2)) * (1 - np.exp(-((hertz / 0.5) ** 2)))).astype(np.float32)


def _padded(rows: Array, width: int) -> Array:
    padded = np.zeros((len(rows), width), rows.dtype)
    padded[:, : rows.shape[1]] = rows
    return padded
