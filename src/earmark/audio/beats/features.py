"""What both networks hear: log magnitudes in logarithmic bands, and how much each has just risen."""

from functools import cache

import numpy as np
from scipy.fft import rfft

from earmark.audio.clip import Clip, frame_blocks, length_at, sample_blocks
from earmark.core.arrays import Array, distinct
from earmark.stats.compiled import compiled

HOP = 441
_HEARD_HZ = (30, 17_000)


def spectral_features(clip: Clip, rate: int, branches: tuple[tuple[int, int, int], ...]) -> Array:
    """A row for each frame. A branch is (window size, bands an octave, frames between the two sides of a rise)."""
    count = -(-length_at(clip, rate) // HOP)
    banks = [filter_bank(rate, size, per_octave, *_HEARD_HZ) for size, per_octave, _ in branches]
    features = np.zeros((count, 2 * sum(len(triangles) for _, triangles in banks)), np.float32)
    column = 0
    for (size, _, lag), (corners, triangles) in zip(branches, banks, strict=True):
        levels, rises = np.hsplit(features[:, column : column + 2 * len(triangles)], 2)
        column += 2 * len(triangles)
        window, at = np.hanning(size).astype(np.float32), 0
        for frames in frame_blocks(sample_blocks(clip, rate), size, HOP, count, size // 2):
            bands = filtered(rfft(frames * window).view(np.float32), corners, triangles)
            end, first = at + len(frames), max(at, lag)
            levels[at:end] = np.log10(1 + bands)
            if first < end:
                rises[first:end] = np.maximum(levels[first:end] - levels[first - lag : end - lag], 0)
            at = end
    return features


@cache
def filter_bank(rate: int, size: int, per_octave: int, lowest_hz: int, highest_hz: int) -> tuple[Array, Array]:
    """The bins of the triangles' corners, and each triangle's weights from its first corner on."""
    hertz = 440 * 2 ** (np.arange(-4 * per_octave, 6 * per_octave) / per_octave)
    hertz = hertz[(hertz >= lowest_hz) & (hertz <= highest_hz)]
    bins = size // 2
    corners = distinct(np.minimum(np.rint(hertz * 2 * bins / rate), bins - 1).astype(np.int64))
    offsets = np.arange((corners[2:] - corners[:-2]).max())
    triangles = np.array(
        [np.interp(corners[i] + offsets, corners[i : i + 3], (0, 1, 0)) for i in range(len(corners) - 2)]
    )
    return corners, (triangles / triangles.sum(axis=1, keepdims=True)).astype(np.float32)


@compiled
def filtered(spectra: Array, corners: Array, triangles: Array) -> Array:
    """Filtered magnitudes of spectra whose real and imaginary parts alternate."""
    bands = np.empty((len(spectra), len(triangles)), np.float32)
    magnitudes = np.empty(corners[-1], np.float32)
    for frame in range(len(spectra)):
        for k in range(len(magnitudes)):
            real, imaginary = spectra[frame, 2 * k], spectra[frame, 2 * k + 1]
            magnitudes[k] = np.sqrt(real * real + imaginary * imaginary)
        for band in range(len(triangles)):
            covered, total = magnitudes[corners[band] : corners[band + 2]], np.float32(0)
            for k in range(len(covered)):
                total += covered[k] * triangles[band, k]
            bands[frame, band] = total
    return bands
