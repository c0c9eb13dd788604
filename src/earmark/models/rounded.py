"""A linear map in whole numbers, whose result for a row is the same in any batch and on any processor."""

import numpy as np

from earmark.core.arrays import Array

_LARGEST = 127
_FINER = 2 * _LARGEST


class RoundedMap:
    """`rows @ weights.T` in 8-bit products, for which NumPy has no fast routine.

    Most of the error comes from rounding the rows, whose values differ more in size than the weights do. `fine` gives
    each value a second byte for what the first left over, which takes twice as long.
    """

    def __init__(self, weights: Array, fine: bool) -> None:
        import numkong

        scaled, self._scales = _scaled(weights)
        self._packed = numkong.dots_pack(np.rint(scaled, out=scaled).astype(np.int8))
        self._dots, self._fine = numkong.dots_packed, fine

    def __call__(self, rows: Array) -> Array:
        if not len(rows):
            return np.zeros((0, len(self._scales)), np.float32)
        scaled, scales = _scaled(rows)
        whole = np.rint(scaled)
        products = self._times(whole)
        if self._fine:
            products += self._times(np.rint((scaled - whole) * _FINER)) / _FINER
        products *= scales[:, None]
        products *= self._scales
        return products

    def _times(self, whole: Array) -> Array:
        return np.asarray(self._dots(whole.astype(np.int8), self._packed)).astype(np.float32)


def _scaled(rows: Array) -> tuple[Array, Array]:
    """Rows that just fit in bytes, and for each the factor that scales it back."""
    scales = np.abs(rows).max(axis=1) / _LARGEST
    return rows / np.where(scales > 0, scales, 1)[:, None], scales
