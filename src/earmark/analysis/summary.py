"""Means and intervals over a report's items."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from earmark.analysis.bootstrap import SongTotals, interval, resampled_means
from earmark.core.arrays import Array
from earmark.core.calibration import Band

Items = Sequence[Mapping[str, Any]]


def value_table(items: Items, names: Sequence[str]) -> Array:
    """A row for each item and a column for each name, with NaN where a value is missing."""
    table = np.empty((len(items), len(names)))
    for row, item in enumerate(items):
        table[row] = [item["values"].get(name) for name in names]
    return table


def songs_of(items: Items) -> list[str]:
    return [item.get("song", item["id"]) for item in items]


def by_course(items: Items, otherwise: str = "unknown") -> dict[str, list[Mapping[str, Any]]]:
    """The items of each course, easiest first."""
    groups = defaultdict(list)
    for item in items:
        groups[item.get("course", otherwise)].append(item)
    order = {course: place for place, course in enumerate(("easy", "normal", "hard", "oni", "ura"))}
    return {course: groups[course] for course in sorted(groups, key=lambda course: (order.get(course, 5), course))}


def summarise(items: Items, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """For each metric: the mean, its 95% interval over songs, and the number of items that it rests on."""
    totals = SongTotals.of(value_table(items, names), songs_of(items))
    means, songs = totals.means(), totals.songs
    draws = resampled_means(totals) if songs.max(initial=0) > 1 else None
    summary: dict[str, dict[str, Any]] = {}
    for column, name in enumerate(names):
        count = int(totals.counts[:, column].sum())
        summary[name] = {
            "mean": float(means[column]) if count else None,
            "ci": interval(draws[:, column]) if draws is not None and songs[column] > 1 else None,
            "n": count,
        }
        if count < len(items):
            reasons = Counter(item["missing"][name] for item in items if name in item["missing"])
            summary[name]["missing"] = dict(reasons.most_common(3))
    return summary


def with_ranges(items: Items, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """`summarise` for the metrics that have values, with their medians and 10th to 90th percentiles."""
    ranges = {}
    for column, (name, entry) in zip(value_table(items, names).T, summarise(items, names).items(), strict=True):
        if entry["n"]:
            band = Band.of(column[~np.isnan(column)])
            ranges[name] = entry | {"range": [band.low, band.high], "median": band.median}
    return ranges
