"""Results as terminal tables."""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from earmark.output.wording import ARROWS, counted, number, printable, span

_PROBLEMS_SHOWN = 20


def show(renderable: Any) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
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
    for heading in left:
        grid.add_column(plain(heading), overflow="fold")
    for heading in right:
        grid.add_column(plain(heading), justify="right", overflow="fold")
    return grid


def by_family(
    grid: Table, metrics: Mapping[str, Mapping[str, Any]], cells: Mapping[str, Sequence[str | Text]]
) -> Table:
    """Fill a table with a row for each metric in `cells`, under its family's name."""
    family = None
    for name, declared in metrics.items():
        if name not in cells:
            continue
        if declared["family"] != family:
            family = declared["family"]
            grid.add_row(plain(family, "bold cyan"))
        label = f"  {name} {ARROWS[declared['direction']]}".rstrip()
        grid.add_row(plain(label), *(cell if isinstance(cell, Text) else plain(cell) for cell in cells[name]))
    return grid


def evaluation(report: Mapping[str, Any]) -> RenderableType:
    title = plain(f"{counted(len(report['items']), report['kind'].replace('midi', 'MIDI') + ' item')} scored", "bold")
    body: list[RenderableType] = [_summary(report), *_missing(report)] if report["items"] else []
    return Group(title, *body, *problems(report["problems"]), *footer(report["signature"]))


def _summary(report: Mapping[str, Any]) -> Table:
    metrics, summary = report["metrics"], report["summary"]
    if len(report["items"]) == 1:
        cells = {name: [metrics[name]["unit"], number(entry["mean"])] for name, entry in summary.items()}
        return by_family(table(["metric", "unit"], ["value"]), metrics, cells)
    cells = {
        name: [metrics[name]["unit"], number(entry["mean"]), span(entry["ci"]), f"{entry['n']:,}"]
        for name, entry in summary.items()
    }
    return by_family(table(["metric", "unit"], ["mean", "95% interval", "n"]), metrics, cells)


def _missing(report: Mapping[str, Any]) -> Iterator[Text]:
    names: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
    for name, entry in report["summary"].items():
        for reason, count in entry.get("missing", {}).items():
            names[reason, count].append(name)
    if names:
        yield Text("\nUndefined values", style="bold")
    for (reason, count), affected in names.items():
        yield plain(f"  {', '.join(affected)} ({counted(count, 'item')}): {reason}")


def problems(found: Sequence[Mapping[str, str]]) -> Iterator[Text]:
    if found:
        yield Text(f"\n{counted(len(found), 'problem')}", style="bold red")
    for problem in found[:_PROBLEMS_SHOWN]:
        yield plain(f"  {problem['path']}: {problem['message']}")
    if len(found) > _PROBLEMS_SHOWN:
        yield Text(f"  and {len(found) - _PROBLEMS_SHOWN:,} more, which --json and --out list")


def footer(signature: str) -> Iterator[Text]:
    yield Text("\n↑ higher is better, ↓ lower is better; the others only describe.", style="dim")
    yield plain(signature, "dim")
