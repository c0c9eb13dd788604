"""How dense a chart is, against what human charts of its course ask of a player."""

import math

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.cohorts import in_band
from earmark.chart.features import local_density, seconds_played
from earmark.chart.metrics.declare import chart_metric, typicality
from earmark.core.arrays import Array, differences, percentile
from earmark.core.calibration import Calibration
from earmark.core.errors import Undefined
from earmark.core.item import feature


@chart_metric("difficulty", unit="hits", bounds=(0, None))
def n_notes(chart: Chart) -> int:
    """Number of hits. Rolls and balloons are not hits."""
    return len(chart.times)


@chart_metric("difficulty", unit="hits/s", bounds=(0, None))
def note_rate(chart: Chart) -> float:
    """Hits a second, from the first to the last (over at least 1 s)."""
    return len(chart.times) / seconds_played(chart)


typicality(note_rate, "difficulty", catches="density_scale")


@chart_metric("difficulty", unit="hits/s", bounds=(0, None))
@feature
def strain(chart: Chart) -> float:
    """95th percentile of local density: hits a second in 2 s windows, every 0.5 s."""
    return percentile(local_density(chart), 95)


typicality(strain, "difficulty")


@chart_metric("difficulty", direction="higher", role="constraint", bounds=(0, 1))
def overload(chart: Chart, *, calibration: Calibration) -> float:
    """exp(-excess / 2) for the `strain` above the course's 95th percentile; 1 within that limit."""
    value, band = in_band(strain, chart, calibration)
    return math.exp(-band.excess(value) / 2)


@chart_metric("difficulty", unit="hits/s", bounds=(0, None))
@feature
def density_jump(chart: Chart) -> float:
    """95th percentile of the change in local density between neighbouring windows."""
    return percentile(np.abs(differences(_several_windows(chart))), 95)


@chart_metric(
    "difficulty", direction="higher", role="constraint", bounds=(0, 1), evidence="confirmed", catches="bursts"
)
def density_spike(chart: Chart, *, calibration: Calibration) -> float:
    """exp(-excess / 1.5) for the `density_jump` above the course's 95th percentile; 1 within that limit."""
    value, band = in_band(density_jump, chart, calibration)
    return math.exp(-band.excess(value) / 1.5)


@chart_metric("difficulty", bounds=(0, None))
@feature
def density_variation(chart: Chart) -> float:
    """Standard deviation of local density over its mean."""
    density = _several_windows(chart)
    mean = density.sum() / len(density)
    return math.sqrt(np.square(density - mean).sum() / len(density)) / mean


typicality(density_variation, "difficulty")


def _several_windows(chart: Chart) -> Array:
    density = local_density(chart)
    if len(density) < 2:
        raise Undefined("the notes span 2 s or less")
    return density
