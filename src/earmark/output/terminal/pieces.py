"""The pieces that every result is printed with."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from earmark.core.calibration import FEWEST_ITEMS, Calibration
from earmark.core.metric import Description
from earmark.core.scores import ProblemJson
from earmark.core.text import printable
from earmark.kinds import described
from earmark.output.wording import counted, legend, marks, shortened

_LINES_SHOWN = 20
_LONGEST_NAME = 24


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


def label(name: str, declared: Description, most: int = _LONGEST_NAME) -> Text:
    return plain(shortened(name, most) + marks(declared))


def calibration(fitted: Calibration, path: str) -> RenderableType:
    noun = described(fitted.kind).noun
    name = fitted.label + (f" for {' and '.join(fitted.made_for)}" if fitted.made_for else "")
    lines = [plain(f"Fitted {name} on {counted(fitted.corpus['items'], noun)}, and saved {path}", "bold")]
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
