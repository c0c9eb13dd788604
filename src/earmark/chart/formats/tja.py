"""TJA, the text format of taiko simulators."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.courses import course_named, split_course
from earmark.chart.formats.fields import Courses, Fault, check_counts, located, number, song_beside
from earmark.chart.timing_map import TimingMap
from earmark.core.arrays import Array
from earmark.core.errors import InputError

_COMMENT = re.compile(r"//.*")
_HEADER = re.compile(r"^[^\S\n]*+(?:(BPM|OFFSET|WAVE|COURSE|STYLE)[^\S\n]*+:|(#START))(.*)", re.I | re.M)
_END = re.compile(r"#(?:END|START)(?![A-OQ-Z])", re.I)
_COMMAND = re.compile(r"#([A-Za-z]*)(.*)")
_INNER_HEADER = re.compile(r"^[^\S\n]*+[A-Za-z]\w*+[^\S\n]*+:.*", re.M)
_NOT_A_NOTE = re.compile(r"[^0-9A-Za-z,\s]")
_TIMING = ("BPMCHANGE", "MEASURE", "DELAY", "NEXTSONG")
_TYPE_OF = np.full(128, -1, dtype=np.int8)
_TYPE_OF[list(b"1234ABab")] = [0, 1, 2, 3, 2, 3, 2, 3]


class _Entry(NamedTuple):
    """A header, a command or, with no name, a stretch of notes."""

    name: str
    value: str
    position: int


def read(text: str, path: Path) -> Courses:
    text = _COMMENT.sub("", text)
    headers: dict[str, _Entry] = {}
    chosen: dict[str, tuple[int, dict[str, _Entry], int, int]] = {}
    position = 0
    while match := _HEADER.search(text, position):
        position = match.end()
        if match[1]:
            name = match[1].upper()
            if name == "COURSE":
                headers.pop("STYLE", None)
            headers[name] = _Entry(name, match[3].strip()[:300], match.start())
            continue
        end = _END.search(text, position)
        stop = end.start() if end else len(text)
        course = course_named(_value(headers, "COURSE") or split_course(path.stem)[1] or "oni") or ""
        double = _value(headers, "STYLE").lower() in ("double", "couple", "2")
        rank = {"P1": 1, "P2": 2}.get(match[3].strip().upper(), int(double))
        if course not in chosen or rank < chosen[course][0]:
            chosen[course] = rank, dict(headers), position, stop
        # Without its #END, a course may have run over the next one's headers.
        if end and end[0].upper() == "#END":
            position = stop
    if not chosen:
        raise InputError("no #START line, so no course")
    courses: Courses = {}
    for course, (_, headers, start, stop) in chosen.items():
        try:
            times, types, bars = _timed(_master_branch(text, start, stop), headers)
            song = song_beside(path, _value(headers, "WAVE"))
            courses[course] = Chart.from_hits(times, types, course=course or None, map=bars, song=song)
        except InputError as error:
            courses[course] = located(error, text, start, course)
    return courses


def _value(headers: dict[str, _Entry], name: str) -> str:
    return headers[name].value if name in headers else ""


def _master_branch(text: str, start: int, stop: int) -> list[_Entry]:
    """A course's notes and timing commands, on the hardest branch that each fork has."""
    check_counts(changes=text.count("#", start, stop))
    entries: list[_Entry] = []
    branches: dict[str, list[_Entry]] = {}
    current = entries

    def join_branches() -> None:
        entries.extend(next((branches[name] for name in "MEN" if name in branches), []))
        branches.clear()

    for match in _COMMAND.finditer(text, start, stop):
        current.append(_Entry("", text[start : match.start()], start))
        start = match.end()
        name = match[1].upper()
        if name in _TIMING:
            current.append(_Entry(name, match[2].lstrip(" \t:"), match.start()))
        elif name in ("N", "E", "M"):
            if name in branches:
                join_branches()
            current = branches[name] = []
        elif name.startswith(("BRANCHSTART", "BRANCHEND")):
            join_branches()
            current = entries
    current.append(_Entry("", text[start:stop], start))
    join_branches()
    return entries


