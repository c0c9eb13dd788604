"""How far a chart is from the human charts of its course, and a set of charts from a reference set."""

import math

from earmark.chart.chart import Chart
from earmark.chart.cohorts import known_cohort, measured
from earmark.chart.embedding import chart_vector, neighbour_distance, standardise
from earmark.chart.metrics.declare import chart_metric
from earmark.core.calibration import Calibration
from earmark.core.item import feature
from earmark.stats import diversity, set_metrics


@chart_metric("distance", bounds=(0, None), evidence="exploratory")
@feature
def human_distance(chart: Chart, *, calibration: Calibration) -> float:
    """Mean distance to the 20 nearest human charts of the course, over 32 standardised features."""
    vector = measured(chart_vector, chart, calibration)
    calibration.band(known_cohort(chart), "human_distance")
    stored = calibration.model[calibration.fitted(known_cohort(chart))]
    return neighbour_distance(standardise(vector, stored["mean"], stored["spread"]), stored["cloud"])


@chart_metric("distance", direction="higher", bounds=(0, 1), evidence="exploratory")
def human_closeness(chart: Chart, *, calibration: Calibration) -> float:
    """exp(-`human_distance` / its 90th percentile among the human charts, each left out in turn)."""
    distance = human_distance(chart, calibration=calibration)
    return math.exp(-distance / max(calibration.band(known_cohort(chart), "human_distance").high, 1e-9))


set_metrics.declare("chart", "sets", needs=("sets",), evidence="exploratory")
diversity.declare("chart")
