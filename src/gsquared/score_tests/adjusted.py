"""Columns that are each adjusted once for one comparison, and the evidence in any pair of them."""

from collections.abc import Callable

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.numerics.arrays import Floats
from gsquared.numerics.bits import packed, shared_counts
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.sharing import shared_map
from gsquared.numerics.simd import aligned_zeros
from gsquared.score_tests.comparisons import Comparison
from gsquared.score_tests.features import N_FEATURES, Features
from gsquared.score_tests.terms import Adjusted, log_evidence

_TERMS_AT_ONCE = 100_000
_SHARED_FROM = 20_000  # rows, from which idle threads help to adjust columns
_FEWEST_ROWS = 3


class AdjustedColumns:
    """Columns are adjusted on first use. Two threads may do the same one, and then write the same values."""

    def __init__(
        self, comparison: Comparison, source: Callable[[int], Features], n_columns: int, n_features: int
    ) -> None:
        self._comparison, self._source, self._terms = comparison, source, comparison.terms(n_features)
        layout, (n_guards, guard_length) = comparison.layout, comparison.guard_shape
        self.values = aligned_zeros((n_columns, self._terms.n_features, layout.length), np.float32)
        self._guards = aligned_zeros((n_columns, n_guards, self._terms.n_features, guard_length), np.float32)
        self._present = np.zeros((n_columns, -(-len(layout.position) // 64)), np.int64)
        self._share_used = np.ones(n_columns)  # of each column's degrees of freedom
        self.mixing = np.zeros((n_columns, N_FEATURES, N_FEATURES))
        self.determined, self.discrete, self._done = np.zeros((3, n_columns), np.bool_)

    @staticmethod
    def bytes_for(comparison: Comparison, n_columns: int, n_features: int) -> int:
        n_guards, guard_length = comparison.guard_shape
        return (
            4
            * n_columns
            * comparison.terms(n_features).n_features
            * (comparison.layout.length + n_guards * guard_length)
        )

    def adjust(self, pairs: Pairs) -> None:
        """Those of these pairs' columns that are still waiting."""
        wanted = np.zeros(len(self._done), np.bool_)
        wanted[pairs.x] = wanted[pairs.y] = True
        waiting = np.flatnonzero(wanted & ~self._done).tolist()
        if self._comparison.layout.length >= _SHARED_FROM:
            shared_map(self._adjust, waiting)
        else:
            for column in waiting:
                self._adjust(column)

    def freedom(self, pairs: Pairs) -> Floats:
        """The rows that each pair shares, less their part of what adjusting used up."""
        return shared_counts(self._present, *pairs) * (
            1 - np.maximum(self._share_used[pairs.x], self._share_used[pairs.y])
        )

    def log_evidence(self, pairs: Pairs) -> Floats:
        """As (pairs, lags). NaN where the comparison leaves nothing of either column."""
        comparison, adjusted = self._comparison, Adjusted(self.values, self._guards)
        n_rows, freedom = shared_counts(self._present, *pairs).astype(np.float64), self.freedom(pairs)
        size = max(_TERMS_AT_ONCE // (len(self._terms.features) * (2 * comparison.max_lag + 1)), 1)

        def of(some: slice) -> Floats:
            chosen = pairs.take(some), n_rows[some], freedom[some]
            return log_evidence(
                adjusted, comparison.layout, self._terms, *chosen, comparison.max_lag, comparison.serial
            )

        return np.concatenate([of(slice(first, first + size)) for first in range(0, pairs.size, size)])

    def _adjust(self, index: int) -> None:
        stop_if_asked()
        if not self._done[index] and len((column := self._source(index)).rows) >= _FEWEST_ROWS:
            column, layout = self._comparison.adjust(column), self._comparison.layout
            layout.place(column.values, column.rows, self.values[index])
            self._guards[index] = self._comparison.guards(self.values[index], column)
            present = np.zeros((1, len(layout.position)), np.bool_)
            present[0, column.rows] = True
            self._present[index], self._share_used[index] = packed(present)[0], column.used / len(column.rows)
            self.determined[index], self.discrete[index] = column.determined, column.discrete
            if column.mixing is not None:
                self.mixing[index] = column.mixing
        self._done[index] = True
