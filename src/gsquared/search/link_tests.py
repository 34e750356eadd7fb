"""Score tests of many pairs at once, each given a few columns of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.measures.protocol import PartialFit
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.lazy import lazy
from gsquared.numerics.simd import aligned_zeros
from gsquared.score_tests.features import N_FEATURES
from gsquared.score_tests.levels import level_effects
from gsquared.score_tests.shares import shares
from gsquared.score_tests.terms import log_evidence, terms_for
from gsquared.search.evidence import LEAST_FREEDOM, guarded, plain_layout
from gsquared.search.feature_table import MISSING, VALUE, FeatureTable, is_discrete, levels_of

_ROWS_PER_TERM = 8
_VALUES_AT_ONCE = 250_000
_MOST_LOST = 0.4  # of a pair's rows, to gaps in the columns that it is tested given
_RIDGE, _VANISHED = 1e-9, 1e-6


class LinkTest(NamedTuple):
    x: int
    y: int
    given: tuple[int, ...]


class Tested(NamedTuple):
    """For each test."""

    evidence: Floats  # the log of 1 / p, which can be compared where p is too small to hold
    fit: PartialFit | None = None
    partial_residuals: Floats | None = None  # (2, tests, rows): of y against x, and of x against y


class LinkTester:
    def __init__(self, table: FeatureTable, used: Floats) -> None:
        """`used` is the share of each column's degrees of freedom that covariates have taken."""
        self._table, self._used = table, used
        self._own_rows: dict[int, list[int]] = {}

    def batches(self, tests: Sequence[LinkTest]) -> list[list[int]]:
        """Positions of tests that are given about equally many features."""
        by_width: dict[int, list[int]] = {}
        for place, test in enumerate(tests):
            by_width.setdefault(-(-len(self._given_rows(test.given)) // 8), []).append(place)
        found = []
        for width, places in by_width.items():
            size = max(_VALUES_AT_ONCE // (self._table.n_rows * 8 * (width + 2)), 1)
            found += [places[first : first + size] for first in range(0, len(places), size)]
        return found

    def run(self, tests: Sequence[LinkTest], *, described: bool = False, series: bool = False) -> Tested:
        """One of the `batches`. `series` is as in `ResidualPair.pvalue`."""
        n_rows, ends = self._table.n_rows, np.array([test[:2] for test in tests])
        layout, pairs = plain_layout(n_rows), Pairs.consecutive(len(tests))
        kept = None if self._present is None else np.array([self._kept_rows(test) for test in tests])
        sizes = np.full(len(tests), float(n_rows)) if kept is None else kept.sum(axis=1, dtype=np.float64)
        features, residuals, rank = self._regressed(tests, kept)
        freedom = sizes * (1 - self._used[ends].max(axis=1)) - rank
        grams = residuals @ residuals.swapaxes(1, 2)
        mixing = _orthonormalisers(grams / np.maximum(sizes, 1).repeat(2)[:, None, None])
        values = aligned_zeros((2 * len(tests), N_FEATURES, layout.length), np.float32)
        adjusted = values[:, :, :n_rows] = mixing @ residuals
        job = guarded(values, n_rows, series), layout, terms_for(N_FEATURES, n_rows), pairs
        evidence = np.nan_to_num(log_evidence(*job, sizes, freedom, 0, series)[:, 0])
        level_shares = np.zeros((2, len(tests)))
        if not series:
            self._add_many_levels(ends, adjusted, kept, freedom, level_shares, evidence)
        evidence[freedom < LEAST_FREEDOM] = 0
        if not described:
            return Tested(evidence)
        ways, no_lags = (pairs, pairs.swapped()), np.zeros(len(tests), np.int64)
        found = [
            shares(values, layout.spans[0], way, no_lags, self._n_responses[ends.ravel()], freedom)
            for way in ways
        ]
        mean = np.maximum([each.mean for each in found], level_shares)
        spread = np.array([each.spread for each in found]) * ~self._discrete[ends.T[::-1]]
        # What is left of one end, with the other's fitted effect put back.
        removed, partial = mixing @ (features - residuals), np.empty((2, len(tests), n_rows))
        for own, way, each in zip(partial, ways, found, strict=True):
            own[:] = adjusted[way.y, 0] + np.einsum("tk,tkr->tr", each.slopes, removed[way.x])
        partial = partial if kept is None else np.where(kept, partial, np.nan)
        return Tested(evidence, PartialFit(found[0].correlation, mean, spread), partial)

    def _regressed(self, tests: Sequence[LinkTest], kept: Flags | None) -> tuple[Floats, Floats, Floats]:
        """The ends' features and their residuals, as (2 tests, features, rows); and each basis's size."""
        n_rows, given = self._table.n_rows, [self._given_rows(test.given) for test in tests]
        own = self._gathered([self._features_of(end) for test in tests for end in test[:2]], N_FEATURES)
        both = own.reshape(len(tests), 2 * N_FEATURES, n_rows)
        basis = self._gathered(given, max(map(len, given)) + (kept is not None))
        if kept is not None:
            # On part of the rows, features are no longer centred.
            basis[:, -1] = 1
            basis *= kept[:, None]
            both *= kept[:, None]
        if basis.shape[1]:
            gram = basis @ basis.swapaxes(1, 2) + _RIDGE * n_rows * np.eye(basis.shape[1])
            both = both - np.linalg.solve(gram, basis @ both.swapaxes(1, 2)).swapaxes(1, 2) @ basis
        return own, both.reshape(own.shape), np.array([len(each) + 1.0 for each in given])

    def _add_many_levels(
        self,
        ends: Ints,
        adjusted: Floats,
        kept: Flags | None,
        freedom: Floats,
        mean: Floats,
        evidence: Floats,
    ) -> None:
        """A few indicators hold only part of such a category. Its levels' means hold the rest."""
        for place, side in np.argwhere(self._many_levels[ends]).tolist():
            rows, (own, other) = slice(None) if kept is None else kept[place], ends[place, [side, 1 - side]]
            responses = adjusted[2 * place + 1 - side, : self._n_responses[other]][:, rows]
            if len(responses := responses[responses.any(axis=1)]):
                level = levels_of(self._table.sources[own].values)[rows]
                mean[side, place], found = level_effects(level, responses.T, freedom[place])
                evidence[place] = np.logaddexp(evidence[place], found) - np.log(2)

    def _gathered(self, rows: list[list[int]], width: int) -> Floats:
        padded = np.full((len(rows), width), -1)
        for line, each in zip(padded, rows, strict=True):
            line[: len(each)] = each
        values = self._table.features[padded]
        values[padded < 0] = 0
        return values

    def _features_of(self, column: int) -> list[int]:
        if column not in self._own_rows:
            span = self._table.span(column)
            kinds = enumerate(self._table.kinds[span].tolist(), span.start)
            self._own_rows[column] = [row for row, kind in kinds if kind not in (VALUE, MISSING)][:N_FEATURES]
        return self._own_rows[column]

    def _given_rows(self, given: tuple[int, ...]) -> list[int]:
        """On few rows, each column gives only its first features."""
        depth = max(self._table.n_rows // _ROWS_PER_TERM // max(len(given), 1), 3)
        return [row for column in given for row in self._table.rows_of(column)[:depth]]

    def _kept_rows(self, test: LinkTest) -> Flags:
        """A column explains nothing where it is missing, so those rows are left out, unless they are many."""
        assert self._present is not None
        kept = self._present[test.x] & self._present[test.y]
        fewest = (1 - _MOST_LOST) * np.count_nonzero(kept)
        for column in test.given:
            if np.count_nonzero(fewer := kept & self._present[column]) >= fewest:
                kept = fewer
        return kept

    @lazy
    def _present(self) -> Flags | None:
        present = np.array([source.values == source.values for source in self._table.sources])
        return None if present.all() else present

    @lazy
    def _many_levels(self) -> Flags:
        return np.array([self._table.has_many_levels(column) for column in range(len(self._table.sources))])

    @lazy
    def _n_responses(self) -> Ints:
        """A number has one, and a category one fewer than its levels."""
        table = self._table
        counts = [
            table.level_count(column) - 1 if source.categorical else 1
            for column, source in enumerate(table.sources)
        ]
        return np.clip(counts, 1, N_FEATURES)

    @lazy
    def _discrete(self) -> Flags:
        return np.array([is_discrete(source) for source in self._table.sources])


def _orthonormalisers(grams: Floats) -> Floats:
    """For each Gram matrix, the rows that make its features orthonormal in order, or zero if they vanish."""
    weights = np.linalg.inv(np.linalg.cholesky(grams + _RIDGE * np.eye(N_FEATURES)))
    return weights * (weights.diagonal(axis1=1, axis2=2) ** 2 * _VANISHED < 1)[:, :, None]
