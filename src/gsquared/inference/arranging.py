"""Which pairs share a null distribution, and a standard arrangement of the rows to permute.

Starting from that arrangement makes a p-value the same in any row order.
"""

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Ints, Keys
from gsquared.numerics.ranks import counts_below
from gsquared.numerics.shuffling import random_orders
from gsquared.numerics.sorting import Sorted

_ODD = np.uint64(0x9E3779B97F4A7C15)


def follows_from_ties(measure: Measure, block: Block) -> bool:
    return measure.rank_based and not (block.has_sets or measure.uses_row_order)


def with_levels_by_size(block: Block) -> Block:
    """Categories recoded so that their pattern of ties depends on neither labels nor row order."""
    values = None
    for column in np.flatnonzero(block.categorical):
        codes = block.values[column].astype(np.int64)
        if (np.diff(sizes := np.bincount(codes)) > 0).any():
            values = block.values.copy() if values is None else values
            values[column] = (-sizes).argsort(kind="stable").argsort()[codes]
    return block if values is None else Block(values, block.starts, block.categorical)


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
    """The pairs as consecutive variables: each x in sorted order, and each y shuffled from that.

    Every null is put through the same orders. Without a shuffle of its own, all would share their luck.
    """
    keys = _pair_keys(block, pairs)
    if not follows_from_ties(measure, block):
        block, pairs = block.narrowed_to(pairs)
        ranks = np.add.reduceat(counts_below(block.sorted), block.starts[:-1], dtype=np.uint64)
        keys += np.einsum("ij,ij->i", ranks[pairs.x], ranks[pairs.y])
    order = np.empty((2 * pairs.size, block.n_rows), np.int32)
    order[0::2], order[1::2] = np.arange(block.n_rows), random_orders(keys, block.n_rows)
    columns, starts = block.columns_of(pairs.interleaved())
    if not block.has_sets:
        return Block.of_sorted(Sorted(order, block.sorted.values[columns]), block.categorical[columns])
    values = block.values[columns]
    for variable, rows in zip(np.split(values, starts[1:-1]), order, strict=True):
        variable[:, rows] = variable[:, np.lexsort(variable)]
    return Block(values, starts, block.categorical[columns])


def _variable_keys(block: Block) -> Keys:
    return (block.ties.key + block.categorical)[block.starts[:-1]]


def _pair_keys(block: Block, pairs: Pairs) -> Keys:
    keys = _variable_keys(block)
    return keys[pairs.x] * _ODD + keys[pairs.y]
