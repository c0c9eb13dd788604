"""Small plots, one for each metric or test, and the audit's matrix."""

from collections.abc import Sequence
from itertools import groupby
from typing import TypeAlias

import numpy as np

from earmark.analysis.documents import AuditJson, Cell, CorrelationJson, Estimate, RatedJson
from earmark.core.arrays import Array
from earmark.core.metric import Description
from earmark.output.columns import Column, address, by_family
from earmark.output.html.svg import BAND, BLUE, GREEN, INK, MUTED, ORANGE, PAPER, RED, RULE, Scale, Svg
from earmark.output.listeners import estimate as with_interval
from earmark.output.wording import EFFECT_MARKS, first_sentence, marks, number, shortened, span

# style.css never shows a panel narrower than it is drawn, so its text keeps its size. Two small ones fit a phone.
_SMALL, WIDE = 164, 250
_TOP, _BASE = 22, 84
_BINS = 24
_DOTTED = 15
_MOST_DOTS = 1000
_EFFECTS = {"detects": GREEN, "rewards": RED, "rises": BLUE, "falls": BLUE}
_VERDICTS = {"supported": GREEN, "contradicted": RED}


def titled(name: str, declared: Description, height: float, width: float = WIDE) -> Svg:
    svg, letters = Svg(width, height, name), int(width / 6.2)
    label = shortened(name, letters - len(marks(declared))) + marks(declared)
    svg.text(0, 12, label, INK, 11.5, font_weight=700)
    link(svg, name, declared, 12, min(7 * len(label), width))
    if len(label) + len(declared["unit"]) < letters:
        svg.text(width, 12, declared["unit"], MUTED, 10, "end")
    return svg


def link(svg: Svg, name: str, declared: Description, baseline: float, right: float) -> None:
    """Let a metric's name lead to its definition."""
    svg.link(0, baseline - 12, right, baseline + 4, address(name), f"{name}: {first_sentence(declared['definition'])}")


