"""A report's undefined values and notes, gathered so that each is said once."""

from collections import defaultdict

from earmark.analysis.documents import Estimate, ReportJson, Summary
from earmark.output.wording import counted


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


def shown(report: ReportJson, name: str, tested: Summary | None = None) -> Estimate:
    """A metric's entry in a table: a mean, a mean size, or a set's value; the `tested` one where there is one."""
    if name in report["summary"]:
        return report["summary"][name] | report["summary"][name].get("size", {})  # type: ignore[return-value]
    size = report["set_sizes"].get(name, {}).get("generated") or 0
    return (tested or {}).get(name) or {"mean": report["sets"].get(name), "ci": None, "n": size}
