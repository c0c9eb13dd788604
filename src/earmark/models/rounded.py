"""A linear map in whole numbers, whose result for a row is the same in any batch and on any processor."""

import numpy as np

from earmark.core.arrays import Array

_LARGEST = 127
_FINER = 2 * _LARGEST
_ROWS_A_BLOCK = 128  # Rounding a large matrix whole spends most of its time on getting fresh memory.


class RoundedMap:
    """`rows @ weights.T` in 8-bit products, for which NumPy has no fast routine."""

    def __init__(self, weights: Array) -> None:
        import numkong

        whole, self._scales = np.empty(weights.shape, np.int8), np.empty(len(weights), np.float32)
        for at in range(0, len(weights), _ROWS_A_BLOCK):
            block = slice(at, at + _ROWS_A_BLOCK)
            scaled, self._scales[block] = _scaled(weights[block])
            whole[block] = np.rint(scaled, out=scaled)
        self._packed, self._dots = numkong.dots_pack(whole), numkong.dots_packed

    def __call__(self, rows: Array, fine: bool) -> Array:
        """Most of the error comes from rounding the rows, whose values differ more in size than the weights do.

        `fine` gives each value a second byte for what the first left over, which takes twice as long.
        """
        if not len(rows):
            return np.zeros((0, len(self._scales)), np.float32)
        scaled, scales = _scaled(rows)
        whole = np.rint(scaled)
        products = self._times(whole)
        if fine:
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
