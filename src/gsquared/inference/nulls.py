"""Which pairs share a null distribution, and a standard arrangement of the rows to permute.

Starting from that arrangement makes a p-value the same in any row order.
"""

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Ints, Keys, Rows
from gsquared.numerics.compiler import kernel
from gsquared.numerics.matching import Runs, find_runs
from gsquared.numerics.shuffling import random_orders
from gsquared.numerics.sorting import Sorted

_ODD = np.uint64(0x9E3779B97F4A7C15)


def follows_from_ties(measure: Measure, block: Block) -> bool:
    return (measure.rank_based or block.ranked) and not block.has_sets


def distinct_nulls(measure: Measure, block: Block, pairs: Pairs) -> tuple[Pairs, Ints]:
    """One pair to stand for each null distribution, and the index of each pair's null among those."""
    if not follows_from_ties(measure, block):
        return pairs, np.arange(pairs.size)
    if measure.symmetric:
        keys = _variable_keys(block)
        pairs = pairs.turned(keys[pairs.x] > keys[pairs.y])
    _, first, null_of = np.unique(_pair_keys(block, pairs), return_index=True, return_inverse=True)
    return pairs.take(first), null_of


def arranged(measure: Measure, block: Block, pairs: Pairs) -> Block:
    """The pairs as consecutive variables, each pair with its rows in the standard arrangement."""
    variables = pairs.interleaved()
    columns, starts = block.columns_of(variables)
    if follows_from_ties(measure, block):
        # Every null is put through the same orders, so each starts from a shuffle of its own.
        order = np.empty((len(columns), block.rows), np.int32)
        order[0::2] = np.arange(block.rows)
        order[1::2] = random_orders(_pair_keys(block, pairs), block.rows)
        return Block.of_sorted(Sorted(order, block.sorted.values[columns]), block.categorical[columns])
    values = block.values[columns]
    if block.has_sets:
        for first, last in zip(starts[:-1:2], starts[2::2], strict=True):
            values[first:last] = values[first:last, np.lexsort(values[first:last][::-1])]
    else:
        values[0::2], values[1::2] = block.sorted.values[pairs.x], _by_x_then_y(block, pairs)
    return Block(values, starts, block.categorical[columns])


def _by_x_then_y(block: Block, pairs: Pairs) -> Floats:
    found = np.empty((pairs.size, block.rows))
    _deal(block.sorted.values, find_runs(block.sorted), *pairs, np.empty(block.rows, np.int32), found)
    return found


@kernel
def _deal(ordered: Floats, runs: Runs, xs: Ints, ys: Ints, filled: Rows, found: Floats) -> None:
    """Going up y, deal each value to the next free place in its row's run of x."""
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        for place in range(len(filled)):
            filled[place] = place
        for place in range(len(filled)):
            run = runs.start[x, runs.position[x, runs.order[y, place]]]
            found[pair, filled[run]] = ordered[y, place]
            filled[run] += 1


def _variable_keys(block: Block) -> Keys:
    return block.ties.key + block.categorical


def _pair_keys(block: Block, pairs: Pairs) -> Keys:
    keys = _variable_keys(block)
    return keys[pairs.x] * _ODD + keys[pairs.y]
