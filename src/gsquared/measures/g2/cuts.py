"""Where a predictor may be cut, and the prior weight of its slicings."""

import math
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import kernel


class Cuts(NamedTuple):
    """For each column, the sorted positions that bound its chunks: 0, each cut, and the number of rows."""

    edges: Rows  # (columns, most edges)
    weights: Floats  # (columns, most edges): how many allowed cuts each one stands for
    chunks: Rows  # (columns,)


def smallest_slice(rows: int) -> int:
    return math.isqrt(rows - 1) + 1


def choose_cuts(ordered: Floats, max_cuts: int | None) -> Cuts:
    columns, rows = ordered.shape
    smallest = smallest_slice(rows)
    allowed = max(rows - 2 * smallest + 1, 0)
    most = (allowed if max_cuts is None else min(allowed, max_cuts)) + 2
    cuts = Cuts(np.empty((columns, most), np.int32), np.empty((columns, most)), np.empty(columns, np.int32))
    _choose(ordered, smallest, np.empty(allowed + 1, np.int32), *cuts)
    return cuts


@kernel
def _choose(
    ordered: Floats, smallest: int, allowed: Rows, edges: Rows, weights: Floats, chunks: Rows
) -> None:
    rows, budget = ordered.shape[1], edges.shape[1] - 2
    for column in range(len(ordered)):
        values, edge, weight = ordered[column], edges[column], weights[column]
        count = 0
        for position in range(np.uint64(smallest), np.uint64(max(rows - smallest + 1, 0))):
            allowed[np.uint64(count)] = position
            count += values[position] != values[position - np.uint64(1)]
        if count > budget:
            kept = thin(allowed[:count], edge[1:-1])
        else:
            kept = count
            for cut in range(count):
                edge[cut + 1] = cut
        # Each dropped cut lends its weight to the nearest kept one.
        before = -1 - edge[1]
        for cut in range(1, kept + 1):
            index = edge[cut]
            after = edge[cut + 1] if cut < kept else 2 * count - 1 - index
            edge[cut], weight[cut] = allowed[index], (after - before) / 2
            before = index
        edge[0], edge[kept + 1], chunks[column] = 0, rows, kept + 1


@kernel
def thin(allowed: Rows, kept: Rows) -> int:
    """Fill `kept` with indices into `allowed`, evenly spread, and return how many there are.

    The choice is the same from either end, so reversing the predictor changes nothing.
    """
    budget, count = len(kept) // 2 * 2, len(allowed)  # a middle cut could not be chosen symmetrically
    # A long run of ties counts as two steps: both its ends are kept, and it uses up no more than that.
    longest = 2 * -((allowed[0] - allowed[-1]) // (budget - 1))
    span = allowed[-1] - allowed[0]
    if span >= count:
        span = 0
        for index in range(count - 1):
            span += min(allowed[index + 1] - allowed[index], longest)
    found = index = reached = 0
    for target in range(budget):
        twice_goal = 2 * target * span  # in units of 1 / (budget - 1), so that draws are exact
        lower_half = 2 * target < budget - 1
        if span < count:
            index = reached = max(twice_goal // (2 * (budget - 1)), 0)
        while index < count - 1:
            step = min(allowed[index + 1] - allowed[index], longest)
            twice_middle = (2 * reached + step) * (budget - 1)
            if twice_middle > twice_goal or (twice_middle == twice_goal and lower_half):
                break
            index, reached = index + 1, reached + step
        if found == 0 or kept[found - 1] != index:
            kept[found] = index
            found += 1
    return found


@kernel
def count_starts(edges: Rows, chunks: int, smallest: int, starts: Rows) -> None:
    """For each edge, how many earlier edges lie far enough back to start a slice that ends there."""
    start = 0
    for end in range(chunks + 1):
        while edges[end] - edges[start] >= smallest:
            start += 1
        starts[end] = start


@kernel
def log_total_weight(weights: Floats, starts: Rows, chunks: int, cut_weight: float, running: Floats) -> float:
    """The base-2 logarithm of the summed weight of all slicings. `running` is scratch space."""
    running[0] = 1.0
    scale = 0.0
    for end in range(1, chunks):
        running[end] = running[end - 1] + running[starts[end] - 1] * cut_weight * weights[end]
        if running[end] > 2.0**500:
            for earlier in range(end + 1):
                running[earlier] *= 2.0**-500
            scale += 500
    return scale + math.log2(running[starts[chunks] - 1])
