"""The faults that make a taiko chart unplayable."""

import numpy as np
from numpy.random import Generator

from earmark.chart.chart import Chart
from earmark.chart.features import hit_types
from earmark.core.builtin import corruption


@corruption("chart", (0.0005, 0.002, 0.02), control="color_swap")
def doubled_hits(chart: Chart, chance: float, random: Generator) -> Chart:
    """Each hit comes again 5 ms later with that probability, as from an onset detector that fires twice."""
    types = hit_types(chart)
    doubled = random.random(len(types)) < chance
    return chart.with_hits(np.append(chart.times, chart.times[doubled] + 0.005), np.append(types, types[doubled]))
