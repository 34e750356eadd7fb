"""Noticing groups that no column names: rows that tie in x are alike in y, unlike their neighbours."""

import math

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.compiler import reordering_kernel
from gsquared.numerics.simd import element
from gsquared.numerics.sorting import run_edges

_FEWEST_GROUPS = 15
_MOST_CODES = 100  # so few evenly spaced values are a scale or a set of labels, and a jump is the effect
_LEAST_SHARE = 0.05  # of the other column's variance, that lies between neighbouring groups


def grouping_variables(block: Block, pairs: Pairs) -> Ints:
    """For each pair of a complete block, the variable whose ties are groups of rows, or -1.

    A smooth trend does not count, since neighbours share that.
    """
    grouping = np.full(pairs.size, -1)
    if block.has_sets or not block.ties.key.any():
        return grouping
    distinct, largest = block.ties.distinct, block.ties.largest
    tied = (distinct >= _FEWEST_GROUPS) & (distinct <= 0.75 * (block.n_rows - largest + 1))
    if len(few := np.flatnonzero(tied & (distinct <= _MOST_CODES))):
        gaps = np.diff(block.sorted.values[few].clip(-1e300, 1e300))
        gaps[gaps == 0] = np.inf
        even = np.count_nonzero(gaps < 1.1 * gaps.min(axis=1, keepdims=True), axis=1)
        tied[few] = even / (distinct[few] - 1) < 0.8
    tied &= ~block.categorical
    for way in pairs, pairs.swapped():
        if len(which := np.flatnonzero(tied[way.x] & ~block.categorical[way.y] & (grouping < 0))):
            found = np.zeros(pairs.size, np.bool_)
            scores, edges = block.scores, np.empty(block.n_rows + 1, np.int32)
            _find(*block.sorted, scores.by_row, scores.variance, which, *way, edges, found)
            grouping[found] = way.x[found]
    return grouping


@reordering_kernel
def _find(
    order: Rows,
    ordered: Floats,
    scores: Floats,
    variances: Floats,
    which: Ints,
    xs: Ints,
    ys: Ints,
    edges: Rows,
    found: Flags,
) -> None:
    laid_out, runs = -1, 0
    for pair in which:
        if xs[pair] != laid_out:
            laid_out, runs = xs[pair], run_edges(ordered[xs[pair]], edges)
        rank_row, y = order[xs[pair]], scores[ys[pair]]
        groups, weights, weight_squares, jumps, noise = 0, 0.0, 0.0, 0.0, 0.0
        last_size, last_mean, last_error = 0, 0.0, 0.0
        for run in range(runs):
            size, total, squares = edges[run + 1] - edges[run], 0.0, 0.0
            if size == 1:
                continue
            for position in range(edges[run], edges[run + 1]):
                value = element(y, element(rank_row, position))
                total, squares = total + value, squares + value * value
            mean, weight = total / size, size * last_size / (size + last_size)
            error = (squares / size - mean * mean) / (size - 1)  # the variance of that mean
            groups, weights, weight_squares = groups + 1, weights + weight, weight_squares + weight**2
            jumps, noise = jumps + weight * (mean - last_mean) ** 2, noise + weight * (error + last_error)
            last_size, last_mean, last_error = size, mean, error
        chance = noise * (1 + 4 * math.sqrt(3 * weight_squares) / weights)
        share = (jumps - chance) / (2 * weights * variances[ys[pair]])
        found[pair] |= groups >= _FEWEST_GROUPS and share > _LEAST_SHARE
