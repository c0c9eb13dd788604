"""A clip at one standard level, and its spectrum in logarithmic bands. What is heard in them ignores its gain."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from earmark.audio import levels
from earmark.audio.clip import Clip, frame_blocks, length_at, sample_blocks
from earmark.audio.features import RATE
from earmark.core.arrays import Array

_STANDARD_RMS = 0.12
"""About -18 dBFS, as in the recordings that the networks learnt from."""


@dataclass(frozen=True)
class _Amplified:
    clip: Clip
    gain: float

    def __iter__(self) -> Iterator[Array]:
        return (block * self.gain for block in sample_blocks(self.clip, self.clip.rate))


def standard_gain(clip: Clip) -> float:
    """What brings the clip's sounding frames to the standard level. An inaudible clip becomes silent."""
    power = levels.frame_power(clip)[levels.sounding(clip)]
    return _STANDARD_RMS / float(power.mean(dtype=float)) ** 0.5 if len(power) else 0.0


def at_standard_level(clip: Clip) -> Clip:
    return replace(clip, source=_Amplified(clip, standard_gain(clip)))


def band_levels(clip: Clip, size: int, hop: int, per_octave: int, hertz: tuple[int, int]) -> Iterable[Array]:
    """Blocks of log magnitudes at the standard level, with a row for each centred frame at 22,050 Hz."""
    from scipy.fft import rfft

    from earmark.audio.beats.features import filter_bank, filtered

    bank = filter_bank(RATE, size, per_octave, *hertz)
    # Twice the gain gives the magnitudes of a window as long at 44,100 Hz.
    window = (2 * standard_gain(clip) * np.hanning(size)).astype(np.float32)
    for frames in frame_blocks(sample_blocks(clip, RATE), size, hop, -(-length_at(clip, RATE) // hop), size // 2):
        yield np.log10(1 + filtered(rfft(frames * window).view(np.float32), *bank))
