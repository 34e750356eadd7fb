"""Least squares on a basis that grows a block at a time."""

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.groups import remove_group_means

_RIDGE = 1e-9  # a direction with less than this share of its length left is taken to be in the basis already


def orthonormaliser(gram: Floats, lengths: Floats | None = None) -> Floats:
    """The upper triangular matrix that makes columns with this Gram matrix orthonormal, in their order.

    A column that earlier ones span becomes all but zero. `lengths` are the squared lengths to judge that by.
    """
    from scipy.linalg import lapack

    ridged = gram.copy()
    ridged.flat[:: len(gram) + 1] += _RIDGE * (gram.diagonal() if lengths is None else lengths) + 1e-200
    factor, failed = lapack.dpotrf(ridged, clean=True, overwrite_a=True)
    if failed:
        return orthonormaliser(gram, 100 * (gram.diagonal() if lengths is None else lengths) + 1e-100)
    return lapack.dtrtri(factor, overwrite_c=True)[0]


class Basis:
    """Orthonormal columns. The levels of one category may be absorbed too, without a column for each."""

    def __init__(self, n_rows: int, absorbed: Ints | None = None) -> None:
        self._absorbed = np.zeros(n_rows, np.int64) if absorbed is None else absorbed
        self.blocks: list[Floats] = []
        self.size = float(np.count_nonzero(np.bincount(self._absorbed)))  # the degrees of freedom

    def copy(self) -> "Basis":
        other = Basis.__new__(Basis)
        other._absorbed, other.blocks, other.size = self._absorbed, list(self.blocks), self.size
        return other

    def residuals(self, columns: Floats) -> Floats:
        """Of (rows, columns), which it overwrites."""
        remove_group_means(columns, self._absorbed)
        for block in self.blocks:
            columns -= block @ (block.T @ columns)
        return columns

    def columns(self) -> Floats:
        """All but the absorbed levels, as (rows, columns)."""
        return np.hstack([np.empty((len(self._absorbed), 0)), *self.blocks])

    def leverages(self) -> Floats:
        own = 1 / np.bincount(self._absorbed)[self._absorbed]
        return sum((np.einsum("ij,ij->i", block, block) for block in self.blocks), own)

    def extend(self, columns: Floats) -> Floats:
        """Add what is new in these columns, and return that as orthonormal columns."""
        lengths = np.einsum("ij,ij->j", columns, columns)
        columns = self.residuals(columns)
        block = columns @ orthonormaliser(columns.T @ columns, lengths)
        self.blocks.append(block)
        self.size += float(np.einsum("ij,ij->", block, block))
        return block
