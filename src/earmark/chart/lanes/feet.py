"""How a player who alternates feet gets through a chart of four panels."""

from typing import NamedTuple

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.games import has_four_panels
from earmark.chart.lanes.rows import rows, sizes
from earmark.chart.timing_map import EDGE
from earmark.core.arrays import run_starts
from earmark.core.errors import Inapplicable, Undefined
from earmark.core.item import feature

_LEFT, _RIGHT = 0, 3
_REST_SECONDS = 1
# A double step costs 3 to a crossover's 2. The low digits count the double steps, so the fewest of them break a tie.
_UNIT = 10**6
_CROSSOVER, _DOUBLE_STEP = 2 * _UNIT, 3 * _UNIT + 1


class Footwork(NamedTuple):
    steps: int
    crossovers: int
    double_steps: int


@feature
def footwork(chart: Chart) -> Footwork:
    """The easiest footing. Steps are the rows of one note, and a panel that is repeated keeps its foot.

    Either foot may begin after a jump or a rest of over a second.
    """
    if not has_four_panels(chart.game, chart.lanes):
        raise Inapplicable("the chart is not for four dance panels")
    found, is_step = rows(chart), sizes(chart) == 1
    if not is_step.any():
        raise Undefined("every row is a jump")
    is_free = np.append(True, ~is_step[:-1] | (np.diff(chart.times) > _REST_SECONDS + EDGE))[is_step]
    panel = found.struck[is_step].argmax(axis=1)
    moves = is_free | run_starts(panel)
    panel, passage = panel[moves], is_free[moves].cumsum()
    # Feet can alternate in two ways. Each step to a side is crossed in one of them, and open in the other.
    to_side = ((panel == _LEFT) | (panel == _RIGHT)).nonzero()[0]
    open_in, passage = (to_side + (panel[to_side] == _RIGHT)) % 2, passage[to_side]
    firsts = run_starts(2 * passage + open_in).nonzero()[0]
    runs = zip(np.diff(firsts, append=len(to_side)).tolist(), run_starts(passage)[firsts].tolist(), strict=True)
    # The least cost so far, if the last run of like steps was open, and if it was crossed.
    opened = crossed = 0
    for length, is_new_passage in runs:
        if is_new_passage:
            opened = crossed = min(opened, crossed)
        opened, crossed = min(crossed, opened + _DOUBLE_STEP), min(opened, crossed + _DOUBLE_STEP) + length * _CROSSOVER
    cost = min(opened, crossed)
    double_steps = cost % _UNIT
    return Footwork(int(is_step.sum()), (cost - double_steps * _DOUBLE_STEP) // _CROSSOVER, double_steps)
