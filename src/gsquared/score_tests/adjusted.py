"""Columns that are each adjusted for one comparison, and the evidence in any pair of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.numerics.arrays import Flags, Floats, Ints, Singles
from gsquared.numerics.bits import shared_counts
from gsquared.numerics.groups import remove_group_means
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.simd import aligned_zeros
from gsquared.score_tests.comparisons import Comparison
from gsquared.score_tests.features import N_FEATURES, Features
from gsquared.score_tests.products import Adjusted, sum_products
from gsquared.score_tests.terms import Terms, evidence_of

_TERMS_AT_ONCE, _PRODUCTS_AT_ONCE = 100_000, 4_000_000_000
_FEWEST_ROWS = 3


class AdjustedColumn(NamedTuple):
    """It holds only its live features. A count with three values has two."""

    values: Singles  # (live features, layout's length)
    guards: Singles  # (guards, live features, their length)
    live: Flags
    present: Ints  # a bit for each row
    share_used: float  # of its degrees of freedom
    determined: bool
    discrete: bool
    clumping: float
    mixing: Floats

    @classmethod
    def of(cls, column: Features, comparison: Comparison, terms: Terms) -> "AdjustedColumn":
        layout, (n_guards, guard_length) = comparison.layout, comparison.guard_shape
        live = np.zeros(terms.n_features, np.bool_)
        if usable := len(column.rows) >= _FEWEST_ROWS:
            column = comparison.adjust(column)
            live = np.einsum("ij,ij->j", column.values, column.values)[: len(live)] != 0
        count = len(chosen := live.nonzero()[0])
        both = aligned_zeros((count * (layout.length + n_guards * guard_length),), np.float32)
        values = both[: count * layout.length].reshape(count, layout.length)
        guards = both[count * layout.length :].reshape(n_guards, count, guard_length)
        if count:
            layout.place(column.values, column.rows, values, None if count == len(live) else chosen)
            comparison.fill_guards(guards, values, column, chosen)
        return cls(
            values,
            guards,
            live,
            _as_bits(column.rows[: None if usable else 0], len(layout.position)),
            column.used / len(column.rows) if usable else 1.0,
            column.determined,
            column.discrete,
            column.clumping,
            np.zeros((N_FEATURES, N_FEATURES)) if column.mixing is None else column.mixing,
        )

    def within(self, cells: Ints, position: Ints) -> "AdjustedColumn":
        """Less the mean of each cell. `position` is each row's place in the layout."""
        present = np.unpackbits(self.present.view(np.uint8), count=len(cells), bitorder="little")
        places, cells = position[present != 0], cells[present != 0]
        by_row = np.ascontiguousarray(self.values[:, places].T, np.float64)
        kept = 1 - remove_group_means(by_row, cells) / len(cells)
        values = aligned_zeros(self.values.shape, np.float32)
        values[:, places] = (by_row / np.sqrt(np.maximum((by_row * by_row).mean(axis=0), 1e-6))).T
        return self._replace(values=values, share_used=max(self.share_used, 1 - kept))

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.guards.nbytes

    def features(self, count: int, positions: Ints) -> Singles:
        """The first few at these places of the layout, as (features, places), live or not."""
        live = self.live[:count]
        found = np.zeros((len(live), len(positions)), np.float32)
        found[live] = self.values[: np.count_nonzero(live)].take(positions, axis=1)
        return found


def _as_bits(rows: Ints, n_rows: int) -> Ints:
    present = np.zeros(n_rows + -n_rows % 64, np.bool_)
    present[slice(n_rows) if len(rows) == n_rows else rows] = True
    return np.packbits(present, bitorder="little").view(np.int64)


class Evidence(NamedTuple):
    log_evidence: Floats  # (pairs, lags). NaN where the comparison leaves nothing of either column
    totals: Singles  # (pairs, terms): the sum of each term's products, at no lag


class AdjustedColumns:
    """Those that some pairs use. The pairs that are asked about are numbered by their places here."""

    def __init__(self, columns: Sequence[AdjustedColumn], comparison: Comparison, terms: Terms) -> None:
        self._columns, self._comparison, self.terms = columns, comparison, terms
        values, guards, *others, _ = zip(*columns, strict=True)
        live, self._present, self._share_used, self.determined, self.discrete, self.clumping = map(
            np.array, others
        )
        self.adjusted = Adjusted(values, guards, live)

    def __getitem__(self, place: int) -> AdjustedColumn:
        return self._columns[place]

    def shared_rows(self, pairs: Pairs) -> Ints:
        return shared_counts(self._present, *pairs)

    def freedom(self, pairs: Pairs) -> Floats:
        """The rows that each pair shares, less their part of what adjusting used up."""
        return self.shared_rows(pairs) * (
            1 - np.maximum(self._share_used[pairs.x], self._share_used[pairs.y])
        )

    def evidence(self, pairs: Pairs) -> Evidence:
        layout, max_lag, terms = self._comparison.layout, self._comparison.max_lag, self.terms
        n_rows, freedom = self.shared_rows(pairs).astype(np.float64), self.freedom(pairs)
        at_once = min(_TERMS_AT_ONCE, _PRODUCTS_AT_ONCE // layout.length)
        size = max(at_once // (len(terms.features) * (2 * max_lag + 1)), 1)

        def of(some: slice) -> tuple[Floats, Singles]:
            stop_if_asked()
            products = sum_products(self.adjusted, layout, terms.features, pairs.take(some), max_lag)
            counts = n_rows[some], freedom[some], layout.n_clusters
            return evidence_of(products, terms, *counts, self._comparison.serial), products.total[:, max_lag]

        parts = [of(slice(first, first + size)) for first in range(0, pairs.size, size)]
        return Evidence(*(parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))))
