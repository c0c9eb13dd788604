"""Following a passage of a clip through its source, peak by peak, and scoring it.

A strong peak of either clip earns the time that it stands for if the other has a peak there, and loses it if not.
So a score is in seconds, and a part that two clips share under different music earns nothing.
"""

from typing import NamedTuple, Self

import numpy as np

from earmark.audio.copying.peaks import Peaks
from earmark.core.arrays import Array, percentile
from earmark.stats.compiled import compiled

WINDOW = 8.0
"""The most seconds of a passage that are scored, so that a faint likeness cannot add up over a long clip."""
_SECONDS, _CENTS = 0.03, 20.0
"""Two peaks are the same within these."""
_LOW_CENTS = 60.0
"""Further cents at the lowest pitch, halved with each octave, since a bin is wide there."""
_FIRST_REACH = 1.5
_BOTH_WAYS = np.array([-1, 1])
_FEWEST_PAIRS = 3
_ECHO_REACH = 8.5
"""Two bars of four beats, at a little under 60 beats a minute."""
_CONTEXT, _SAME_CONTEXT = 0.6, 0.6
"""A peak is heard again if, of those within so many seconds of it, this share comes with it."""


class Warp(NamedTuple):
    """Our second `ours` is the source's `theirs`. The source is `rate` times as long and `shift` cents higher."""

    ours: float
    theirs: float
    rate: float
    shift: float

    @classmethod
    def through(cls, ours: Array, theirs: Array, rates: Array, shifts: Array) -> Self:
        """From pairs of moments, some of which may be wrong, and each pair's guess at the rate and shift."""
        centre, rate = percentile(ours, 50), percentile(rates, 50)
        return cls(centre, percentile(theirs + rate * (centre - ours), 50), rate, percentile(shifts, 50))

    def to_source(self, time: Array) -> Array:
        return self.theirs + self.rate * (np.asarray(time, float) - self.ours)


class Passage(NamedTuple):
    """The strong peaks of both clips along an alignment, in our time and pitch, and what each earns or loses."""

    warp: Warp
    time: Array
    pitch: Array
    gain: Array

    @property
    def ends(self) -> Array:
        return self.time[[0, -1]]

    def holds(self, warp: Warp) -> bool:
        """Whether that alignment lies along this one."""
        return bool(abs(self.warp.to_source(np.array(warp.ours)) - warp.theirs) < 2 * _SECONDS)

    def upper_bound(self) -> float:
        """The score if nothing in it were repeated, which is much quicker to find."""
        return _best_stretch(self.time, self.gain, WINDOW)[0]

    def score(self, ours: Peaks) -> float:
        """What its best seconds earn. A sound that we have n > 2 times nearby is a loop, and earns (2 / n)⁴ as much.

        The repeats are sought beyond the passage too, since it may hold only two turns of a long loop.
        """
        gain, shared = self.gain.copy(), self.gain > 0
        near = ours.between(*self.ends + _ECHO_REACH * _BOTH_WAYS)
        hearings = _hearings(self.time[shared], self.pitch[shared], *_placed(near))
        gain[shared] *= (2 / np.maximum(hearings, 2)) ** 4
        return _best_stretch(self.time, gain, WINDOW)[0]


def follow(ours: Peaks, theirs: Peaks, warp: Warp) -> Passage | None:
    """The passage around a rough alignment, which is fitted anew to what has been found so far.

    The stretch that is compared doubles until the passage ends well inside it.
    """

    def within(warp: Warp, ends: Array) -> tuple[Peaks, Peaks, Warp]:
        return ours.between(*ends), theirs.between(*warp.to_source(ends)), warp

    reach = _FIRST_REACH
    ends = warp.ours + reach * _BOTH_WAYS
    while fitted := _fitted(*within(warp, ends)):
        warp, reach = fitted, 2 * reach
        if not (passage := _passage(*within(warp, warp.ours + reach * _BOTH_WAYS))):
            break
        ends = passage.ends
        if reach > 2 * _FIRST_REACH and np.abs(ends - warp.ours).max() < 0.75 * reach:
            return passage
    return None


def _placed(peaks: Peaks) -> tuple[Array, Array]:
    return peaks.time.astype(float), peaks.pitch.astype(float)


def _moved(source: Peaks, warp: Warp) -> tuple[Array, Array]:
    """The source's peaks in our time and pitch."""
    return warp.ours + (source.time.astype(float) - warp.theirs) / warp.rate, source.pitch - float(warp.shift)


