"""Fitting human bands, and placing items against them."""

from collections import defaultdict

import numpy as np

from earmark.analysis.documents import HumanShares
from earmark.core.arrays import Array
from earmark.core.calibration import FEWEST_ITEMS, UNGROUPED, Band, Calibration, Corpus
from earmark.core.errors import UsageError
from earmark.core.kind import Kind, Member
from earmark.core.scores import Scores, listed
from earmark.run.plan import Plan


def fit(plan: Plan, scores: Scores, name: str, credit: str = "") -> Calibration:
    """Bands for each group that has enough items, and the kind's own model."""
    groups = scores.grouped(plan.kind.groups, UNGROUPED, by="peers")
    ungrouped = groups.pop(UNGROUPED, []) if plan.kind.groups else []
    counts = {group: len(rows) for group, rows in groups.items()}
    groups = {group: rows for group, rows in groups.items() if len(rows) >= FEWEST_ITEMS}
    if not groups:
        raise UsageError(_why_too_few(plan, scores, counts, len(ungrouped)))

    arrays: defaultdict[str, dict[str, Array]] = defaultdict(dict)
    for statistic, sample in scores.samples.items():
        for item_id, array in zip(sample.ids, sample, strict=True):
            arrays[item_id][statistic] = array
    bands, members, model = {}, {}, {}
    for group, rows in groups.items():
        known = zip(scores.names, (column[~np.isnan(column)] for column in scores.values[rows].T), strict=True)
        bands[group] = {metric: Band.of(column) for metric, column in known if len(column) >= FEWEST_ITEMS}
        members[group] = [Member(scores.keys[row].song, arrays[scores.keys[row].id]) for row in rows]
    for group, (model[group], more_bands) in plan.kind.fitting().fit(members).items():
        bands[group] |= more_bands

    corpus = Corpus(name=name, credit=credit, songs=len(set(scores.songs)), items=len(scores))
    settings = plan.settings.of(option for metric in plan.metrics for option in metric.options)
    settings |= plan.kind.read_with(plan.settings)
    made_for = plan.kind.sorts_of(bands)
    return Calibration(plan.kind.name, corpus, settings, counts, bands, model, listed(scores.problems), made_for)


def model_of(kind: Kind, reference: Scores) -> Calibration:
    """A calibration without bands: only the kind's own model, fitted on a reference's arrays."""
    members: dict[str, Member] = {}
    for step in kind.fitting().statistics:
        sample = reference.samples[step.name]
        for item_id, song, array in zip(sample.ids, sample.songs, sample, strict=True):
            members.setdefault(item_id, Member(song, {})).statistics[step.name] = array
    model = {group: arrays for group, (arrays, _) in kind.fitting().fit({UNGROUPED: [*members.values()]}).items()}
    corpus = Corpus(name="reference", credit="", songs=len({m.song for m in members.values()}), items=len(members))
    return Calibration(kind.name, corpus, {}, {}, {}, model)


def _why_too_few(plan: Plan, scores: Scores, counts: dict[str, int], ungrouped: int) -> str:
    found = ", ".join(f"{count} {group}".removesuffix(f" {UNGROUPED}") for group, count in counts.items()) or 0
    need = (
        f"a band needs {FEWEST_ITEMS}{f' of one {plan.kind.group}' if plan.kind.groups else ''}, and there are {found}"
    )
    if ungrouped:
        return f"{ungrouped} items have no known {plan.kind.group}: {need}"
    if scores.failures:
        return f"{len(scores.failures)} files cannot be read ({': '.join(min(scores.problems))}): {need}"
    return f"too few items to calibrate: {need}"


def distances(scores: Scores, calibration: Calibration) -> Array:
    """Each value's signed distance from the band of its item's group; NaN without one."""
    placed = np.full_like(scores.values, np.nan)
    for group, rows in scores.grouped((), UNGROUPED, by="peers").items():
        for column, name in enumerate(scores.names):
            if band := calibration.bands.get(group, {}).get(name):
                placed[rows, column] = band.distance(scores.values[rows, column])
    return placed


def human_shares(scores: Scores, calibration: Calibration) -> dict[str, HumanShares]:
    """The shares of items below, inside and above their bands; and the band, if they share one."""
    groups = {key.peers or UNGROUPED for key in scores.keys}
    shared = calibration.bands.get(groups.pop(), {}) if len(groups) == 1 else {}
    found: dict[str, HumanShares] = {}
    for name, column in zip(scores.names, distances(scores, calibration).T, strict=True):
        if len(known := column[~np.isnan(column)]):
            below, inside, above = (float(side.mean()) for side in (known < 0, known == 0, known > 0))
            found[name] = {"below": below, "inside": inside, "above": above}
            if band := shared.get(name):
                found[name]["range"], found[name]["median"] = [band.low, band.high], band.median
    return found
