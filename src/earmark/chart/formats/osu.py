"""osu! beatmaps: taiko with its colours, mania with its lanes, the other modes as onsets."""

import math
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np

from earmark.chart.chart import MAX_HITS, TAIKO, Chart
from earmark.chart.courses import course_named
from earmark.chart.formats.fields import (
    Courses,
    Fault,
    Repairs,
    check_counts,
    located,
    number,
    number_or_nan,
    optional_number,
    quoted,
    song_beside,
    worded,
)
from earmark.chart.formats.osu_timing import Points
from earmark.chart.games import MANIA
from earmark.chart.objects import NO_LANE, Objects, Shape
from earmark.chart.timing_map import MAX_SECONDS
from earmark.core.arrays import Array
from earmark.core.errors import InputError

_VERSION = re.compile(r"^\W*+osu file format v(\d{1,9})", re.I)
_SECTION = re.compile(r"^[^\S\n]*+\[(\w++)\]", re.M)
_ROW = re.compile(r"^[^\S\n]*+(?!//)(\S.*)", re.M)
_MODES = {"0": "osu", "1": TAIKO, "2": "catch", "3": MANIA}
_CIRCLE, _SLIDER, _SPINNER, _HOLD = 1, 2, 8, 128
_WHISTLE, _FINISH, _CLAP = 2, 4, 8
_EARLY_VERSIONS_MS = 24
_FIELD_WIDTH = 512


def read(text: str, path: Path) -> Courses:
    spans = _sections(text)

    def setting(key: str) -> str:
        found = re.compile(rf"^[^\S\n]*+{key}[^\S\n]*+:(.*)", re.I | re.M).search(text)
        return found[1].strip()[:300] if found else ""

    def clamped(key: str, default: float, least: float, most: float) -> float:
        value = optional_number(setting(key))
        return default if value is None else min(max(value, least), most)

    game = _MODES.get(setting("Mode") or "0")
    if game is None:
        raise InputError(f"Mode is {setting('Mode')!r}; it must be 0, 1, 2 or 3")
    name = setting("Version")
    course = course_named(name) if game == TAIKO else "-".join([game, *name.lower().split()])
    version = _VERSION.match(text)
    offset = _EARLY_VERSIONS_MS if version and int(version[1]) < 5 else 0
    lanes = round(clamped("CircleSize", 5, 1, 18)) if game == MANIA else 0
    repairs: Repairs = []
    found, points = _HitObjects(game, lanes, offset), Points(offset, repairs)
    span, multiplier = spans.get("hitobjects", (0, 0)), clamped("SliderMultiplier", 1.4, 0.4, 3.6)
    try:
        rows = _rows(text, span)
        check_counts(hits=len(rows))
        if rows and span[1] == len(text) and _is_cut(rows):
            raise Fault(rows[-1].start(), "the file is cut: it stops within a hit object")
        _read_rows(rows, found.add, repairs)
        span = spans.get("timingpoints", (0, 0))
        rows = _rows(text, span)
        check_counts(changes=len(rows))
        _read_rows(rows, points.add, repairs)
        objects, types = found.timed(points, multiplier)
        bars = points.map(float(objects.time[objects.is_hit].max(initial=-math.inf)))
    except InputError as error:
        raise located(error, text, span[0], course or "") from error
    if not len(objects.time) and game == "osu":
        course = None  # Bare timing points seldom state their mode, and serve any course.
    chart = Chart.from_objects(
        objects,
        types if game == TAIKO else None,
        game=game,
        course=course,
        map=bars,
        song=song_beside(path, setting("AudioFilename")),
        lanes=lanes,
        overall_difficulty=optional_number(setting("OverallDifficulty")),
        slider_multiplier=multiplier,
        scrolls=points.scrolls(),
        osu_offset_ms=offset,
        repairs=worded(repairs, text),
    )
    return {course or "": chart}


def has_objects(content: bytes) -> bool:
    """False only for a file that plainly has nothing but timing points. This is far quicker than reading it."""
    lowered = content.lower()
    return b"[timingpoints]" not in lowered or b"," in lowered.partition(b"[hitobjects]")[2]


def _sections(text: str) -> dict[str, tuple[int, int]]:
    spans: dict[str, tuple[int, int]] = {}
    name, start = "", 0
    for title in _SECTION.finditer(text):
        spans[name] = start, title.start()
        name, start = title[1].lower(), title.end()
        if name == "hitobjects" and name in spans:
            raise InputError("it has two [HitObjects] sections; give each beatmap its own file")
    spans[name] = start, len(text)
    if "hitobjects" not in spans and not _is_whole_timing(_rows(text, spans.get("timingpoints", (0, 0)))):
        raise InputError(f"{'the file is cut' if _VERSION.match(text) else 'not a beatmap'}: it has no [HitObjects]")
    return spans


