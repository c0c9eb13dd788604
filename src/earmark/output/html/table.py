"""The data behind the item table and its plot, which the page turns into rows a screenful at a time."""

from base64 import b64encode
from collections.abc import Mapping
from itertools import zip_longest

import numpy as np

from earmark.analysis.documents import ItemJson
from earmark.core.arrays import Array
from earmark.core.text import printable
from earmark.kinds import described
from earmark.output.columns import Run
from earmark.output.wording import marks

MOST_ROWS = 20_000
_MOST_CELLS = 800_000


class Table:
    """The most unusual items of one or more systems, which take turns."""

    def __init__(self, runs: Mapping[str, Run]) -> None:
        self._runs, self._names = runs, list(dict.fromkeys(name for run in runs.values() for name in run.columns))
        turns = zip_longest(*([(system, at) for at in run.order.tolist()] for system, run in runs.items()))
        most = min(MOST_ROWS, _MOST_CELLS // max(len(self._names), 1))
        self.rows = [row for turn in turns for row in turn if row][:most]
        self.items: list[ItemJson] = [runs[system].items[at] for system, at in self.rows]
        self.total = sum(len(run.items) for run in runs.values())

    def data(self, numbers: Mapping[str, int]) -> dict[str, object]:
        """`numbers` gives each id's entry. A column's `sides` has a digit a row: below, in or above the human range."""
        items, first = self.items, next(iter(self._runs.values()))
        columns = [_numbers("#", np.arange(1.0, len(items) + 1)), _text("item", [item["id"] for item in items])]
        if len(self._runs) > 1:
            columns.append(_text("system", [system for system, _ in self.rows]))
        if any("group" in item for item in items):
            columns.append(_text(described(first.report["kind"]).group, [item.get("group", "") for item in items]))
        if any("flaw" in item for item in items):
            columns.append(_text("flaw", [item.get("flaw", "") for item in items]))
        if any("copy" in item for item in items):
            columns.append(_text("copy", list(map(_copy_status, items))))
            for key in ("share", "score"):
                values = [item["copy"].get(key) if "copy" in item else None for item in items]
                columns.append(_numbers(f"copy_{key}", np.array(values, float)))
        if name := first.distance_metric:
            columns.append(_numbers(name, np.array([(i.get("frechet") or {}).get(name) for i in items], float)))
        systems = np.array([list(self._runs).index(system) for system, _ in self.rows], dtype=int)
        columns += [self._metric(name, systems) for name in self._names]
        entries = [numbers[item["id"]] for item in items]
        return {"rows": len(items), "columns": columns, "entries": entries, "systems": systems.tolist()}

    def _metric(self, name: str, systems: Array) -> dict[str, object]:
        values, sides = np.full(len(systems), np.nan), np.full(len(systems), ord("1"), np.uint8)
        places = np.array([at for _, at in self.rows], dtype=int)
        for at, run in enumerate(self._runs.values()):
            if column := run.columns.get(name):
                own, declared = places[systems == at], column.declared
                values[systems == at] = column.values[own]
                sides[systems == at] = ord("1") + np.sign(column.distance[own]) * bool(column.shares)
        shown = {"marks": marks(declared), "sides": sides.tobytes().decode(), "primary": declared.get("primary", False)}
        return _numbers(name, values) | shown


def _copy_status(item: ItemJson) -> str:
    if "copy" not in item:
        return "not checked"
    return "flagged" if item["copy"]["flagged"] else "too sparse" if "too_sparse" in item["copy"] else ""


def _text(name: str, values: list[str]) -> dict[str, object]:
    return {"key": name, "values": list(map(printable, values)), "text": True}


def _numbers(name: str, values: Array) -> dict[str, object]:
    """Whole doubles, so that the page rounds each value once."""
    known = values[~np.isnan(values)]
    packed = b64encode(values.astype("<f8").tobytes()).decode()
    return {"key": printable(name), "packed": packed, "whole": bool((known == known.round()).all())}
