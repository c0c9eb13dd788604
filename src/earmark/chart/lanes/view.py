"""A passage of a chart with lanes, with the first lane at the top."""

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.lanes.rows import is_long
from earmark.chart.objects import NO_LANE, Shape
from earmark.core.svg import BLUE, INK, MUTED, RULE, Scale, Svg

_MOST_NOTES = 400


def draw_lanes(svg: Svg, chart: Chart, x: Scale, middle: float, height: float) -> None:
    """Notes are blocks, holds are lines from them, and mines are small dots. A hold without an end is dashed."""
    objects, pitch, top = chart.objects, height / chart.lanes, middle - height / 2
    ys = top + (np.arange(chart.lanes) + 0.5) * pitch
    svg.across(((x.start, x.end, edge) for edge in (top, top + height)), MUTED, 0.5)
    svg.across(((x.start, x.end, y) for y in ys), RULE, min(0.6, pitch / 4))
    in_view = (objects.time <= x.high) & (np.fmax(objects.end, objects.time) >= x.low) & (objects.lane != NO_LANE)
    shown = objects.rows(in_view.nonzero()[0][:_MOST_NOTES])
    thickness = min(0.8 * pitch, 8)
    for time, end, lane, shape, is_hit, lasts in zip(*shown, shown.is_hit, is_long(shown), strict=True):
        y = ys[lane]
        if lasts:
            dashes = {} if end > time else {"stroke_dasharray": "3 3"}
            reach = x.clipped(end if end > time else x.high)
            svg.across([(x.clipped(time), reach, y)], BLUE, 0.6 * thickness, opacity=0.55, **dashes)
        if is_hit and time >= x.low:
            svg.rect(x(time) - 2, y - thickness / 2, x(time) + 2, y + thickness / 2, BLUE if lasts else INK)
        elif shape == Shape.MINE:
            svg.dot(x(time), y, round(thickness / 3, 1), MUTED)
