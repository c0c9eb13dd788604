import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from earmark import Chart, TimingMap
from earmark.chart import anchors
from earmark.chart.grid import judging_bars


def judged(times, bar):
    chart = Chart.from_hits(times, map=TimingMap.from_bars([(0, 4, 4)], bar))
    return chart.against(chart)


@pytest.mark.parametrize("bar", [6, 2, 0.8])
@pytest.mark.parametrize("seconds", [0.01, 1, 7, 20])
def test_the_matching_costs_what_a_general_solvers_does(bar, seconds):
    chart = judged(np.random.default_rng(0).uniform(0, seconds, 400), bar)
    grid = anchors.anchors(judging_bars(chart))
    gates = (np.minimum(grid.gaps[:-1], grid.gaps[1:]) / 2).clip(0.01, 0.05)
    ratios = np.abs(chart.times[:, None] - grid.times) / gates
    savings = np.where(ratios <= 1, 1.25 - (ratios - 0.08 * grid.salience), 0)

    played, meant = anchors.matches(chart)
    found = savings[chart.times.searchsorted(played), grid.times.searchsorted(meant)]
    assert (np.diff(meant) > 0).all()
    assert found.sum() == pytest.approx(savings[linear_sum_assignment(savings, maximize=True)].sum(), abs=1e-4)


def test_a_long_stream_of_rivals_is_matched():
    played, meant = anchors.matches(judged(np.arange(30_000) * 0.005, 0.8))
    assert len(played) > 10_000
    assert np.abs(played - meant).max() <= 0.0101
