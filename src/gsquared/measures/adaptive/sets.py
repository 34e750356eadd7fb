"""Combining the evidence of every column of one set against every column of another."""

import math
from typing import NamedTuple

import numpy as np

from gsquared.measures.protocol import MOST_NAMED
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.blas import on_one_blas_thread

MOST_FOR_PRODUCTS = 32
# One pair of columns; a few pairs; all linear correlations small together; a product of two columns.
_WEIGHTS = np.array([0.15, 0.35, 0.4, 0.1])
_PRODUCT_VARIANCE = 16.0
_FEW = 3
_NAMING_ODDS = 10


class Side(NamedTuple):
    """One variable, with each category spread into indicator columns."""

    columns: Ints  # among the prepared columns
    sources: Ints  # the variable's own column that each came from
    scores: Floats  # (columns, rows), standardised
    redundancy: float  # 1 for uncorrelated columns; their number if all are the same
    factors: Ints  # (2, products): the columns of each product

    @classmethod
    @on_one_blas_thread
    def of(cls, columns: Ints, sources: Ints, scores: Floats) -> "Side":
        gram = scores @ scores.T if len(scores) <= scores.shape[1] else scores.T @ scores
        redundancy = float((gram**2).sum() / (np.trace(gram) * scores.shape[1]))
        factors = np.array(np.triu_indices(len(columns) * (len(columns) <= MOST_FOR_PRODUCTS), 1))
        return cls(
            columns, sources, scores, redundancy, factors[:, sources[factors[0]] != sources[factors[1]]]
        )


def normal_log_factor(squares: Floats, variance: float, count: float = 1) -> Floats:
    return (squares * variance / (1 + variance) - count * math.log1p(variance)) / 2


@on_one_blas_thread
def product_evidence(side: Side, other: Side, orders: Rows | None) -> Floats:
    """Log Bayes factors of each product of two columns for each column of the other side, by order."""
    rows = side.scores.shape[1]
    responses = other.scores[:, None] if orders is None else other.scores[:, orders]
    found = np.empty((side.factors.shape[1], *responses.shape[:2]))
    at_once = max(1_000_000 // rows, 1)
    for first in range(0, len(found), at_once):
        products = side.scores[side.factors[:, first : first + at_once]].prod(axis=0)
        variances = np.maximum(products.var(axis=1), 1e-12)[:, None, None]
        found[first : first + at_once] = np.tensordot(products, responses, (1, 2)) ** 2 / (variances * rows)
    return normal_log_factor(found, _PRODUCT_VARIANCE)


def combine(x: Side, y: Side, pairwise: Floats, linear: Floats, products: list[Floats]) -> Floats:
    """The log Bayes factor for each order. `pairwise` and `linear` are (x columns, y columns, orders)."""
    count, redundancy, draws = len(x.columns) * len(y.columns), x.redundancy * y.redundancy, pairwise.shape[2]
    pairwise, freedom = pairwise.reshape(-1, draws), count / redundancy
    share = min(_FEW / count, 0.5)
    # Correlated columns repeat one another's evidence, so sums over them are divided by the redundancy.
    terms = [
        _log_mean_exp(pairwise),
        np.logaddexp(math.log1p(-share), math.log(share) + pairwise).sum(axis=0) / max(redundancy, 1),
        normal_log_factor(
            (linear**2).sum(axis=(0, 1)) / redundancy, (6 + 3.5 * freedom**0.5) / freedom, freedom
        ),
    ]
    if len(interactions := np.concatenate([part.reshape(-1, draws) for part in products])):
        terms.append(_log_mean_exp(interactions))
    weights = _WEIGHTS[: len(terms), None] / _WEIGHTS[: len(terms)].sum()
    return np.logaddexp.reduce(terms + np.log(weights), axis=0)


def carriers(side: Side, pairwise: Floats, own_products: Floats, other_products: Floats) -> Ints:
    """The side's columns that have clear evidence of their own, strongest first, padded with -1.

    Each array has this side's columns or products down, and the other side's across.
    """
    evidence = _log_mean_exp(pairwise.T)
    discount = math.log(_WEIGHTS[-1])
    if other_products.size:
        evidence = np.logaddexp(evidence, discount + _log_mean_exp(other_products.T))
    for factor in side.factors if own_products.size else ():
        np.logaddexp.at(
            evidence, factor, discount + _log_mean_exp(own_products.T) - math.log(len(side.columns))
        )
    clear = [
        column
        for column in np.argsort(-evidence)
        if evidence[column] > math.log(_NAMING_ODDS * len(evidence))
    ]
    named = list(dict.fromkeys(side.sources[clear].tolist()))[:MOST_NAMED]
    return np.array(named + [-1] * (MOST_NAMED - len(named)))


def _log_mean_exp(values: Floats) -> Floats:
    top = values.max(axis=0)
    return top + np.log(np.exp(values - top).mean(axis=0))
