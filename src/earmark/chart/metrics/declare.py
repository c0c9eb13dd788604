"""Declarations that the chart metrics share.

Evidence levels: "confirmed" passed a test on held-out songs in ChartGenEval, "exploratory" was only
proposed there, "diagnostic" explains other values, and "reconstruction" compares with the official notes.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from earmark.chart.chart import Chart
from earmark.chart.cohorts import in_band
from earmark.core.builtin import metric
from earmark.core.calibration import Calibration

chart_metric = partial(metric, "chart", source="Lin 2026", evidence="diagnostic")


def typicality(
    raw: Callable[[Chart], float], family: str, catches: str = "", log_offset: float = 0, **declared: Any
) -> None:
    """Declare a raw value's score in the human band of the chart's course.

    log_offset: if given, distances are between the logarithms of the values plus this.
    """
    name = raw.__name__

    def score(chart: Chart, *, calibration: Calibration) -> float:
        value, band = in_band(raw, chart, calibration)
        if log_offset:
            value, low, high = (math.log(max(plain, 0) + log_offset) for plain in (value, band.low, band.high))
            band = band._replace(low=low, high=high)
        return band.score(value)

    score.__doc__ = f"""How usual `{name}` is among human charts of the course.

    It is 1 between their 10th and 90th percentiles, and 1 / (1 + d^2) at d half-widths outside.
    """
    if log_offset:
        score.__doc__ += f"The scale is that of log(`{name}` + {log_offset})."
    declared = {"evidence": "confirmed" if catches else "diagnostic", "catches": catches} | declared
    chart_metric(family, name=f"{name}_typicality", direction="higher", bounds=(0, 1), **declared)(score)
