"""Tempo and meter from beats."""

from typing import NamedTuple

import numpy as np

from earmark.audio import beats
from earmark.audio.clip import Clip
from earmark.audio.controls import SAME_BEAT_SECONDS
from earmark.audio.spectra import at_standard_level
from earmark.core.arrays import Array
from earmark.core.item import feature

_NEAR_THE_MEDIAN = 0.15
_FEWEST_GAPS = 2
_LEAST_BEAT_PROBABILITY = 0.17
"""The decoder finds beats in noise too, where their mean probability stays under this."""


class Pulse(NamedTuple):
    """Beats a minute, the seconds for which they hold, and the usual beats a bar if a whole bar is marked."""

    tempo: float
    seconds: float
    beats_a_bar: int | None


def pulse_in(times: Array, downbeats: Array) -> Pulse | None:
    """One gap is only as exact as a frame, 3% of a fast beat, so the tempo is the mean of the gaps near the median."""
    gaps = np.diff(times)
    if len(gaps := gaps[gaps > 0]) < _FEWEST_GAPS:
        return None
    steady = gaps[abs(gaps / np.sort(gaps)[len(gaps) // 2] - 1) <= _NEAR_THE_MEDIAN]
    bars = np.diff(times.searchsorted(downbeats - SAME_BEAT_SECONDS))
    return Pulse(60 / float(steady.mean()), float(steady.sum()), int(np.bincount(bars).argmax()) if len(bars) else None)


@feature
def pulse_of(clip: Clip, tracker: str) -> Pulse | None:
    """None if no beat stands out. Unlike `beats_of`, it hears the clip at the standard level."""
    from earmark.audio.beats.networks import load

    network = load(tracker)
    probabilities = network.probabilities(at_standard_level(clip))
    times, places = beats.decode(probabilities, network.frame_rate, tracker)
    at_beats = probabilities[np.rint(times * network.frame_rate).astype(np.int64)].sum(axis=1)
    if not len(times) or at_beats.mean() < _LEAST_BEAT_PROBABILITY:
        return None
    return pulse_in(times, times[places == 1])
