"""The score test of one column of a model, given the others.

Both it and the target are adjusted for all the others' features, so the test holds if those fit either one.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import THE_PAIR, Block
from gsquared.numerics.arrays import Floats, Ints, Singles
from gsquared.numerics.groups import remove_group_means
from gsquared.numerics.simd import aligned_zeros
from gsquared.score_tests.comparisons import Within
from gsquared.score_tests.covariates import Covariates
from gsquared.score_tests.features import Features, features_of
from gsquared.score_tests.layout import Layout
from gsquared.score_tests.levels import level_effects
from gsquared.score_tests.products import Adjusted
from gsquared.score_tests.projection import Basis, orthonormaliser
from gsquared.score_tests.terms import Terms, TestWeights, as_pvalue, curve_weights, log_evidence
from gsquared.search.feature_table import (
    MOST_INDICATORS,
    VALUE,
    VANISHED,
    Source,
    completed,
    levels_of,
    normalised,
)
from gsquared.search.model import Model
from gsquared.search.response import spread_of

CAUTION = 1.1  # a mean of 1 / p is nearly a p-value, and this covers the rest
_ROWS_PER_TERM, LEAST_FREEDOM = 10, 4
_MOST_MULTIPLIERS, _MOST_LADDERED = 60, 3
# The share of a column that the others explain, beyond chance, from which it needs more care.
_ENTANGLED = 0.03


class ResidualPair(NamedTuple):
    """A column and the target, less what the others explain."""

    values: Singles  # (2, features, length)
    tests: Terms
    freedom: float
    n_rows: int
    evidence_of_levels: float | None
    entangled: bool  # the others predict the column, so that what their features miss of it may matter

    def pvalue(self, *, series: bool = False) -> float:
        """For an effect on the mean or the spread, alone or with the others.

        For `series` the variance is summed over frequencies. That needs no model of either column, and finds
        what lies in slow changes; but only if there are many of them.
        """
        adjusted = guarded(self.values, self.n_rows, series)
        counts = np.array([float(self.n_rows)]), np.array([self.freedom])
        evidence = np.nan_to_num(
            log_evidence(adjusted, plain_layout(self.n_rows), self.tests, THE_PAIR, *counts, 0, series)[0]
        )
        if self.evidence_of_levels is not None and not series:
            evidence = np.logaddexp(evidence, self.evidence_of_levels) - np.log(2)
        return float(as_pvalue(evidence, CAUTION)[0])


def residual_pair(
    model: Model, column: int, others: Sequence[int], *, thorough: bool = False
) -> ResidualPair | None:
    """None if nothing is left. If `thorough`, the column also gets a basis that is chosen for it."""
    table, response = model.table, model.response
    terms = _adjusting_terms(model, others)
    weights, own = model.orthonormaliser(terms), _own_features(model, column)
    cross = np.concatenate([model.cross, model.gram[own]])
    both = model.residuals_of(np.concatenate([response.values, model.values[own]]), terms, weights, cross)
    n_responses, freedom = len(response.values), table.n_rows - 1.0 - len(terms)
    for other in others:
        if table.sources[other].categorical and table.level_count(other) > MOST_INDICATORS:
            by_row = np.ascontiguousarray(both.T)
            freedom -= remove_group_means(by_row, levels_of(table.sources[other].values)) - MOST_INDICATORS
            both = np.ascontiguousarray(by_row.T)
    left = (both[n_responses : n_responses + 2] ** 2).mean(axis=1).min()
    entangled = bool(others) and left < 1 - _ENTANGLED - 2 * len(terms) / table.n_rows
    if thorough:
        basis = _basis_for(model, own, others, model.values[own[0]] - both[n_responses])
        both = _without(basis, model, terms, weights, both)
        freedom -= max(basis.size - 2 * min(len(others), _MOST_LADDERED), 0)
    ys, xs = normalised(both[:n_responses]), _orthonormal(both[n_responses:])
    if freedom < LEAST_FREEDOM or not len(xs):
        return None
    if response.has_spread:
        ys = np.concatenate([ys, normalised(model.residuals_of(spread_of(ys[0])[None], terms, weights))])
    changing, line_weight = _changing_effects(model, xs, others), curve_weights(table.n_rows)[((0, 0),)]
    categorical = table.sources[column].categorical
    tests = _tests(len(xs), len(changing), n_responses, response.has_spread, categorical, line_weight)
    xs, length = np.concatenate([xs, changing]), plain_layout(table.n_rows).length
    values = aligned_zeros((2, max(len(xs), len(ys)), length), np.float32)
    values[0, : len(xs), : table.n_rows], values[1, : len(ys), : table.n_rows] = xs, ys
    of_levels = None
    if table.has_many_levels(column) and ys[0].any():
        of_levels = level_effects(levels_of(table.sources[column].values), ys[:n_responses].T, freedom)[1]
    return ResidualPair(values, tests, freedom, table.n_rows, of_levels, entangled)


def guarded(values: Singles, n_rows: int, series: bool) -> Adjusted:
    """For series, with each feature's spectrum."""
    if not series:
        return Adjusted(values, np.empty((len(values), 0, values.shape[1], 0), np.float32))
    rows = np.arange(n_rows)
    within = Within(np.zeros(n_rows, np.int64), rows)
    (n_guards, length), live = within.guard_shape, np.arange(values.shape[1])
    guards = aligned_zeros((len(values), n_guards, len(live), length), np.float32)
    for own, placed in zip(guards, values, strict=True):
        within.fill_guards(own, placed, Features(placed, rows), live)
    return Adjusted(values, guards)


