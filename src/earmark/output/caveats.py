"""A report's undefined values and notes, gathered so that each is said once."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from earmark.analysis.documents import Estimate, ReportJson, StepJson, Summary
from earmark.core.scores import ProblemJson
from earmark.output.wording import counted, some

_STAND_INS = 6


def undefined_values(report: ReportJson) -> list[tuple[str, str]]:
    """Each reason with its extent, and the metrics that it affects."""
    names = defaultdict(list)
    lacking = {name: entry.get("missing", {}) for name, entry in report["summary"].items()} | report["sets_left_out"]
    for name, reasons in lacking.items():
        for reason, count in reasons.items():
            names[f"{reason} ({counted(count, 'item')})"].append(name)
    for name, reason in report["sets_missing"].items():
        names[f"{reason} (the set)"].append(name)
    return [(reason, ", ".join(affected)) for reason, affected in names.items()]


def item_notes(report: ReportJson) -> list[tuple[str, str]]:
    """Each note, commonest first, after its item's id or the number of its items."""
    ids = defaultdict(list)
    for item in report["items"]:
        for note in item.get("notes", ()):
            ids[note].append(item["id"])
    commonest = sorted(ids, key=lambda note: -len(ids[note]))
    notes = [(ids[note][0] if len(ids[note]) == 1 else counted(len(ids[note]), "item"), note) for note in commonest]
    return [(counted(len(report["items"]), "item"), advice), *notes] if (advice := report.get("advice")) else notes


def system_problems(systems: Mapping[str, ReportJson] | Mapping[str, StepJson]) -> list[ProblemJson]:
    return [
        {"path": f"{system}: {problem['path']}", "message": problem["message"]}
        for system, report in systems.items()
        for problem in report["problems"]
    ]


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


def why_no_value(reports: Collection[ReportJson]) -> Iterator[str]:
    """A line on the named metrics that have no value at all. If none has one, they need not have been named."""
    report = next((report for report in reports if report["items"]), None)
    if report is None:
        return
    lacking = [name for name in report["metrics"] if not any(has_value(other, name) for other in reports)]
    if not report.get("selected") and len(lacking) < len(report["metrics"]):
        return
    names = defaultdict(list)
    for name in lacking:
        reasons = report["summary"][name].get("missing", {}) if name in report["summary"] else {}
        names[report["sets_missing"].get(name) or next(iter(reasons), "no item has one")].append(name)
    groups = list(names.items())
    yield from (f"No value for {some(affected, 3)}: {reason}." for reason, affected in groups[:2])
    if others := [name for _, affected in groups[2:] for name in affected]:
        yield f"No value for {some(others, 3)}, for other reasons."


def shown(report: ReportJson, name: str, tested: Summary | None = None) -> Estimate:
    """A metric's entry in a table: a mean, a mean size, or a set's value; the `tested` one where there is one."""
    if name in report["summary"]:
        return report["summary"][name] | report["summary"][name].get("size", {})  # type: ignore[return-value]
    size = report["set_sizes"].get(name, {}).get("generated") or 0
    return (tested or {}).get(name) or {"mean": report["sets"].get(name), "ci": None, "n": size}
