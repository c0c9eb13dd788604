"""Agreement with the official chart's notes, for comparison with older work. It does not measure quality."""

from earmark.chart.chart import Chart
from earmark.chart.metrics.declare import chart_metric
from earmark.core.arrays import event_f1
from earmark.core.errors import Undefined


@chart_metric("reconstruction", bounds=(0, 1), evidence="reconstruction")
def onset_f1(chart: Chart, ref: Chart) -> float:
    """F1 of hit times matched one-to-one with the reference's within 50 ms. Many good charts score low."""
    return _f1(chart, ref, 0.050)


@chart_metric("reconstruction", bounds=(0, 1), evidence="reconstruction")
def onset_f1_20ms(chart: Chart, ref: Chart) -> float:
    """`onset_f1` within 20 ms."""
    return _f1(chart, ref, 0.020)


def _f1(chart: Chart, ref: Chart, tolerance: float) -> float:
    if not len(ref.times):
        raise Undefined("the reference has no notes")
    # Grids often put two notes exactly that far apart, and a microsecond must not decide.
    return event_f1(chart.times, ref.times, tolerance + 3e-6)
