"""From the values of an audit's variants to its verdicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark.analysis.audit_sets import set_values
from earmark.analysis.documents import SCHEMA, AuditJson, Cell, ControlJson, CropJson, Effect, Support
from earmark.core.arrays import Array, ranks
from earmark.core.corruption import CROP, Control, Corruption
from earmark.core.errors import UsageError
from earmark.core.evidence import FORMAT, Evidence
from earmark.core.metric import BUILT_IN, Description, Metric, oriented
from earmark.core.registry import definition_of
from earmark.core.scores import listed
from earmark.run.variants import Design, Variants
from earmark.stats.bootstrap import SongTotals, interval, resampled_means
from earmark.stats.significance import paired_tests
from earmark.stats.student import ALPHA

DRAWS = 10_000
FEWEST_SONGS = 5
# An effect matters from these shares: of the deviation between songs, of a bound of 1, and of a pair metric's range.
_OF_SPREAD, _OF_BOUND, _OF_RANGE = 0.05, 0.01, 0.02


class Table(NamedTuple):
    """Values by item, condition and metric, with each item's song. For set metrics an "item" is a set of songs."""

    values: Array
    songs: Sequence[str]
    metrics: Sequence[Metric]

    @property
    def scales(self) -> Array:
        """Each metric's size, against which a difference is told from float noise."""
        return np.maximum(np.nanmax(np.abs(self.values), axis=(0, 1)), self._units)

    @property
    def _units(self) -> Array:
        return np.minimum([max(abs(bound or 0) for bound in metric.bounds) for metric in self.metrics], 1)

    @property
    def least_effects(self) -> Array:
        """The smallest change of each metric that matters."""
        ranges = [metric.extent * (metric.scope != "set" and bool(metric.inputs)) for metric in self.metrics]
        spreads = np.nanstd(self.values[:, 0], axis=0)
        return np.max([_OF_SPREAD * spreads, _OF_BOUND * self._units, _OF_RANGE * np.array(ranges)], axis=0)


def is_declared(metric: Metric, fault: Corruption) -> bool:
    """A user's metric that names no fault is tested on all, and a user's fault on all metrics with a direction."""
    everything = fault.version != BUILT_IN or not (metric.catches or metric.version == BUILT_IN)
    return metric.direction is not None and (fault.name in metric.catches or everything)


def judge(design: Design, variants: Variants, name: str, calibration: str | None) -> AuditJson:
    """`name` is the corpus's, and `calibration` says where the calibration came from."""
    plan, items, songs = design.plan, variants.items.values(), [key.song for key in variants.items]
    if not items:
        raise UsageError("nothing could be read" + "".join(f": {': '.join(p)}" for p in variants.problems[:1]))
    by_set, reasons = set_values(design, variants)
    by_item = Table(np.stack([item.values for item in items]), songs, [m for m in plan.metrics if m.scope != "set"])
    whole = Table(by_set, [str(index) for index in range(len(by_set))], [m for m in plan.metrics if m.scope == "set"])
    tables = [table for table in map(_defined, (by_item, whole)) if table.metrics]
    covered = {metric.name: metric for table in tables for metric in table.metrics}
    reasons = {
        m.name: why for item in items for m in plan.metrics if (why := item.reasons.get(m.per_item.name))
    } | reasons
    left_out = plan.left_out(set.intersection(*(item.inapplicable for item in items)))
    not_audited = {
        metric.name: plan.unavailable.get(metric.name) or reasons.get(metric.name, "it has no value on this corpus")
        for metric in plan.metrics
        if metric.name not in covered and metric.name not in left_out
    }
    if not covered:
        raise UsageError(f"no chosen metric has a value on this corpus ({': '.join(min(not_audited.items()))})")

    unsuited = set.intersection(*(item.unsuited for item in items))
    faults = [fault for fault in design.corruptions if fault.name not in unsuited] or design.corruptions
    unsuited -= {fault.name for fault in faults}
    level = 1 - 0.05 / max(sum(is_declared(m, fault) for m in covered.values() for fault in faults), 1)
    crashed = {fault for item in items for fault in item.crashed}
    harmless = [control for control in design.controls if control.name not in (CROP, *unsuited)]
    controls = [row for t in tables for control in harmless for row in _check(design, control, t, crashed)]
    failed = {row["metric"]: row["control"] for row in controls if not row["passed"]}
    matrix = [cell for fault in faults for t in tables for cell in _cells(design, fault, t, level, failed)]
    excluded = sorted(e for e in sum((item.excluded for item in items), Counter()).items() if e[0][0] not in unsuited)
    signature = plan.without_calibration(left_out).signature
    return {
        "schema": SCHEMA,
        "signature": f"{signature}|seed:{design.seed}|replicates:{design.replicates}",
        "kind": plan.kind.name,
        "corpus": {
            "name": name,
            "calibration": calibration,
            "songs": len(set(songs)),
            "items": len(items),
            "evaluations": sum(item.evaluations for item in items),
        },
        "level": level,
        "tests": [cell for cell in matrix if cell["declared"]],
        "controls": controls,
        "cropped": [row for table in tables for row in _cropped(design, table)],
        "matrix": matrix,
        "corruptions": {
            fault.name: {"doses": [*fault.doses], "control": fault.control, "definition": definition_of(fault.function)}
            for fault in faults
        },
        "metrics": {m.name: _described(m, matrix) for m in plan.metrics if m.name in covered},
        "not_audited": not_audited,
        "excluded": [{"name": fault, "reason": reason, "variants": count} for (fault, reason), count in excluded],
        "problems": listed(variants.problems),
    }


