"""Melody and dynamics curves, on Music ControlNet's frames: 22,050 Hz, a window of 2048 and a hop of 256."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from earmark.audio.clip import Clip, frame_blocks, length_at, sample_blocks
from earmark.core.arrays import Array
from earmark.core.errors import Undefined
from earmark.core.item import feature

RATE, SIZE, HOP = 22_050, 2048, 256
FRAME_RATE = RATE / HOP
NO_CLASS = -1
SMOOTHING = 87

_WINDOW = np.hanning(SIZE + 1)[:-1].astype(np.float32)
_SUM_AND_ALTERNATING = np.column_stack([_WINDOW, _WINDOW * np.resize(np.array([1, -1], np.float32), SIZE)])
# Resampling leaves digital silence about this far from zero: some 130 dB down.
_SILENT_ENERGY = 1e-7
_SOLVED_AT_ONCE = 2**13  # Few enough samples to stay in a CPU's cache.


def frame_count(clip: Clip) -> int:
    return 1 + length_at(clip, RATE) // HOP


def frames(clip: Clip, blocks: Iterable[Array] | None = None) -> Iterator[Array]:
    """Blocks of centred frames of the clip, or of a filtered copy of it."""
    blocks = sample_blocks(clip, RATE) if blocks is None else blocks
    return frame_blocks(blocks, SIZE, HOP, frame_count(clip), SIZE // 2)


def power_spectrum(block: Array) -> Array:
    from scipy.fft import rfft

    squares = np.square(rfft(block * _WINDOW).view(np.float32))
    return squares[:, ::2] + squares[:, 1::2]


@feature
def frame_energy(clip: Clip) -> Array:
    """Each frame's power spectrum summed over frequency, by Parseval's theorem and so without an FFT."""
    energies = []
    for view in frames(clip):
        block = np.ascontiguousarray(view)
        edges = (block @ _SUM_AND_ALTERNATING).astype(float)
        energies.append((SIZE * (np.square(block) @ _WINDOW**2).astype(float) + (edges**2).sum(axis=1)) / 2)
    return np.concatenate(energies)


@feature
def dynamics(clip: Clip, count: int | None = None) -> Array:
    """Energy in dB, through a Savitzky-Golay filter of order 2 and one second, fitted as is at the edges.

    count: take only that many frames, so that what follows is not smoothed into them.
    """
    level = 10 * np.log10(np.maximum(frame_energy(clip)[:count], 1e-10))
    if len(level) < SMOOTHING:
        raise Undefined("shorter than the 1 s over which dynamics are smoothed")
    fit, half = _quadratic_fit(), SMOOTHING // 2
    middle = np.convolve(level, fit[half], mode="valid")
    return np.concatenate([fit[:half] @ level[:SMOOTHING], middle, fit[half + 1 :] @ level[-SMOOTHING:]])


@feature
def melody(clip: Clip) -> Array:
    """The strongest pitch class of each frame above 261.2 Hz, at A440; NO_CLASS where it is silent."""
    filtered = frames(clip, _high_pass(sample_blocks(clip, RATE)))
    classes = np.concatenate(
        [(power_spectrum(block) @ chroma_filters(RATE, SIZE)).argmax(axis=1) for block in filtered]
    )
    return np.where(frame_energy(clip) > _SILENT_ENERGY, classes, NO_CLASS)


@cache
def _quadratic_fit() -> Array:
    powers = np.vander(np.linspace(-1, 1, SMOOTHING), 3)
    return powers @ np.linalg.pinv(powers)


@cache
def chroma_filters(rate: int, size: int) -> Array:
    """Ellis's chroma filters: a Gaussian around each class, weighted towards octave 5 with a width of 2 octaves."""
    above_a0 = 12 * np.log2(np.arange(1, size // 2 + 2) * rate / size / 27.5)
    above_a0 = np.concatenate([[above_a0[0] - 18], above_a0])
    semitones, widths = above_a0[:-1, None], np.maximum(np.diff(above_a0), 1)[:, None]
    from_class = (semitones - 3 - np.arange(12) + 6) % 12 - 6
    weights = np.exp(-2 * (from_class / widths) ** 2)
    weights *= np.exp(-0.5 * ((semitones / 12 - 5) / 2) ** 2) / np.linalg.norm(weights, axis=1, keepdims=True)
    return np.where(weights > 1e-12, weights, 0).astype(np.float32)  # Denormal numbers are slow.


def _high_pass(blocks: Iterable[Array]) -> Iterator[Array]:
    """A second-order Butterworth filter at 261.2 Hz, in one causal pass.

    Its feedback is a banded triangular system, which BLAS solves; `scipy.signal` takes a second to import.
    """
    from scipy.linalg.blas import dtbsv

    warped = np.tan(np.pi * 261.2 / RATE)
    gain = 1 / (1 + np.sqrt(2) * warped + warped**2)
    a1, a2 = 2 * (warped**2 - 1) * gain, (1 - np.sqrt(2) * warped + warped**2) * gain
    band = np.tile([1, a1, a2], (_SOLVED_AT_ONCE + 2, 1))
    inputs, outputs = np.zeros(2), np.zeros(2)
    for block in blocks:
        filtered = np.empty_like(block)
        for at in range(0, len(block), _SOLVED_AT_ONCE):
            inputs = np.concatenate([inputs[-2:], block[at : at + _SOLVED_AT_ONCE]])
            # The offset keeps a decay into silence from reaching denormal numbers.
            driven = np.concatenate([[outputs[-2], outputs[-1] + a1 * outputs[-2]], gain * np.diff(inputs, 2) + 1e-14])
            outputs = dtbsv(2, band[: len(driven)].T, driven, lower=1, diag=1)
            filtered[at : at + _SOLVED_AT_ONCE] = outputs[2:]
        yield filtered
