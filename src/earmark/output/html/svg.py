"""A small SVG canvas. Colours are plain attributes, so that a figure looks the same in any editor."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup, escape

from earmark.core.text import printable
from earmark.output.wording import shortened

INK, MUTED, RULE, PAPER = "#1b2230", "#667085", "#e2e5eb", "#ffffff"
BLUE, ORANGE, RED = "#2f62d9", "#d9620f", "#cf3540"
GREEN, SAGE, BAND = "#23875f", "#98cfb4", "#d5eee1"
"""Human work is green throughout."""
SYSTEMS = (BLUE, ORANGE, "#9346c9", "#0e97b0", "#8f7a12", "#d23c8a", "#55607a", "#8a5a3c")
"""No system is green or red, which are the verdicts' colours."""
DARK = {INK: "#e7eaf0", MUTED: "#98a2b5", RULE: "#2f3644", PAPER: "#1a1f29"}
"""What the page turns each colour into under a dark theme."""
DARK |= {RED: "#ff7b84", GREEN: "#55c797", SAGE: "#33785b", BAND: "#1f4537"}
DARK |= zip(
    SYSTEMS, ("#759dff", "#ff9d52", "#c48cf2", "#4ccbe0", "#d4bd4e", "#f77fb9", "#aab4cc", "#c9a184"), strict=True
)


