"""Least squares on a basis that grows a block at a time."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.groups import remove_group_means

RIDGE = 1e-9  # a direction with less than this share of its length left is taken to be in the basis already


def orthonormaliser(gram: Floats, lengths: Floats | None = None) -> Floats:
    """The upper triangular matrix that makes columns with this Gram matrix orthonormal, in their order.

    A column that earlier ones span becomes all but zero. `lengths` are the squared lengths to judge that by.
    """
    from scipy.linalg import lapack

    ridged = gram.copy()
    ridged.flat[:: len(gram) + 1] += RIDGE * (gram.diagonal() if lengths is None else lengths) + 1e-200
    factor, failed = lapack.dpotrf(ridged, clean=True, overwrite_a=True)
    if failed:
        return orthonormaliser(gram, 100 * (gram.diagonal() if lengths is None else lengths) + 1e-100)
    return lapack.dtrtri(factor, overwrite_c=True)[0]


class Binned(NamedTuple):
    """Terms that are the same for all the rows in a bin."""

    table: Floats  # (bins, terms)
    bins: Ints | None = None  # each row's. By default each row is a bin

    def by_row(self) -> Floats:
        return self.table if self.bins is None else self.table[self.bins]


class Basis:
    """Orthonormal columns. The levels of one category may be absorbed too, without a column for each."""

    def __init__(self, n_rows: int, absorbed: Ints | None = None) -> None:
        self.absorbed = np.zeros(n_rows, np.int64) if absorbed is None else absorbed
        self.blocks: list[Floats] = []
        self.size = float(np.count_nonzero(np.bincount(self.absorbed)))  # the degrees of freedom
        self._leverages: tuple[int, Floats] | None = None  # of so many first blocks, which copies share

    def copy(self) -> "Basis":
        other = copy.copy(self)
        other.blocks = list(self.blocks)
        return other

    def residuals(self, columns: Floats) -> Floats:
        """Of (rows, columns), which it overwrites."""
        remove_group_means(columns, self.absorbed)
        for block in self.blocks:
            columns -= block @ (block.T @ columns)
        return columns

    def columns(self) -> Floats:
        """All but the absorbed levels, as (rows, columns)."""
        return np.hstack([np.empty((len(self.absorbed), 0)), *self.blocks])

    def leverages(self) -> Floats:
        known, own = self._leverages or (0, 1 / np.bincount(self.absorbed)[self.absorbed])
        own = sum((np.einsum("ij,ij->i", block, block) for block in self.blocks[known:]), own)
        self._leverages = len(self.blocks), own
        return own

    @property
    def n_terms(self) -> int:
        """Besides the absorbed levels, and whether or not they added anything."""
        return sum(block.shape[1] for block in self.blocks)

    def fit_more(self, terms: Sequence[Binned], residuals: Floats, first: int = 0) -> None:
        """Add these terms, and update the residuals from column `first` on."""
        block = self.extend(
            terms[0].by_row() if len(terms) == 1 else np.hstack([each.by_row() for each in terms])
        )
        residuals[:, first:] -= block @ (block.T @ residuals[:, first:])

    def extend(self, columns: Floats) -> Floats:
        """Add what is new in these columns, and return that as orthonormal columns."""
        lengths = np.einsum("ij,ij->j", columns, columns)
        columns = self.residuals(columns)
        block = columns @ orthonormaliser(columns.T @ columns, lengths)
        self.blocks.append(block)
        self.size += float(np.einsum("ij,ij->", block, block))
        return block
