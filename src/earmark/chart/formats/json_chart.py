"""ChartGenEval's JSON, and the same layout or plain arrays in memory."""

import json
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from earmark.chart.chart import TYPES, Chart
from earmark.chart.courses import split_course
from earmark.chart.formats.fields import Courses, check_counts
from earmark.chart.timing_map import TimingMap
from earmark.core.errors import InputError

_NOT_HITS = {"roll", "drumroll", "balloon", "kusudama", "end"}
_NUMBERED: dict[str | None, str] = {str(number): name for number, name in enumerate(TYPES)}


def read(text: str, path: Path) -> Courses:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: not JSON: {error.msg.lower()}") from error
    except (ValueError, RecursionError) as error:
        raise InputError("not a chart: a number is too long or the nesting too deep") from error
    chart = from_object(content, split_course(path.stem)[1])
    return {chart.course or "": chart}


def from_object(content: Any, course: str | None = None) -> Chart:
    """A chart from a list of hits or of times, or from a mapping with "hits" or "times"."""
    fields = _lowered(content) if isinstance(content, Mapping) else {"hits": content}
    if "hits" in fields:
        times, types = _hits(fields["hits"])
    elif "times" in fields:
        times, types = fields["times"], fields.get("types")
        if types is not None and not _is_flat(types):
            raise InputError('"types" must be a flat list of names or numbers')
    else:
        raise InputError('not a chart: it has neither "hits" nor "times"')
    if fields.get("course") not in (None, ""):
        course = fields["course"]
    bpm, end = _number(fields, "bpm"), _number(fields, "end")
    bars, tempos = fields.get("bars"), fields.get("tempos")
    timing = None
    if bars is not None and not (isinstance(bars, list) and not bars):
        timing = TimingMap.from_bars(bars, end, tempos)
    return Chart.from_hits(times, types, course=course, bpm=bpm, map=timing)


def _lowered(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}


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


def _hits(entries: Any) -> tuple[Any, Any]:
    """Times and types. The types are None if no hit has one."""
    if not isinstance(entries, list | tuple):
        if not hasattr(entries, "__array__"):
            raise InputError(f"not a chart: expected a list of hits or of times, not {type(entries).__name__}")
        return np.asarray(entries), None
    check_counts(hits=len(entries))
    if entries and not isinstance(entries[0], Mapping):
        return entries, None
    times, types = [], []
    for count, entry in enumerate(entries, 1):
        if not isinstance(entry, Mapping):
            raise InputError(f'hit {count} is not an object such as {{"t": 1.5, "type": "don"}}')
        hit = entry if "t" in entry and "type" in entry else _lowered(entry)
        kind = None if hit.get("type") is None else str(hit["type"])[:40].strip().lower()
        if kind and not _NOT_HITS.isdisjoint(kind.split("_")):
            continue
        if hit.get("t") is None:
            raise InputError(f'hit {count} has no time "t"')
        times.append(hit["t"])
        types.append(_NUMBERED.get(kind, kind))
    if any(types) and not all(types):
        raise InputError(
            f"the hit at {times[[bool(kind) for kind in types].index(False)]} s has no type, but others do"
        )
    return times, types if all(types) else None
