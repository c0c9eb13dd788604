"""TJA's slots as seconds, through changes of tempo and meter, and delays."""

from typing import NamedTuple

import numpy as np

from earmark.chart.formats.fields import Fault, Repairs, number
from earmark.chart.formats.tja_branches import Entry
from earmark.chart.timing_map import TimingMap
from earmark.core.arrays import Array, run_starts
from earmark.core.errors import InputError


class Flat(NamedTuple):
    """All the slots and commas, with rows of (index into them, BPM, numerator, denominator, delay), and speeds."""

    slots: str
    changes: list[tuple[float, ...]]
    scrolls: dict[int, str]


def flattened(entries: list[Entry], headers: dict[str, Entry], repairs: Repairs) -> Flat:
    bpm = delay = 0.0
    if "BPM" in headers and headers["BPM"].value:
        bpm = number(headers["BPM"].value, "BPM", headers["BPM"].position, repairs, zero=False)
    if "OFFSET" in headers and headers["OFFSET"].value:
        delay = -number(headers["OFFSET"].value, "OFFSET", headers["OFFSET"].position, repairs)
    meter = (4.0, 4.0)
    parts: list[str] = []
    changes: list[tuple[float, ...]] = []
    scrolls: dict[int, str] = {}
    index, changed = 0, True
    for name, value, position in entries:
        if not name:
            if not bpm:
                raise Fault(position, "no BPM header comes before the notes")
            if changed:
                changes.append((index, bpm, *meter, delay))
            parts.append(value)
            index, changed, delay = index + len(value), False, 0.0
            continue
        if name == "SCROLL":
            scrolls[index] = value
            continue
        changed = True
        if name == "BPMCHANGE":
            bpm = number(value, "#BPMCHANGE", position, repairs, zero=False)
        elif name == "DELAY":
            delay += number(value, "#DELAY", position, repairs)
        elif name == "MEASURE":
            top, _, bottom = value.partition("/")
            meter = (
                number(top, "#MEASURE's numerator", position),
                number(bottom, "#MEASURE's denominator", position, repairs, zero=False),
            )
        else:
            raise Fault(position, "#NEXTSONG makes this a medley; give each song its own file")
    if parts and not parts[-1].endswith(","):
        parts.append(",")
    return Flat("".join(parts), changes, scrolls)


class Clock:
    """Between two commands, time is linear in the position counted in bars.

    A negative tempo with a negative meter only makes the notes scroll the other way. One alone turns time back.
    """

    def __init__(self, codes: Array, changes: list[tuple[float, ...]]) -> None:
        self.firsts = np.concatenate([[0], (codes == ord(",")).nonzero()[0] + 1])
        self.sizes = np.concatenate([np.maximum(self.firsts[1:] - self.firsts[:-1] - 1, 1), [1]])
        at, bpm, numerators, denominators, delays = np.array(changes).T
        self.at = at.astype(int)
        self.places, self.bar_seconds = self._in_bars(self.at), 240 * numerators / denominators / bpm
        lengths = (self.places[1:] - self.places[:-1]) * self.bar_seconds[:-1]
        self.begins = (delays + np.concatenate([[0], lengths])).cumsum()
        self.bpm, self.numerators, self.denominators = np.abs([bpm, numerators, denominators])
        self.has_uneven_bars = bool(delays[1:].any() or (self.places % 1).any())
        self.runs_back = bool(self.bar_seconds.min() < 0)

    def seconds(self, indices: Array) -> Array:
        return self._since(self._change(indices), self._in_bars(indices))

    def check_forward(self, hits: Array) -> None:
        if self.runs_back and (self.bar_seconds[self._change(hits)] < 0).any():
            raise InputError("a tempo or meter is negative without the other, so hits run backward in time")

    def map(self) -> TimingMap:
        edges, change = self.seconds(self.firsts), self._change(self.firsts[:-1])
        bars = np.column_stack([edges[:-1], self.numerators[change], self.denominators[change]])
        tempos = np.column_stack([self.begins, self.bpm])[self.bar_seconds > 0]
        if not len(tempos) or not bars[:, 1].any():
            raise InputError("no bar has a length")
        real = bars[:, 1].nonzero()[0]

        def clock(row: Array, fraction: Array) -> Array:
            places = real[row] + fraction
            return self._since(self.places.searchsorted(places + 1e-9) - 1, places)

        tempos = tempos[run_starts(tempos[:, 1])]
        return TimingMap.from_bars(bars[real], edges[-1], tempos, clock if self.has_uneven_bars else None)

    def _since(self, change: Array, places: Array) -> Array:
        return self.begins[change] + (places - self.places[change]) * self.bar_seconds[change]

    def _change(self, indices: Array) -> Array:
        return self.at.searchsorted(indices, side="right") - 1

    def _in_bars(self, indices: Array) -> Array:
        bar = self.firsts.searchsorted(indices, side="right") - 1
        return bar + (indices - self.firsts[bar]) / self.sizes[bar]
