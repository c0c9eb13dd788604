"""JSON and CSV."""

import csv
import json
from collections.abc import Mapping, Sequence
from typing import Any, TextIO


def write_json(document: Mapping[str, Any], file: TextIO) -> None:
    """A line for each key and list entry: easy to read and diff, and never held as one string."""
    encode = json.JSONEncoder(allow_nan=False).encode
    for place, (key, value) in enumerate(document.items()):
        file.write(f"{',' if place else '{'}\n {encode(key)}: ")
        if isinstance(value, list) and value:
            file.writelines(f"{',' if index else '['}\n  {encode(entry)}" for index, entry in enumerate(value))
            file.write("]")
        else:
            file.write(encode(value))
    file.write("\n}\n" if document else "{}\n")


def write_csv(rows: Sequence[Mapping[str, Any]], file: TextIO) -> None:
    """A missing value is an empty cell."""
    columns = list(dict.fromkeys(column for row in rows for column in row)) or ["id"]
    writer = csv.writer(file)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str) and (value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))):
        return "'" + value
    return value
