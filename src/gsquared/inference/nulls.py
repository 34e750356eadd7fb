"""Which pairs share a null distribution, and a standard arrangement of the rows to permute.

Starting from that arrangement makes a p-value the same in any row order.
"""

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Ints, Keys
from gsquared.numerics.shuffling import random_orders
from gsquared.numerics.sorting import Sorted

_ODD = np.uint64(0x9E3779B97F4A7C15)


def follows_from_ties(measure: Measure, block: Block) -> bool:
    return measure.rank_based and not block.has_sets


def distinct_nulls(measure: Measure, block: Block, pairs: Pairs) -> tuple[Pairs, Ints]:
    """One pair to stand for each null distribution, and the index of each pair's null among those."""
    if not follows_from_ties(measure, block):
        return pairs, np.arange(pairs.size)
    if measure.symmetric:
        keys = _variable_keys(block)
        swap = keys[pairs.x] > keys[pairs.y]
        pairs = Pairs(np.where(swap, pairs.y, pairs.x), np.where(swap, pairs.x, pairs.y))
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
        ordered, values = block.sorted.values[columns], np.empty(order.shape)
        np.put_along_axis(values, order, ordered, axis=1)
        return Block(values, starts, block.categorical[columns], Sorted(order, ordered))
    values = block.values[columns]
    for first, last in zip(starts[:-1:2], starts[2::2], strict=True):
        both = values[first:last]
        rows = both[0].argsort()
        if (both[0, rows[1:]] == both[0, rows[:-1]]).any():
            rows = np.lexsort(both[::-1])
        both[:] = both[:, rows]
    return Block(values, starts, block.categorical[columns])


def _variable_keys(block: Block) -> Keys:
    return block.ties.key + block.categorical


def _pair_keys(block: Block, pairs: Pairs) -> Keys:
    keys = _variable_keys(block)
    return keys[pairs.x] * _ODD + keys[pairs.y]
