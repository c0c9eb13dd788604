"""Mel filters, and the log-mel spectrograms that CLAP and VGGish were trained on.

Both are float64 until the end: the empty bands of upsampled sound lie below the rounding noise of a float32 FFT.
"""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.clip import frame_blocks
from earmark.core.arrays import Array

CLAP_RATE, VGGISH_RATE = 48_000, 16_000
BANDS = 64
PATCH_FRAMES, VGGISH_FRAME, VGGISH_HOP = 96, 400, 160
_PATCHES_A_BATCH = 16
_FRAMES_IN_CACHE = 64


def clap_mel(samples: Array, low: float, high: float, slaney: bool) -> Array:
    """Decibels, (frames, 64), of one window."""
    frames = sliding_window_view(np.pad(samples, 512, mode="reflect"), 1024)[::480]
    filters = _clap_filters(low, high, slaney)
    power = [
        (spectrum.real**2 + spectrum.imag**2) @ filters
        for at in range(0, len(frames), _FRAMES_IN_CACHE)
        for spectrum in [np.fft.rfft(frames[at : at + _FRAMES_IN_CACHE] * _hann(1024))[:, : len(filters)]]
    ]
    return (10 * np.log10(np.maximum(np.concatenate(power), 1e-10))).astype(np.float32)


def vggish_patches(blocks: Iterable[Array], step: int, count: int) -> Iterator[Array]:
    """`count` patches, one every `step` frames, in batches of shape (up to 16, 96, 64)."""
    filters = _triangles(_htk(np.fft.rfftfreq(512, 1 / VGGISH_RATE)), np.linspace(_htk(125.0), _htk(7500.0), BANDS + 2))
    frames = frame_blocks(blocks, VGGISH_FRAME, VGGISH_HOP, (count - 1) * step + PATCH_FRAMES)
    pending = np.empty((0, BANDS), np.float32)
    for block in frames:
        magnitudes = np.abs(np.fft.rfft(block * _hann(VGGISH_FRAME), 512))
        pending = np.concatenate([pending, np.log(magnitudes @ filters + 0.01)], dtype=np.float32)
        while (size := min(count, _PATCHES_A_BATCH)) and len(pending) >= (size - 1) * step + PATCH_FRAMES:
            yield np.stack([pending[at * step :][:PATCH_FRAMES] for at in range(size)])
            pending, count = pending[size * step :], count - size


@cache
def _hann(size: int) -> Array:
    return np.hanning(size + 1)[:-1]


def _htk(hertz: Array | float) -> Array:
    """The mel scale, up to a factor."""
    return np.log1p(np.divide(hertz, 700))


def _triangles(positions: Array, edges: Array) -> Array:
    return np.stack([np.interp(positions, edges[at : at + 3], [0, 1, 0]) for at in range(len(edges) - 2)], axis=1)


@cache
def _clap_filters(low: float, high: float, slaney: bool) -> Array:
    """Triangles in hertz for the bins below `high`."""
    hertz = np.fft.rfftfreq(1024, 1 / CLAP_RATE)
    hertz = hertz[hertz < high]
    if not slaney:
        return _triangles(hertz, 700 * np.expm1(np.linspace(_htk(low), _htk(high), BANDS + 2)))
    return slaney_filters(hertz, low, high, BANDS)


def slaney_filters(hertz: Array, low: float, high: float, bands: int) -> Array:
    """Triangles of unit area, on a scale that is linear up to 1 kHz."""
    growth = np.log(6.4) / 27
    first, last = (0.015 * end if end < 1000 else 15 + np.log(end / 1000) / growth for end in (low, high))
    mels = np.linspace(first, last, bands + 2)
    edges = np.where(mels < 15, mels / 0.015, 1000 * np.exp(growth * (mels - 15)))
    return _triangles(hertz, edges) * 2 / (edges[2:] - edges[:-2])
