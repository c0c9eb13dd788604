"""A passage of a chart on its grid, every note's timing error, the phase curve, and where it breaks rules."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from earmark.chart.anchors import matches
from earmark.chart.chart import Chart
from earmark.chart.grid import any_bars, beat_grid
from earmark.chart.lanes.view import draw_lanes
from earmark.chart.metrics.timing import TOLERANCE
from earmark.chart.phase import SHIFTS_MS, phase_support
from earmark.chart.play.breaches import listed
from earmark.chart.play.course_rules import course_breaches
from earmark.chart.play.hard_rules import hard_violations
from earmark.core.arrays import Array, distinct
from earmark.core.errors import Undefined
from earmark.core.registry import DECLARED
from earmark.core.scores import Violation
from earmark.core.svg import BAND, BLUE, INK, MUTED, ORANGE, PAPER, RED, RULE, Scale, Svg

_SECONDS = 4
_DOTS = 1200
_TOP, _BASE = 122, 212


def draw(chart: Chart, ref: object, values: Mapping[str, float | None]) -> Svg:
    if not len(chart.times):
        raise Undefined("no notes")
    hard = hard_violations(chart, chart.context.song) if values.get("playable") == 0 else []
    soft = list(listed(course_breaches(chart))) if values.get("rule_breaks") else []
    svg, metrics = Svg(500, 96, "Chart"), DECLARED["chart"].metrics
    timed = any(value is not None and metrics[name].family == "timing" for name, value in values.items())
    off, caption = chart.times[:0], "The busiest passage"
    if timed:
        played, meant = matches(chart)
        off = chart.times[~np.isin(chart.times, played[np.abs(played - meant) <= TOLERANCE])]
        caption = "The passage with most notes off their anchors" if len(off) else caption
    focus = off if len(off) else chart.times
    start = focus[(focus.searchsorted(focus + _SECONDS - 0.3) - np.arange(len(focus))).argmax()] - 0.15
    if hard:
        first = min(hard)
        start, caption = first.time - _SECONDS / 2, f"The first thing that cannot be played: {first.rule}"
    svg.text(0, 10, caption, MUTED, 10.5)
    x = Scale(start, start + _SECONDS, 62, 492)
    _passage(svg, chart, ref, x, off)
    for violations, colour in ((soft, INK), (hard, RED)):
        svg.down([x(found.time) for found in violations if x.low <= found.time <= x.high][:200], 70, 76, colour, 2.5)
    if timed:
        svg.height = _BASE + 20
        _errors(svg, chart, played, 1000 * (played - meant), start)
        with suppress(Undefined):
            _phase(svg, phase_support(chart), values.get("phase_offset_ms"))
    if hard or soft:
        _violations(svg, chart, hard, soft)
    return svg


def _violations(svg: Svg, chart: Chart, hard: list[Violation], soft: list[Violation]) -> None:
    """A row for each rule, with its first time in words and all of them as marks along the chart."""
    x = Scale.around([chart.times[0], chart.times[-1], *(found.time for found in hard + soft)], 300, 492, 0.02)
    y = svg.height + 2
    for violations, colour in ((hard, RED), (soft, INK)):
        for rule in dict.fromkeys(found.rule for found in violations):
            times, y = sorted(found.time for found in violations if found.rule == rule), y + 14
            more = f" and {len(times) - 1:,} more" if len(times) > 1 else ""
            svg.text(0, y, f"{rule} at {times[0]:.3f} s{more}", colour, 10.5)
            svg.across([(x.start, x.end, y - 4)], RULE, 0.6)
            svg.down(distinct(np.rint(x(np.array(times)))), y - 9, y + 1, colour, 1.5)
    svg.x_axis(x, y + 4, 3, " s")
    svg.height = y + 24


def _passage(svg: Svg, chart: Chart, ref: object, x: Scale, off: Array) -> None:
    def within(times: Array) -> Array:
        return ((times >= x.low) & (times <= x.high)).nonzero()[0][:200]

    with suppress(Undefined):
        bars = any_bars(chart)
        for parts, colour, width in ((4, RULE, 0.6), (1, RULE, 1.6), (0, MUTED, 1.2)):
            lines = beat_grid(bars, parts)[0] if parts else bars.edges
            svg.down(x(lines[within(lines)]), 18, 76, colour, width)
    lanes = [("generated", chart, 34), ("reference", ref, 61)] if isinstance(ref, Chart) else [("generated", chart, 47)]
    for label, lane, y in lanes:
        svg.text(0, y + 3.5, label, MUTED, 10.5)
        if lane.lanes:
            draw_lanes(svg, lane, x, y, 46 / len(lanes))
            continue
        for hit in within(lane.times)[::-1]:
            kind = 0 if lane.types is None else lane.types[hit]
            colour = INK if lane.types is None else BLUE if kind & 1 else RED
            svg.dot(x(lane.times[hit]), y, 8 if kind & 2 else 5.2, colour, stroke=PAPER)
    svg.down(x(off[within(off)]), 18, 24, ORANGE, 2.5)
    svg.x_axis(x, 76, 6, " s")


def _errors(svg: Svg, chart: Chart, played: Array, errors: Array, start: float) -> None:
    reach = max(np.abs(errors).max(initial=0) * 1.1, 15)
    x, y = Scale.around(chart.times[[0, -1]], 26, 310, 0.02), Scale(-reach, reach, _BASE, _TOP)
    svg.text(0, _TOP - 8, "Error from the anchor in ms, late upwards", MUTED, 10.5)
    svg.rect(x.start, y(1000 * TOLERANCE), x.end, y(-1000 * TOLERANCE), BAND)
    svg.y_axis(y, x.start, x.end)
    svg.rect(x.clipped(start), _TOP, x.clipped(start + _SECONDS), _BASE, MUTED, fill_opacity=0.18)
    clean = np.abs(errors) <= 1000 * TOLERANCE
    stride = 1 + len(errors) // _DOTS
    for chosen, colour in ((clean, BLUE), (~clean, ORANGE)):
        dots = zip(x(played[chosen][::stride]).tolist(), y(errors[chosen][::stride]).tolist(), strict=True)
        svg.across(((at, at + 0.1, error) for at, error in dots), colour, 2.6, stroke_linecap="round", opacity=0.8)
    svg.x_axis(x, _BASE, 5, " s")


def _phase(svg: Svg, support: Array, offset: float | None) -> None:
    x, y = Scale(SHIFTS_MS[0], SHIFTS_MS[-1], 334, 494), Scale(0, support.max() * 1.05 or 1, _BASE, _TOP)
    svg.text(x.start, _TOP - 8, "Fit to the beats by shift in ms", MUTED, 10.5)
    svg.down([x(0)], _TOP, _BASE, RULE, 1.6)
    outline = [x.start, *x(SHIFTS_MS[::4]), x.end], [_BASE, *y(support[::4]), _BASE]
    svg.curve(*outline, BLUE, 1.2, fill=BLUE, fill_opacity=0.15)
    if offset is not None:
        peak = x(offset), y(np.interp(offset, SHIFTS_MS, support))
        side = -1 if offset > 100 else 1
        svg.dot(*peak, 3, ORANGE)
        svg.text(peak[0] + 7 * side, peak[1] + 4, f"{offset:+g} ms", ORANGE, 10.5, "start" if side > 0 else "end")
    svg.x_axis(x, _BASE, 3)
