"""The strongest peaks of a spectrogram. They stay in place under noise, lossy coding and changes of level."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.fft import rfft

from earmark.audio.clip import Clip, frame_blocks, length_at, sample_blocks
from earmark.core.arrays import Array
from earmark.core.errors import Undefined
from earmark.stats.compiled import compiled

_RATE, _SIZE, _HOP = 8000, 1024, 128
_LOW_BIN, _HIGH_BIN = 8, 448
"""62.5 to 3,500 Hz, which every usual sample rate and codec keeps."""
_FRAMES, _BINS = 4, 3
"""A peak is the highest point within this many frames and bins."""
_SILENCE = -100.0
_RANGE = 60.0
"""Decibels below a frame's highest bin, past which a peak may be mere leakage or rounding."""
_RISE = 0.5
"""Decibels by which a peak stands above some frame beside it. A steady tone has no moment of its own."""
_TILT = 2.0
"""Decibels an octave in favour of high peaks, since the bass would otherwise take every place."""
_KEPT, _STRONG = 40, 12
"""A peak is kept, or is strong, if it ranks so high in the second before it or in the second after it.
Asking only one side keeps a quiet passage's peaks next to a loud one."""
_LEAST_DENSITY = 6


class Peaks(NamedTuple):
    """In order of time.

    time: in seconds.
    pitch: in cents above the lowest bin.
    density: for a strong peak, how many strong ones a second there are around it; for a weak one, 0.
    """

    time: Array
    pitch: Array
    density: Array

    @classmethod
    def of(cls, fingerprint: Array) -> Self:
        time, pitch, density, _ = fingerprint.T
        return cls(time.astype(np.float32), pitch.astype(np.int16), density.astype(np.uint8))

    def part(self, which: slice | Array) -> "Peaks":
        return Peaks(self.time[which], self.pitch[which], self.density[which])

    def between(self, start: float, end: float) -> "Peaks":
        # With bounds of another type, NumPy would convert all the times for each search.
        return self.part(slice(*self.time.searchsorted(np.array([start, end], np.float32))))

    @property
    def seconds(self) -> Array:
        """The time that each stands for. Strong peaks share it out, but a lone one cannot stand for long."""
        return (self.density > 0) / np.maximum(self.density, _LEAST_DENSITY)


def fingerprint(clip: Clip) -> Array:
    """For each peak: the columns of `Peaks`, with time in the file's seconds, and then its level in decibels."""
    found, loudest, first_frame = [], _SILENCE, 0
    for levels in _spectrogram(clip):
        found.append(_summits(levels) + np.array([first_frame, 0, 0]))
        loudest, first_frame = max(loudest, levels.max()), first_frame + len(levels) - 2 * _FRAMES
    if loudest <= _SILENCE:
        raise Undefined("silent")
    summits = np.concatenate(found)
    frames, bins, level = summits[np.argsort(summits[:, 0], kind="stable")].T
    time, octaves = (frames * _HOP / _RATE).clip(0, clip.seconds), np.log2(bins / _LOW_BIN)
    level = level + _TILT * octaves
    rank = _ranks(time, level)
    is_strong, density = rank < _STRONG, np.zeros(len(time))
    density[is_strong] = _densities(time[is_strong])
    return np.column_stack([time + clip.origin, np.rint(1200 * octaves), density, level])[rank < _KEPT].astype("f4")


def _spectrogram(clip: Clip) -> Iterator[Array]:
    """Blocks of frames in decibels below full scale, each with `_FRAMES` of its neighbours' at both ends."""
    window = (np.hanning(_SIZE + 1)[:-1] * 4 / _SIZE).astype(np.float32)
    count, before = length_at(clip, _RATE) // _HOP + 1 + 2 * _FRAMES, _SIZE // 2 + _FRAMES * _HOP
    levels = np.empty((0, _HIGH_BIN + _BINS), np.float32)
    for frames in frame_blocks(sample_blocks(clip, _RATE), _SIZE, _HOP, count, before):
        magnitudes = np.abs(rfft(frames * window)[:, : _HIGH_BIN + _BINS])
        levels = np.concatenate([levels[-2 * _FRAMES :], 20 * np.log10(magnitudes + np.float32(1e-10))])
        if len(levels) > 2 * _FRAMES:
            yield levels


@compiled
def _summits(levels: Array) -> Array:
    """Rows of frame (counted from the end of the margin), bin and level. The first two are fractional."""
    found, count = np.empty((levels.size // 4, 3)), 0
    for frame in range(_FRAMES, len(levels) - _FRAMES):
        floor = max(_SILENCE, levels[frame].max() - _RANGE)
        for bin_ in range(_LOW_BIN, _HIGH_BIN):
            level = levels[frame, bin_]
            below, above = levels[frame, bin_ - 1], levels[frame, bin_ + 1]
            before, after = levels[frame - 1, bin_], levels[frame + 1, bin_]
            if level <= max(floor, below, before) or level < max(above, after):
                continue
            around = levels[frame - _FRAMES : frame + _FRAMES + 1, bin_ - _BINS : bin_ + _BINS + 1]
            if level == around.max() and level - around[:, _BINS].min() >= _RISE:
                found[count, 0] = frame - _FRAMES + _vertex(before, level, after)
                found[count, 1] = bin_ + _vertex(below, level, above)
                found[count, 2] = level
                count += 1
    return found[:count]


@compiled
def _vertex(before: float, top: float, after: float) -> float:
    """Where the parabola through three values is highest, in steps from the middle one."""
    return 0.5 * (after - before) / ((top - before) + (top - after))


@compiled
def _ranks(time: Array, level: Array) -> Array:
    """The number of higher peaks in the second before each or the second after it, whichever is less."""
    firsts, stops = np.searchsorted(time, time - 1), np.searchsorted(time, time + 1)
    ranks = np.empty(len(time), np.int64)
    for at in range(len(time)):
        ranks[at] = min((level[firsts[at] : at] > level[at]).sum(), (level[at : stops[at]] > level[at]).sum())
    return ranks


def _densities(time: Array) -> Array:
    """The greater of two spans' rates. One second flatters each chord of a slow piece, and two a lone sound."""
    rates = [(time.searchsorted(time + span / 2) - time.searchsorted(time - span / 2)) / span for span in (1, 2)]
    return np.maximum(*rates).clip(1, 255).astype(int)
