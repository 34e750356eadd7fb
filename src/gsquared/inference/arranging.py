"""Which pairs share a null distribution, and a standard arrangement of the rows to permute.

Starting from that arrangement makes a p-value the same in any row order.
"""

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.usability import is_built_in
from gsquared.numerics.arrays import Ints, Keys
from gsquared.numerics.ranks import counts_below
from gsquared.numerics.shuffling import random_orders
from gsquared.numerics.sorting import Sorted

_ODD = np.uint64(0x9E3779B97F4A7C15)


def follows_from_ties(measure: Measure, block: Block) -> bool:
    return measure.rank_based and not (block.has_sets or measure.uses_row_order)


def with_levels_by_size(measure: Measure, block: Block) -> Block:
    """Classes recoded so that their pattern of ties depends on neither labels nor row order."""
    classes, values = block.categorical, None
    if is_built_in(measure) and not block.has_sets:
        classes = classes | (block.ties.distinct == 2)
    for column in np.flatnonzero(classes):
        codes = block.values[column]
        codes = (codes if block.categorical[column] else codes > codes.min()).astype(np.int64)
        if (np.diff(sizes := np.bincount(codes)) > 0).any() or not block.categorical[column]:
            values = block.values.copy() if values is None else values
            values[column] = (-sizes).argsort(kind="stable").argsort()[codes]
    return block if values is None else Block(values, block.starts, classes)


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
        # The order of equally large levels follows from their labels, so it must not count.
        ranks = np.where(block.categorical[:, None], 1, counts_below(block.sorted))
        ranks = np.add.reduceat(ranks, block.starts[:-1], dtype=np.uint64)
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
