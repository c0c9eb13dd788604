"""A result's first screen: findings in words, one table and a few notes, within 30 lines of 80 columns."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.constrain import Constrain
from rich.table import Table
from rich.text import Text

from earmark.core.scores import ProblemJson
from earmark.core.text import printable
from earmark.output.terminal.pieces import as_text, plain
from earmark.output.wording import counted, listed, shortened

WIDTH = 80
MOST_FINDINGS = 5
FEWEST_ROWS = 6
_HEIGHT = 29  # One more may say where the report was saved.
_LONGEST_WORD = 44
_STYLES = {"bad": "red", "odd": "yellow", "good": "green"}


class Screen(NamedTuple):
    """findings: the tone and the text of each, the gravest first.

    rows, table: how many rows there are to show, and what makes a table of the first so many.
    key: what the table's marks mean.
    more: what `--all` adds.
    """

    title: str
    findings: Sequence[tuple[str, str]]
    rows: int
    table: Callable[[int], Table]
    notes: Sequence[str]
    problems: Sequence[ProblemJson]
    key: str
    signature: str
    more: Sequence[str]

    def __rich__(self) -> RenderableType:
        """Rows give way first, down to six, and then the wording of findings and notes."""
        rows = min(self.rows, _HEIGHT)
        for lines in (4, 3, 2, 1):
            while (excess := _height(page := self._page(rows, lines)) - _HEIGHT) > 0 and rows > FEWEST_ROWS:
                rows = max(rows - excess, FEWEST_ROWS)
            if excess <= 0:
                break
        return page

    def _page(self, rows: int, lines: int) -> RenderableType:
        parts: list[RenderableType] = [_fitted(self.title, 2, "bold")]
        parts += [_fitted(text, lines, _STYLES.get(tone, "")) for tone, text in self.findings[:MOST_FINDINGS]]
        if rows:
            parts += [Text(), self.table(rows)]
        if self.rows > rows:
            parts.append(plain(f"and {self.rows - rows:,} more"))
        parts += [Text(), *(_fitted(note, min(lines, 3)) for note in self.notes)]
        if self.problems:
            first, count = self.problems[0], counted(len(self.problems), "problem")
            opening = count if len(self.problems) == 1 else f"{count}, the first"
            parts.append(_fitted(f"{opening}: {shortened(first['path'], 50)}: {first['message']}", 3, "bold red"))
        if rows:
            parts.append(_fitted(self.key, 2, "dim"))
        hidden = len(self.findings) - MOST_FINDINGS
        more = [counted(hidden, "more finding")] * (hidden > 0) + list(self.more)
        more += ["the other problems"] * (len(self.problems) > 1)
        while len(last := f"--all adds {listed(more)}.") > WIDTH:
            more = [*more[:-2], "more"]
        return Constrain(Group(*parts, _folded(self.signature), plain(last, "dim")), WIDTH)


def _height(renderable: RenderableType) -> int:
    return len(as_text(renderable).splitlines())


def _fitted(text: str, lines: int, style: str = "") -> Text:
    """Within so many lines. Long names lose their middle, then the last sentences go, then the middle of the first."""
    text = re.sub(r"\S+", lambda word: shortened(word[0], _LONGEST_WORD), printable(text))
    while len(wrapped := _wrapped(text)) > lines:
        opening, stop, _ = text.rpartition(". ")
        text = f"{opening}." if stop else shortened(text, min(len(text) - 2, lines * WIDTH))
    return Text("\n".join(wrapped), style=style)


def _wrapped(text: str) -> list[str]:
    """Some scripts take two columns a character."""
    width = WIDTH
    while True:
        lines = textwrap.wrap(text, width, subsequent_indent="  ", break_on_hyphens=False)
        if all(cell_len(line) <= WIDTH for line in lines):
            return lines
        width -= 4


def _folded(signature: str) -> Text:
    """A signature is cited, so none of it is cut. It breaks between its entries."""
    lines = [""]
    for entry in re.split(r"(?=\|)", signature):
        if lines[-1] and len(lines[-1] + entry) > WIDTH:
            lines.append("")
        lines[-1] += entry
    return Text("\n".join(map(printable, lines)), style="dim")
