"""A song's loudness and onset strength over time, which charts are compared with."""

from functools import cache
from typing import NamedTuple

import numpy as np

from earmark.audio.clip import Clip
from earmark.audio.features import FRAME_RATE, RATE, SIZE, frames, power_spectrum
from earmark.audio.mel import slaney_filters
from earmark.core.arrays import Array
from earmark.core.item import feature


class Envelopes(NamedTuple):
    """For each frame: the mean mel power, and the summed rise in each band's log power."""

    power: Array
    flux: Array
    rate: float = FRAME_RATE


@feature
def envelopes(clip: Clip) -> Envelopes:
    power, flux = [], []
    previous = None
    for block in frames(clip):
        mel = power_spectrum(block) @ _mel_filters()
        level = 10 * np.log10(np.maximum(mel, 1e-10))
        rise = np.diff(level, axis=0, prepend=level[:1] if previous is None else previous)
        power.append(mel.mean(axis=1))
        flux.append(np.maximum(rise, 0).sum(axis=1))
        previous = level[-1:]
    return Envelopes(np.concatenate(power), np.concatenate(flux))


@cache
def _mel_filters() -> Array:
    return slaney_filters(np.fft.rfftfreq(SIZE, 1 / RATE), 0, RATE / 2, 128).astype(np.float32)
