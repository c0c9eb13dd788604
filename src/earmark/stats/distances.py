"""Measures of two sets of vectors that rest on pairwise distances. Each works in blocks, so memory is linear."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from earmark.core.arrays import Array, percentile
from earmark.core.errors import Undefined

_CELLS_A_BLOCK = 2**18
_ROWS_FOR_MEDIAN = 4000
_GRID = 512
_ROUNDING = 1e-9


class Neighbourhoods(NamedTuple):
    precision: float
    recall: float
    density: float
    coverage: float


class Passages(NamedTuple):
    """Vectors, each with the number of the item that it is from. The numbers ascend."""

    vectors: Array
    items: Array

    @classmethod
    def apart(cls, vectors: Array) -> "Passages":
        """Each vector as an item of its own."""
        return cls(vectors, np.arange(len(vectors)))


class DensityOverlap(NamedTuple):
    overlap: float
    kl: float


def kernel_distance(generated: ArrayLike, reference: ArrayLike) -> float:
    """100 times the unbiased squared MMD, with the kernel exp(-d^2 / 2s^2). It can be slightly negative.

    s is the median distance within the reference (within 4,000 seeded rows of a larger one).
    """
    ours, theirs = _matrices(generated, reference, 2)
    return mmd(Passages.apart(ours), Passages.apart(theirs), *kernel_of(theirs))


def kernel_of(reference: Array) -> tuple[float, float]:
    """The kernel's bandwidth, and its mean within the reference."""
    bandwidth = median_distance(reference)
    return bandwidth, mean_kernel(Passages.apart(reference), None, bandwidth)


def median_distance(reference: Array) -> float:
    if not (median := percentile(distances_within(reference[some_rows(len(reference), _ROWS_FOR_MEDIAN)]), 50)):
        raise Undefined("most of the reference's items are identical")
    return median


def mmd(ours: Passages, theirs: Passages, bandwidth: float, within_theirs: float) -> float:
    within_ours, between = mean_kernel(ours, None, bandwidth), mean_kernel(ours, theirs, bandwidth)
    distance = 100 * (within_ours + within_theirs - 2 * between)
    return distance if abs(distance) > _ROUNDING else 0.0


def mean_kernel(ours: Passages, theirs: Passages | None, bandwidth: float) -> float:
    """Between two sets, or within one without the pairs inside an item. Each item counts equally."""
    other = theirs or ours
    weights, other_weights = (1 / np.bincount(side.items)[side.items] for side in (ours, other))
    total = 0.0
    for rows, block in _squared_distances(ours.vectors, other.vectors):
        block *= -0.5 / bandwidth**2
        np.exp(block, out=block)
        if theirs is None:
            items = ours.items[rows]
            near = slice(*ours.items.searchsorted([items[0], items[-1] + 1]))
            block[:, near][items[:, None] == ours.items[near]] = 0
        total += float(weights[rows] @ block @ other_weights)
    return total / (weights.sum() * (other_weights.sum() - (theirs is None)))


def neighbourhoods(generated: ArrayLike, reference: ArrayLike, k: int = 5) -> Neighbourhoods:
    """Precision, recall, density and coverage, with open balls that reach each point's kth nearest neighbour."""
    ours, theirs = _matrices(generated, reference, k + 1)
    return count_balls(ours, theirs, squared_radii(theirs, k), k)


def squared_radii(points: Array, k: int) -> Array:
    """Slightly short, so that rounding cannot put the kth neighbour inside. A ball always holds its centre."""
    radii = np.concatenate(
        [np.partition(block, k, axis=1)[:, k].copy() for _, block in _squared_distances(points, points)]
    )
    return np.maximum(radii * (1 - 1e-9), 1e-300)


