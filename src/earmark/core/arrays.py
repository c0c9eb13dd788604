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


def distinct(values: Array) -> Array:
    """The sorted distinct values; several times faster than `np.unique` on short arrays."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def expand_ranges(low: Array, high: Array) -> tuple[Array, Array]:
    """Every (i, j) with low[i] <= j < high[i], as two arrays."""
    counts = high - low
    owner = np.repeat(np.arange(len(counts)), counts)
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
