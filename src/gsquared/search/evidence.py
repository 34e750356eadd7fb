"""The score test of one column of a model, given the others.

Both it and the target are adjusted for all the others' features, so the test holds if those fit either one.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gsquared.measures.block import THE_PAIR
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.groups import remove_group_means
from gsquared.numerics.simd import aligned_zeros
from gsquared.score_tests.features import N_FEATURES, features_of
from gsquared.score_tests.layout import Layout
from gsquared.score_tests.levels import level_effects
from gsquared.score_tests.projection import orthonormaliser
from gsquared.score_tests.terms import Adjusted, Terms, TestWeights, as_pvalue, log_evidence
from gsquared.search.feature_table import MOST_INDICATORS, VALUE, levels_of
from gsquared.search.model import Model
from gsquared.search.response import spread_of

CAUTION = 1.1  # a mean of 1 / p is nearly a p-value, and this covers the rest
_ROWS_PER_TERM = 4
_VANISHED = 1e-7
_MOST_MULTIPLIERS = 60
_ENTANGLED = 0.3  # the share of a column that the others explain, from which its other curves need more care


def pvalue_given(model: Model, column: int, others: Sequence[int]) -> float:
    """For the column's effect on the mean or the spread, by itself or with the others."""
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
    first = both[n_responses]
    if len(others) > 1 and first @ first < (1 - _ENTANGLED) * table.n_rows:
        # Its curves are then curves of a weighted sum of the others, which their own curves cannot fit.
        curves = model.residuals_of(features_of(model.values[own[0]] - first).T, terms, weights)
        curves = orthonormaliser(curves @ curves.T, np.full(N_FEATURES, 1e3 * table.n_rows)).T @ curves
        both -= (both @ curves.T) @ curves
        freedom -= N_FEATURES
    ys, xs = _normalised(both[:n_responses]), _orthonormal(both[n_responses:])
    if freedom < 4 or not len(xs):
        return 1.0
    if response.has_spread:
        ys = np.concatenate([ys, _normalised(model.residuals_of(spread_of(ys[0])[None], terms, weights))])
    changing = _changing_effects(model, xs, others)
    tests = _tests(len(xs), len(changing), n_responses, response.has_spread, table.sources[column].categorical)
    evidence = _log_evidence(np.concatenate([xs, changing]), ys, tests, freedom)
    if table.has_many_levels(column):
        of_levels = level_effects(levels_of(table.sources[column].values), ys[:n_responses].T, freedom)[1]
        evidence = np.logaddexp(evidence, of_levels) - np.log(2)
    return float(as_pvalue(evidence, CAUTION)[0])


def _adjusting_terms(model: Model, others: Sequence[int]) -> Ints:
    """Those that the target needs and, as far as the rows allow, every other feature of these columns."""
    needed, offered = model.fit(others).terms, model.offered(others)
    spare = np.zeros(len(model.gram), np.bool_)
    spare[offered[model.owners[offered, 1] < 0]], spare[needed] = True, False
    rest = spare.nonzero()[0]
    room = max(model.table.n_rows // _ROWS_PER_TERM - len(needed), 0)
    return np.concatenate([needed, rest[model.charges[rest].argsort(kind="stable")[:room]]])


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
    return _normalised(np.concatenate([values * xs[0], *(plain * x for x in xs[1:2])]))


def _normalised(values: Floats) -> Floats:
    squares = np.einsum("ij,ij->i", values, values)[:, None] / values.shape[1]
    return values * ((squares > _VANISHED) / np.sqrt(squares + 1e-300))


def _orthonormal(values: Floats) -> Floats:
    """Without those that have all but vanished."""
    n_rows = values.shape[1]
    weights = orthonormaliser(values @ values.T, np.full(len(values), float(n_rows)))
    return n_rows**0.5 * (weights[:, weights.diagonal() ** 2 * n_rows * _VANISHED < 1].T @ values)


@lru_cache(maxsize=256)
def _tests(n_own: int, n_changing: int, n_responses: int, has_spread: bool, categorical: bool) -> Terms:
    """The column's features come first, and then its changing effects. The spread follows the responses."""
    weights: TestWeights = {}

    def add(features: range, weight: float, responses: range = range(n_responses)) -> None:
        if test := tuple((feature, response) for feature in features for response in responses):
            weights[test] = weights.get(test, 0) + weight

    singly = [0.2 / n_own] * n_own if categorical else [0.35, 0.08, *[0.01] * n_own]
    for feature in range(n_own):
        add(range(feature, feature + 1), singly[feature])
    add(range(min(n_own, 4)), 0.06)
    add(range(n_own), 0.4 if categorical else 0.06)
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


def _log_evidence(xs: Floats, ys: Floats, tests: Terms, freedom: float) -> Floats:
    n_rows = xs.shape[1]
    layout = plain_layout(n_rows)
    values = aligned_zeros((2, max(len(xs), len(ys)), layout.length), np.float32)
    values[0, : len(xs), :n_rows], values[1, : len(ys), :n_rows] = xs, ys
    adjusted = Adjusted(values, np.empty((2, 0, values.shape[1], 0), np.float32))
    counts = np.array([float(n_rows)]), np.array([freedom])
    return np.nan_to_num(log_evidence(adjusted, layout, tests, THE_PAIR, *counts, 0, False)[0])
