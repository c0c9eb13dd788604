"""TJA, the text format of taiko simulators."""

import math
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.chart.chart import TAIKO, Chart
from earmark.chart.courses import course_named, split_course
from earmark.chart.formats.fields import (
    MAX_OBJECTS,
    Courses,
    Fault,
    Repairs,
    check_counts,
    located,
    name_unknown_notes,
    optional_number,
    shapes_by_code,
    song_beside,
    worded,
)
from earmark.chart.formats.tja_branches import ROLL_HEADS, Entry, Route
from earmark.chart.formats.tja_timing import Clock, flattened
from earmark.chart.objects import Objects, Shape
from earmark.core.arrays import Array
from earmark.core.errors import InputError

_COMMENT = re.compile(r"//.*")
# Most commands only change the look, and it is faster to drop them all at once than to pass over each.
_LOOKS = re.compile(r"\n#(?:GOGO|BARLINE)[^#\n]*+")
_HEADER = re.compile(r"^[^\S\n]*+(?:(BPM|OFFSET|WAVE|COURSE|STYLE|LEVEL)[^\S\n]*+:|(#START))(.*)", re.I | re.M)
_END = re.compile(r"#(?:END|START)(?![A-OQ-Z])", re.I)

_HITS = "1234ABabG"
_TYPE_OF = np.full(128, -1, dtype=np.int8)
_TYPE_OF[list(_HITS.encode())] = [0, 1, 2, 3, 2, 3, 2, 3, 3]
_SHAPES = {_HITS: Shape.TAP, "56HI": Shape.DRUMROLL, "79D": Shape.SPINNER, "C": Shape.MINE, "F": Shape.FAKE}
_SHAPE_OF = shapes_by_code(_SHAPES)
_IS_SHORT = np.isin(_SHAPE_OF, [Shape.TAP, Shape.MINE, Shape.FAKE])
_KNOWN = "".join([*_SHAPES, "08,"]).encode()
# A roll's head may be repeated. It lasts until its 8 or, if another roll comes before any 8, until the next hit.
_ROLL = re.compile(rf"[{ROLL_HEADS}][^8{_HITS}]*+(?:[^8{ROLL_HEADS}]*+(?=8))?")


class _Block(NamedTuple):
    """A chart's headers and span. Of a course's blocks, the first of the lowest rank is read."""

    rank: int
    headers: dict[str, Entry]
    start: int
    stop: int
    has_end: bool
    rival: int | None = None


def read(text: str, path: Path) -> Courses:
    text = _LOOKS.sub("\n", _COMMENT.sub("", text))
    blocks, unstarted = _blocks(text, split_course(path.stem)[1] or "oni")
    courses: Courses = {}
    for course, block in blocks.items():
        try:
            courses[course] = _chart(text, block, course, path)
        except InputError as error:
            courses[course] = located(error, text, block.start, course)
    if unstarted is not None and unstarted not in courses and not text.endswith("\n"):
        courses[unstarted] = located(InputError("the file is cut before #START"), text, len(text), unstarted)
    return courses


def _blocks(text: str, default_course: str) -> tuple[dict[str, _Block], str | None]:
    """Each course's block, and the course that is announced after the last one, if any."""
    headers: dict[str, Entry] = {}
    blocks: dict[str, _Block] = {}
    position, unstarted = 0, False
    while match := _HEADER.search(text, position):
        position = match.end()
        if match[1]:
            name = match[1].upper()
            if name == "COURSE":
                headers.pop("STYLE", None)
                unstarted = True
            headers[name] = Entry(name, match[3].strip()[:300], match.start())
            continue
        end = _END.search(text, position)
        stop, has_end, unstarted = end.start() if end else len(text), bool(end and end[0].upper() == "#END"), False
        course = course_named(_value(headers, "COURSE") or default_course) or ""
        double = _value(headers, "STYLE").lower() in ("double", "couple", "2")
        rank = {"P1": 1, "P2": 2}.get(match[3].strip().upper(), int(double))
        if course not in blocks or rank < blocks[course].rank:
            blocks[course] = _Block(rank, dict(headers), position, stop, has_end)
        elif rank == blocks[course].rank:
            blocks[course] = blocks[course]._replace(rival=position)
        # Without its #END, a course may have run over the next one's headers.
        if has_end:
            position = stop
    if not blocks:
        raise InputError("no #START line, so no course")
    return blocks, course_named(_value(headers, "COURSE")) if unstarted else None