def _is_whole_timing(rows: list[re.Match[str]]) -> bool:
    """Whether there are timing points, and the file does not stop within one. They alone make a reference."""
    if not rows:
        return False
    last = rows[-1]
    return last.end() < len(last.string) or last[1].rstrip(", ").count(",") >= max(rows[0][1].count(","), 1)


def _rows(text: str, span: tuple[int, int]) -> list[re.Match[str]]:
    """A section's lines, but no more than it takes to pass every limit."""
    return list(islice(_ROW.finditer(text, *span), MAX_HITS + 1))


def _read_rows(rows: list[re.Match[str]], add: Callable[[list[str], int], None], repairs: Repairs) -> None:
    """The game skips a line that it cannot read. If that is most of them, the section is damaged."""
    faults = []
    for row in rows:
        try:
            add(row[1].partition("//")[0].split(",", 8), row.start())
        except Fault as fault:
            faults.append((fault.position, str(fault), row[1]))
    if len(faults) > len(rows) / 2:
        raise Fault(*faults[0][:2])
    repairs.extend((position, f"{quoted(line)} is skipped: {cause}") for position, cause, line in faults)


def _is_cut(rows: list[re.Match[str]]) -> bool:
    """Whether the last hit object lacks a field that it needs or, with no line end, part of what its like all have."""
    last = rows[-1]
    fields = last[1].split(",")
    if len(fields) < 5 or not fields[4].strip():
        return last[1][0].isdigit()
    if last.end() < len(last.string):
        return False
    kind = int(fields[3]) if fields[3].isdecimal() and len(fields[3]) < 4 else _CIRCLE
    needed = 5 if kind & _CIRCLE else 8 if kind & _SLIDER else 6
    if len(fields) < needed or not fields[needed - 1].strip():
        return True
    alike = [row[1].count(":") for row in rows[:-1] if row[1].split(",", 4)[3:4] == fields[3:4]]
    return not kind & _SLIDER and last[1].count(":") < min(alike, default=0)


class _HitObjects:
    """Rows of time, end, lane, shape, type and, for sliders, the distance that they travel."""

    def __init__(self, game: str, lanes: int, offset: float) -> None:
        self.game, self.lanes, self.offset = game, lanes, offset
        self.values: list[float] = []

    def add(self, fields: list[str], position: int) -> None:
        try:
            kind, sound = int(fields[3]), int(fields[4])
        except (IndexError, ValueError):
            raise Fault(position, "a hit object must begin x,y,time,type,hitSound") from None
        time = end = (number(fields[2], "the time", position) + self.offset) / 1000
        if abs(time) > MAX_SECONDS:
            raise InputError(f"a time of {time:.6g} s is past the limit of 6 hours")
        shape, distance = Shape.TAP, math.nan
        if not kind & _CIRCLE:
            if not kind & (_SLIDER | _SPINNER | _HOLD):
                raise Fault(position, f"no hit object has the type {quoted(fields[3])}")
            written_end, slides, length = [*fields[5:], "", "", ""][:3]
            shape = Shape.DRUMROLL if self.game == TAIKO else Shape.HOLD
            if kind & _SLIDER:
                end, distance = math.nan, max(number_or_nan(slides), 1) * max(number_or_nan(length), 0)
            else:
                end = max((number_or_nan(written_end.partition(":")[0]) + self.offset) / 1000, time)
                shape = shape if kind & _HOLD else Shape.SPINNER
        lane: float = NO_LANE
        if self.lanes:
            lane = number(fields[0], "x", position) / _FIELD_WIDTH * self.lanes
        colour = bool(sound & (_WHISTLE | _CLAP)) + 2 * bool(sound & _FINISH)
        self.values += time, end, lane, shape, colour, distance

    def timed(self, points: Points, multiplier: float) -> tuple[Objects, Array]:
        """The objects, and the types of those that are hits. A slider covers 100 x `multiplier` pixels a beat."""
        times, ends, lanes, shapes, types, distances = np.array(self.values, dtype=float).reshape(-1, 6).T
        if self.lanes:
            lanes = lanes.clip(0, self.lanes - 1) // 1
        slider_ends = times + distances / (100 * multiplier) * points.slider_beats(times)
        objects = Objects.of(times, np.where(np.isfinite(slider_ends), slider_ends, ends), lanes, shapes)
        return objects, types[objects.is_hit]