def _adjusting_terms(model: Model, others: Sequence[int]) -> Ints:
    """Those that the target needs and, as far as the rows allow, every other feature of these columns."""
    needed, offered = model.fit(others).terms, model.offered(others)
    spare = np.zeros(len(model.gram), np.bool_)
    spare[offered[model.owners[offered, 1] < 0]], spare[needed] = True, False
    rest = spare.nonzero()[0]
    room = max(model.table.n_rows // _ROWS_PER_TERM - len(needed), 0)
    return np.concatenate([needed, rest[model.charges[rest].argsort(kind="stable")[:room]]])


def _basis_for(model: Model, own_terms: Ints, others: Sequence[int], fitted: Floats) -> Basis:
    """It has fast waves, steps, products and curves of a weighted sum, as far as the column needs them.

    Of many others it takes those closest to the column, and the column's fit on them all.
    """
    table, single = model.table, model.owners[:, 1] < 0
    own = completed([table.sources[model.owners[own_terms[0], 0]]])[0]
    squares = (model.gram[own_terms[:2]] ** 2).sum(axis=0) * single
    closest = sorted(others, key=lambda other: -squares[model.owners[:, 0] == other].max())[:_MOST_LADDERED]
    sources = [completed([table.sources[other]])[0] for other in closest]
    values, categorical = zip(*sources, *[Source(fitted, False)] * (len(others) > len(closest)), strict=True)
    covariates = Covariates(
        Block(np.array(values), np.arange(len(values) + 1), np.array(categorical)), "curves"
    )
    features = Features(features_of(own.values), np.arange(table.n_rows))
    basis = covariates.regress(features, own.values, own.categorical).basis
    assert basis is not None
    return basis


def _without(basis: Basis, model: Model, terms: Ints, weights: Floats, residuals: Floats) -> Floats:
    """Residuals on these terms become residuals on the basis too."""
    extra = basis.columns()
    lengths, overlaps = np.einsum("ij,ij->j", extra, extra), weights.T @ (model.values @ extra)[terms]
    new = (
        orthonormaliser(np.diag(lengths) - overlaps.T @ overlaps, np.full(len(lengths), 1e3))
        if len(lengths)
        else overlaps[:0]
    )
    return residuals - model.residuals_of(residuals @ extra @ new @ new.T @ extra.T, terms, weights)


def _own_features(model: Model, column: int) -> Ints:
    """Its terms that were not made with the target in view. A number's value goes last: it adds least."""
    span = model.table.span(column)
    first = model.recipes.index((span.start,))
    return first + (model.table.kinds[span] == VALUE).argsort(kind="stable")


def _changing_effects(model: Model, xs: Floats, others: Sequence[int]) -> Floats:
    if not others:
        return xs[:0]
    multipliers = model.factors(others, 2)
    values = multipliers.values[multipliers.charges.argsort(kind="stable")[:_MOST_MULTIPLIERS]]
    plain = multipliers.values[multipliers.charges == 0][:_MOST_MULTIPLIERS]
    return normalised(np.concatenate([values * xs[0], *(plain * x for x in xs[1:2])]))


def _orthonormal(values: Floats) -> Floats:
    """Without those that have all but vanished."""
    n_rows = values.shape[1]
    weights = orthonormaliser(values @ values.T, np.full(len(values), float(n_rows)))
    return n_rows**0.5 * (weights[:, weights.diagonal() ** 2 * n_rows * VANISHED < 1].T @ values)


@lru_cache(maxsize=256)
def _tests(
    n_own: int, n_changing: int, n_responses: int, has_spread: bool, categorical: bool, line: float
) -> Terms:
    """The column's features come first, and then its changing effects. The spread follows the responses."""
    weights: TestWeights = {}

    def add(features: range, weight: float, responses: range = range(n_responses)) -> None:
        if test := tuple((feature, response) for feature in features for response in responses):
            weights[test] = weights.get(test, 0) + weight

    singly = [0.2 / n_own] * n_own if categorical else [line, 0.08, *[0.01] * n_own]
    for feature in range(n_own):
        add(range(feature, feature + 1), singly[feature])
    add(range(min(n_own, 4)), 0.06)
    add(range(n_own), line if categorical else 0.06)
    for feature in range(n_own, n_own + n_changing):
        add(range(feature, feature + 1), 0.25 / n_changing)
    add(range(n_own, n_own + min(n_changing, 8)), 0.03)
    if has_spread:
        for count, weight in (1, 0.08), (2, 0.02), (n_own, 0.04 if categorical else 0.01):
            add(range(min(n_own, count)), weight, range(n_responses, n_responses + 1))
    return Terms.of({}, weights)


@lru_cache(maxsize=8)
def plain_layout(n_rows: int) -> Layout:
    return Layout.end_to_end(np.arange(n_rows), np.array([0, n_rows]), 0)
