"""A linear map in whole numbers, whose result for a row is the same in any batch and on any processor."""

import numpy as np

from earmark.core.arrays import Array
from earmark.models import integer_kernel
from earmark.models.integer_kernel import padded

_LENGTH = 4000
"""Vectors are scaled to this length and rounded. By Cauchy-Schwarz, no sum of their products then reaches 2**24
(up to 36,000 inputs), so 32-bit integers and float32 both add them exactly, in any order."""


class RoundedMap:
    """`rows @ weights.T`, with both rounded. With 1,024 inputs, the error is about 0.3% of a typical output."""

    def __init__(self, weights: Array) -> None:
        whole, self._scales = _rounded(weights)
        self._kernel = integer_kernel.for_this_processor() or _Blas()
        self._packed = self._kernel.pack(whole)

    def __call__(self, rows: Array) -> Array:
        whole, scales = _rounded(rows)
        products = self._kernel.multiply(whole, self._packed)[:, : len(self._scales)]
        products *= scales[:, None]
        products *= self._scales
        return products


class _Blas:
    """For processors without an integer kernel. BLAS is fastest on narrow blocks of weights and groups of 4 rows."""

    def pack(self, weights: Array) -> Array:
        return padded(weights, 64, 1, np.float32).reshape(-1, 64, weights.shape[1]).transpose(0, 2, 1).copy()

    def multiply(self, rows: Array, packed: Array) -> Array:
        return np.hstack([block[: len(rows)] for block in padded(rows, 4, 1, np.float32) @ packed])


def _rounded(rows: Array) -> tuple[Array, Array]:
    """Whole numbers, and for each row the factor that scales them back."""
    whole = np.square(rows)
    scales = np.sqrt(whole.sum(axis=1)) / _LENGTH
    np.divide(rows, np.where(scales > 0, scales, 1)[:, None], out=whole)
    return np.rint(whole, out=whole), scales
