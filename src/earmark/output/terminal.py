"""Results as terminal tables."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from earmark.analysis.documents import Estimate, ReportJson
from earmark.core.calibration import FEWEST_ITEMS, Calibration
from earmark.core.metric import Description
from earmark.core.scores import ProblemJson
from earmark.core.text import printable
from earmark.kinds import described
from earmark.output.alarms import alarms
from earmark.output.caveats import item_notes, shown, undefined_values
from earmark.output.violations import broken_rules
from earmark.output.wording import copy_count, counted, legend, marks, number, span

_LINES_SHOWN = 20
_GROUPS_SHOWN = 8
_NOTES_SHOWN = 5
_RULES_SHOWN = 10


def show(renderable: Any) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 160)
    console.print(renderable)


def as_text(renderable: Any) -> str:
    buffer = io.StringIO()
    Console(file=buffer, width=120, force_jupyter=False, color_system=None).print(renderable)
    return buffer.getvalue().rstrip()


def plain(text: str, style: str = "") -> Text:
    """Text that is never read as markup."""
    return Text(printable(text), style=style)


def table(left: Sequence[str], right: Sequence[str] = ()) -> Table:
    """A table with columns of words and then columns of numbers."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True, padding=(0, 1))
    for place, heading in enumerate(left):
        grid.add_column(plain(heading), overflow="fold", no_wrap=place == 0)
    for heading in right:
        grid.add_column(plain(heading), justify="right", overflow="fold")
    return grid


def by_family(grid: Table, metrics: Mapping[str, Description], cells: Mapping[str, Sequence[str | Text]]) -> Table:
    """Fill a table with a row for each metric in `cells`, under its family's name. The primary ones lead."""
    family = None
    for name, declared in sorted(metrics.items(), key=lambda entry: not entry[1].get("primary")):
        if name not in cells:
            continue
        if (heading := "primary" if declared.get("primary") else declared["family"]) != family:
            family = heading
            grid.add_row(plain(family, "bold cyan"))
        grid.add_row(
            plain(f"  {name}{marks(declared)}"),
            *(cell if isinstance(cell, Text) else plain(cell) for cell in cells[name]),
        )
    return grid


def evaluation(report: ReportJson) -> RenderableType:
    title = plain(f"{counted(len(report['items']), described(report['kind']).noun)} scored", "bold")
    body: list[RenderableType] = (
        [_summary(report), *_groups(report), *_violations(report), *_undefined(report), *_copying(report)]
        if report["items"]
        else []
    )
    body += _notes(report)
    found = [plain(str(alarm), "red") for alarm in alarms(report)]
    return Group(title, *found, *body, *problems(report["problems"]), *footer(report["signature"], report["metrics"]))


def _summary(report: ReportJson) -> Table:
    metrics, summary, single = (
        report["metrics"],
        report["summary"],
        len(report["items"]) == 1 and not report["set_sizes"],
    )
    columns: dict[str, Callable[[Estimate], str]] = {"value" if single else "mean": lambda e: number(e["mean"])}
    if not single:
        columns |= {"95% interval": lambda e: span(e["ci"]), "n": lambda e: f"{e['n']:,}"}
    if any("range" in entry.get("human", ()) for entry in summary.values()):
        columns["human range"] = lambda e: span(e["human"]["range"]) if "human" in e else ""
    elif any("reference" in entry for entry in summary.values()):
        columns["reference"] = lambda e: number(e["reference"]["mean"]) if "reference" in e else ""
    if any("human" in entry for entry in summary.values()):
        columns["in range"] = lambda e: f"{e['human']['inside']:.0%}" if "human" in e else ""
    if any("chance" in entry for entry in summary.values()):
        columns["chance"] = lambda e: number(e["chance"]) if "chance" in e else ""
    entries = {name: shown(report, name) for name in (*summary, *report["sets"])}
    cells = {
        name: [metrics[name]["unit"], *(cell(entry) for cell in columns.values())] for name, entry in entries.items()
    }
    for name in report["sets"] if not single else ():
        cells[name][2] = ""
        if reference_size := report["set_sizes"].get(name, {}).get("reference"):
            cells[name][3] += f" v {reference_size:,}"
    return by_family(table(["metric", "unit"], list(columns)), metrics, cells)


