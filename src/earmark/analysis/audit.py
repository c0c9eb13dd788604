"""From the values of an audit's variants to its verdicts."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from earmark.analysis.bootstrap import SongTotals, interval, resampled_means
from earmark.core.arrays import Array, ranks
from earmark.core.corruption import Control, Corruption
from earmark.core.metric import Metric, oriented
from earmark.core.registry import is_built_in
from earmark.run.variants import Design

DRAWS = 10_000
FEWEST_SONGS = 5


class Table(NamedTuple):
    """Values by item, condition and metric, with each item's song. For set metrics an "item" is a set of songs."""

    values: Array
    songs: Sequence[str]
    metrics: Sequence[Metric]

    @property
    def scales(self) -> Array:
        """Each metric's size, against which a difference is told from float noise."""
        bounds = [max(abs(bound or 0) for bound in metric.bounds) for metric in self.metrics]
        return np.maximum(np.nanmax(np.abs(self.values), axis=(0, 1)), np.minimum(bounds, 1))


def is_declared(metric: Metric, fault: Corruption) -> bool:
    """A user's metric that names no fault is tested on all, and a user's fault on all metrics with a direction."""
    everything = not is_built_in(fault.function) or not (metric.catches or is_built_in(metric.function))
    return metric.direction is not None and (fault.name in metric.catches or everything)


def judge(design: Design, tables: Sequence[Table], crashed: Collection[str]) -> dict[str, Any]:
    """An audit's `level`, `tests`, `controls` and `matrix`."""
    metrics = [metric for table in tables for metric in table.metrics]
    declared = sum(is_declared(metric, fault) for metric in metrics for fault in design.corruptions)
    level = 1 - 0.05 / max(declared, 1)
    controls = [
        row
        for table in tables
        for control in design.controls
        for row in _check(design, control, table, control.name in crashed)
    ]
    failed = {row["metric"]: row["control"] for row in controls if row["passed"] is False}
    matrix = [
        cell for fault in design.corruptions for table in tables for cell in _cells(design, fault, table, level, failed)
    ]
    tests = [cell for cell in matrix if cell["declared"]]
    return {"level": level, "tests": tests, "controls": controls, "matrix": matrix}


def _check(design: Design, control: Control, table: Table, crashed: bool) -> list[dict[str, Any]]:
    rows = []
    changed = table.values[:, design.conditions[control.name, None]]
    scales = table.scales
    made = ~np.isnan(changed).all(axis=1)
    for column, metric in enumerate(table.metrics):
        before, after = table.values[made, 0, column], changed[made, column]
        if not control.covers(metric) or (not crashed and (np.isnan(before) & np.isnan(after)).all()):
            continue
        both = ~np.isnan(before) & ~np.isnan(after)
        difference = np.abs(after - before)[both]
        within = not crashed and (difference <= control.tolerance * scales[column]).all()
        rows.append(
            {
                "control": control.name,
                "metric": metric.name,
                "max_difference": float(difference.max()) if len(difference) else None,
                "passed": bool(within and (np.isnan(before) == np.isnan(after)).all()),
            }
        )
    return rows


def _cells(
    design: Design, fault: Corruption, table: Table, level: float, failed: dict[str, str]
) -> list[dict[str, Any]]:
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
    by_song = SongTotals.of(
        np.hstack([np.where(usable, measure, np.nan) for measure in measures]), table.songs
    ).one_vote_each()
    count = len(table.metrics)
    means = by_song.means().reshape(-1, count)
    draws = resampled_means(
        SongTotals(by_song.sums[:, : 2 * count], by_song.counts[:, : 2 * count]), DRAWS, design.seed
    )

    cells = []
    for column, metric in enumerate(table.metrics):
        songs = int(by_song.songs[column])
        rho_ci, contrast_ci = (interval(draws[:, at], level) if songs > 1 else None for at in (column, count + column))
        numbers = [float(mean) if songs else None for mean in means[:, column]]
        cell = {
            "corruption": fault.name,
            "metric": metric.name,
            "declared": is_declared(metric, fault),
            "songs": songs,
            "dose_rho": numbers[0],
            "dose_ci": rho_ci,
            "contrast": numbers[1],
            "contrast_ci": contrast_ci,
            "curve": numbers[2:],
        }
        cells.append(cell | _verdict(cell, metric, len(by_song.sums), failed.get(metric.name)))
    return cells


def _spearman(curves: Array, severities: Sequence[float], noise: Array) -> Array:
    """Along the second axis; 0 where the values are constant."""
    gaps = curves[:, :, None] - curves[:, None]
    centred_ranks = (np.sign(gaps) * (np.abs(gaps) > noise[:, None, None])).sum(axis=2)
    order = ranks(np.array(severities)) - (len(severities) - 1) / 2
    lengths = np.linalg.norm(centred_ranks, axis=1) * np.linalg.norm(order)
    return np.einsum("idm,d->im", centred_ranks, order) / np.where(lengths > 0, lengths, 1)


def _verdict(cell: dict[str, Any], metric: Metric, songs: int, failed_control: str | None) -> dict[str, Any]:
    """`effect` is what the intervals show; `verdict` also asks for enough songs and for passed controls."""
    if cell["songs"] < FEWEST_SONGS:
        reason = f"{cell['songs']} of {songs} songs have values, and a verdict needs {FEWEST_SONGS}"
        return {"effect": "unclear", "verdict": "inconclusive", "reason": reason}
    lows, highs = zip(cell["dose_ci"], cell["contrast_ci"], strict=True)
    effect = "detects" if max(highs) < 0 else "rewards" if max(lows) > 0 else "blind" if max(lows) == 0 else "unclear"
    if metric.direction is None:
        moves = (
            "rises"
            if min(lows) > 0
            else "falls"
            if effect == "detects"
            else "blind"
            if effect == "blind"
            else "unclear"
        )
        return {"effect": moves, "verdict": None, "reason": "the metric has no direction"}
    if effect in ("rewards", "blind"):
        reason = "it rewards the fault" if effect == "rewards" else "it is blind to the fault"
        return {"effect": effect, "verdict": "contradicted", "reason": reason}
    doubts = [f"it fails the {failed_control} control"] if failed_control else []
    doubts += [f"only {cell['songs']} of {songs} songs have values"] if cell["songs"] < 0.9 * songs else []
    doubts += ["an interval includes zero"] if effect == "unclear" else []
    return {"effect": effect, "verdict": "inconclusive" if doubts else "supported", "reason": "; ".join(doubts)}