def _fitted(ours: Peaks, source: Peaks, warp: Warp) -> Warp | None:
    """The least-squares line through the peaks that nearly meet."""
    time, pitch = _placed(ours)
    partner = _partners(time, pitch, *_moved(source, warp), 1.5)
    if np.count_nonzero(paired := partner >= 0) < _FEWEST_PAIRS:
        return None
    x, y = time[paired] - warp.ours, source.time[partner[paired]].astype(float)
    # The old rate counts as a little evidence, for peaks that all fall at one moment.
    rate = ((x - x.mean()) @ (y - y.mean()) + warp.rate) / (len(x) * x.var() + 1)
    shift = percentile(source.pitch[partner[paired]] - pitch[paired], 50)
    return Warp(warp.ours, y.mean() - rate * x.mean(), rate, shift)


def _passage(ours: Peaks, source: Peaks, warp: Warp) -> Passage | None:
    here, there = _placed(ours), _moved(source, warp)
    met = np.concatenate([_partners(*here, *there, 1.0), _partners(*there, *here, 1.0)]) >= 0
    time, pitch = np.concatenate([here, there], axis=1)
    gain = np.concatenate([ours.seconds, source.seconds]) / 2 * np.where(met, 1, -1)
    order = np.flatnonzero(gain)
    order = order[np.argsort(time[order], kind="stable")]
    earned, first, stop = _best_stretch(time[order], gain[order], np.inf)
    kept = order[first:stop]
    return Passage(warp, time[kept], pitch[kept], gain[kept]) if earned else None


def against_itself(peaks: Peaks) -> float:
    """The score of an exact copy."""
    passage = _passage(peaks, peaks, Warp(0, 0, 1, 0))
    return passage.score(peaks) if passage else 0


@compiled
def _is_same_pitch(pitch: float, other: float, slack: float) -> bool:
    apart = abs(pitch - other) / slack
    # The first test only spares most pairs the power.
    return apart < _CENTS + _LOW_CENTS and apart < _CENTS + _LOW_CENTS * 0.5 ** (pitch / 1200)


@compiled
def _partners(time: Array, pitch: Array, other_time: Array, other_pitch: Array, slack: float) -> Array:
    """For each peak, the place of one of the others within `slack` times the tolerances, or -1."""
    partners, first = np.full(len(time), -1), 0
    for at in range(len(time)):
        while first < len(other_time) and other_time[first] < time[at] - slack * _SECONDS:
            first += 1
        for other in range(first, len(other_time)):
            if other_time[other] > time[at] + slack * _SECONDS:
                break
            if _is_same_pitch(pitch[at], other_pitch[other], slack):
                partners[at] = other
    return partners


@compiled
def _hearings(time: Array, pitch: Array, all_time: Array, all_pitch: Array) -> Array:
    """For each of some peaks: how often it is heard nearby among all peaks, with most of the others around it."""
    hearings = np.zeros(len(time))
    for at in range(len(time)):
        context = _around(time, time[at], _CONTEXT)
        nearby = _around(all_time, time[at], _ECHO_REACH)
        for echo in range(nearby.start, nearby.stop):
            if _is_same_pitch(pitch[at], all_pitch[echo], 1.0):
                moved = time[context] + all_time[echo] - time[at]
                there = _around(all_time, all_time[echo], 2 * _CONTEXT)
                partners = _partners(moved, pitch[context], all_time[there], all_pitch[there], 1.0)
                hearings[at] += (partners >= 0).mean() >= _SAME_CONTEXT
    return hearings


@compiled
def _around(time: Array, centre: float, reach: float) -> slice:
    return slice(np.searchsorted(time, centre - reach), np.searchsorted(time, centre + reach))


@compiled
def _best_stretch(time: Array, gain: Array, longest: float) -> tuple[float, int, int]:
    """The greatest sum of successive gains within `longest` seconds, with its first place and its stop."""
    totals = np.concatenate((np.zeros(1), np.cumsum(gain)))
    best, first = (0.0, 0, 0), 0
    for last in range(len(gain)):
        if totals[last] <= totals[first]:
            first = last
        elif time[last] - time[first] > longest:
            earliest = int(np.searchsorted(time, time[last] - longest))
            first = earliest + int(totals[earliest : last + 1].argmin())
        if totals[last + 1] - totals[first] > best[0]:
            best = totals[last + 1] - totals[first], first, last + 1
    return best
