"""The time in which a chart keeps its player busy, and the time in which its song asks for that."""

from typing import NamedTuple

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.song import Song
from earmark.chart.timing_map import EDGE
from earmark.core.arrays import Array, covered, percentile
from earmark.core.item import feature

LONGEST_PAUSE = 5
"""Seconds. A longer gap between objects is a break."""
_LONGEST_ROLL = 10
_QUIETEST = 1e-4
"""Of the song's loud frames' power: 40 dB below."""


class Stretches(NamedTuple):
    """Spans of seconds, in order and apart."""

    starts: Array
    ends: Array

    @classmethod
    def joining(cls, starts: Array, ends: Array, pause: float) -> "Stretches":
        """Spans that are sorted by start, joined across every gap of up to `pause`."""
        reach = np.maximum.accumulate(ends)
        is_break = starts[1:] - reach[:-1] > pause
        return cls(
            np.concatenate([starts[:1], starts[1:][is_break]]), np.concatenate([reach[:-1][is_break], reach[-1:]])
        )

    @property
    def seconds(self) -> float:
        return float((self.ends - self.starts).sum())

    def shared_with(self, other: "Stretches") -> float:
        starts, ends = np.concatenate([self.starts, other.starts]), np.concatenate([self.ends, other.ends])
        order = starts.argsort()
        return self.seconds + other.seconds - covered(starts[order], ends[order])


@feature
def played(chart: Chart) -> Stretches:
    """From each object to the next, but for breaks. One endless roll or hold does not cover a song."""
    time, end, _, _ = chart.objects.played()
    end = np.minimum(np.fmax(end, time), time + _LONGEST_ROLL)
    return Stretches.joining(time, end, LONGEST_PAUSE + EDGE)


@feature
def sounding(song: Song) -> Stretches:
    from earmark.audio.envelopes import envelopes

    power, _, rate = envelopes(song.clip)
    loud = (power > _QUIETEST * percentile(power, 95)).nonzero()[0]
    return Stretches.joining(loud / rate, (loud + 1) / rate, LONGEST_PAUSE)


def referred(chart: Chart) -> Stretches | None:
    """The time that the reference plays or, if it has no notes, that its bars fill."""
    ref = chart.context.ref
    if ref is not None and len(ref.times):
        return played(ref)
    bars = chart.context.map
    return None if bars is None or bars.is_open else Stretches(bars.edges[:1].clip(0), bars.edges[-1:].clip(0))