def condense(audit: AuditJson) -> Evidence:
    metrics: dict[str, dict[str, list[str]]] = {name: {} for name in audit["metrics"]}
    for cell in audit["matrix"]:
        effect = "unclear" if cell["verdict"] == "inconclusive" and cell["effect"] != "slight" else cell["effect"]
        metrics[cell["metric"]].setdefault(effect, []).append(cell["corruption"])
    for row in (row for row in audit["cropped"] if row["moves"]):
        metrics[row["metric"]]["moves"] = [CROP]
    return {"evidence": FORMAT, "signature": audit["signature"], "corpus": audit["corpus"], "metrics": metrics}


def _described(metric: Metric, matrix: Sequence[Cell]) -> Description:
    """With what games it in this audit, rather than in the stored one."""
    rewarded = [cell["corruption"] for cell in matrix if cell["metric"] == metric.name and cell["effect"] == "rewards"]
    return {**metric.describe(), "gamed_by": rewarded}


def _defined(table: Table) -> Table:
    """The table without the metrics that no intact item has."""
    kept = np.flatnonzero(~np.isnan(table.values[:, 0]).all(axis=0)).tolist()
    return Table(table.values[..., kept], table.songs, [table.metrics[column] for column in kept])


def _check(design: Design, control: Control, table: Table, crashes: set[str]) -> Iterator[ControlJson]:
    crashed = control.name in crashes
    changed = table.values[:, design.conditions[control.name, None]]
    scales = table.scales
    for column, metric in enumerate(table.metrics):
        # The item and its imitation may each be unable to take the change.
        made = ~np.isnan(changed[:, [other.has_partner == metric.has_partner for other in table.metrics]]).all(axis=1)
        before, after = table.values[made, 0, column], changed[made, column]
        if not control.covers(metric) or (not crashed and (np.isnan(before) & np.isnan(after)).all()):
            continue
        both = ~np.isnan(before) & ~np.isnan(after)
        difference = np.abs(after - before)[both]
        within = not crashed and (difference <= control.tolerance * scales[column]).all()
        yield {
            "control": control.name,
            "metric": metric.name,
            "max_difference": float(difference.max()) if len(difference) else None,
            "passed": bool(within and (np.isnan(before) == np.isnan(after)).all()),
        }


def _cropped(design: Design, table: Table) -> Iterator[CropJson]:
    if (CROP, None) not in design.conditions:
        return
    shifts = table.values[:, design.conditions[CROP, None]] - table.values[:, 0]
    for metric, test, least in zip(table.metrics, paired_tests(shifts, table.songs), table.least_effects, strict=True):
        if test.difference is not None and not metric.has_partner:  # Those run over their reference's length.
            moves = bool(test.p is not None and test.p <= ALPHA and abs(test.difference) > least)
            yield {"metric": metric.name, "shift": test.difference, "moves": moves}


