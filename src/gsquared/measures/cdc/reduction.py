"""Each variable reduced to one column: its joint distribution function at each row."""

from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gsquared.measures.block import Block
from gsquared.measures.cdc.empirical import joint_counts
from gsquared.numerics.arrays import Flags, Floats, Rows
from gsquared.numerics.matching import find_runs
from gsquared.numerics.ranks import counts_below
from gsquared.numerics.sorting import Sorted

Cdf = Literal["empirical", "kernel", "normal"]


class Reduction(NamedTuple):
    block: Block  # one column for each variable
    collapsed: Flags  # for each variable


# Drivers ask for objections and then prepare, and both need the reduction.
_OF_SETS: WeakKeyDictionary[Block, dict[Cdf, Reduction]] = WeakKeyDictionary()


def reduced(block: Block, cdf: Cdf) -> Reduction:
    if not block.has_sets:
        return Reduction(_of_columns(block, cdf), np.zeros(block.size, np.bool_))
    known = _OF_SETS.setdefault(block, {})
    if cdf not in known:
        known[cdf] = _of_sets(block, cdf)
    return known[cdf]


def _of_columns(block: Block, cdf: Cdf) -> Block:
    order, ordered = block.sorted
    if cdf == "empirical":
        shares = find_runs(block.sorted).stop / block.n_rows
    else:
        from gsquared.measures.cdc.smooth import marginal_cdfs

        # Rounding must not put a larger value first.
        shares = np.maximum.accumulate(marginal_cdfs(ordered, cdf), axis=1)
    return Block.of_sorted(Sorted(order, shares), np.zeros(block.size, np.bool_))


def _of_sets(block: Block, cdf: Cdf) -> Reduction:
    values, collapsed = np.empty((block.size, block.n_rows)), np.zeros(block.size, np.bool_)
    if len(single := np.flatnonzero(block.widths == 1)):
        values[single] = _of_columns(block.take(single), cdf).values
    below = counts_below(block.sorted) if cdf == "empirical" else None
    for variable in np.flatnonzero(block.widths > 1).tolist():
        values[variable], collapsed[variable] = (
            _smooth(block.variable(variable), cdf)
            if below is None
            else _empirical(below[block.starts[variable] : block.starts[variable + 1]])
        )
    return Reduction(Block.of_columns(values), collapsed)


def _empirical(below: Rows) -> tuple[Floats, bool]:
    rows, counts = below.shape[1], joint_counts(below)
    tally = np.bincount(counts.strictly_below)
    # A few rows below all the others, such as blanks, only move the pile from 0 to another count.
    return counts.at_or_below / rows, bool(2 * tally[0] > tally.sum() or 2 * tally.max() > rows)


def _smooth(columns: Floats, cdf: Cdf) -> tuple[Floats, bool]:
    from gsquared.measures.cdc.smooth import joint_cdf

    # In dictionary order, sums round the same way however the rows came.
    order, values = np.lexsort(columns), np.empty(columns.shape[1])
    values[order] = joint_cdf(np.ascontiguousarray(columns[:, order]), cdf)
    return values, bool(np.median(values) * len(values) < 0.5 or values.min() == values.max())