def distribution(series: Sequence[tuple[Column, str]]) -> Svg:
    """One metric in each run's colour: a dot for each of a few items, or else histograms of shares."""
    first = series[0][0]
    svg = titled(first.name, first.declared, _BASE + 20, _SMALL)
    ends = [end for column, _ in series for end in column.extent] + [*(first.human or ())]
    if max(ends) == min(ends) and all(np.nanmin(c.values) == np.nanmax(c.values) for c, _ in series):
        svg.rect(8, _TOP, _SMALL - 8, _BASE, BAND if first.human else RULE, rx=4, fill_opacity=0.4)
        svg.text(_SMALL / 2, 57, f"always {number(ends[0])}", MUTED, 11, "middle")
        return svg
    known = [column.values[~np.isnan(column.values)] for column, _ in series]
    most, extent = max(map(len, known)), Scale.around(ends, 0, 1, margin=0)
    low, high, bins = extent.low, extent.high, min(_BINS, 8 + most // 5)
    if 3 < high - low < 1e6 and all((values == values.round()).all() for values in known):
        step = np.ceil((high - low + 1) / bins)
        edges = np.arange(np.floor(low) - 0.5, np.ceil(high) + step, step)
    else:
        edges = np.linspace(low, high, bins + 1)
    x = Scale(edges[0], edges[-1], 12, _SMALL - 12)
    if first.human:
        svg.rect(x(first.human[0]) - 1.5, _TOP - 3, x(first.human[1]) + 1.5, _BASE, BAND)
    colours = [colour for _, colour in series]
    if most <= _DOTTED:
        lane = (_BASE - _TOP) / len(series)
        for place, (values, colour) in enumerate(zip(known, colours, strict=True)):
            for index, value in enumerate(np.sort(values)):
                svg.dot(x(value), _TOP + lane * (place + 0.5 + (index % 3 - 1) / 7), 3.4, colour, fill_opacity=0.75)
    else:
        shares = [np.histogram(values.clip(edges[0], edges[-1]), edges)[0] / len(values) for values in known]
        _histograms(svg, x(edges), Scale(0, np.max(shares), _BASE, _TOP)(np.array(shares)), colours)
    svg.x_axis(x, _BASE, 3)
    return svg


def _histograms(svg: Svg, edges: Array, tops: Array, colours: Sequence[str]) -> None:
    if len(colours) == 1:
        bars = np.column_stack([edges[:-1] + 0.5, tops[0].clip(max=_BASE - 1), edges[1:] - 0.5])[tops[0] < _BASE]
        steps = (f"M{left:.1f} {_BASE}V{top:.1f}H{right:.1f}V{_BASE}" for left, top, right in bars.tolist())
        svg.path("".join(steps), "none", fill=colours[0], fill_opacity=0.8)
        return
    for heights, colour in zip(tops, colours, strict=True):
        outline = edges.repeat(2).tolist(), [_BASE, *heights.repeat(2).tolist(), _BASE]
        svg.curve(*outline, colour, 1.3, fill=colour, fill_opacity=0.08)


def intervals(
    name: str, declared: Description, rows: Sequence[tuple[str, str, Estimate]], reference: Estimate | None
) -> Svg:
    """For each (system, colour, estimate), the mean and its interval, over the reference's."""
    base = 26 + 16 * len(rows)
    svg = titled(name, declared, base + 20)
    estimates = [estimate for _, _, estimate in rows] + ([reference] if reference else [])
    ends = [end for estimate in estimates for end in (estimate.get("mean"), *(estimate.get("ci") or ()))]
    if declared["scope"] == "set" or not all(ci and ci[0] < ci[1] for ci in (e["ci"] for _, _, e in rows)):
        # Two values alone would fill the width however near they are. So zero is shown, and for a share also 1.
        is_share = declared["direction"] == "higher" and not declared["unit"] and max(end or 0 for end in ends) <= 1
        ends += [0, 1] if is_share else [0]
    left = 12 + 5.4 * max(len(shortened(system, 20)) for system, _, _ in rows)
    x = Scale.around(ends, left, WIDE - 10, 0.06)
    if reference and reference.get("mean") is not None:
        if reference["ci"]:
            svg.rect(x(reference["ci"][0]), 20, x(reference["ci"][1]), base, BAND)
        svg.down([x(reference["mean"])], 20, base, GREEN, 1.2)
    for place, (system, colour, estimate) in enumerate(rows):
        y = 31 + 16 * place
        svg.text(0, y + 3.5, shortened(system, 20), MUTED, 10.5)
        if estimate["ci"]:
            svg.across([(*map(x, estimate["ci"]), y)], colour, 2, stroke_linecap="round")
        if estimate.get("mean") is not None:
            fill, edge = (colour, PAPER) if estimate["ci"] else (PAPER, colour)
            svg.dot(x(estimate["mean"]), y, 3.6, fill, stroke=edge)
    svg.x_axis(x, base, 3)
    return svg


Point: TypeAlias = tuple[RatedJson, str, str]
"""What was rated, its colour, and for an item its place in the page's library."""


def scatter(found: CorrelationJson, declared: Description, rated: Sequence[Point]) -> Svg:
    """The listeners' scores against a metric's values, for items or systems with their colours."""
    base = 170
    svg = titled(found["metric"], declared, base + 20)
    svg.text(0, 27, shortened(found["question"], 22), MUTED, 10.5)
    svg.text(WIDE, 27, f"rho {with_interval(found['rho'], found['ci'])}", INK, 10.5, "end")
    points = [
        (own["values"][found["metric"]], own["ratings"][found["question"]], colour, place)
        for own, colour, place in rated
    ]
    points = [point for point in points if None not in point]
    x = Scale.around((value for value, *_ in points), 30, WIDE - 10)
    y = Scale.around((rating for _, rating, *_ in points), base, 36)
    svg.y_axis(y, 30, WIDE - 10)
    for value, rating, colour, place in points[:: -(-len(points) // _MOST_DOTS)]:
        opens = {"data_item": place} if place else {}
        svg.dot(x(value), y(rating), 4.5 if len(points) <= _DOTTED else 2.8, colour, fill_opacity=0.8, **opens)
    svg.x_axis(x, base)
    return svg


def dose_curve(test: Cell, audit: AuditJson) -> Svg:
    base, colour = 128, _VERDICTS.get(verdict := test["verdict"] or "", ORANGE)
    svg = titled(test["metric"], audit["metrics"][test["metric"]], base + 20, _SMALL)
    svg.text(0, 27, f"under {shortened(test['corruption'], 22)}", MUTED, 10.5)
    svg.text(0, 41, verdict, colour, 10.5, font_weight=700)
    doses = ["none", *audit["corruptions"][test["corruption"]]["doses"]]
    x, y = Scale(0, len(doses) - 1, 48, _SMALL - 12), Scale.around(test["curve"], base, 50, 0.12)
    points = [(x(place), y(value)) for place, value in enumerate(test["curve"]) if value is not None]
    if points:
        svg.y_axis(y, 38, _SMALL)
    else:
        svg.text(_SMALL / 2 + 19, 84, "no values", MUTED, 11, "middle")
    svg.across([(38, _SMALL, base)], MUTED, 0.6)
    svg.curve([point[0] for point in points], [point[1] for point in points], colour, 2)
    for point in points:
        svg.dot(*point, 3.6, colour, stroke=PAPER)
    for place, dose in enumerate(doses):
        svg.text(x(place), base + 14, shortened(str(dose), 6), MUTED, 10, "middle")
    return svg


def matrix(audit: AuditJson) -> Svg:
    """Every metric under every fault, for a paper. The page has it as a table, whose labels stay in view."""
    metrics = audit["metrics"]
    cells = {(cell["metric"], cell["corruption"]): cell for cell in audit["matrix"]}
    audited, faults = {name for name, _ in cells}, list(audit["corruptions"])
    left, pitch, y = 200, max(34, min(56, 760 // max(len(faults), 1))), 76.0
    svg = Svg(max(left + pitch * len(faults) + 50, 480), 0, "Every metric under every fault")
    for place, fault in enumerate(faults):
        x = left + pitch * (place + 0.5) - 10
        svg.text(x, y + 10, shortened(fault, 20), transform=f"rotate(-40 {x} {y + 10})")
    names = [name for name in by_family(metrics) if name in audited]
    for family, members in groupby(names, lambda name: metrics[name]["family"]):
        svg.text(0, y + 14, shortened(family, 24).upper(), MUTED, 10, font_weight=700, letter_spacing=0.8)
        y += 20
        for name in members:
            svg.text(0, y + 14, shortened(name, 30) + marks(metrics[name]))
            for place, fault in enumerate(faults):
                _cell(svg, cells[name, fault], left + pitch * place, y, pitch)
            y += 21
    svg.key(0, y + 22, [(f"{mark} {effect}", _EFFECTS.get(effect, RULE)) for effect, mark in EFFECT_MARKS.items()])
    return svg


def strength(cell: Cell) -> float:
    """A cell's colour is as strong as its correlation with the dose."""
    colour = _EFFECTS.get(cell["effect"])
    return round(0.12 + (0.3 if colour == BLUE else 0.5) * abs(cell["dose_rho"] or 0), 2) if colour else 0.35


def facts(cell: Cell) -> str:
    numbers = f"dose rho {number(cell['dose_rho'])} ({span(cell['dose_ci'])}), contrast {number(cell['contrast'])}"
    return f"{cell['metric']} under {cell['corruption']}: {cell['effect']}; {numbers}"


def _cell(svg: Svg, cell: Cell, x: float, y: float, pitch: float) -> None:
    colour, box = _EFFECTS.get(cell["effect"]), (x + 1, y + 1, x + pitch - 1, y + 20)
    outline = INK if cell["declared"] else "none"
    svg.rect(*box, colour or RULE, rx=3, fill_opacity=strength(cell), stroke=outline, stroke_width=1.3)
    svg.text(x + pitch / 2, y + 15, EFFECT_MARKS[cell["effect"]], INK if colour else MUTED, 12, "middle")
    svg.tip(*box, facts(cell))


def correlation(found: CorrelationJson, ceiling: float | None) -> Svg:
    """A correlation and its interval, on a line from -1 to 1."""
    svg, x = Svg(120, 16, with_interval(found["rho"], found["ci"])), Scale(-1, 1, 4, 116)
    svg.across([(x(-1), x(1), 8)], RULE, 1.5)
    svg.down([x(0)], 2, 14, MUTED, 0.6)
    if ceiling is not None:
        svg.down([x.clipped(ceiling)], 0, 16, GREEN, 1.5)
    if found["ci"]:
        svg.across([(*map(x, found["ci"]), 8)], INK, 2, stroke_opacity=0.45)
    svg.dot(x(found["rho"]), 8, 3.4, INK)
    return svg
