"""Tables that users write: CSV as any spreadsheet saves it, or JSON Lines."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from earmark.core.errors import InputError, UsageError
from earmark.core.files import read_bytes
from earmark.core.text import decode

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
    written = {key.strip(): str(value).strip() for key, value in cells if value is not None}
    filled = {heading_key(key): value for key, value in written.items()}
    others = {key: value for key, value in written.items() if keep_others and heading_key(key) not in columns}
    return others | {columns[key]: filled[key] for key in reversed(list(columns)) if filled.get(key)}


def _rows(text: str, columns: Mapping[str, str], required: Sequence[str], keep_others: bool) -> Iterator[Row]:
    known = partial(known_cells, columns=columns, keep_others=keep_others)

    def is_header(cells: list[str]) -> bool:
        return len(found := known((cell, "x") for cell in cells)) > 1 and not found.keys().isdisjoint(required)

    if text.lstrip().startswith("{"):
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            try:
                yield from [(number, known(json.loads(line).items()))] if line.strip() else []
            except (ValueError, AttributeError):
                yield number, InputError("not a JSON object")
        return
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(f"{text}\n{_END}", newline=""), delimiter=separator, skipinitialspace=True)
        if (header := next(filter(is_header, reader), None)) is None:
            continue
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                if cells != [_END]:
                    opened = reader.line_num - len(cells[-1].splitlines()) + 1
                    raise InputError(f"line {opened}: a quote is opened and never closed")
            elif any(cell.strip() for cell in cells[len(header) :]):
                yield reader.line_num, InputError(f"more cells than columns; put text with {separator!r} in quotes")
            elif any(map(str.strip, cells)) and cells != header:
                yield reader.line_num, known(zip(header, cells, strict=False))
        return
    others = ", ".join(sorted(name for name, meaning in columns.items() if name == meaning and name not in required))
    raise InputError(
        f"no header row with `{required[0]}` and another " + ("column" if keep_others else f"of: {others}")
    )
