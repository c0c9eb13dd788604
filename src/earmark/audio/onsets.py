"""The moments at which notes and drums start: peaks in the rise of a logarithmic spectrum."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.clip import Clip
from earmark.audio.features import RATE
from earmark.audio.spectra import band_levels
from earmark.core.arrays import Array
from earmark.core.item import feature

_SIZE, _HOP = 1024, 220
_LAG = 2
_HEARD_HZ = (30, 7500)
"""A clip at 16,000 Hz has all of these."""
_PEAK_FRAMES, _MEAN_FRAMES = 3, 10
# Noise rises somewhere in every frame, so a peak must be a multiple of its surroundings.
_TIMES_THE_MEAN, _LEAST_RISE = 1.8, 0.005


@feature
def onsets(clip: Clip) -> Array:
    """In seconds."""
    bands = np.concatenate([*band_levels(clip, _SIZE, _HOP, 12, _HEARD_HZ)])
    rise = np.zeros(len(bands))
    rise[_LAG:] = np.maximum(bands[_LAG:] - bands[:-_LAG], 0).mean(axis=1)
    is_peak = _around(rise, _PEAK_FRAMES).argmax(axis=1) == _PEAK_FRAMES
    stands_out = rise > _TIMES_THE_MEAN * _around(rise, _MEAN_FRAMES).mean(axis=1) + _LEAST_RISE
    return np.flatnonzero(is_peak & stands_out) * _HOP / RATE


def _around(values: Array, reach: int) -> Array:
    return sliding_window_view(np.pad(values, reach, mode="symmetric"), 2 * reach + 1)
