"""Tables that users write: CSV as any spreadsheet saves it, JSON Lines, or a JSON list of objects."""

import csv
import io
import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from earmark.core.errors import InputError, UsageError
from earmark.core.files import read_bytes
from earmark.core.text import decode, spelling

_END = "\uffff"  # A last line, which shows whether a quote was left open.
Row: TypeAlias = tuple[int, dict[str, str] | InputError]


def read_table(
    path: str | os.PathLike[str], columns: Mapping[str, str], *required: str, keep_others: bool = False
) -> list[Row]:
    """Each row's line number and its known, filled cells. The header has a `required` column and another.

    columns: the column that each heading means, in lower case without spaces. Of two, the earlier wins.
    keep_others: keep the cells of all other columns too, under their headings as written.
    """
    try:
        return list(_rows(decode(read_bytes(Path(path).expanduser(), 2**30)), columns, required, keep_others))
    except (InputError, csv.Error) as error:
        raise UsageError(f"{path}: {error}") from error


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def known_cells(
    cells: Iterable[tuple[str, Any]], columns: Mapping[str, str], keep_others: bool = False
) -> dict[str, str]:
    """From headings with their values. The arguments are as for `read_table`."""
    written = {spelling(key).strip(): _as_text(value) for key, value in cells}
    filled = {heading_key(key): value for key, value in written.items()}
    others = {key: value for key, value in written.items() if keep_others and heading_key(key) not in columns}
    return others | {columns[key]: filled[key] for key in reversed(list(columns)) if filled.get(key)}


def _as_text(value: Any) -> str:
    """A value of JSON or Python as it would be typed in a cell. pandas writes NaN for no value, and 5.0 for 5."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return spelling(str(list(map(_whole, value)) if isinstance(value, list) else _whole(value))).strip()


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _rows(text: str, columns: Mapping[str, str], required: Sequence[str], keep_others: bool) -> Iterator[Row]:
    known = partial(known_cells, columns=columns, keep_others=keep_others)

    def is_header(cells: list[str]) -> bool:
        return len(found := known((cell, "x") for cell in cells)) > 1 and not found.keys().isdisjoint(required)

    if re.match(r"\s*(\[\s*)?\{", text):
        for number, entry in _json_list(text) if text.lstrip()[0] == "[" else _json_lines(text):
            yield number, known(entry.items()) if isinstance(entry, dict) else InputError("not a JSON object")
        return
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(f"{text}\n{_END}", newline=""), delimiter=separator, skipinitialspace=True)
        if (header := next(filter(is_header, reader), None)) is None:
            continue
        headings = _distinct(header, columns)
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                if cells != [_END]:
                    opened = reader.line_num - len(cells[-1].splitlines()) + 1
                    raise InputError(f"line {opened}: a quote is opened and never closed")
            elif any(cell.strip() for cell in cells[len(header) :]):
                yield reader.line_num, InputError(f"more cells than columns; put text with {separator!r} in quotes")
            elif any(map(str.strip, cells)) and cells != header:
                yield reader.line_num, known(zip(headings, cells, strict=False))
        return
    others = ", ".join(sorted(name for name, meaning in columns.items() if name == meaning and name not in required))
    raise InputError(
        f"no header row with `{required[0]}` and another " + ("column" if keep_others else f"of: {others}")
    )


def _distinct(header: Sequence[str], columns: Mapping[str, str]) -> list[str]:
    """The headings, with a number after any that repeats. One with a meaning of its own must not repeat."""
    uses: Counter[str] = Counter()
    headings = []
    for heading in map(str.strip, header):
        uses[key := heading_key(heading)] += 1
        if key and uses[key] > 1 and key in columns:
            raise InputError(f"two columns are called `{heading}`; remove or rename one")
        headings.append(f"{heading} ({uses[key]})" if key and uses[key] > 1 else heading)
    return headings


def _json_lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                yield number, None


def _json_list(text: str) -> Iterator[tuple[int, Any]]:
    """An entry's place in the list stands for its line."""
    try:
        return enumerate(json.loads(text), 1)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {error}") from error
