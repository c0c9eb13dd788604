"""Results as the flat dicts that training loggers take."""

import math
from collections.abc import Mapping

from earmark.analysis.documents import ReportJson, StepJson, SweepJson, failed_share

FAILED = "failed_share"


def flat(values: Mapping[str, float | None], prefix: str) -> dict[str, float]:
    """Plain finite floats, without the nulls."""
    return {prefix + name: float(value) for name, value in values.items() if value is not None and math.isfinite(value)}


def of_report(report: ReportJson, prefix: str) -> dict[str, float]:
    return flat(_means(report) | {FAILED: failed_share(report)}, prefix)


def of_step(report: StepJson, prefix: str) -> dict[str, float]:
    return flat(_means(report) | {FAILED: report["failed_share"]}, prefix)


def of_sweep(sweep: SweepJson, prefix: str) -> dict[str, float]:
    steps = {f"{name}/best_step": best["step"] for name, best in sweep["best"].items()}
    onsets = {"collapse_step": sweep["collapse"], "copying_step": sweep["copying"]}
    steps |= {name: onset["step"] for name, onset in onsets.items() if onset}
    values = {f"{name}/best": best["value"] for name, best in sweep["best"].items()}
    return flat(values | {name: step for name, step in steps.items() if not isinstance(step, str)}, prefix)


def _means(report: ReportJson | StepJson) -> dict[str, float | None]:
    means = {name: entry["mean"] for name, entry in report["summary"].items()} | report["sets"]
    if (check := report["copying"]) and check.get("checked"):
        means["copied_share"] = check["flagged"] / check["checked"]
    return means