def _value(headers: dict[str, Entry], name: str) -> str:
    return headers[name].value if name in headers else ""


def _chart(text: str, block: _Block, course: str, path: Path) -> Chart:
    repairs: Repairs = [] if block.has_end else [(block.start, "the course has no #END, and is taken to be whole")]
    repairs += [(block.rival, "a later chart of the same course is left out")] if block.rival else []
    route = Route(text, block.start, block.stop, repairs)
    if block.stop == len(text) and (place := _cut_place(route)):
        raise Fault(len(text.rstrip()), f"the file is cut: it stops {place}, with no #END")
    slots, changes, speeds = flattened(route.entries, block.headers, repairs)
    objects, types, bars, scrolls = Objects.of([]), np.empty(0, dtype=int), None, None
    if slots:
        codes = np.frombuffer(slots.encode(), dtype=np.uint8)
        check_counts(bars=slots.count(","), hits=int(np.count_nonzero(_TYPE_OF.take(codes) >= 0)))
        clock = Clock(codes, changes)
        objects, types = _objects(slots, codes, clock)
        unknown = set(slots.encode().translate(None, _KNOWN).decode())
        name_unknown_notes(unknown, block.start, repairs, has_hits=bool(len(types)))
        bars, scrolls = clock.map(), _scrolls(speeds, clock)
        if clock.runs_back:
            repairs.append((block.start, "a negative tempo or meter turns time back; the bars it undoes are left out"))
    return Chart.from_objects(
        objects,
        types,
        game=TAIKO,
        course=course or None,
        map=bars,
        song=song_beside(path, _value(block.headers, "WAVE")),
        level=optional_number(_value(block.headers, "LEVEL")),
        scrolls=scrolls,
        repairs=worded(repairs, text),
    )


def _scrolls(speeds: dict[int, str], clock: Clock) -> Array | None:
    if not speeds:
        return None
    times = clock.seconds(np.array(list(speeds)))
    return np.column_stack([times, list(map(_speed, speeds.values()))])[times.argsort(kind="stable")]


def _speed(text: str) -> float:
    """Notes may scroll backward, or at an angle, which is written as a complex number. What is no number is 1."""
    try:
        speed = abs(complex(text.replace(" ", "").replace(",", ".").replace("i", "j")))
    except (ValueError, OverflowError):
        return 1.0
    return speed if math.isfinite(speed) else 1.0


def _cut_place(route: Route) -> str | None:
    """Where a course stops, if no whole one would stop there."""
    slots = "".join(entry.value for entry in route.entries if not entry.name)
    if not slots:
        return "before its first bar"
    if route.stops_in_fork:
        return "within a branch"
    if not slots.endswith(","):
        return "in mid-bar"
    if last := next(entry.name for entry in reversed(route.entries) if entry.name != "SCROLL"):
        return f"after a #{last}"
    return "within a roll" if len(slots) in _rolls(slots)[1] else None


def _rolls(slots: str) -> Array:
    """The slots at which the rolls begin, and those at which they end, which is past the last if one never does."""
    spans = [roll.span() for roll in islice(_ROLL.finditer(slots), MAX_OBJECTS + 1)]
    check_counts(objects=len(spans))
    return np.array(spans, dtype=int).reshape(-1, 2).T


def _objects(slots: str, codes: Array, clock: Clock) -> tuple[Objects, Array]:
    """The objects, and the types of those that are hits."""
    heads, tails = _rolls(slots)
    is_object = _IS_SHORT.take(codes)
    is_object[heads] = True
    at = is_object.nonzero()[0]
    check_counts(objects=len(at))
    types = _TYPE_OF.take(codes[at])
    clock.check_forward(at[types >= 0])
    seconds = clock.seconds(np.concatenate([at, tails]))
    times, ends = seconds[: len(at)], seconds[: len(at)].copy()
    ends[at.searchsorted(heads)] = np.where(tails < len(slots), seconds[len(at) :], np.nan)
    return Objects.of(times, ends, shape=_SHAPE_OF.take(codes[at])), types[types >= 0]
