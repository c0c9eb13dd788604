"""JSON and CSV."""

import csv
import json
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from earmark.analysis.documents import ReportJson
from earmark.kinds import group_word


def write_json(document: Mapping[str, object], file: TextIO) -> None:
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


def item_rows(report: ReportJson) -> list[Mapping[str, object]]:
    """Each item as one flat row."""
    keys = {"id": "id", "song": "song", "prompt": "prompt", "sample": "sample", "group": group_word(report["kind"])}
    has_violations = any("violations" in item for item in report["items"])
    return [
        {
            **{heading: item.get(key) for key, heading in keys.items() if key in item},
            **item["values"],
            **({"violations": len(item.get("violations", ()))} if has_violations else {}),
            **{f"{name}_band_distance": place["distance"] for name, place in item.get("bands", {}).items()},
            **{f"{name}_of_item": value for name, value in item.get("frechet", {}).items()},
            **{f"copy_{name}": value for name, value in item.get("copy", {}).items()},
        }
        for item in report["items"]
    ]


def write_csv(rows: Sequence[Mapping[str, object]], file: TextIO) -> None:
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
