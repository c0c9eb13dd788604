"""What a table shows for a metric, and which metrics a first screen shows."""

from collections.abc import Sequence

from earmark.analysis.documents import Estimate, ReportJson, Summary

_STAND_INS = 6


def shown(report: ReportJson, name: str, tested: Summary | None = None) -> Estimate:
    """A metric's entry in a table: a mean, a mean size, or a set's value; the `tested` one where there is one."""
    if name in report["summary"]:
        return report["summary"][name] | report["summary"][name].get("size", {})  # type: ignore[return-value]
    size = report["set_sizes"].get(name, {}).get("generated") or 0
    return (tested or {}).get(name) or {"mean": report["sets"].get(name), "ci": None, "n": size}


def has_value(report: ReportJson, name: str) -> bool:
    return shown(report, name)["mean"] is not None


def leading_metrics(reports: Sequence[ReportJson], telling: Sequence[str]) -> list[str]:
    """The rows of a first screen: the metrics that were named, or else the primary ones. All have a value.

    telling: those that stand out, which stand in if under two primary ones have a value.
    """
    metrics = reports[0]["metrics"]
    valued = [name for name in metrics if any(has_value(report, name) for report in reports)]
    primary = [name for name in valued if metrics[name].get("primary")]
    if reports[0].get("selected"):
        return list(dict.fromkeys([*primary, *valued]))
    if len(primary) > 1:
        return primary
    directional = [name for name in valued if metrics[name]["direction"] and not metrics[name].get("gamed_by")]
    firsts = {metrics[name]["family"]: name for name in reversed(valued)}.values()
    candidates = [*primary, *telling, *directional, *sorted(firsts, key=valued.index), *valued]
    return [name for name in dict.fromkeys(candidates) if name in valued][:_STAND_INS]
