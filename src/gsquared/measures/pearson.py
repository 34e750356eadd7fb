"""Pearson's and Spearman's correlations."""

from dataclasses import dataclass

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.compiler import kernel, reordering_kernel
from gsquared.numerics.ranks import rank_columns
from gsquared.numerics.simd import DOUBLE_LANES, element, lane_sum, load, splat
from gsquared.numerics.standardising import unit_columns

# Normal theory is trusted where skewness and kurtosis move a p-value by under a fifth, at this depth.
_DEPTH, _DRIFT = 4.5, 0.2
_FEWEST_ROWS_FOR_THEORY = 30


@dataclass(frozen=True, kw_only=True)
class Pearson(Measure[Floats]):
    """The product-moment correlation."""

    name = "pearson"
    good_for = "Straight lines, with their direction"
    cost = "n"
    bounds = (-1, 1)
    signed = True
    sorts = False

    @property
    def squared(self) -> bool:
        return False

    def nanoseconds(self, rows: int) -> float:
        return 20 + 0.15 * rows

    def prepare(self, block: Block) -> Floats:
        return unit_columns(block.values)

    def evaluate(self, prepared: Floats, pairs: Pairs, orders: Rows | None) -> Floats:
        result = np.empty((pairs.size, 1 if orders is None else len(orders)))
        if orders is None:
            _correlate(prepared, *pairs, result)
        else:
            _correlate_permuted(prepared, *pairs, orders, result)
        return result

    def known_pvalues(self, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
        from scipy.special import betainc

        pvalues = np.full(pairs.size, np.nan)
        holds = normal_theory_holds(self.prepare(block), block.rows, pairs)
        shape = block.rows / 2 - 1
        pvalues[holds] = 2 * betainc(shape, shape, (1 - np.abs(statistic[holds])) / 2)
        return pvalues


@dataclass(frozen=True, kw_only=True)
class Spearman(Pearson):
    """Pearson's correlation of the mid-ranks."""

    name = "spearman"
    good_for = "Rising or falling curves, with their direction; resists outliers"
    cost = "n log n"
    sorts = True

    @property
    def rank_based(self) -> bool:
        return True

    def prepare(self, block: Block) -> Floats:
        return unit_columns(rank_columns(block.sorted).middle())


def normal_theory_holds(units: Floats, rows: int, pairs: Pairs) -> Flags:
    """Whether each pair's correlation, over all row orders, has the tails that normal data would give it.

    Its third and fourth cumulants depart from theirs by the product of the two columns' own, over
    sqrt(n) and n. Edgeworth's series turns those into the relative error of a two-sided p-value.
    """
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
def _correlate(units: Floats, xs: Ints, ys: Ints, result: Floats) -> None:
    """Four pairs at a time. Unlike BLAS, it sums a pair the same way in any batch and on any threads."""
    length, last = units.shape[1], len(xs) - 1
    for a in range(0, len(xs), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        xa, xb, xc, xd = xs[a] * length, xs[b] * length, xs[c] * length, xs[d] * length
        ya, yb, yc, yd = ys[a] * length, ys[b] * length, ys[c] * length, ys[d] * length
        sum_a = sum_b = sum_c = sum_d = splat(0.0)
        for row in range(0, length, DOUBLE_LANES):
            sum_a += load(units, xa + row) * load(units, ya + row)
            sum_b += load(units, xb + row) * load(units, yb + row)
            sum_c += load(units, xc + row) * load(units, yc + row)
            sum_d += load(units, xd + row) * load(units, yd + row)
        result[a, 0], result[b, 0] = _clipped(lane_sum(sum_a)), _clipped(lane_sum(sum_b))
        result[c, 0], result[d, 0] = _clipped(lane_sum(sum_c)), _clipped(lane_sum(sum_d))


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
