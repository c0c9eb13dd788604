"""An evaluation's values by metric, placed against the human range."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from earmark.analysis.documents import Estimate, ItemJson, ReportJson, Stored
from earmark.core.arrays import Array
from earmark.core.calibration import Band
from earmark.core.metric import Description
from earmark.core.text import printable
from earmark.output.violations import failed_check

_FLOAT_NOISE, _ROUNDING = 1e-9, 5e-4
_FAR = 30  # Half-widths. Beyond a band of no width, every value is as far out as can be.


class Column:
    """One metric over a run's items.

    human: the human range, if the items share one.
    distance: how far outside the range each item is, in half-widths. Without human work, the range is the run's own.
    shares: of the items below, inside and above the human range; None without one.
    """

    def __init__(self, name: str, report: ReportJson) -> None:
        self.name, self.declared, self.summary = name, report["metrics"][name], report["summary"][name]
        self.values = np.array([item["values"].get(name) for item in report["items"]], dtype=float)
        known = ~np.isnan(self.values)
        ordered = np.sort(self.values[known])
        places = np.array([0.005, 0.1, 0.5, 0.9, 0.995]) * (len(ordered) - 1)
        least, low, self.median, high, most = np.interp(places, np.arange(len(ordered)), ordered).tolist()
        self.spread = low, high
        self.extent = (least, most) if len(ordered) > 200 else (ordered[0], ordered[-1])
        self.human = human_range(self.summary)
        placed = self.human is not None or "human" in self.summary
        if self.human is None and placed:
            own = (item.get("bands", {}).get(name) for item in report["items"])
            distance = np.array([place and place["distance"] for place in own], dtype=float)
        else:
            low, high = self.human or self.spread
            # A value that is written just as a range of no width is written does not lie outside it.
            slack = _FLOAT_NOISE + (_ROUNDING * abs(high) if high - low < _FLOAT_NOISE else 0)
            band = Band(low - slack, self.median, high + slack, high, 0)
            distance = band.distance(self.values)
        self.distance = np.nan_to_num(distance.clip(-_FAR, _FAR)).astype(np.float32)
        sides = np.bincount(np.sign(distance[~np.isnan(distance)]).astype(int) + 1, minlength=3)
        self.shares = (sides / sides.sum()).tolist() if placed and sides.any() else None

    @property
    def oddness(self) -> Array:
        """Being better than usual is not odd, and no one metric outweighs all the others."""
        direction = self.declared["direction"]
        worse = -self.distance if direction == "higher" else self.distance if direction == "lower" else None
        return np.log1p(np.abs(self.distance) if worse is None else worse.clip(0))


class Unusual(NamedTuple):
    item: ItemJson
    reasons: list[tuple[Column, float, str]]
    """The metrics that it is furthest out on, its value, and "above" or "below"."""


class Run:
    def __init__(self, report: ReportJson) -> None:
        self.report, self.items = report, report["items"]
        scored = [
            name for name in by_family(report["metrics"]) if name in report["summary"] and report["summary"][name]["n"]
        ]
        self.columns = {name: Column(name, report) for name in scored}

    @cached_property
    def distance_metric(self) -> str | None:
        """The Fréchet distance that ranks the items, if they have one."""
        return next((name for item in self.items for name in item.get("frechet") or ()), None)

    @cached_property
    def order(self) -> Array:
        """The items' indices, those that fail outright first, and then the most unusual."""
        oddness = sum((column.oddness for column in self.columns.values()), np.zeros(len(self.items)))
        distances = [item.get("frechet", {}).get(self.distance_metric or "") for item in self.items]
        farthest = np.nan_to_num(np.array(distances, dtype=float), nan=-np.inf)
        passes = ["flaw" not in item and not failed_check(self.report, item) for item in self.items]
        return np.lexsort((-oddness, -farthest, np.array(passes)))

    def unusual(self, count: int) -> list[Unusual]:
        chosen, columns = self.order[:count], list(self.columns.values())
        oddness = np.array([column.oddness[chosen] for column in columns]).reshape(len(columns), len(chosen))
        found = []
        for index, odd in zip(chosen, oddness.T, strict=True):
            worst = [columns[at] for at in (-odd).argsort(kind="stable")[:3] if odd[at] > 0]
            reasons = [(c, c.values[index], "above" if c.distance[index] > 0 else "below") for c in worst]
            found.append(Unusual(self.items[index], reasons))
        return found


def stands_out(column: Column) -> float:
    """The share of items on the range's fuller side, if well over the tenth of human work that lies there."""
    share = max(column.shares[0], column.shares[2]) if column.shares else 0
    return share if share >= max(0.3, 0.1 + 0.9 / math.sqrt(column.summary["n"])) else 0


def human_range(summary: Estimate) -> list[float] | None:
    """The calibration's, or else the reference's. A calibration has no one range for items of several groups."""
    found = summary.get("human") or summary.get("reference")
    return found.get("range") if found else None


def by_family(metrics: Mapping[str, Description]) -> list[str]:
    """The names, with each family's together."""
    families = list(dict.fromkeys(declared["family"] for declared in metrics.values()))
    return sorted(metrics, key=lambda name: families.index(metrics[name]["family"]))


def primary_first(metrics: Mapping[str, Description]) -> dict[str, str]:
    """Each name with the heading that it comes under: "primary", or else its family."""
    names = sorted(by_family(metrics), key=lambda name: not metrics[name].get("primary"))
    return {name: "primary" if metrics[name].get("primary") else metrics[name]["family"] for name in names}


def address(name: str, of: str = "metric") -> str:
    """The link to a metric's or a fault's definition."""
    return f"#{of}-{quote(printable(name), safe='')}"


def whose_range(document: Stored, columns: Iterable[Column]) -> str:
    """Where these columns' human ranges come from; empty without any."""
    corpus = document["names"]["calibration"] if "names" in document else ""
    owners = {
        f"the calibration {corpus}".strip() if "human" in column.summary else "the reference"
        for column in columns
        if column.shares
    }
    return ", or else ".join(sorted(owners))
