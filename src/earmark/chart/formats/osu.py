"""osu! beatmaps: taiko with its colours, the other modes as onsets."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.courses import course_named
from earmark.chart.formats.fields import Courses, Fault, check_counts, located, number, song_beside
from earmark.chart.timing_map import EDGE, MAX_BARS, MAX_SECONDS, TimingMap
from earmark.core.arrays import distinct
from earmark.core.errors import InputError

_SECTION = re.compile(r"^[^\S\n]*+\[(\w++)\]", re.M)
_ROW = re.compile(r"^[^\S\n]*+(?!//)(\S.*)", re.M)
_MODES = {"0": "osu", "1": "taiko", "2": "catch", "3": "mania"}
_CIRCLE, _SLIDER, _HOLD = 1, 2, 128
_WHISTLE, _FINISH, _CLAP = 2, 4, 8


def read(text: str, path: Path) -> Courses:
    spans: dict[str, tuple[int, int]] = {}
    name, start = "", 0
    for title in _SECTION.finditer(text):
        spans[name] = start, title.start()
        name, start = title[1].lower(), title.end()
    spans[name] = start, len(text)
    if "hitobjects" not in spans:
        raise InputError("not a beatmap: it has no [HitObjects] section")

    def setting(key: str) -> str:
        found = re.compile(rf"^[^\S\n]*+{key}[^\S\n]*+:(.*)", re.I | re.M).search(text)
        return found[1].strip()[:300] if found else ""

    def rows(section: str) -> Iterator[tuple[list[str], int]]:
        for row in _ROW.finditer(text, *spans.get(section, (0, 0))):
            yield row[1].split(",", 7), row.start()

    mode = _MODES.get(setting("Mode") or "0")
    if mode is None:
        raise InputError(f"Mode is {setting('Mode')!r}; it must be 0, 1, 2 or 3")
    taiko = mode == "taiko"
    course = course_named(setting("Version")) if taiko else "-".join([mode, *setting("Version").lower().split()])
    section = "hitobjects"
    try:
        times, types = _hits(rows(section), _CIRCLE if taiko else _CIRCLE | _SLIDER | _HOLD)
        section = "timingpoints"
        bars = _map(_tempo_points(rows(section)), max(times, default=-math.inf))
    except InputError as error:
        raise located(error, text, spans[section][0], course or "") from error
    song = song_beside(path, setting("AudioFilename"))
    hits = (times, types) if taiko else (distinct(np.array(times)), None)
    return {course or "": Chart.from_hits(*hits, course=course, map=bars, song=song)}


def _seconds(milliseconds: str, position: int) -> float:
    seconds = number(milliseconds, "the time", position) / 1000
    if abs(seconds) > MAX_SECONDS:
        raise Fault(position, f"a time of {seconds:.6g} s is past the limit of 6 hours")
    return seconds


def _hits(rows: Iterator[tuple[list[str], int]], wanted: int) -> tuple[list[float], list[int]]:
    times, types = [], []
    for count, (fields, position) in enumerate(rows, 1):
        check_counts(hits=count)
        try:
            kind, sound = int(fields[3]), int(fields[4])
        except (IndexError, ValueError):
            raise Fault(position, "a hit object must begin x,y,time,type,hitSound") from None
        if kind & wanted:
            times.append(_seconds(fields[2], position))
            types.append(bool(sound & (_WHISTLE | _CLAP)) + 2 * bool(sound & _FINISH))
    return times, types


def _tempo_points(rows: Iterator[tuple[list[str], int]]) -> list[tuple[float, float, float, int]]:
    """The uninherited points in order, as (seconds, seconds a beat, beats a bar, position in the text)."""
    points = {}
    for count, (fields, position) in enumerate(rows, 1):
        check_counts(changes=count)
        if len(fields) < 2:
            raise Fault(position, "a timing point must begin time,beatLength")
        # Old versions have no flag, and mark an inherited point by its sign alone.
        if (len(fields) > 6 and fields[6].strip() == "0") or fields[1].lstrip().startswith("-"):
            continue
        time = _seconds(fields[0], position)
        beat = number(fields[1], "the beat length", position, positive=True)
        meter = number(fields[2], "the meter", position) if len(fields) > 2 else 4
        points[time] = time, max(beat / 1000, 1e-300), meter if meter >= 1 else 4, position
    return sorted(points.values())


def _map(points: list[tuple[float, float, float, int]], last_hit: float) -> TimingMap | None:
    if not points:
        return None
    bars: list[tuple[float, float, float]] = []
    for (start, beat, meter, position), following in zip(points, [*points[1:], None], strict=True):
        length = beat * meter
        span = following[0] - start if following else max(last_hit - start, 0)
        # Times are rounded to milliseconds, so a bar that is within EDGE of whole is whole.
        whole = (span + min(EDGE, length / 2)) // length + (following is None)
        if not len(bars) + whole <= MAX_BARS:
            raise Fault(position, f"too many bars: a beat of {beat * 1000:.6g} ms makes over {MAX_BARS:,}")
        bars.extend((start + bar * length, meter, 4) for bar in range(int(whole)))
        end = start + whole * length
        if following and following[0] - end > EDGE:
            bars.append((end, *_short_meter(following[0] - end, beat)))
    return TimingMap.from_bars(bars, end, [(start, round(60 / beat, 9)) for start, beat, _, _ in points])


def _short_meter(seconds: float, beat: float) -> tuple[float, float]:
    """The simplest meter that a bar cut short fits to within rounding, or else its exact share of beats."""
    for parts in (1, 2, 4, 3, 8, 6):
        count = round(seconds / beat * parts)
        if count and abs(count / parts * beat - seconds) <= EDGE:
            return count, 4 * parts
    return seconds / beat, 4
