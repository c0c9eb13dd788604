"""A report's undefined values and notes, gathered so that each is said once."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from earmark.analysis.documents import ReportJson, StepJson
from earmark.core.scores import ProblemJson
from earmark.output.estimates import has_value
from earmark.output.wording import counted, some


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


def why_no_value(reports: Collection[ReportJson]) -> Iterator[str]:
    """A line on the named or primary metrics that have no value at all; or on any, if none has one."""
    report = next((report for report in reports if report["items"]), None)
    if report is None:
        return
    lacking = [name for name in report["metrics"] if not any(has_value(other, name) for other in reports)]
    if not report.get("selected") and len(lacking) < len(report["metrics"]):
        lacking = [name for name in lacking if report["metrics"][name].get("primary")]
    names = defaultdict(list)
    for name in lacking:
        reasons = report["summary"][name].get("missing", {}) if name in report["summary"] else {}
        names[report["sets_missing"].get(name) or next(iter(reasons), "no item has one")].append(name)
    groups = list(names.items())
    yield from (f"No value for {some(affected, 3)}: {reason}." for reason, affected in groups[:2])
    if others := [name for _, affected in groups[2:] for name in affected]:
        yield f"No value for {some(others, 3)}, for other reasons."
