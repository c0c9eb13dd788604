"""Fitting human bands, and placing items against them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from earmark.analysis.summary import by_course, value_table
from earmark.core.calibration import FEWEST_ITEMS, UNGROUPED, Band, Calibration
from earmark.core.errors import UsageError
from earmark.core.kind import Member
from earmark.run.plan import Plan
from earmark.run.results import Results, problem_list


def fit(plan: Plan, results: Results, name: str, credit: str = "") -> Calibration:
    """Bands for each group that has enough items, and the kind's own model."""
    groups = by_course(results.items, UNGROUPED)
    if plan.kind.fit_statistics:
        groups.pop(UNGROUPED, None)
    counts = {group: len(items) for group, items in groups.items()}
    if max(counts.values(), default=0) < FEWEST_ITEMS:
        found = ", ".join(f"{count} {group}".removesuffix(f" {UNGROUPED}") for group, count in counts.items())
        scope = " of one course" if plan.kind.fit_statistics else ""
        raise UsageError(f"too few items to calibrate: a band needs {FEWEST_ITEMS}{scope}, and there are {found or 0}")
    groups = {group: items for group, items in groups.items() if len(items) >= FEWEST_ITEMS}

    names = [step[0] for step in plan.steps]
    bands: dict[str, dict[str, Band]] = {}
    for group, items in groups.items():
        columns = {
            metric: column[~np.isnan(column)] for metric, column in zip(names, value_table(items, names).T, strict=True)
        }
        bands[group] = {metric: Band.of(column) for metric, column in columns.items() if len(column) >= FEWEST_ITEMS}

    arrays: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for statistic, sample in results.samples.items():
        for item_id, array in zip(sample.ids, sample, strict=True):
            arrays[item_id][statistic] = array
    members = {
        group: [Member(i.get("song", i["id"]), arrays[i["id"]]) for i in items] for group, items in groups.items()
    }
    model = {}
    for group, (model[group], more_bands) in plan.kind.fit(members).items():
        bands[group] |= more_bands

    songs = {item.get("song", item["id"]) for item in results.items}
    corpus = {"name": name, "credit": credit, "songs": len(songs), "items": len(results.items)}
    settings = {option: getattr(plan.settings, option) for metric in plan.metrics for option in metric.options}
    return Calibration(plan.kind.name, corpus, settings, counts, bands, model, problem_list(results.problems))


def place(items: Sequence[dict[str, Any]], calibration: Calibration) -> None:
    """Give each item its signed distance from, and its score in, every band of its group."""
    for item in items:
        bands, values = calibration.bands.get(item.get("course", UNGROUPED), {}), item["values"]
        item["bands"] = {
            name: {"distance": band.distance(values[name]), "score": band.score(values[name])}
            for name, band in bands.items()
            if values.get(name) is not None
        }


def add_human_range(
    summary: dict[str, dict[str, Any]], items: Sequence[Mapping[str, Any]], calibration: Calibration
) -> None:
    """Add the shares of items below, inside and above their bands; and the band, if they share one."""
    groups = {item.get("course", UNGROUPED) for item in items}
    shared = calibration.bands.get(groups.pop(), {}) if len(groups) == 1 else {}
    for name, entry in summary.items():
        distances = [item["bands"][name]["distance"] for item in items if name in item["bands"]]
        sides = Counter("below" if distance < 0 else "above" if distance > 0 else "inside" for distance in distances)
        if distances:
            entry["human"] = {side: sides[side] / len(distances) for side in ("below", "inside", "above")}
            if name in shared:
                entry["human"] |= {"range": [shared[name].low, shared[name].high], "median": shared[name].median}
