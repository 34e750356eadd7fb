"""Whether the mean or the spread of one column's normal scores differs between groups of the other."""

import math
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.measures.g2.ties.columns import (
    DEVIATION,
    KURTOSIS,
    MEAN,
    RARITY,
    SCORE,
    SKEWNESS,
    SLOPE,
    SPREAD,
    Columns,
)
from gsquared.measures.g2.ties.tails import deviance, like_normal_rows, normal_tail, pooled_tail
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import called_kernel, kernel
from gsquared.numerics.simd import element

# Among many tests, one that is not this many standard deviations out could not matter.
_NOTABLE, _NOTABLE_ALONE = 1.0, 1.96
_FEWEST_TO_SEARCH = 5  # groups
_BUMP, _FUNNEL = SPREAD + 1, SPREAD + 2  # as in GroupTests


class GroupTests(NamedTuple):
    """P-values, each of which allows for its own search. NaN where a pair has no such test."""

    means: Floats  # of all the groups together
    spreads: Floats
    bump: Floats  # the mean of one group, or of two neighbouring bins
    funnel: Floats  # a line through the spreads


def group_tests(columns: Columns, pairs: Pairs, *, levels: bool) -> GroupTests:
    """x gives the groups, which are `levels` of a category or else bins of a number."""
    found = np.full((len(GroupTests._fields), pairs.size), np.nan)
    _test(*columns, *pairs, levels, np.empty((2, columns.order.shape[1] + 1)), found)
    return GroupTests(*found)


@kernel
def _test(
    order: Rows,
    ordered: Floats,
    by_row: Floats,
    mode: Rows,
    moments: Floats,
    groups: Rows,
    edges: Rows,
    xs: Ints,
    ys: Ints,
    levels: bool,
    sums: Floats,
    found: Floats,
) -> None:
    rows = order.shape[1]
    for pair in range(len(xs)):
        x, own = xs[pair], moments[ys[pair]]
        product = _accumulate(order[x], ordered[x], mode[x], by_row[ys[pair]], own[SPREAD], sums)
        for feature in range(SPREAD + 1 if own[SPREAD, DEVIATION] else SPREAD):
            best, tests = 1.0, 0
            for rung in range(groups.shape[1]):
                if groups[x, rung] > (2 if feature == SCORE else 0):  # two means are a line
                    bounds, least = edges[x, rung, : groups[x, rung] + 1], -np.inf if levels else _NOTABLE
                    pvalue = _pooled(sums[feature], bounds, own[feature], own[SCORE, DEVIATION], least)
                    best, tests = min(best, pvalue), tests + 1
            if tests:
                found[feature, pair] = min(best * tests, 1.0)
        found[_BUMP, pair] = _bump(sums[SCORE], groups[x], edges[x], own[SCORE], 1 if levels else 2)
        if own[SPREAD, DEVIATION] and not levels:
            score, spread = moments[x, SCORE], own[SPREAD]
            z = product / (score[DEVIATION] * spread[DEVIATION] * math.sqrt(rows))
            skewness, kurtosis = score[SKEWNESS] * spread[SKEWNESS], score[KURTOSIS] * spread[KURTOSIS]
            rarity = spread[RARITY] * score[DEVIATION] / max(-ordered[x, 0], ordered[x, -1])
            found[_FUNNEL, pair] = _alone(z, skewness, kurtosis, rarity, rows)


@kernel
def _accumulate(order: Rows, x: Floats, mode: Rows, y: Floats, spread: Floats, sums: Floats) -> float:
    """Running sums of y's two features in the order of x. Returns the sum of x times the second.

    Both add up to 0, so sums from either end need never cross the mode.
    """
    product, origin, slope, centre = 0.0, x[min(mode[0], len(x) - 1)], spread[SLOPE], spread[MEAN]
    for start, stop, move in (0, np.int64(mode[0]), 1), (len(x), np.int64(mode[1]), -1):
        sums[SCORE, start] = sums[SPREAD, start] = scores = sizes = 0.0
        for edge in range(start + move, stop + move, move):
            score = element(y, element(order, edge - (move > 0)))
            size = abs(score) - slope * score - centre
            scores, sizes = scores + score, sizes + size
            product += size * (element(x, edge - (move > 0)) - origin)
            sums[SCORE, np.uint64(edge)], sums[SPREAD, np.uint64(edge)] = move * scores, move * sizes
    return product


@called_kernel
def _pooled(sums: Floats, edges: Rows, feature: Floats, deviation: float, least: float) -> float:
    """Each group counts by its deviance, which does not overrate a few rare values as a square does."""
    groups, rows, squares = len(edges) - 1, edges[-1], 0.0
    for group in range(groups):
        squares += (sums[edges[group + 1]] - sums[edges[group]]) ** 2 / (edges[group + 1] - edges[group])
    if squares / feature[DEVIATION] ** 2 < groups - 1 + least * math.sqrt(2 * groups - 2):
        return 1.0
    total = by_chance = variance = 0.0
    for group in range(groups):
        size = edges[group + 1] - edges[group]
        z = (sums[edges[group + 1]] - sums[edges[group]]) / (feature[DEVIATION] * math.sqrt(size))
        skewness, kurtosis = feature[SKEWNESS] / math.sqrt(size), feature[KURTOSIS] / size
        total += deviance(z, skewness, kurtosis, feature[RARITY] * math.sqrt(size))
        by_chance += _mean_deviance(1 / max(kurtosis, skewness * skewness, 1e-9))
        variance += 2 + min(kurtosis, 0)
    # The total is moved to the mean of a chi-squared with its variance.
    freedom = max(variance / 2 * (1 - 1 / groups), 1)
    total = total * (1 - 1 / rows) + freedom - by_chance * (1 - 1 / groups)
    return pooled_tail(total, freedom, like_normal_rows(rows, deviation))


@called_kernel
def _bump(sums: Floats, groups: Rows, edges: Rows, feature: Floats, widest: int) -> float:
    """The most unusual run of up to `widest` groups, on any rung, by Bonferroni's rule."""
    best, tests, rows = 1.0, 0, len(sums) - 1
    for rung in range(len(groups)):
        count, bounds = groups[rung], edges[rung]
        for first in range(count if count >= _FEWEST_TO_SEARCH else 0):
            for last in range(first + 1, min(first + widest, count) + 1):
                total, size = sums[bounds[last]] - sums[bounds[first]], bounds[last] - bounds[first]
                tests += 1
                if 2 * size > rows:  # it is the other rows that can be unusual
                    total, size = -total, rows - size
                variance = feature[DEVIATION] ** 2 * size * (1 - size / rows)
                if total * total > _NOTABLE_ALONE**2 * variance:
                    z = total / math.sqrt(variance)
                    best = min(best, _alone(z, feature[SKEWNESS], feature[KURTOSIS], feature[RARITY], size))
    return min(best * tests, 1.0) if tests else np.nan


@kernel
def _alone(z: float, skewness: float, kurtosis: float, rarity: float, terms: int) -> float:
    """The two-sided p-value of one standardised sum of so many terms, each with these moments."""
    if abs(z) <= _NOTABLE_ALONE:
        return 1.0
    root = math.sqrt(terms)
    return 2 * normal_tail(math.sqrt(deviance(z, skewness / root, kurtosis / terms, rarity * root)))


@kernel
def _mean_deviance(expected: float) -> float:
    """That of a Poisson count with this mean, within 0.03."""
    if expected < 0.5:
        return 2 * expected * (0.65 * expected - math.log(expected))
    return 1 + (expected - 0.46) / (6 * expected * expected - 8.5 * expected + 6.5)