def _groups(report: ReportJson) -> Iterator[RenderableType]:
    groups = report["by_group"]
    if not 1 < len(groups) <= _GROUPS_SHOWN:
        return
    cells = {
        name: [number(summary[name].get("size", summary[name])["mean"]) for summary in groups.values()]
        for name, declared in report["metrics"].items()
        if declared["direction"] and name in report["summary"] and report["summary"][name]["n"]
    }
    if cells:
        sizes = Counter(item.get("group", "unknown") for item in report["items"])
        yield Text(f"\nMeans by {described(report['kind']).group}", style="bold")
        yield by_family(table(["metric"], [f"{group} ({sizes[group]})" for group in groups]), report["metrics"], cells)


def _violations(report: ReportJson) -> Iterator[RenderableType]:
    return section("Violations", [": ".join(row) for row in broken_rules(report)], _RULES_SHOWN)


def _undefined(report: ReportJson) -> Iterator[RenderableType]:
    return section("Undefined values", [f"{names}: {reason}" for reason, names in undefined_values(report)])


def _copying(report: ReportJson) -> Iterator[RenderableType]:
    copying = report["copying"]
    if not copying:
        return
    yield Text("\nCopy check", style="bold")
    if "reason" in copying:
        yield indented(copying["reason"])
        return
    yield indented(f"{copy_count(copying)}. {copying['rule']}")
    flagged = [item for item in report["items"] if "copy" in item and item["copy"]["flagged"]]
    for item in sorted(flagged, key=lambda item: -item["copy"]["share"])[:_LINES_SHOWN]:
        copy = item["copy"]
        where = f"{copy['start']:.1f} to {copy['end']:.1f} s here, from {copy['source_start']:.1f} s there"
        yield indented(f"{item['id']}: {copy['share']:.0%} is in {copy['source']} ({where})")
    for reason, count in copying["left_out"].items():
        yield indented(f"not checked ({counted(count, 'item')}): {reason}")


def _notes(report: ReportJson) -> Iterator[RenderableType]:
    return section("Notes", [": ".join(row) for row in item_notes(report)], _NOTES_SHOWN)


def calibration(fitted: Calibration, path: str) -> RenderableType:
    noun = described(fitted.kind).noun
    label = fitted.label + (f" for {' and '.join(fitted.made_for)}" if fitted.made_for else "")
    lines = [plain(f"Fitted {label} on {counted(fitted.corpus['items'], noun)}, and saved {path}", "bold")]
    groups = [
        indented(
            f"{group}: {counted(count, noun)}, "
            + (
                counted(len(fitted.bands[group]), "band")
                if group in fitted.bands
                else f"too few: a band needs {FEWEST_ITEMS}"
            )
        )
        for group, count in fitted.counts.items()
    ]
    return Group(*lines, *groups, *problems(fitted.problems))


def indented(text: str) -> RenderableType:
    return plain(f"  {text}")


def section(
    title: str, lines: Sequence[str], most: int = _LINES_SHOWN, style: str = "bold"
) -> Iterator[RenderableType]:
    """A heading over indented lines; nothing if there are none."""
    if lines:
        yield Text(f"\n{title}", style=style)
    yield from map(indented, lines[:most])
    if len(lines) > most:
        yield indented(f"and {len(lines) - most:,} more, which --json and --out list")


def problems(found: Sequence[ProblemJson]) -> Iterator[RenderableType]:
    lines = [f"{problem['path']}: {problem['message']}" for problem in found]
    return section(counted(len(found), "problem"), lines, style="bold red")


def footer(signature: str, metrics: Mapping[str, Description]) -> Iterator[Text]:
    yield Text(f"\n{legend(metrics.values())}", style="dim")
    yield plain(signature, "dim")
