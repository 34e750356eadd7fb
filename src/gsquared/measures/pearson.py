"""Pearson's and Spearman's correlations."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import FeatureSet, Measure, PartialFit
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.compiler import kernel, reordering_kernel
from gsquared.numerics.ranks import mid_ranks
from gsquared.numerics.simd import DOUBLE_LANES, element, lane_sum, load, splat
from gsquared.numerics.standardising import Standardiser, standardised, terms_of

# Normal theory is trusted where skewness and kurtosis move a p-value by under a fifth, at this depth.
_DEPTH, _DRIFT = 4.5, 0.2
_FEWEST_ROWS_FOR_THEORY = 30


@dataclass(frozen=True, kw_only=True)
class Pearson(Measure[Standardiser]):
    """The product-moment correlation."""

    name = "pearson"
    good_for = "Straight lines, with their direction"
    cost = "n"
    bounds = (-1, 1)
    signed = True
    sorts = False
    feature_set: ClassVar[FeatureSet] = "value"
    tail_root = 1
    has_conditional_form = True

    def nanoseconds(self, rows: int) -> float:
        return 20 + 0.3 * rows

    def prepare(self, block: Block) -> Standardiser:
        return Standardiser.of(block.values)

    def evaluate(self, prepared: Standardiser, pairs: Pairs, orders: Rows | None) -> Floats:
        result = np.empty((pairs.size, 1 if orders is None else len(orders)))
        if orders is not None:
            _correlate_permuted(prepared.units(), *pairs, orders, result)
        elif pairs.size > 2 * len(prepared.values):
            groups = len(prepared.values) // 4 + 1
            _correlate_squares(prepared.units(), *pairs, np.full(groups, -1), np.empty((groups, 16)), result)
        else:
            _correlate(*prepared, *pairs, np.zeros((2, DOUBLE_LANES)), result)
        return result

    def describe_given(self, fit: PartialFit) -> dict[str, Any]:
        return {"statistic": fit.correlation}

    def known_pvalues(self, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
        from scipy.special import betainc

        pvalues = np.full(pairs.size, np.nan)
        holds = normal_theory_holds(self.prepare(block), pairs)
        shape = block.n_rows / 2 - 1
        pvalues[holds] = 2 * betainc(shape, shape, (1 - np.abs(statistic[holds])) / 2)
        return pvalues


@dataclass(frozen=True, kw_only=True)
class Spearman(Pearson):
    """Pearson's correlation of the mid-ranks."""

    name = "spearman"
    good_for = "Rising or falling curves, with their direction; resists outliers"
    cost = "n log n"
    sorts = True
    feature_set = "rank"
    rank_based = True

    def prepare(self, block: Block) -> Standardiser:
        return Standardiser.of(mid_ranks(block.sorted))


def normal_theory_holds(columns: Standardiser, pairs: Pairs) -> Flags:
    """Whether each pair's correlation, over all row orders, has the tails that normal data would give it.

    Its third and fourth cumulants depart from theirs by the product of the two columns' own, over
    sqrt(n) and n. Edgeworth's series turns those into the relative error of a two-sided p-value.
    """
    units, rows = columns.units(), columns.values.shape[1]
    squares = units * units
    skewness = np.einsum("ij,ij->i", squares, units) * rows**0.5
    kurtosis = np.einsum("ij,ij->i", squares, squares) * rows - 3
    third = skewness[pairs.x] * skewness[pairs.y] / rows**0.5
    fourth = kurtosis[pairs.x] * kurtosis[pairs.y] / rows
    drift = (third * _DEPTH**3 / 6) ** 2 / 2 + np.abs(fourth) * _DEPTH**4 / 24
    # Where a few rows carry a whole column, the later terms of the series matter too.
    spread_out = (kurtosis < rows / 10) & (rows >= _FEWEST_ROWS_FOR_THEORY)
    return (drift < _DRIFT) & spread_out[pairs.x] & spread_out[pairs.y]


@kernel
def _correlate(values: Floats, terms: Floats, xs: Ints, ys: Ints, ends: Floats, result: Floats) -> None:
    """For a few pairs, whose standardised columns would cost more to store than to multiply."""
    rows = values.shape[1]
    whole = rows - rows % DOUBLE_LANES
    for pair in range(len(xs)):
        x, y, total = xs[pair], ys[pair], splat(0.0)
        x_terms, y_terms = terms_of(terms, x), terms_of(terms, y)
        for row in range(0, whole, DOUBLE_LANES):
            x_units = standardised(load(values, x * rows + row), *x_terms)
            total += x_units * standardised(load(values, y * rows + row), *y_terms)
        for row in range(whole, rows):
            ends[0, row - whole] = standardised(values[x, row], *x_terms)
            ends[1, row - whole] = standardised(values[y, row], *y_terms)
        result[pair, 0] = _clipped(lane_sum(total + load(ends, 0) * load(ends, DOUBLE_LANES)))


@kernel
def _correlate_squares(
    units: Floats, xs: Ints, ys: Ints, x_group_of: Ints, squares: Floats, result: Floats
) -> None:
    """Four xs by four ys at a time, kept for the pairs that follow.

    Unlike BLAS, it adds a pair's terms in one order, that of `_correlate`, in any batch and on any threads.
    """
    length = units.shape[1]
    for pair in range(len(xs)):
        x_group, y_group = xs[pair] >> 2, ys[pair] >> 2
        if x_group_of[y_group] != x_group:
            x_group_of[y_group] = x_group
            x, y, zero = _four_starts(x_group, *units.shape), _four_starts(y_group, *units.shape), splat(0.0)
            a = b = c = d = zero, zero, zero, zero
            for row in range(0, length, DOUBLE_LANES):
                e, f = load(units, y[0] + row), load(units, y[1] + row)
                four = e, f, load(units, y[2] + row), load(units, y[3] + row)
                a, b = _added(a, load(units, x[0] + row), four), _added(b, load(units, x[1] + row), four)
                c, d = _added(c, load(units, x[2] + row), four), _added(d, load(units, x[3] + row), four)
            for place, total in enumerate(a + b + c + d):
                squares[y_group, place] = lane_sum(total)
        result[pair, 0] = _clipped(squares[y_group, (xs[pair] & 3) * 4 + (ys[pair] & 3)])


@kernel
def _four_starts(group: int, columns: int, length: int) -> tuple[int, int, int, int]:
    first, last = 4 * group * length, (columns - 1) * length
    return first, min(first + length, last), min(first + 2 * length, last), min(first + 3 * length, last)


@kernel
def _added(sums: Any, x: Any, ys: Any) -> Any:
    return sums[0] + x * ys[0], sums[1] + x * ys[1], sums[2] + x * ys[2], sums[3] + x * ys[3]


@reordering_kernel
def _correlate_permuted(units: Floats, xs: Ints, ys: Ints, orders: Rows, result: Floats) -> None:
    for pair in range(len(xs)):
        x, y = units[xs[pair]], units[ys[pair]]
        for draw in range(len(orders)):
            total = 0.0
            for row in range(orders.shape[1]):
                total += x[row] * element(y, orders[draw, row])
            result[pair, draw] = _clipped(total)


@kernel
def _clipped(correlation: float) -> float:
    return min(max(correlation, -1.0), 1.0)
