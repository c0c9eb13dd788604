from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import gaussian_kde

import earmark
from earmark.midi.corruptions import onset_jitter
from earmark.midi.demo import compose
from earmark.stats.distances import Passages, density_overlap, mean_kernel
from earmark.stats.extrapolation import intercept
from earmark.stats.frechet import Gaussian

RANDOM = np.random.default_rng(0)
OURS, THEIRS = RANDOM.normal(1e4 + 0.3, 1.2, (700, 6)), RANDOM.normal(1e4, 1, (900, 6))


def test_kernel_distance_follows_its_definition():
    def kernel(distances):
        return np.exp(-(distances**2) / (2 * np.median(pdist(THEIRS)) ** 2)).mean()

    expected = 100 * (kernel(pdist(OURS)) + kernel(pdist(THEIRS)) - 2 * kernel(cdist(OURS, THEIRS)))
    assert earmark.kernel_distance(OURS, THEIRS) == pytest.approx(expected)


def test_each_item_counts_equally_and_never_meets_itself():
    items = np.sort(np.random.default_rng(1).integers(0, 40, len(THEIRS)))
    kernel, members = np.exp(-cdist(THEIRS, THEIRS, "sqeuclidean") / 18), [items == item for item in set(items)]
    expected = np.mean([kernel[a][:, b].mean() for a, b in permutations(members, 2)])
    assert mean_kernel(Passages(THEIRS, items), None, 3) == pytest.approx(expected)


@pytest.mark.parametrize("measure", [earmark.frechet_distance, earmark.kernel_distance, earmark.neighbourhoods])
@pytest.mark.parametrize("shape", [(), (9,), (9, 2, 2)])
def test_a_set_that_is_no_matrix_has_no_distance(measure, shape):
    with pytest.raises(earmark.Undefined, match="shape"):
        measure(np.ones(shape), np.ones(shape))


@pytest.mark.parametrize("ours", [OURS, THEIRS])
def test_neighbourhoods_follow_their_definitions(ours):
    our_radii, their_radii = (np.sort(cdist(side, side))[:, 5] for side in (ours, THEIRS))
    inside = cdist(ours, THEIRS) < their_radii
    recall = (cdist(ours, THEIRS) < our_radii[:, None]).any(axis=0).mean()
    expected = inside.any(axis=1).mean(), recall, inside.sum(axis=1).mean() / 5, inside.any(axis=0).mean()
    assert earmark.neighbourhoods(ours, THEIRS) == pytest.approx(expected)


@pytest.mark.parametrize("apart", [0, 1, 3])
def test_overlap_and_kl_equal_scipys_densities(apart):
    within, between = RANDOM.normal(0, 1, 2000), RANDOM.normal(apart, 2.5, 3000)
    grid, step = np.linspace(-12, 15, 2000, retstep=True)
    first, second = (gaussian_kde(values)(grid) + 1e-300 for values in (within, between))
    expected = np.minimum(first, second).sum() * step, (first * np.log(first / second)).sum() * step
    assert density_overlap(within, between) == pytest.approx(expected, rel=0.02)


def test_sets_far_apart_have_a_large_kl():
    overlap, kl = density_overlap(RANDOM.normal(0, 1, 500), RANDOM.normal(50, 1, 500))
    assert (overlap, kl > 10) == (pytest.approx(0, abs=1e-6), True)


def test_extrapolation_removes_the_bias():
    truth, sample = Gaussian(np.zeros(64), np.eye(64)), RANDOM.normal(0.125, 1, (1000, 64))
    assert earmark.frechet_distance(sample, truth) > 1.9
    assert intercept([sample], len(sample), truth) == pytest.approx(1, abs=0.3)


def test_an_unpaired_reference_gives_set_measures_and_outliers(tmp_path):
    reference = {f"r{seed}": compose(seed, 8) for seed in range(30)}
    generated = {f"g{seed}": compose(seed, 8) for seed in range(100, 125)} | {
        "odd": onset_jitter(compose(0, 8), 1, RANDOM)
    }
    report = earmark.evaluate(generated, ref=reference, only="sets")
    assert None not in report.sets.values()
    assert max(report.items, key=lambda item: item["frechet"]["frechet"])["id"] == "odd"
    assert len(report.set_details["feature_overlap"]) == 9
    earmark.save_statistics(reference, tmp_path / "ref.npz")
    assert earmark.evaluate(generated, ref_stats=tmp_path / "ref.npz", only="sets").sets == report.sets
