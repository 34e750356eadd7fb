"""Noticing rows that come in groups, such as copies or repeated measurements of one subject."""

import math

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.compiler import reordering_kernel
from gsquared.numerics.simd import element
from gsquared.numerics.sorting import run_edges

REPEATS_NOTE = (
    "rows that tie in one column are alike in the other, unlike their neighbours: if they are copies or "
    "repeated measurements, the statistic is too large and the p-value too small; keep one row of each group"
)

_FEWEST_GROUPS = 15
_LEAST_SHARE = 0.2  # of the other column's variance, that lies between neighbouring groups


def come_in_groups(block: Block, pairs: Pairs) -> Flags:
    """For each pair of a complete block. A smooth trend does not count, since neighbours share that."""
    found = np.zeros(pairs.size, np.bool_)
    if block.has_sets or not pairs.size:
        return found
    distinct, largest = block.ties.distinct, block.ties.largest
    tied = (distinct >= _FEWEST_GROUPS) & (distinct <= 0.75 * (block.n_rows - largest + 1))
    numeric = ~block.categorical[pairs.x] & ~block.categorical[pairs.y]
    for way in pairs, pairs.swapped():
        if len(which := np.flatnonzero(tied[way.x] & numeric)):
            scores, edges = block.scores, np.empty(block.n_rows + 1, np.int32)
            _find(*block.sorted, scores.by_row, scores.variance, which, *way, edges, found)
    return found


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
