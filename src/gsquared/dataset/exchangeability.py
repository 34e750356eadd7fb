"""The evidence that a column's rows are not exchangeable: in its level, or in its spread."""

import math

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.compiler import called_kernel, reordering_kernel

_LAGS = 12
_LAGGED_ROWS = 20_000
_SPREAD_WEIGHT = 0.3


def exchangeability_pvalues(
    scores: Floats, values: Floats, groupings: Ints, n_groups: int, bias: float = 0
) -> Floats:
    """For each column of scores, skipping the rows where `values` are missing.

    It combines the autocorrelation at lag one, that at the first twelve lags, and the differences between the
    groups of each grouping. For detrended scores, `bias` is what that took off an autocorrelation's z, and
    only positive ones in the level count: the spread may still follow the trend.
    """
    pvalues = np.empty(len(scores))
    _test(
        scores,
        values,
        groupings,
        bias,
        np.empty((2, scores.shape[1])),
        np.empty((2, n_groups)),
        pvalues,
    )
    return pvalues


@reordering_kernel
def _test(
    scores: Floats,
    values: Floats,
    groupings: Ints,
    bias: float,
    centred: Floats,
    totals: Floats,
    pvalues: Floats,
) -> None:
    for column in range(len(scores)):
        present, evidence = values[column], 0.0
        for row in range(len(present)):
            centred[0, row] = scores[column, row]
        spread_weight = 0.0 if bias else _SPREAD_WEIGHT
        for weight in 1 - spread_weight, spread_weight:
            feature, total, count = centred[1], 0.0, 0.0
            for row in range(len(present)):
                known = present[row] == present[row]
                total, count = total + (centred[0, row] if known else 0.0), count + known
            squares, mean = 0.0, total / count
            for row in range(len(present)):
                value = centred[0, row] - mean if present[row] == present[row] else 0.0
                feature[row], centred[0, row], squares = value, abs(value), squares + value * value
            if weight and squares > 1e-9 * count * (mean * mean + 1e-9):
                evidence += weight * _evidence(
                    feature, present, squares / count, count, groupings, bias, totals
                )
        pvalues[column] = min(1 / evidence, 1.0)


@reordering_kernel
def _evidence(
    feature: Floats,
    present: Floats,
    variance: float,
    count: float,
    groupings: Ints,
    bias: float,
    totals: Floats,
) -> float:
    """The mean of 1 / p over the tests."""
    length = min(len(feature), _LAGGED_ROWS)
    lags, first, squared, summed = max(min(_LAGS, length // 5), 1), 0.0, 0.0, 0.0
    for lag in range(1, lags + 1):
        earlier, later = feature[: length - lag], feature[lag:length]
        cross = power = 0.0
        for row in range(len(earlier)):
            product = earlier[row] * later[row]
            cross, power = cross + product, power + product * product
        # The first variance keeps two rare values that happen to be neighbours from looking like a series.
        z = cross / math.sqrt(max(power, length * (variance * count / len(feature)) ** 2)) + bias
        first, squared, summed = z if lag == 1 else first, squared + z * z, summed + z * (lag <= 3)
    if bias:
        return (1 / _normal_tail(first) + 1 / _normal_tail(summed / math.sqrt(min(lags, 3)))) / 2
    evidence = (
        0.9 / _normal_tail(first) + 0.1 / _normal_tail(-first) + 1 / _chi_squared_tail(squared, float(lags))
    )
    for grouping in range(len(groupings)):
        for group in range(totals.shape[1]):
            totals[0, group] = totals[1, group] = 0.0
        for row in range(len(feature)):
            own = np.uint64(groupings[grouping, row])
            totals[0, own] += feature[row]
            totals[1, own] += present[row] == present[row]
        between = groups = 0.0
        for group in range(totals.shape[1]):
            if totals[1, group]:
                between, groups = between + totals[0, group] ** 2 / totals[1, group], groups + 1
        # Under permutation this sum is narrower than a chi-squared, by the share of the rows that it uses up.
        excess = (between / variance - groups) / math.sqrt(max(1 - groups / count, 1e-3))
        evidence += 1 / _chi_squared_tail(max(groups + excess, 0.0), max(groups - 1, 1.0))
    return evidence / (2 + len(groupings))


@called_kernel
def _normal_tail(z: float) -> float:
    return max(math.erfc(z / math.sqrt(2)) / 2, 1e-300)


@called_kernel
def _chi_squared_tail(value: float, freedom: float) -> float:
    spread = 2 / (9 * freedom)
    return _normal_tail(((value / freedom) ** (1 / 3) - 1 + spread) / math.sqrt(spread))
