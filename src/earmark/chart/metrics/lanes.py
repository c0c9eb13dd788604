"""How a chart uses its lanes, in games such as StepMania and osu!mania. A row is the notes struck together."""

from functools import partial

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.lanes.feet import footwork
from earmark.chart.lanes.rows import balance, hold_share, jacks, sizes
from earmark.chart.metrics.declare import chart_metric, typicality
from earmark.core.errors import Undefined
from earmark.core.item import feature

lane_metric = partial(chart_metric, "lanes", bounds=(0, 1), source="earmark")
lane_typicality = partial(typicality, family="lanes", source="earmark", evidence="diagnostic")


@lane_metric()
@feature
def lane_balance(chart: Chart) -> float:
    """Entropy of the notes' lanes over its largest possible value: 1 if all are used equally, and 0 if one is."""
    return min(balance(chart), 1.0)


lane_typicality(lane_balance, catches="one_lane")


@lane_metric()
def jack_rate(chart: Chart) -> float:
    """Share of the rows after the first that strike a lane of the row before."""
    repeats = jacks(chart)[1:]
    if not len(repeats):
        raise Undefined("fewer than 2 rows")
    return np.count_nonzero(repeats) / len(repeats)


lane_typicality(jack_rate, catches="one_lane")


@lane_metric()
def chord_rate(chart: Chart) -> float:
    """Share of rows that strike several lanes."""
    return np.count_nonzero(sizes(chart) > 1) / len(sizes(chart))


lane_typicality(chord_rate)


@lane_metric()
def hold_rate(chart: Chart) -> float:
    """Share of notes that are holds or rolls with an end."""
    return hold_share(chart)


# Human rates run from 1% to 20%, so on a linear scale no holds at all would be almost usual.
lane_typicality(hold_rate, catches="holds_dropped", log_offset=0.002)


@lane_metric()
def crossover_rate(chart: Chart) -> float:
    """Share of steps that put the left foot on the right panel, or the reverse. It is for four dance panels.

    Feet alternate, unless a double step is easier: one costs as much as 1.5 crossovers. Steps are the rows of one
    note, a repeated panel keeps its foot, and either foot may begin after a jump or a rest of over a second.
    """
    steps, crossovers, _ = footwork(chart)
    return crossovers / steps


lane_typicality(crossover_rate, catches="lane_shuffle")


@lane_metric()
def double_step_rate(chart: Chart) -> float:
    """Share of steps that move the foot of the step before to another panel, in the footing of `crossover_rate`."""
    steps, _, double_steps = footwork(chart)
    return double_steps / steps


lane_typicality(double_step_rate, catches="lane_shuffle")