def _cells(design: Design, fault: Corruption, table: Table, level: float, failed: dict[str, str]) -> Iterator[Cell]:
    raw = table.values[:, [0, *(design.conditions[fault.name, dose] for dose in fault.doses)]]
    matched = next((control for control in design.controls if control.name == fault.control), None)
    curves, baselines = np.empty_like(raw), np.empty_like(raw[:, 0])
    for column, metric in enumerate(table.metrics):
        row = (
            design.conditions[matched.name, None]
            if matched and matched.covers(metric) and metric.name not in failed
            else 0
        )
        curves[..., column] = oriented(raw[..., column], metric.direction)
        baselines[:, column] = oriented(table.values[:, row, column], metric.direction)

    usable = ~np.isnan(curves).any(axis=1) & ~np.isnan(baselines)
    # Averaging replicates leaves float noise, which must not count as an effect.
    noise = 1e-11 * table.scales[None]
    contrast = curves[:, 1 + int(np.argmax(fault.severities))] - baselines
    measures = [
        _spearman(curves, (0, *fault.severities), noise),
        np.where(np.abs(contrast) > noise, contrast, 0),
        *raw.swapaxes(0, 1),
    ]
    least_effects = table.least_effects
    by_song = SongTotals.of(
        np.hstack([np.where(usable, measure, np.nan) for measure in measures]), table.songs
    ).one_vote_each()
    count = len(table.metrics)
    means = by_song.means().reshape(-1, count)
    draws = resampled_means(
        SongTotals(by_song.sums[:, : 2 * count], by_song.counts[:, : 2 * count]), DRAWS, design.seed
    )

    for column, metric in enumerate(table.metrics):
        songs = int(by_song.songs[column])
        rho_ci, contrast_ci = (interval(draws[:, at], level) if songs > 1 else None for at in (column, count + column))
        numbers = [float(mean) if songs else None for mean in means[:, column]]
        cell: Cell = {
            "corruption": fault.name,
            "metric": metric.name,
            "declared": is_declared(metric, fault),
            "songs": songs,
            "dose_rho": numbers[0],
            "dose_ci": rho_ci,
            "contrast": numbers[1],
            "contrast_ci": contrast_ci,
            "curve": numbers[2:],
            "effect": _effect(metric, means[1, column], least_effects[column], rho_ci, contrast_ci)
            if songs >= FEWEST_SONGS
            else "unclear",
            "verdict": None,
            "reason": "the metric has no direction",
        }
        if metric.direction or songs < FEWEST_SONGS:
            cell["verdict"], cell["reason"] = _verdict(cell, len(by_song.sums), failed.get(metric.name))
        yield cell


def _spearman(curves: Array, severities: Sequence[float], noise: Array) -> Array:
    """Along the second axis; 0 where the values are constant."""
    gaps = curves[:, :, None] - curves[:, None]
    centred_ranks = (np.sign(gaps) * (np.abs(gaps) > noise[:, None, None])).sum(axis=2)
    order = ranks(np.array(severities)) - (len(severities) - 1) / 2
    lengths = np.linalg.norm(centred_ranks, axis=1) * np.linalg.norm(order)
    return np.einsum("idm,d->im", centred_ranks, order) / np.where(lengths > 0, lengths, 1)


def _effect(metric: Metric, contrast: float, least: float, *intervals: list[float] | None) -> Effect:
    """What the intervals show. `least` is the smallest contrast that matters."""
    lows, highs = zip(*filter(None, intervals), strict=True)
    if max(highs) < 0:
        return "slight" if -contrast < least else "detects" if metric.direction else "falls"
    if (max(lows) if metric.direction else min(lows)) > 0:
        return "slight" if contrast < least else "rewards" if metric.direction else "rises"
    return "blind" if max(lows) == 0 else "unclear"


def _verdict(cell: Cell, songs: int, failed_control: str | None) -> tuple[Support, str]:
    """Support also asks for enough songs, and for passed controls."""
    if cell["songs"] < FEWEST_SONGS:
        return "inconclusive", f"{cell['songs']} of {songs} songs have values, and a verdict needs {FEWEST_SONGS}"
    if cell["effect"] in ("rewards", "blind"):
        return "contradicted", "it rewards the fault" if cell["effect"] == "rewards" else "it is blind to the fault"
    doubts = [f"it fails the {failed_control} control"] if failed_control else []
    doubts += [f"only {cell['songs']} of {songs} songs have values"] if cell["songs"] < 0.9 * songs else []
    doubts += ["an interval includes zero"] if cell["effect"] == "unclear" else []
    doubts += ["the effect is too small to matter"] if cell["effect"] == "slight" else []
    return "inconclusive" if doubts else "supported", "; ".join(doubts)
