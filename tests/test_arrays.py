"""The quick array operations against plainer ways to the same result."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from earmark.core.arrays import clamp, differences, event_f1, expand_ranges


@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_stand_ins_for_numpy_give_its_values(count):
    values = np.random.default_rng(count).normal(size=count)
    assert np.array_equal(differences(values), np.diff(values))
    assert np.array_equal(clamp(values, -0.5, 1), np.clip(values, -0.5, 1))


def test_one_low_stands_for_all_ranges():
    assert np.array(expand_ranges(0, np.array([2, 0, 1]))).tolist() == [[0, 0, 2], [0, 1, 0]]


@pytest.mark.parametrize("tolerance", [0, 1, 3, 20])
def test_event_f1_finds_a_largest_matching(tolerance):
    random = np.random.default_rng(tolerance)
    for _ in range(200):
        ours, theirs = (np.sort(random.integers(0, 60, random.integers(least, 20))) for least in (0, 1))
        is_near = np.abs(ours[:, None] - theirs) <= tolerance
        matched = is_near[linear_sum_assignment(is_near, maximize=True)].sum()
        assert event_f1(ours, theirs, tolerance) == 2 * matched / (len(ours) + len(theirs))
