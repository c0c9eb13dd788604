"""The meter of the notes. The header only chooses among the ways to write it, such as 2/4, 4/4 and 2/2."""

from typing import NamedTuple

import numpy as np

from earmark.controls.pace import Meter
from earmark.core.arrays import Array
from earmark.core.item import feature
from earmark.midi.audible import audible
from earmark.midi.piece import Piece
from earmark.midi.pulse.accents import accents
from earmark.midi.pulse.recurrence import mean_at, pattern_recurrence
from earmark.midi.tempo import divided, pulse_of
from earmark.midi.timebase import beats_a_bar

_LAGS = 57
_RIVALS = {Meter(4, 4): 0.0, Meter(3, 4): 0.01, Meter(6, 8): 0.01, Meter(5, 4): 0.05, Meter(7, 8): 0.05}
"""Each meter that is tried, and what its rarity costs."""
_BENEFIT = 0.03
"""How far the written meter may fall behind the best one."""


class Heard(NamedTuple):
    """is_written: whether the file declares this very meter. If not, the notes tell only its `grouping`."""

    meter: Meter | None
    is_written: bool = False

    def matches(self, wanted: Meter) -> bool:
        if self.meter is None or self.is_written:
            return self.meter == wanted
        return grouping(self.meter) == grouping(wanted)


def grouping(meter: Meter) -> tuple[int, bool]:
    """The beats of a bar without their factors of two, and whether each divides in three."""
    beats = beats_a_bar(meter.numerator)
    return beats // (beats & -beats), beats != meter.numerator


@feature
def meter_of(piece: Piece) -> Heard:
    tempo, beats, is_declared = pulse_of(piece)
    if not tempo:
        return Heard(None)
    piece = audible(piece)
    eighths = divided(beats, 2)
    recurrence = pattern_recurrence(piece, eighths, _LAGS)
    scores = {meter: _score(recurrence, meter) - cost for meter, cost in _RIVALS.items()}
    best, least = max(scores, key=scores.__getitem__), 0.02 + 0.25 / len(eighths) ** 0.5
    if is_declared and (written := written_meter(piece)).numerator > 1:
        score = _score(recurrence, written)
        if score > least and (score + _BENEFIT >= scores[best] or grouping(best) == grouping(written)):
            return Heard(written, is_written=True)
    if scores[best] <= least:
        return Heard(None)
    if _is_in_triplets(piece, beats):
        return Heard(Meter(3 * best.numerator, 8) if best.denominator == 4 else best)
    return Heard(best)


def written_meter(piece: Piece) -> Meter:
    """The time signature under which most notes start."""
    counts: dict[Meter, int] = {}
    firsts = piece.start.searchsorted([tick for tick, _, _ in piece.meters])
    for (_, *meter), count in zip(piece.meters, np.diff(firsts, append=len(piece.start)).tolist(), strict=True):
        counts[Meter(*meter)] = counts.get(Meter(*meter), 0) + count
    return max(counts, key=counts.__getitem__)


def _score(recurrence: Array, meter: Meter) -> float:
    """How much more the music recurs after whole bars than after other numbers of its beats."""
    bar = 8 * meter.numerator / meter.denominator
    is_compound = grouping(meter)[1]
    bars = np.arange(bar, max(4 * bar, 32) + 1, bar)
    beat = 2 if bar % 2 == 0 else 1
    others = np.setdiff1d(np.arange(beat, 33, beat), bars)
    score = mean_at(recurrence, bars) - mean_at(recurrence, others)
    if bar % 6 == 0:  # A bar of six eighths divides in two or in three.
        halves = mean_at(recurrence, np.array([3, 9])) - mean_at(recurrence, np.array([2, 4, 8, 10]))
        score -= 0.5 * max(-halves if is_compound and meter.denominator == 8 else halves, 0)
    return score


def _is_in_triplets(piece: Piece, beats: Array) -> bool:
    """Swing fills only the last third of a beat, so this asks for the middle one."""
    part = np.interp(accents(piece).time, beats, np.arange(len(beats))) % 1
    third, half, quarter = (int((np.abs(part - place) < 0.05).sum()) for place in (1 / 3, 1 / 2, 1 / 4))
    return third > max(half, quarter, len(beats) / 5)
