"""ChartGenEval's JSON, and the same layout or plain arrays in memory."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from earmark.chart.chart import TAIKO, TYPES, Chart
from earmark.chart.courses import split_course
from earmark.chart.formats.fields import Courses, check_counts
from earmark.chart.games import MANIA
from earmark.chart.lanes.building import from_lanes
from earmark.chart.objects import MAX_LANES, NO_LANE, Objects, Shape
from earmark.chart.timing_map import TimingMap, table
from earmark.core.arrays import Array
from earmark.core.errors import InputError

_NUMBERED: dict[str | None, str] = {str(number): name for number, name in enumerate(TYPES)}
_WITHOUT_COLOUR = {"tap": Shape.TAP, "hold": Shape.HOLD, "lift": Shape.LIFT, "mine": Shape.MINE, "fake": Shape.FAKE}
_ROLLS = dict.fromkeys(["roll", "drumroll"], Shape.DRUMROLL)
_ROLLS |= dict.fromkeys(["balloon", "kusudama", "spinner"], Shape.SPINNER)
_SETTINGS = ("level", "overall_difficulty", "slider_multiplier")
_LONG = (Shape.HOLD, Shape.ROLL, Shape.DRUMROLL, Shape.SPINNER)


def read(text: str, path: Path) -> Courses:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        cause = "the file is cut: its brackets never close" if _is_cut(error) else f"not JSON: {error.msg.lower()}"
        raise InputError(f"line {error.lineno}: {cause}") from error
    except (ValueError, RecursionError) as error:
        raise InputError("not a chart: a number is too long or the nesting too deep") from error
    chart = from_object(content, split_course(path.stem)[1])
    return {chart.course or "": chart}


def _is_cut(error: json.JSONDecodeError) -> bool:
    rest = error.doc[error.pos :]
    return error.doc.lstrip().startswith(("[", "{")) and error.msg != "Extra data" and set(rest).isdisjoint("]}")


def from_object(content: Any, course: str | None = None) -> Chart:
    """A chart from a list of hits or of times, or from a mapping with "hits" or "times"."""
    fields = _lowered(content) if isinstance(content, Mapping) else {"hits": content}
    if fields.get("course") not in (None, ""):
        course = fields["course"]
    bpm, end = _number(fields, "bpm"), _number(fields, "end")
    hits = fields.get("hits")
    if isinstance(hits, list | tuple) and (not hits or isinstance(hits[0], Mapping)):
        chart = _from_entries(hits, fields, course, bpm)
    elif "times" in fields and (isinstance(lanes := fields.get("lanes", 0), list | tuple) or np.ndim(lanes)):
        game, keys = _game(fields), fields.get("keys")
        chart = from_lanes(fields["times"], lanes, fields.get("ends"), game=game, keys=keys, course=course, bpm=bpm)
    else:
        chart = Chart.from_hits(*_columns(fields), course=course, bpm=bpm)
    bars, tempos = fields.get("bars"), fields.get("tempos")
    timing = None
    if bars is not None and not (isinstance(bars, list) and not bars):
        timing = TimingMap.from_bars(bars, end, tempos)
    level, strictness, speed = (_optional(fields.get(name)) for name in _SETTINGS)
    scrolls = _scrolls(fields.get("scrolls"))
    return replace(
        chart, map=timing, scrolls=scrolls, level=level, overall_difficulty=strictness, slider_multiplier=speed
    )


def _scrolls(given: Any) -> Array | None:
    if given is None or (isinstance(given, list) and not given):
        return None
    rows = table(given, 2, "scrolls", "[seconds, factor]")
    return np.column_stack([rows[:, 0], np.abs(rows[:, 1])])[rows[:, 0].argsort(kind="stable")]


def _lowered(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}


def _game(fields: dict[str, Any]) -> str:
    return str(fields.get("game") or MANIA)[:100].lower()


def _is_flat(types: Any) -> bool:
    """Whether these can be an array of modest size."""
    if not isinstance(types, list | tuple):
        return True
    check_counts(hits=len(types))
    return all(len(kind) < 40 if isinstance(kind, str) else isinstance(kind, Real) for kind in types)


def _number(fields: dict[str, Any], name: str) -> float | None:
    try:
        return None if fields.get(name) is None else float(fields[name])
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f'"{name}" must be a number') from error


def _optional(value: Any) -> float | None:
    """A finite number, or None for anything else."""
    try:
        return float(value) if value is not None and math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def _columns(fields: dict[str, Any]) -> tuple[Any, Any]:
    """The times and types of a chart that is given as flat lists."""
    if "hits" in fields:
        hits = fields["hits"]
        if not isinstance(hits, list | tuple) and not hasattr(hits, "__array__"):
            raise InputError(f"not a chart: expected a list of hits or of times, not {type(hits).__name__}")
        return hits, None
    if "times" not in fields:
        raise InputError('not a chart: it has neither "hits" nor "times"')
    types = fields.get("types")
    if types is not None and not _is_flat(types):
        raise InputError('"types" must be a flat list of names or numbers')
    return fields["times"], types


def _from_entries(entries: Any, fields: dict[str, Any], course: str | None, bpm: float | None) -> Chart:
    check_counts(hits=len(entries))
    objects, colours, repairs = _objects(entries)
    if any(colours) and not all(colours):
        bare = objects.time[objects.is_hit][[bool(colour) for colour in colours].index(False)]
        raise InputError(f"the hit at {bare:.10g} s has no type, but others do")
    lanes = _lane_count(objects.lane, fields)
    if lanes and any(colours):  # A drum has no lanes.
        objects, lanes = Objects.of(objects.time, objects.end, shape=objects.shape), 0
    types: Any = colours if all(colours) and not lanes else None
    game = _game(fields) if lanes else None if types is None else TAIKO
    return Chart.from_objects(objects, types, game=game, course=course, bpm=bpm, lanes=lanes, repairs=repairs)


def _lane_count(lanes: Array, fields: dict[str, Any]) -> int:
    used, stated = int(lanes.max(initial=NO_LANE)) + 1, _optional(fields.get("lanes"))
    if not used or stated is None:
        return used
    if not used <= stated <= MAX_LANES:
        raise InputError(
            f'"lanes" is {stated:g}, and a hit is in lane {used - 1}; lanes count from 0 to {MAX_LANES - 1}'
        )
    return int(stated)


def _objects(entries: Any) -> tuple[Objects, list[str | None], tuple[str, ...]]:
    """The objects, the colours of those that are hits, and the repairs."""
    rows: list[list[float]] = []
    colours: list[str | None] = []
    unended: dict[int, list[float]] = {}
    repairs: dict[str, int] = {}
    for count, entry in enumerate(entries, 1):
        if not isinstance(entry, Mapping):
            raise InputError(f'hit {count} is not an object such as {{"t": 1.5, "type": "don"}}')
        hit = entry if len(entry) == 2 and "t" in entry and "type" in entry else _lowered(entry)
        kind = None if hit.get("type") is None else str(hit["type"])[:40].strip().lower()
        time, end, lane = _optional(hit.get("t")), _optional(hit.get("end")), _lane(hit.get("lane"))
        if lane == NO_LANE and hit.get("lane") is not None:
            repairs.setdefault(f"a lane that is no whole number from 0 to {MAX_LANES - 1} is left out", count)
        shape = _shape(kind, lane, lasts=end is not None and time is not None and end > time)
        if shape is not None and shape <= Shape.LIFT:
            if time is None:
                raise InputError(f'hit {count} has no time "t", or one that is not finite')
            colours.append(_NUMBERED.get(kind, kind) if shape == Shape.TAP and kind != "tap" else None)
        if time is None:
            repairs.setdefault('an object without a time "t" is left out', count)
        elif shape is None:
            if lane in unended:
                unended.pop(lane)[1] = time
        else:
            rows.append([time, time if shape not in _LONG else math.nan if end is None else end, lane, shape])
            if shape in _LONG and end is None:
                unended[lane] = rows[-1]
    worded = tuple(f"{repair}, first at hit {count}" for repair, count in repairs.items())
    return Objects.of(*np.array(rows).reshape(-1, 4).T), colours, worded


def _lane(value: Any) -> int:
    lane = _optional(value)
    return int(lane) if lane is not None and lane.is_integer() and 0 <= lane < MAX_LANES else NO_LANE


def _shape(kind: str | None, lane: int, *, lasts: bool) -> Shape | None:
    """None stands for an entry that only ends the open roll or hold of its lane."""
    if not kind:
        return Shape.HOLD if lasts else Shape.TAP
    if kind in TYPES:
        return Shape.TAP
    if kind == "roll" and lane != NO_LANE:
        return Shape.ROLL
    words = kind.split("_")
    if "end" in words:
        return None
    return next((_ROLLS[word] for word in words if word in _ROLLS), _WITHOUT_COLOUR.get(kind, Shape.TAP))