@dataclass(frozen=True)
class Scale:
    """From values between `low` and `high` to places between `start` and `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float | None], start: float, end: float, margin: float = 0.06) -> "Scale":
        known = [float(value) for value in values if value is not None] or [0.0]
        low, high = min(known), max(known)
        size = max(abs(low), abs(high))
        room = (high - low) * margin if high - low > 1e-9 * max(size, 1e-3) else max(size / 10, 0.5)
        return cls(low - room, high + room, start, end)

    def __call__(self, value: Any) -> Any:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def clipped(self, value: float) -> float:
        return self(min(max(value, self.low), self.high))

    def steps(self, most: int = 4) -> list[float]:
        rough = (self.high - self.low) / most
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
        steps = [step * count for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return steps if len(steps) > 1 else self.steps(most + 1)


def _attributes(style: dict[str, Any]) -> str:
    return "".join(f' {name.replace("_", "-")}="{value}"' for name, value in style.items())


class Svg:
    """Only `title`, `text`, `tip` and `link` take users' text."""

    def __init__(self, width: float, height: float, title: str) -> None:
        self.width, self.height, self.title = width, height, title
        self.parts: list[str] = []
        self._links: list[str] = []

    def rect(self, left: float, top: float, right: float, bottom: float, fill: str, **style: Any) -> None:
        place = f'x="{left:.1f}" y="{top:.1f}" width="{max(right - left, 0):.1f}" height="{max(bottom - top, 0):.1f}"'
        self.parts.append(f'<rect {place} fill="{fill}"{_attributes(style)}/>')

    def dot(self, x: float, y: float, radius: float, fill: str, **style: Any) -> None:
        self.parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{fill}"{_attributes(style)}/>')

    def path(self, steps: str, stroke: str, width: float = 1, fill: str = "none", **style: Any) -> None:
        paint = f'fill="{fill}" stroke="{stroke}" stroke-width="{width:.3g}"'
        self.parts.append(f'<path d="{steps}" {paint}{_attributes(style)}/>')

    def curve(self, xs: Iterable[float], ys: Iterable[float], stroke: str, width: float = 1.6, **style: Any) -> None:
        if points := " ".join(f"{x:.1f} {y:.1f}" for x, y in zip(xs, ys, strict=True)):
            self.path(f"M{points}", stroke, width, stroke_linejoin="round", **style)

    def across(self, spans: Iterable[Sequence[float]], stroke: str, width: float = 1, **style: Any) -> None:
        """Level lines from (left, right, y), as one element."""
        self.path("".join(f"M{left:.1f} {y:.1f}H{right:.1f}" for left, right, y in spans), stroke, width, **style)

    def down(self, xs: Iterable[float], top: float, bottom: float, stroke: str, width: float = 1, **style: Any) -> None:
        self.path("".join(f"M{x:.1f} {top:.1f}V{bottom:.1f}" for x in xs), stroke, width, **style)

    def text(
        self, x: float, y: float, text: str, fill: str = INK, size: float = 12, anchor: str = "start", **style: Any
    ) -> None:
        paint = f'fill="{fill}" font-size="{size}" text-anchor="{anchor}"{_attributes(style)}'
        self.parts.append(f'<text x="{x:.1f}" y="{y:.1f}" {paint}>{escape(printable(text))}</text>')

    def tip(self, left: float, top: float, right: float, bottom: float, text: str) -> None:
        place = f'x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{bottom - top:.1f}"'
        self.parts.append(f'<rect {place} fill-opacity="0"><title>{escape(printable(text))}</title></rect>')

    def link(self, left: float, top: float, right: float, bottom: float, target: str, text: str) -> None:
        """A box that leads to a place in the page. A `sheet` has no such place, and leaves it out."""
        place = f'x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{bottom - top:.1f}"'
        box = f'<rect {place} rx="3" fill-opacity="0"/><title>{escape(printable(text))}</title>'
        self._links.append(f'<a href="{escape(target)}">{box}</a>')

    def x_axis(self, x: Scale, y: float, most: int = 4, unit: str = "") -> None:
        steps = x.steps(most)
        self.across([(x.start, x.end, y)], MUTED, 0.6)
        self.down(map(x, steps), y, y + 3, MUTED, 0.6)
        for value in steps:
            self.text(x(value), y + 14, f"{value:z.6g}{unit}", MUTED, 10, "middle")

    def y_axis(self, y: Scale, left: float, right: float, most: int = 4) -> None:
        steps = y.steps(most)
        self.across([(left, right, y(value)) for value in steps], RULE, 0.8)
        for value in steps:
            self.text(left - 5, y(value) + 3.5, f"{value:z.6g}", MUTED, 10, "end")

    def key(self, x: float, y: float, entries: Iterable[tuple[str, str]]) -> None:
        """A row of (label, colour), which wraps and makes the canvas as tall as it needs."""
        left = x
        for label, colour in entries:
            label = shortened(label, 40)
            if x > left and x + 16 + 6 * len(label) > self.width:
                x, y = left, y + 17
            self.rect(x, y - 9, x + 11, y + 1, colour, rx=2)
            self.text(x + 15, y, label, MUTED, 11)
            x += 28 + 5.6 * len(label)
        self.height = max(self.height, y + 8)

    def __html__(self) -> Markup:
        size = f'width="{self.width:g}" height="{self.height:g}" viewBox="0 0 {self.width:g} {self.height:g}"'
        label = f'role="{"group" if self._links else "img"}" aria-label="{escape(printable(self.title))}"'
        return Markup(
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} {label} '
            f'font-family="Helvetica Neue, Helvetica, Arial, sans-serif">{"".join(self.parts + self._links)}</svg>'
        )


def sheet(panels: Sequence[Svg], columns: int, title: str, key: Sequence[tuple[str, str]] = ()) -> str:
    """Panels in a grid, as a file."""
    gap, columns = 22, min(columns, len(panels))
    pitch = max(panel.width for panel in panels) + gap
    whole = Svg(columns * pitch + gap, 0, title)
    if key:
        whole.key(gap, gap + 8, key)
    for first in range(0, len(panels), columns):
        row = panels[first : first + columns]
        for column, panel in enumerate(row):
            place = f"translate({gap + column * pitch:g} {whole.height + gap:g})"
            whole.parts += [f'<g transform="{place}">', *panel.parts, "</g>"]
        whole.height += max(panel.height for panel in row) + gap
    whole.height += gap
    whole.parts.insert(0, f'<rect width="100%" height="100%" fill="{PAPER}"/>')
    return f"{whole.__html__()}\n"
