"""Least squares on many rows, for terms that are tables with a row for each bin of a covariate.

Such terms are never written out for all the rows. Their orthonormal combinations are held as weights.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.compiler import kernel, reordering_kernel
from gsquared.numerics.simd import DOUBLE_LANES, load, store
from gsquared.score_tests.projection import RIDGE, Basis, Binned, orthonormaliser

_FEWEST_ROWS = 8000
_MOST_LEVELS = 128  # of an absorbed category, whose levels become terms here


class _Part(NamedTuple):
    """All the terms that share their bins."""

    terms: Binned
    places: Ints  # among the rows of the weights


def for_ladders(base: Basis) -> Basis:
    """The same basis, in the form that is quicker to extend."""
    quicker = len(base.absorbed) >= _FEWEST_ROWS and base.absorbed.max() < _MOST_LEVELS
    return BinnedBasis(base) if quicker else base


class BinnedBasis(Basis):
    """`blocks` are only those that it began with."""

    def __init__(self, base: Basis) -> None:
        self.absorbed, self.blocks, self.size = base.absorbed, base.blocks, base.size
        levels, own = np.diag(np.maximum(np.bincount(base.absorbed), 1) ** -0.5), base.columns()
        self._parts: tuple[_Part, ...] = ()
        self._n_levels, self._weights = len(levels), np.eye(len(levels) + own.shape[1])
        self._hold(Binned(levels, base.absorbed) if len(levels) > 1 else Binned(levels[base.absorbed]), 0)
        self._hold(Binned(own), len(levels))
        self._ridges = np.zeros(len(self._weights))
        self._first_leverages = len(self._weights), base.leverages()

    @property
    def n_terms(self) -> int:
        return len(self._weights) - self._n_levels

    def residuals(self, columns: Floats) -> Floats:
        self._remove(self._weights, columns, 0)
        return columns

    def fit_more(self, terms: Sequence[Binned], residuals: Floats, first: int = 0) -> None:
        before = len(self._weights)
        for each in terms:
            self._extend(each)
        self._remove(self._weights[:, before:], residuals, first)

    def extend(self, columns: Floats) -> Floats:
        self._extend(Binned(columns))
        return self._written_out(self._weights[:, -columns.shape[1] :])

    def columns(self) -> Floats:
        return self._written_out(self._weights[:, self._n_levels :])

    def leverages(self) -> Floats:
        known, leverages = self._first_leverages
        if known == len(self._weights):
            return leverages
        inverse, leverages = self._weights[:, known:] @ self._weights[:, known:].T, leverages.copy()
        for two in combinations_with_replacement(self._parts, 2):
            short, long = sorted(two, key=lambda part: len(part.terms.table))
            weighted = short.terms.table @ inverse[np.ix_(short.places, long.places)]
            if short is long:
                leverages += Binned(
                    np.einsum("ij,ij->i", weighted, long.terms.table), long.terms.bins
                ).by_row()
            else:
                _add_dot_products(
                    2 * weighted, _bins(short.terms), long.terms.table, _bins(long.terms), leverages
                )
        return leverages

    def _extend(self, new: Binned) -> None:
        """One step of a Cholesky factorisation, a block at a time."""
        count, gram = len(self._weights), _crossed(new, new)
        crossed = np.empty((count, len(gram)))
        for terms, places in self._parts:
            crossed[places] = _crossed(terms, new)
        along = self._weights.T @ crossed
        left = gram - along.T @ along
        own = orthonormaliser(left, gram.diagonal())
        earlier = -self._weights @ along @ own
        self._weights = np.block([[self._weights, earlier], [np.zeros(along.T.shape), own]])
        # What is left of a term that earlier ones span is only their ridges, and is no degree of freedom.
        self.size += float(np.einsum("ij,ij->", own, left @ own) - (self._ridges @ earlier**2).sum())
        self._ridges = np.append(self._ridges, RIDGE * gram.diagonal())
        self._hold(new, count)

    def _hold(self, new: Binned, first: int) -> None:
        """Parts are replaced and never changed, so that copies of the basis can share them."""
        table, places, others = np.ascontiguousarray(new.table), first + np.arange(new.table.shape[1]), []
        for part in self._parts:
            if _same_bins(part.terms, new):
                table, places = np.hstack([part.terms.table, table]), np.append(part.places, places)
            else:
                others.append(part)
        self._parts = (*others, _Part(Binned(table, new.bins), places))

    def _remove(self, weights: Floats, columns: Floats, first: int) -> None:
        """Take what these combinations of the terms explain out of the columns from `first` on."""
        crossed = np.empty((len(weights), columns.shape[1]))
        for terms, places in self._parts:
            crossed[places] = _crossed(terms, Binned(columns))
        crossed[:, :first] = 0
        self._add(-weights @ (weights.T @ crossed), columns)

    def _written_out(self, weights: Floats) -> Floats:
        self._add(weights, columns := np.zeros((len(self.absorbed), weights.shape[1])))
        return columns

    def _add(self, weights: Floats, columns: Floats) -> None:
        for terms, places in self._parts:
            if terms.bins is None:
                columns += terms.table @ weights[places]
            else:
                _add_rows(terms.table @ weights[places], terms.bins, columns, np.arange(len(columns)))


def _same_bins(first: Binned, second: Binned) -> bool:
    if first.bins is None or second.bins is None:
        return first.bins is second.bins
    return np.array_equal(first.bins, second.bins)


def _bins(terms: Binned) -> Ints:
    return np.arange(len(terms.table)) if terms.bins is None else terms.bins


def _crossed(first: Binned, second: Binned) -> Floats:
    """The sum over the rows of each term of the first times each of the second."""
    if _same_bins(first, second):
        counts = None if first.bins is None else np.bincount(first.bins, minlength=len(first.table))
        return first.table.T @ (second.table if counts is None else second.table * counts[:, None])
    if first.bins is None or (second.bins is not None and first.table.shape[1] < second.table.shape[1]):
        return _crossed(second, first).T
    totals = np.zeros((len(first.table), second.table.shape[1]))
    _add_rows(np.ascontiguousarray(second.table), _bins(second), totals, first.bins)
    return first.table.T @ totals


@kernel
def _add_rows(source: Floats, source_rows: Ints, into: Floats, into_rows: Ints) -> None:
    width = source.shape[1]
    in_vectors = width - width % DOUBLE_LANES
    for row in range(len(source_rows)):
        given, total = source[np.uint64(source_rows[row])], into[np.uint64(into_rows[row])]
        for at in range(0, in_vectors, DOUBLE_LANES):
            store(total, at, load(total, at) + load(given, at))
        for at in range(in_vectors, width):
            total[np.uint64(at)] += given[np.uint64(at)]


@reordering_kernel
def _add_dot_products(
    first: Floats, first_rows: Ints, second: Floats, second_rows: Ints, into: Floats
) -> None:
    for row in range(len(into)):
        one, other, total = first[np.uint64(first_rows[row])], second[np.uint64(second_rows[row])], 0.0
        for at in range(len(one)):
            total += one[at] * other[at]
        into[row] += total
