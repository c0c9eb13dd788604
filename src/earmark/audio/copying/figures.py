"""Figures of four peaks, which propose where a clip may follow a training clip.

A figure is a strong peak and three of the highest that follow it. Its key holds their intervals and the ratios of
their delays, which a change of pitch or tempo leaves alone, and last the first peak's band of pitch.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array
from earmark.stats.compiled import compiled

STORED, SOUGHT = 4, 6
"""How many of the following peaks figures are drawn from. A query takes more, since noise reorders them."""
BAND = 250
"""Cents. A query looks in the bands next to its own too, so this is the greatest shift that is sure to be sought."""
_BANDS = 32
_SOONEST, _LATEST = 0.06, 1.0
_SEMITONES = 18
_STEPS = 6


class Figures(NamedTuple):
    """anchor: the first peak's place. span: the delay of the last, in 255ths of the longest allowed."""

    key: Array
    anchor: Array
    span: Array


def figures_of(fingerprint: Array, followers: int, first: int = 0, stop: int | None = None) -> Figures:
    """The figures that begin at the peaks from `first` to `stop`."""
    anchors = first + np.flatnonzero(fingerprint[first:stop, 2])
    rows = _figures(fingerprint, anchors, np.array(list(combinations(range(followers), 3))))
    return Figures(rows[:, 0].copy(), rows[:, 1].copy(), rows[:, 2].astype(np.uint8))


@compiled
def _figures(fingerprint: Array, anchors: Array, choices: Array) -> Array:
    time, pitch, level = fingerprint[:, 0], fingerprint[:, 1], fingerprint[:, 3]
    rows, count = np.empty((len(anchors) * len(choices), 3), np.int32), 0
    for anchor in anchors:
        near = np.arange(np.searchsorted(time, time[anchor] + _SOONEST), np.searchsorted(time, time[anchor] + _LATEST))
        near = near[np.abs(pitch[near] - pitch[anchor]) < 100 * _SEMITONES]
        near = near[np.argsort(-level[near])[: choices.max() + 1]]
        delays, intervals = time[near] - time[anchor], np.rint((pitch[near] - pitch[anchor]) / 100) + _SEMITONES
        # The notes of a chord come in any order of time, so the peaks are ordered by interval first.
        order = np.argsort(intervals + delays / (2 * _LATEST))
        delays, intervals = delays[order], intervals[order]
        for choice in choices:
            if choice[2] < len(near):
                key, span = 0, max(delays[choice[0]], delays[choice[1]], delays[choice[2]])
                for peak in choice:
                    key = key * (2 * _SEMITONES + 1) + int(intervals[peak])
                    key = key * (_STEPS + 1) + round(_STEPS * delays[peak] / span)
                rows[count] = key * _BANDS + int(pitch[anchor] / BAND) + 1, anchor, round(255 * span / _LATEST)
                count += 1
    return rows[:count]
