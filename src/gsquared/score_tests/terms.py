"""From two columns' adjusted features to one p-value.

A term is Z = sum(a b) / sqrt(V), for a feature a of x and b of y. V is the largest of several estimates, each
of which guards against one way that the adjustment can fall short.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.numerics.arrays import Floats, Ints, Singles
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.features import N_FEATURES
from gsquared.score_tests.layout import Layout
from gsquared.score_tests.products import Adjusted, Products, sum_products

SMALLEST_PVALUE = 1e-300
# A test is one term or a pool of them, and a term is a feature of x and one of y.
TestWeights = dict[tuple[tuple[int, int], ...], float]


@dataclass(frozen=True)
class Terms:
    features: Ints  # (terms, 2): of x and of y
    pools: Singles  # (tests, terms): each test sums the squares of these terms
    weights: Singles  # of each test

    @lazy
    def n_features(self) -> int:
        return int(self.features.max()) + 1

    def with_first(self, side: int) -> Ints:
        """The terms of each curve of x (side 0) or y (side 1) with the other's first feature, in order."""
        return np.flatnonzero((self.features[:, 1 - side] == 0) & (self.features[:, side] < N_FEATURES))

    @classmethod
    def of(cls, weights: TestWeights, unmirrored: TestWeights | None = None) -> "Terms":
        """Each test of `weights` also stands for its mirror image, with the same weight."""
        both = weights | {tuple(sorted(term[::-1] for term in test)): w for test, w in weights.items()}
        both |= unmirrored or {}
        terms = sorted({term for test in both for term in test})
        pools = np.array([[term in test for term in terms] for test in both], np.float32)
        return cls(np.array(terms), pools, np.array(list(both.values()), np.float32))


def curve_weights(n_rows: int) -> TestWeights:
    """Prior weights. Steps, bumps and waves spread over several features, so those are also pooled."""
    line = 0.4 * max(150 / n_rows, 1) ** 2  # few rows can show little else
    singles = {
        (0, 0): line,
        (0, 1): 0.1,
        (0, 2): 0.02,
        (0, 3): 0.01,
        (0, 4): 0.02,
        (0, 6): 0.01,
        (1, 1): 0.04,
    }
    weights: TestWeights = {(term,): weight for term, weight in singles.items()}
    weights[tuple((0, k) for k in range(4))] = 0.05
    weights[tuple((0, k) for k in range(N_FEATURES))] = 0.05
    return weights


@lru_cache(maxsize=64)
def terms_for(n_features: int, n_rows: int) -> Terms:
    if n_features == 1:
        return Terms.of({((0, 0),): 1})
    return Terms.of(curve_weights(n_rows) | {tuple((j, k) for j in range(3) for k in range(3)): 0.05})


@lru_cache(maxsize=64)
def conditional_terms(n_rows: int, n_modifiers: int) -> Terms:
    """The curves, the feature for spread that follows them, and x's first feature times each modifier.

    No pool holds a term and its mirror image: where covariates nearly fix both columns, the two are one.
    """
    spread = N_FEATURES
    weights = curve_weights(n_rows) | {
        ((0, spread),): 0.07,
        ((1, spread),): 0.01,
        ((spread, spread),): 0.02,
        ((1, 2),): 0.008,
        ((2, 2),): 0.008,
    }
    return Terms.of(weights, {((spread + 1 + k, 0),): 0.15 / n_modifiers for k in range(n_modifiers)})


def as_pvalue(log_evidence: Floats, caution: float) -> Floats:
    return (caution * np.exp(-log_evidence)).clip(SMALLEST_PVALUE, 1)


def chi_squared_deviate(value: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Wilson and Hilferty's cube root makes a chi-squared normal. Far out, its p-value is too large."""
    spread = 2 / (9 * freedom)
    return (np.cbrt(value / freedom) - 1 + spread) / np.sqrt(spread)


def log_evidence(
    adjusted: Adjusted,
    layout: Layout,
    terms: Terms,
    pairs: Pairs,
    n_rows: Floats,
    freedom: Floats,
    max_lag: int,
    whitened: bool,
) -> Floats:
    """The log of the weighted mean of 1 / p over the tests, as (pairs, lags). NaN if no term is live.

    `n_rows` are the rows that each pair shares, and `freedom` those less what the adjustment used up.
    """
    products = sum_products(adjusted, layout, terms.features, pairs, max_lag)
    return evidence_of(products, terms, n_rows, freedom, layout.n_clusters, whitened)


def evidence_of(
    products: Products, terms: Terms, n_rows: Floats, freedom: Floats, clusters: int, whitened: bool
) -> Floats:
    """The same, from sums that have been made."""
    total, squares, cluster_squares, guarded = products
    rows, free = (each.astype(np.float32)[:, None, None] for each in (n_rows, freedom))
    # On few rows the estimates are so noisy that the largest of them is far too large.
    noise = 1 if whitened else 1 + 800 / (rows * rows + 400)
    with np.errstate(all="ignore"):
        explained = total * total
        # A correlation raises the sum of squared products by itself, by this much for normal data.
        # The curves of two smooth series get no such excuse: whitening leaves a few rows, which agree.
        excused = np.float32(2) * ((terms.features.sum(axis=1) == 0) | (not whitened))
        by_correlation = excused * np.minimum(explained / rows, rows)
        variance = np.maximum((np.maximum(squares, guarded * rows) - by_correlation) / noise, rows)
        deviance = _deviance(explained / (variance * rows), free)
        if clusters:
            deviance = np.minimum(deviance, _deviance(explained / (cluster_squares * clusters), clusters))
    live = squares > 0
    return _combined(np.where(live, deviance, 0), live, terms)


def _deviance(r2: Singles, freedom: Any) -> Singles:
    """The squared normal deviate with the p-value of a t test of this squared correlation."""
    return -np.maximum(freedom - 1.5, 0) * np.log1p(-np.minimum(r2, 1 - 1e-6))


def _combined(deviance: Singles, live: np.ndarray, terms: Terms) -> Floats:
    pooled, freedom = (
        np.einsum("...t,pt->...p", each, terms.pools) for each in (deviance, live.astype(np.float32))
    )
    with np.errstate(all="ignore"):
        z = np.where(freedom > 1, chi_squared_deviate(pooled, freedom), np.sqrt(pooled))
        # The normal tail by Borjesson and Sundberg's Mills ratio, which is within 1.2%.
        size = np.abs(z)
        log_tail = -size * size / 2 - np.log(
            ((np.pi - 1) * size + np.sqrt(size * size + 2 * np.pi)) * (2 / np.pi) ** 0.5
        )
        log_p = np.where(
            freedom > 1,
            np.where(z > 0, log_tail, np.log1p(-np.exp(log_tail))),
            log_tail + np.float32(np.log(2)),
        )
        weights = np.where(freedom > 0, terms.weights, 0)
        return log_mean_exp(np.where(freedom > 0, -log_p, 0), weights).astype(np.float64)


def log_mean_exp(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted, along the last axis."""
    top = values.max(axis=-1, keepdims=True)
    return top[..., 0] + np.log((weights * np.exp(values - top)).sum(axis=-1) / weights.sum(axis=-1))