def _slots(notes: str, position: int) -> str:
    """The notes and commas alone."""
    if ":" in notes:
        notes = _INNER_HEADER.sub(lambda header: " " * len(header[0]), notes)
    if stray := _NOT_A_NOTE.search(notes):
        raise Fault(position + stray.start(), f"{stray[0]!r} is not a note")
    return "".join(notes.split())


def _timed(entries: list[_Entry], headers: dict[str, _Entry]) -> tuple[Array, Array, TimingMap | None]:
    """The times and types of the hits, and the bars."""
    slots, changes = _flattened(entries, headers)
    if not slots:
        return np.empty(0), np.empty(0, dtype=int), None
    if not slots.endswith(","):
        slots += ","
    check_counts(bars=slots.count(","))
    codes = np.frombuffer(slots.encode(), dtype=np.uint8)
    types = _TYPE_OF[codes]
    check_counts(hits=int(np.count_nonzero(types >= 0)))
    hits = np.flatnonzero(types >= 0)
    firsts = np.append(0, np.flatnonzero(codes == ord(",")) + 1)
    sizes = np.append(np.maximum(np.diff(firsts) - 1, 1), 1)

    def in_bars(indices: Array) -> Array:
        bar = firsts.searchsorted(indices, side="right") - 1
        return bar + (indices - firsts[bar]) / sizes[bar]

    # Between two commands, time is linear in the position counted in bars.
    at, bpm, numerators, denominators, delays = np.array(changes).T
    at = at.astype(int)
    places, bar_seconds = in_bars(at), 240 * numerators / denominators / bpm
    begins = (delays + np.append(0, np.diff(places) * bar_seconds[:-1])).cumsum()

    def seconds(indices: Array) -> tuple[Array, Array]:
        change = at.searchsorted(indices, side="right") - 1
        return begins[change] + (in_bars(indices) - places[change]) * bar_seconds[change], change

    edges, change = seconds(firsts)
    bars = np.column_stack([edges, numerators[change], denominators[change]])[:-1]
    new_tempo = np.append(True, bpm[1:] != bpm[:-1])
    tempos = np.column_stack([begins, bpm])[new_tempo]
    return seconds(hits)[0], types[hits], TimingMap.from_bars(bars, edges[-1], tempos)


def _flattened(entries: list[_Entry], headers: dict[str, _Entry]) -> tuple[str, list[tuple[float, ...]]]:
    """All the slots and commas, and rows of (index into them, BPM, numerator, denominator, delay)."""
    bpm = delay = 0.0
    if _value(headers, "BPM"):
        bpm = number(headers["BPM"].value, "BPM", headers["BPM"].position, positive=True)
    if _value(headers, "OFFSET"):
        delay = -number(headers["OFFSET"].value, "OFFSET", headers["OFFSET"].position)
    meter = (4.0, 4.0)
    parts: list[str] = []
    changes: list[tuple[float, ...]] = []
    index, changed = 0, True
    for name, value, position in entries:
        if not name:
            if slots := _slots(value, position):
                if not bpm:
                    raise Fault(position, "no BPM header comes before the notes")
                if changed:
                    changes.append((index, bpm, *meter, delay))
                parts.append(slots)
                index, changed, delay = index + len(slots), False, 0.0
            continue
        changed = True
        if name == "BPMCHANGE":
            bpm = number(value, "#BPMCHANGE", position, positive=True)
        elif name == "DELAY":
            delay += number(value, "#DELAY", position)
        elif name == "MEASURE":
            top, _, bottom = value.partition("/")
            meter = (
                number(top, "#MEASURE's numerator", position, positive=True),
                number(bottom, "#MEASURE's denominator", position, positive=True),
            )
        else:
            raise Fault(position, "#NEXTSONG makes this a medley; give each song its own file")
    return "".join(parts), changes
