"""The Fréchet distance between Gaussians: |m1 - m2|^2 + tr S1 + tr S2 - 2 tr sqrt(S1 S2)."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from earmark.core.arrays import Array
from earmark.core.errors import Undefined

ROWS_A_BLOCK = 4096
_WIDE = 128
"""From so many dimensions, SciPy's generalised eigenvalues save more time than its import takes."""


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A mean with a covariance; or, with few samples, with centred `rows` whose product rows.T @ rows is one."""

    mean: Array
    covariance: Array | None = None
    rows: Array | None = None

    @classmethod
    def fit(cls, vectors: ArrayLike) -> "Gaussian":
        """The Gaussian of a matrix's rows, with the divisor n - 1."""
        matrix = np.asarray(vectors)
        if matrix.ndim != 2:
            raise Undefined(f"a set must be a matrix with a vector in each row, not of shape {matrix.shape}")
        starts = range(0, len(matrix), ROWS_A_BLOCK)
        return cls.of_blocks(lambda: (matrix[at : at + ROWS_A_BLOCK] for at in starts))

    @classmethod
    def of_blocks(cls, blocks: Callable[[], Iterable[Array]]) -> "Gaussian":
        """The same for rows that are read twice, a block at a time."""
        count, total = 0, np.zeros(1)
        for block in blocks():
            count, total = count + len(block), total + block.sum(axis=0, dtype=float)
        if count < 2:
            raise Undefined("a set has fewer than 2 vectors")
        if not np.isfinite(total).all():
            raise Undefined("a vector is not finite")
        mean = total / count
        centred = ((block - mean) / np.sqrt(count - 1) for block in blocks())
        if count <= len(mean):
            return cls(mean, rows=np.concatenate(list(centred)))
        return cls(mean, np.asarray(sum(block.T @ block for block in centred)))

    @property
    def trace(self) -> float:
        return float(np.vdot(self.root, self.root) if self.covariance is None else self.covariance.trace())

    @cached_property
    def root(self) -> Array:
        """A matrix R with R.T @ R equal to the covariance."""
        if self.rows is not None:
            return self.rows
        assert self.covariance is not None
        try:
            return np.linalg.cholesky(self.covariance).T
        except np.linalg.LinAlgError:
            values, vectors = np.linalg.eigh(self.covariance)
            kept = values > 1e-14 * values[-1]
            return (vectors[:, kept] * np.sqrt(values[kept])).T


def frechet_distance(first: Gaussian | ArrayLike, second: Gaussian | ArrayLike) -> float:
    """The distance between two Gaussians, or two matrices with a vector in each row. No square root is taken."""
    a, b = (side if isinstance(side, Gaussian) else Gaussian.fit(side) for side in (first, second))
    if a.mean.shape != b.mean.shape:
        raise Undefined(f"the vectors have {len(a.mean)} dimensions on one side and {len(b.mean)} on the other")
    spread = a.trace + b.trace
    distance = float(np.sum((a.mean - b.mean) ** 2)) + spread - 2 * _trace_of_root(a, b)
    return distance if distance > 1e-10 * spread else 0.0


def _trace_of_root(a: Gaussian, b: Gaussian) -> float:
    if a.covariance is not None and b.covariance is not None and len(a.mean) >= _WIDE:
        from scipy.linalg import eigh

        with suppress(np.linalg.LinAlgError):
            squares = eigh(a.covariance.T, b.covariance.T, type=2, eigvals_only=True, driver="gv", check_finite=False)
            # The root of an eigenvalue near zero has lost half its digits, which singular values keep.
            if squares[0] > 1e-13 * squares[-1]:
                return float(np.sqrt(squares).sum())
    return float(np.linalg.svdvals(a.root @ b.root.T).sum()) if len(a.root) and len(b.root) else 0.0
