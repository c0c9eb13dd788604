"""The ways in which a generator fails outright. Such items lead every summary, and can win no comparison."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from earmark.core.arrays import Array, differences, distinct

Cause: TypeAlias = Literal[
    "unreadable", "missing", "empty", "silent", "nearly empty", "cut short", "stuck on one note", "looped"
]

_SHORTEST = 0.75
_FEWEST_NOTES = 3
_SPARSEST = 0.03
_ENOUGH_TO_REPEAT = 8


class Flaw(NamedTuple):
    """`detail` is a few words for the reader, such as "12 of 32 beats"."""

    cause: Cause
    detail: str = ""


class Events(NamedTuple):
    """An item's notes in order, as the checks for flaws see them.

    times, end: the onsets, and where the item ends, in `unit`.
    labels: a whole number for what each note plays.
    phrase: the longest time that a stuck generator repeats. Music repeats longer stretches on purpose.
    """

    times: Array
    labels: Array
    end: float
    phrase: float
    unit: str


def cut_short(length: float, wanted: float, unit: str) -> Flaw | None:
    return Flaw("cut short", f"{length:.4g} of {wanted:.4g} {unit}") if length < _SHORTEST * wanted else None


def too_little(ours: Events, theirs: Events | None) -> Flaw | None:
    """Whether there are no notes, hardly any, or none in much of the time that the reference fills."""
    count, wanted = len(ours.times), 0 if theirs is None else len(theirs.times)
    if not count:
        return None if theirs is not None and not wanted else Flaw("empty", "no notes")
    if count < _FEWEST_NOTES and (theirs is None or wanted > 2 * count):
        return Flaw("nearly empty", "1 note" if count == 1 else f"{count} notes")
    if theirs is None or not wanted:
        return None
    if short := cut_short(ours.end, theirs.end, ours.unit):
        return short
    if count < _SPARSEST * wanted:
        return Flaw("nearly empty", f"{count:,} notes, and the reference has {wanted:,}")
    filled, asked = (distinct(np.floor(side.times / (ours.phrase / 2))) for side in (ours, theirs))
    if len(filled) <= len(asked) / 2:
        return Flaw("nearly empty", f"notes in {len(filled) / len(asked):.0%} of the reference's time")
    return cut_short(_reach(ours), _reach(theirs), ours.unit)


def _reach(events: Events) -> float:
    """Where the item ends, less a long gap before its last few notes: a stray note does not make up for the rest."""
    gap = differences(events.times[-max(len(events.times) // 20, 4) :]).max(initial=0)
    return events.end - gap if gap > events.phrase / 2 else events.end


def looped(ours: Events, theirs: Events | None) -> Flaw | None:
    """Whether the item is one short phrase over and over, unless the reference is too."""
    repeats = _repeats(ours)
    if not repeats or (theirs is not None and _repeats(theirs)):
        return None
    return Flaw("looped", f"one phrase, {repeats:,} times")


def _repeats(events: Events) -> int:
    """How often one phrase recurs, if it does so at least 4 times and makes up nine tenths of the notes; else 0."""
    times, labels, count = events.times, events.labels, len(events.times)
    if count < _ENOUGH_TO_REPEAT:
        return 0
    middle = count // 2
    reach = min(int(times.searchsorted(times[middle] + 1.01 * events.phrase)) - middle, count * 2 // 7 + 1)
    periods = (labels[middle + 1 : middle + reach] == labels[middle]).nonzero()[0] + 1
    # A few notes rule out nearly every period, so that few are tried on the whole item.
    probes = np.arange(8) * (count - reach - 1) // 7
    likely = (labels[probes + periods[:, None]] == labels[probes]).sum(axis=1) >= 6
    for period in periods[likely][:64].tolist():
        if _is_nearly_all(same := labels[period:] == labels[:-period]):
            lag = times[middle + period] - times[middle]
            if _is_nearly_all(same & (np.abs(times[period:] - times[:-period] - lag) < lag / 100)):
                return round(count / period)
    return 0


def _is_nearly_all(flags: Array) -> bool:
    return bool(10 * np.count_nonzero(flags) >= 9 * len(flags))
