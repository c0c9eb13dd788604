"""osu!'s timing points: the bars that they make, and the speed that they give sliders."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from earmark.chart.formats.fields import Fault, Repairs, number, number_or_nan, quoted
from earmark.chart.timing_map import EDGE, MAX_BARS, MAX_BEATS_A_BAR, MAX_SECONDS, TimingMap
from earmark.core.arrays import Array
from earmark.core.errors import InputError

# The game's own limits, in milliseconds.
_SHORTEST_BEAT, _LONGEST_BEAT = 6, 60_000
_LARGEST_NUMBER = 2**31 - 1
_LONGEST_SLIDER_STRETCH = 10


class Tempo(NamedTuple):
    """An uninherited point: its time and beat in seconds, its beats a bar, and its position in the text."""

    time: float
    beat: float
    meter: float
    position: int


class Points:
    """tempos: the uninherited points by time. stretches: by time, how many times slower things move from then on."""

    def __init__(self, offset: float, repairs: Repairs) -> None:
        self.offset, self.repairs = offset, repairs
        self.tempos: dict[float, Tempo] = {}
        self.stretches: dict[float, float] = {}

    def add(self, fields: list[str], position: int) -> None:
        if len(fields) < 2:
            raise Fault(position, "a timing point must begin time,beatLength")
        time = (number(fields[0], "the time", position) + self.offset) / 1000
        # Old versions have no flag, and mark an inherited point by its sign alone.
        if (len(fields) > 6 and fields[6].strip() == "0") or fields[1].lstrip().startswith("-"):
            percent = -number_or_nan(fields[1])
            self.stretches[time] = min(max(percent, 10), 10_000) / 100 if percent > 0 else 1
            return
        written = number(fields[1], "the beat length", position)
        meter = number(fields[2], "the meter", position) if len(fields) > 2 else 4
        if abs(time) > MAX_SECONDS:
            raise Fault(position, f"a time of {time:.6g} s is past the limit of 6 hours")
        if written > _LARGEST_NUMBER:
            raise Fault(position, f"the beat length is {quoted(fields[1])}, which the game cannot read")
        beat = min(max(written, _SHORTEST_BEAT), _LONGEST_BEAT)
        point = Tempo(time, beat / 1000, meter if meter >= 1 else 4, position)
        first = self.tempos.setdefault(time, point)
        self.stretches.setdefault(time, 1)
        if (first.beat, first.meter) != (point.beat, point.meter):
            self.repairs.append((position, "of two timing points at one time, the first counts"))
        elif beat != written:
            self.repairs.append((position, f"a beat of {written:.6g} ms is read as {beat:,} ms, as in the game"))

    def slider_beats(self, times: Array) -> Array:
        """The seconds in which a slider that starts at each time covers a beat's distance."""
        if not self.tempos:
            return np.full(len(times), np.nan)
        starts, beats = np.array(sorted(self.tempos.values())).T[:2]
        changes, stretches = np.array([(-math.inf, 1), *sorted(self.stretches.items())]).T
        beat = beats[np.maximum(starts.searchsorted(times, side="right") - 1, 0)]
        return beat * stretches[changes.searchsorted(times, side="right") - 1].clip(max=_LONGEST_SLIDER_STRETCH)

    def scrolls(self) -> Array | None:
        rows = [(time, 1 / stretch) for time, stretch in sorted(self.stretches.items())]
        return np.array(rows) if any(speed != 1 for _, speed in rows) else None

    def map(self, last_hit: float) -> TimingMap | None:
        if not self.tempos:
            return None
        tempos = sorted(self.tempos.values())
        try:
            bars, repairs = _map(tempos, last_hit)
        except InputError:
            played = [tempo for tempo in tempos if tempo.time <= last_hit]
            if not played or played == tempos:
                raise
            bars, repairs = _map(played, last_hit)
            sentence = "the timing after the last hit is past a limit, and is ignored"
            repairs.append((tempos[len(played)].position, sentence))
        self.repairs.extend(repairs)
        return replace(bars, is_open=True) if last_hit == -math.inf else bars


def _map(tempos: list[Tempo], last_hit: float) -> tuple[TimingMap, Repairs]:
    bars: list[tuple[float, float, float]] = []
    repairs: Repairs = []
    for (start, beat, meter, position), following in zip(tempos, [*tempos[1:], None], strict=True):
        span = following.time - start if following else max(last_hit - start, 0)
        first_bar = min(meter, span / beat) if following else meter
        if first_bar > MAX_BEATS_A_BAR or start + first_bar * beat > MAX_SECONDS:
            repairs.append((position, f"a meter of {meter:.6g} beats only hides the bar lines, and is read as 4"))
            meter = 4
        length = beat * meter
        # Times are rounded to milliseconds, so a bar that is within EDGE of whole is whole.
        whole = (span + min(EDGE, length / 2)) // length + (following is None)
        if not len(bars) + whole <= MAX_BARS:
            raise Fault(position, f"too many bars: a beat of {beat * 1000:.6g} ms makes over {MAX_BARS:,}")
        bars.extend((start + bar * length, meter, 4) for bar in range(int(whole)))
        end = start + whole * length if whole else start
        if following and following.time - end > EDGE:
            bars.append((end, *_short_meter(following.time - end, beat)))
    return TimingMap.from_bars(bars, end, [(tempo.time, round(60 / tempo.beat, 9)) for tempo in tempos]), repairs


def _short_meter(seconds: float, beat: float) -> tuple[float, float]:
    """The simplest meter that a bar cut short fits to within rounding, or else its exact share of beats."""
    for parts in (1, 2, 4, 3, 8, 6):
        count = round(seconds / beat * parts)
        if count and abs(count / parts * beat - seconds) <= EDGE:
            return count, 4 * parts
    return seconds / beat, 4
