"""A report in the terminal: its first screen, or every table."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from earmark.analysis.documents import Estimate, ReportJson
from earmark.kinds import described
from earmark.output.alarms import copied
from earmark.output.caveats import item_notes, undefined_values, why_no_value
from earmark.output.columns import Run
from earmark.output.estimates import has_value, leading_metrics, shown
from earmark.output.findings import copying, highlights, striking_columns
from earmark.output.terminal.pieces import by_family, footer, label, plain, problems, section, table
from earmark.output.terminal.screen import WIDTH, Screen
from earmark.output.violations import broken_rules
from earmark.output.wording import copy_count, counted, legend, number, shortened, span

_GROUPS_A_TABLE = 8
_NOTES_SHOWN = 5
_RULES_SHOWN = 10


def first_screen(report: ReportJson) -> RenderableType:
    run, metrics = Run(report), report["metrics"]
    names = leading_metrics([report], [column.name for column in striking_columns(run)])
    others = sum(has_value(report, name) for name in metrics) - len(names)
    extras = {
        counted(others, "metric"): others,
        f"means by {described(report['kind']).group}": len(report["by_group"]) > 1,
        "violations": any("violations" in item for item in report["items"]),
        "copies": copied(report),
        "undefined values": undefined_values(report),
        "notes": item_notes(report),
    }
    return Screen(
        _title(report),
        _findings(run),
        len(names),
        lambda rows: _leading(report, names[:rows]),
        list(_remarks(report)),
        report["problems"],
        legend(metrics[name] for name in names),
        report["signature"],
        [extra for extra, is_there in extras.items() if is_there] or ["the metrics' families"],
    )


def everything(report: ReportJson) -> RenderableType:
    metrics = {name: declared for name, declared in report["metrics"].items() if has_value(report, name)}
    heading, cells = _cells(report, list(metrics))
    body: list[RenderableType] = [Text(), by_family(table(["metric", "unit"], heading), metrics, cells)] * bool(metrics)
    if report["items"]:
        body += [*_groups(report), *_violations(report), *_undefined(report), *_copying(report)]
    return Group(
        plain(_title(report), "bold"),
        *(plain(text, "red" * (tone == "bad")) for tone, text in _findings(Run(report))),
        *body,
        *_notes(report),
        *problems(report["problems"]),
        *footer(report["signature"], metrics),
    )


def _title(report: ReportJson) -> str:
    return f"{counted(len(report['items']), described(report['kind']).noun)} scored"


def _findings(run: Run) -> list[tuple[str, str]]:
    """The problems come last among them, and the terminal has a place of its own for those."""
    found = [(finding.tone, str(finding)) for finding in highlights(run)]
    return found[:-1] if run.report["problems"] else found


def _remarks(report: ReportJson) -> Iterator[str]:
    yield from why_no_value([report])
    if check := report["copying"]:
        yield f"Copy check: {check.get('reason') or copy_count(check)}."
    if rules := broken_rules(report):
        opening = "Violations" if len(rules) == 1 else f"Violations of {len(rules)} rules, the first"
        yield f"{opening}: {rules[0][0]}: {rules[0][1].partition('; ')[0]}"
    if advice := report.get("advice"):
        yield f"Note: {advice}"


def _leading(report: ReportJson, names: Sequence[str]) -> Table:
    heading, cells = _cells(report, names)
    columns = [("unit", *heading), *((shortened(unit, 9), *rest) for unit, *rest in cells.values())]
    # What would not fit in one line a row is left to the full table.
    used = [column for column in zip(*columns, strict=True) if any(column[1:])]
    labels = [label(name, report["metrics"][name]) for name in names]
    room = WIDTH - max(len("metric"), *map(len, labels))
    for spare in ("in range", "unit", "n", "chance"):
        if sum(2 + max(map(len, column)) for column in used) > room:
            used = [column for column in used if column[0] != spare]
    words = 1 + (used[0][0] == "unit")
    titles = ["metric", *(column[0] for column in used)]
    grid = table(titles[:words], titles[words:])
    for row, text in enumerate(labels, 1):
        grid.add_row(text, *(plain(column[row]) for column in used))
    return grid


def _cells(report: ReportJson, names: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The headings that follow the unit's, and each metric's cells from its unit on."""
    entries = {name: shown(report, name) for name in names}
    single = len(report["items"]) == 1 and not report["set_sizes"]
    columns: dict[str, Callable[[Estimate], str]] = {"value" if single else "mean": lambda e: number(e["mean"])}
    if not single:
        columns |= {"95% interval": lambda e: span(e["ci"]), "n": lambda e: f"{e['n']:,}"}
    if any("range" in entry.get("human", ()) for entry in entries.values()):
        columns["human range"] = lambda e: span(e["human"]["range"]) if "range" in e.get("human", ()) else ""
    elif any("reference" in entry for entry in entries.values()):
        columns["reference"] = lambda e: number(e["reference"]["mean"]) if "reference" in e else ""
    if any("human" in entry for entry in entries.values()):
        columns["in range"] = lambda e: f"{e['human']['inside']:.0%}" if "human" in e else ""
    if any("chance" in entry for entry in entries.values()):
        columns["chance"] = lambda e: number(e["chance"]) if "chance" in e else ""
    cells = {
        name: [report["metrics"][name]["unit"], *(cell(entry) for cell in columns.values())]
        for name, entry in entries.items()
    }
    for name in cells.keys() & report["sets"].keys() if not single else ():
        cells[name][2] = ""
        if reference_size := report["set_sizes"].get(name, {}).get("reference"):
            cells[name][3] += f" v {reference_size:,}"
    return list(columns), cells


def _groups(report: ReportJson) -> Iterator[RenderableType]:
    groups, metrics = list(report["by_group"].items()), report["metrics"]
    names = [name for name, entry in report["summary"].items() if metrics[name]["direction"] and entry["n"]]
    if len(groups) < 2 or not names:
        return
    sizes = Counter(item.get("group", "unknown") for item in report["items"])
    for start in range(0, len(groups), _GROUPS_A_TABLE):
        some = dict(groups[start : start + _GROUPS_A_TABLE])
        means = {name: [own[name].get("size", own[name])["mean"] for own in some.values()] for name in names}
        cells = {name: list(map(number, row)) for name, row in means.items() if set(row) != {None}}
        yield Text(f"\nMeans by {described(report['kind']).group}", style="bold")
        yield by_family(table(["metric"], [f"{group} ({sizes[group]})" for group in some]), metrics, cells)


def _violations(report: ReportJson) -> Iterator[RenderableType]:
    return section("Violations", [": ".join(row) for row in broken_rules(report)], _RULES_SHOWN)


def _undefined(report: ReportJson) -> Iterator[RenderableType]:
    return section("Undefined values", [f"{names}: {reason}" for reason, names in undefined_values(report)])


def _copying(report: ReportJson) -> Iterator[RenderableType]:
    if report["copying"]:
        title, rows, _ = copying(report)
        yield from section(f"Copy check: {title}", [": ".join(row) for row in rows])


def _notes(report: ReportJson) -> Iterator[RenderableType]:
    return section("Notes", [": ".join(row) for row in item_notes(report)], _NOTES_SHOWN)
