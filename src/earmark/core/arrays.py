"""Array types, and the few array operations that NumPy lacks."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def run_starts(ordered: Array) -> Array:
    """True at the first element of each run of equal values."""
    first = np.empty(len(ordered), dtype=bool)
    first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first


def differences(values: Array) -> Array:
    """As `np.diff` of a flat array of numbers, whose checks take longer than the subtraction."""
    return values[1:] - values[:-1]


def clamp(values: Array, low: float, high: float) -> Array:
    """As `np.clip`, without its overhead."""
    return np.minimum(np.maximum(values, low), high)


def distinct(values: Array) -> Array:
    """The sorted distinct values; several times faster than `np.unique` on short arrays."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def expand_ranges(low: Array | int, high: Array) -> tuple[Array, Array]:
    """Every (i, j) with low[i] <= j < high[i], as two arrays. One `low` may stand for all."""
    counts: Array = high - low
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) + (high - counts.cumsum())[owner]


def ngram_codes(symbols: Array, n: int, base: int) -> Array:
    """One integer for each window of `n` symbols, all of which are below `base`."""
    count = max(len(symbols) - n + 1, 0)
    codes = symbols[:count].astype(np.int64)
    for offset in range(1, n):
        codes *= base
        codes += symbols[offset : offset + count]
    return codes


def count_table(rows: Array, columns: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """How often each (row, column) occurs, or the sum of its weights."""
    return np.bincount(rows * shape[1] + columns, weights, shape[0] * shape[1]).reshape(shape)


def entropy(counts: Array) -> float:
    """Shannon entropy of a histogram, in bits."""
    used = counts[counts > 0]
    shares = used / used.sum()
    return abs(float(shares @ np.log2(shares)))


def unit_rows(matrix: Array) -> Array:
    """Each row at unit length; a row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return matrix / np.where(lengths > 0, lengths, 1)[:, None]


def percentile(values: Array, percent: float) -> float:
    """As `np.percentile` with linear interpolation, without its overhead."""
    ordered = np.sort(values)
    place = percent / 100 * (len(ordered) - 1)
    below = int(place)
    low, high = float(ordered[below]), float(ordered[min(below + 1, len(ordered) - 1)])
    return low + (high - low) * (place - below)


def covered(start: Array, end: Array) -> float:
    """The length of the union of half-open spans that are sorted by start."""
    if not len(start):
        return 0
    reach = np.maximum.accumulate(end)
    gaps = start[1:] - reach[:-1]
    return (reach[-1] - start[0] - np.maximum(gaps, 0).sum()).item()


def correlation(first: Array, second: Array) -> float | None:
    """Pearson's r, or None if either side is constant."""
    if first.min() == first.max() or second.min() == second.max():
        return None
    first, second = first - first.mean(), second - second.mean()
    return min(max(float(first @ second / np.sqrt((first @ first) * (second @ second))), -1.0), 1.0)


def ranks(values: Array) -> Array:
    """Ranks from 0, with ties sharing their mean."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, side="right") - 1) / 2


def event_f1(estimate: Array, reference: Array, tolerance: float) -> float:
    """F1 of the largest one-to-one matching of two sorted lists of times, at most `tolerance` apart."""
    lows = reference.searchsorted(estimate - tolerance)
    highs = reference.searchsorted(estimate + tolerance, side="right")
    # Most events share no possible partner with the one before or after, and so match if they have any.
    shares, is_rival = lows[1:] < highs[:-1], np.zeros(len(lows), dtype=bool)
    is_rival[1:] = shares
    is_rival[:-1] |= shares
    matches, free = int(np.count_nonzero((lows < highs) & ~is_rival)), 0
    # On a line, always taking the earliest free partner gives a largest matching.
    for low, high in zip(lows[is_rival].tolist(), highs[is_rival].tolist(), strict=True):
        if low > free:
            free = low
        if free < high:
            matches += 1
            free += 1
    return 2 * matches / (len(estimate) + len(reference))


def range_minimum(first: Array, stop: Array, values: Array, size: int) -> Array:
    """For each of `size` places, the least of the byte values whose range [first, stop) holds it; else 255.

    A range marks the two blocks of 2^level places that cover it, and blocks pass their marks on to
    their halves. So the cost does not grow with the ranges' lengths.
    """
    real = first < stop
    first, stop, marks = first[real], stop[real], values[real].astype(np.uint8)
    level = np.frexp(stop - first)[1].astype(np.int64) - 1
    table = np.full((level.max(initial=0) + 1, size), 255, dtype=np.uint8)
    for begin in (first, stop - (1 << level)):
        np.minimum.at(table.reshape(-1), level * size + begin, marks)
    for row in range(len(table) - 1, 0, -1):
        half, wide, narrow = 1 << row - 1, table[row], table[row - 1]
        np.minimum(narrow, wide, out=narrow)
        np.minimum(narrow[half:], wide[:-half], out=narrow[half:])
    return table[0]
