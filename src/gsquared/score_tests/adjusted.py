"""Columns that are each adjusted once for one comparison, and the evidence in any pair of them."""

from collections.abc import Callable

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.bits import packed, shared_counts
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.sharing import shared_map
from gsquared.numerics.simd import aligned_zeros
from gsquared.score_tests.comparisons import Comparison
from gsquared.score_tests.terms import Adjusted, log_evidence, terms_for

# Given a column: its features on the rows that it has, and those rows.
FeatureSource = Callable[[int], tuple[Floats, Ints]]

_TERMS_AT_ONCE = 100_000
_SHARED_FROM = 20_000  # rows, from which idle threads help to adjust columns
_FEWEST_ROWS = 3


class AdjustedColumns:
    """Columns are adjusted on first use. Two threads may do the same one, and then write the same values."""

    def __init__(
        self, comparison: Comparison, source: FeatureSource, n_columns: int, n_features: int
    ) -> None:
        self._comparison, self._source = comparison, source
        layout, (n_guards, guard_length) = comparison.layout, comparison.guard_shape
        self._terms = terms_for(n_features, len(layout.position))
        self._adjusted = Adjusted(
            aligned_zeros((n_columns, n_features, layout.length), np.float32),
            aligned_zeros((n_columns, n_guards, n_features, guard_length), np.float32),
        )
        self._present = np.zeros((n_columns, -(-len(layout.position) // 64)), np.int64)
        self._share_used = np.zeros(n_columns)  # of each column's degrees of freedom
        self._done = np.zeros(n_columns, np.bool_)

    @staticmethod
    def bytes_for(comparison: Comparison, n_columns: int, n_features: int) -> int:
        n_guards, guard_length = comparison.guard_shape
        return 4 * n_columns * n_features * (comparison.layout.length + n_guards * guard_length)

    def log_evidence(self, pairs: Pairs) -> Floats:
        """As (pairs, lags). NaN where the comparison leaves nothing of either column."""
        layout, max_lag = self._comparison.layout, self._comparison.max_lag
        wanted = np.zeros(len(self._done), np.bool_)
        wanted[pairs.x] = wanted[pairs.y] = True
        waiting = np.flatnonzero(wanted & ~self._done).tolist()
        if layout.length >= _SHARED_FROM:
            shared_map(self._adjust, waiting)
        else:
            for column in waiting:
                self._adjust(column)
        n_rows = shared_counts(self._present, *pairs).astype(np.float64)
        freedom = n_rows * (1 - np.maximum(self._share_used[pairs.x], self._share_used[pairs.y]))
        size = max(_TERMS_AT_ONCE // (len(self._terms.features) * (2 * max_lag + 1)), 1)
        parts = (slice(first, first + size) for first in range(0, pairs.size, size))
        return np.concatenate(
            [
                log_evidence(
                    self._adjusted,
                    layout,
                    self._terms,
                    pairs.take(some),
                    n_rows[some],
                    freedom[some],
                    max_lag,
                    self._comparison.serial,
                )
                for some in parts
            ]
        )

    def _adjust(self, column: int) -> None:
        stop_if_asked()
        features, rows = self._source(column)
        if len(rows) >= _FEWEST_ROWS and not self._done[column]:
            layout, values = self._comparison.layout, self._adjusted.values[column]
            features, rows, used = self._comparison.adjust(features, rows)
            layout.place(features, rows, values)
            self._adjusted.guards[column] = self._comparison.guards(values, len(rows))
            present = np.zeros((1, len(layout.position)), np.bool_)
            present[0, rows] = True
            self._present[column], self._share_used[column] = packed(present)[0], used / len(rows)
        self._done[column] = True
