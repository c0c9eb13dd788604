"""The part of an item to score, as users name it: bars, seconds and tracks."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from earmark.core.errors import InputError
from earmark.core.option import Option
from earmark.core.text import spelling

_NUMBER = r"\d*[.,]?\d+(?:[eE][-+]?\d+)?"
_BETWEEN = r"\s*(?:[-–]|to|;|,\s|\s)\s*"  # noqa: RUF001  A word processor turns a hyphen into this dash.
_OPEN_END = re.compile(r"\s*,\s*(None|inf)\W*$")


class Range(NamedTuple):
    """`last` may be infinite."""

    first: float
    last: float

    def __str__(self) -> str:
        return f"{self.first:.10g}-" + ("" if self.last == math.inf else f"{self.last:.10g}")


class Tracks(NamedTuple):
    """Names or numbers as they were written. Without any `kept`, all are kept but the `dropped`."""

    kept: tuple[str, ...]
    dropped: tuple[str, ...]

    def __str__(self) -> str:
        return ",".join([*self.kept, *(f"!{name}" for name in self.dropped)])


class Window(NamedTuple):
    """Where a part lies in its file, in seconds. Its own time counts from `origin`, at or before its `start`."""

    origin: float = 0.0
    start: float = 0.0
    end: float = math.inf


def parse_seconds(text: str) -> float:
    """No span reaches the thousands, so a comma can only be a decimal one."""
    if not re.fullmatch(_NUMBER, text):
        raise InputError(f"{text!r} is not a time in seconds")
    return float(text.replace(",", "."))


def parse_span(given: Any) -> Range:
    """From "4-12", "4-" or a pair."""
    text = _OPEN_END.sub("-", _as_text(given)).strip("[]() ")
    pair = re.fullmatch(rf"({_NUMBER}){_BETWEEN}({_NUMBER}|)", text)
    if not (pair := pair or re.fullmatch(r"(\d+\.\d+|\d+),(\d+\.\d+|\d+)", text)):
        raise InputError(f"the span {given!r} is not two times in seconds, such as 1.5-4, or 4- for the rest")
    return checked_span(parse_seconds(pair[1]), parse_seconds(pair[2]) if pair[2] else math.inf)


def checked_span(start: float, end: float) -> Range:
    if not 0 <= start < end:
        raise InputError(f"a span is a start and a later end in seconds, not {start:g} and {end:g}")
    return Range(start, end)


def parse_bars(given: Any) -> Range:
    """From "3-8", "3-", "3" or a pair."""
    text = _OPEN_END.sub("-", _as_text(given)).strip("[]() ")
    pair = re.fullmatch(rf"(\d{{1,9}})(?:(?:{_BETWEEN}|,)(\d{{0,9}}))?", text)
    bars = pair and Range(int(pair[1]), math.inf if pair[2] == "" else int(pair[2] or pair[1]))
    if not bars or not 1 <= bars.first <= bars.last:
        raise InputError(f"the bars {given!r} are not a first and a last bar from 1, such as 3-8, or 3- for the rest")
    return bars


def parse_tracks(given: Any) -> Tracks:
    """From "PIANO,2,!drums" or a list."""
    is_list = isinstance(given, list | tuple) and not isinstance(given, Tracks)
    names = [spelling(str(name)).strip() for name in given] if is_list else listed_names(str(given))
    dropped = [name[1:].strip() for name in names if name.startswith("!")]
    if not names or not all([*names, *dropped]):
        raise InputError(f"the tracks {given!r} are not names, numbers from 1 or drums, with ! before any to leave out")
    return Tracks(tuple(name for name in names if name[0] != "!"), tuple(dropped))


def listed_names(text: str) -> list[str]:
    """Names between commas or semicolons, or in a list as Python and JSON write one."""
    if re.fullmatch(r"""[\[(]\s*(['"\d].*)?[\])]""", text := spelling(text).strip()):
        return ["".join(found).strip() for found in re.findall(r"""'([^']*)'|"([^"]*)"|(\d+)""", text)]
    return [name for name in map(str.strip, re.split("[,;]", text)) if name]


def _as_text(given: Any) -> str:
    is_pair = isinstance(given, list | tuple) and not isinstance(given, Range)
    return ", ".join(map(str, given)) if is_pair else str(given)


BARS = Option("bars", None, "score only these bars, such as 3-8 or 3-; they count from 1", settle=parse_bars)
SPAN = Option("span", None, "score only these seconds, such as 4-12 or 4-", settle=parse_span)
TRACKS = Option(
    "tracks", None, "score only these tracks: names, numbers from 1, or drums; ! leaves one out", settle=parse_tracks
)
SPAN_COLUMNS = {"span": "span", "start": "start", "spanstart": "start", "end": "end", "spanend": "end"}


def parsed(row: Mapping[str, str], parsers: Mapping[str, Callable[[str], Any]]) -> dict[str, Any]:
    """The value of each cell that has a parser, or its `InputError`, so that one bad cell costs no other."""
    values: dict[str, Any] = {}
    for name in (name for name in parsers if name in row):
        try:
            values[name] = parsers[name](row[name])
        except InputError as error:
            values[name] = error
    return values


def parsed_span(row: Mapping[str, str]) -> dict[str, Any]:
    """`parsed` for a row's `span`, or else its `start` and `end`."""
    if "span" in row or row.keys().isdisjoint(("start", "end")):
        return parsed(row, {"span": parse_span})
    try:
        end = parse_seconds(row["end"]) if "end" in row else math.inf
        return {"span": checked_span(parse_seconds(row.get("start", "0")), end)}
    except InputError as error:
        return {"span": error}