def count_balls(ours: Array, theirs: Array, their_radii: Array, k: int) -> Neighbourhoods:
    our_radii = squared_radii(ours, k)
    balls_around = np.empty(len(ours))
    recalled, covered = np.zeros((2, len(theirs)), dtype=bool)
    for rows, block in _squared_distances(ours, theirs):
        inside = block < their_radii
        balls_around[rows] = np.count_nonzero(inside, axis=1)
        covered |= inside.any(axis=0)
        recalled |= (block < our_radii[rows, None]).any(axis=0)
    shares = (balls_around > 0, recalled, balls_around / k, covered)
    return Neighbourhoods(*(float(share.mean()) for share in shares))


def density_overlap(within: Array, between: Array) -> DensityOverlap:
    """The area under the minimum of two samples' Gaussian kernel densities, and KL(within || between) in nats.

    Both densities are on one grid, with Scott's bandwidths.
    """
    widths = [float(values.std(ddof=1)) * len(values) ** -0.2 for values in (within, between)]
    low = min(within.min(), between.min()) - 4 * max(widths)
    step = (max(within.max(), between.max()) + 4 * max(widths) - low) / (_GRID - 1)
    if step == 0:
        return DensityOverlap(1.0, 0.0)
    densities = []
    for values, width in zip((within, between), widths, strict=True):
        counts = np.bincount(((values - low) / step + 0.5).astype(np.int64), minlength=_GRID)
        kernel = np.exp(-0.5 * np.minimum((np.arange(1 - _GRID, _GRID) / max(width / step, 0.5)) ** 2, 200))
        density = np.convolve(counts, kernel, mode="valid")
        densities.append(density / density.sum())
    first, second = np.maximum(densities, 1e-12)
    return DensityOverlap(
        min(float(np.minimum(*densities).sum()), 1.0), max(float(first @ np.log(first / second)), 0.0)
    )


def distances_within(points: Array) -> Array:
    """The distance of each pair of rows, once."""
    index = np.arange(len(points))
    return np.sqrt(
        np.concatenate([block[index[rows, None] < index] for rows, block in _squared_distances(points, points)])
    )


def distances_between(ours: Array, theirs: Array) -> Array:
    """The distance of each of our rows from each of theirs, as one flat array."""
    return np.sqrt(np.concatenate([block.ravel() for _, block in _squared_distances(ours, theirs)]))


def some_rows(count: int, most: int, seed: int = 0) -> Array:
    """All indices, or a seeded choice of `most` of them in order."""
    return (
        np.arange(count) if count <= most else np.sort(np.random.default_rng(seed).choice(count, most, replace=False))
    )


def need_rows(least: int, *sets: Array) -> None:
    if min(map(len, sets)) < least:
        raise Undefined(f"each set needs at least {least} vectors")


def _matrices(generated: ArrayLike, reference: ArrayLike, least: int) -> tuple[Array, Array]:
    ours, theirs = np.asarray(generated, dtype=float), np.asarray(reference, dtype=float)
    if ours.ndim != 2 or theirs.ndim != 2 or ours.shape[1] != theirs.shape[1]:
        raise Undefined(f"the sets must be matrices of one width, not of shapes {ours.shape} and {theirs.shape}")
    if not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
        raise Undefined("a vector is not finite")
    need_rows(least, ours, theirs)
    return ours, theirs


def _squared_distances(ours: Array, theirs: Array) -> Iterator[tuple[slice, Array]]:
    """Blocks of rows of the distance matrix, each from one product: |a|^2 + |b|^2 - 2ab."""
    centre = theirs.mean(axis=0)  # Far from the origin, the sum would cancel its own digits.
    right = np.empty((len(theirs), theirs.shape[1] + 2))
    np.subtract(theirs, centre, out=right[:, 2:])
    right[:, 0], right[:, 1] = 1, np.einsum("ij,ij->i", right[:, 2:], right[:, 2:])
    noise = 1e-12 * np.median(right[:, 1])
    size = max(_CELLS_A_BLOCK // len(theirs), 128)
    for at in range(0, len(ours), size):
        left = ours[at : at + size] - centre
        block = np.column_stack([np.einsum("ij,ij->i", left, left), np.ones(len(left)), -2 * left]) @ right.T
        block[block <= noise] = 0
        yield slice(at, at + size), block
