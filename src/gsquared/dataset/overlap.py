"""Leaving out missing values pair by pair, so that no measure ever sees one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs, SparseBlock
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.bits import shared_counts, unpacked
from gsquared.numerics.compiler import kernel
from gsquared.numerics.simd import element
from gsquared.numerics.sorting import Sorted

_ELEMENTS = 130_000  # in one batch's copy of the values. Larger copies keep fetching fresh pages


class Batch(NamedTuple):
    """Pairs with the same number of complete rows."""

    positions: Ints | slice  # among the pairs asked for
    block: Block
    pairs: Pairs
    kept: Flags | None  # with `same_rows`: which those are, unless they are all of them
    copies: bool = False  # copied rows were left out too


def complete_batches(block: Block, pairs: Pairs, *, same_rows: bool) -> Iterator[Batch]:
    """Split the pairs into batches without NaN. With `same_rows`, a batch's pairs keep the very same rows."""
    if block.present is None:
        yield Batch(slice(None), *block.narrowed_to(pairs), None)
        return
    groups = counts = complete_rows(block, pairs)
    if same_rows:
        overlap = block.present[pairs.x] & block.present[pairs.y]
        groups = np.unique(overlap, axis=0, return_inverse=True)[1].ravel()
    order = groups.argsort(kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        rows = int(counts[group[0]])
        if rows == block.n_rows:
            yield Batch(group, *block.narrowed_to(pairs.take(group)), None)
            continue
        size = max(_ELEMENTS // (2 * block.widest * max(rows, 1)), 1)
        for first in range(0, len(group), size):
            positions = group[first : first + size]
            some, kept = pairs.take(positions), None
            if same_rows:
                kept = unpacked(overlap[positions[0]], block.n_rows)
            yield Batch(positions, _restricted(block, some, rows), Pairs.consecutive(some.size), kept)


def complete_rows(block: Block, pairs: Pairs) -> Ints:
    """How many rows each pair has, in a block with missing values."""
    assert block.present is not None
    return shared_counts(block.present, *pairs)


def _restricted(block: Block, pairs: Pairs, rows: int) -> Block:
    """A copy of each pair on its own complete rows. The sorted order is carried over, not redone."""
    present = block.present
    assert present is not None
    if isinstance(block, SparseBlock):
        used, pairs = pairs.renumbered()
        block, present = block.take(used), present[used]
    columns, starts = block.columns_of(pairs.interleaved())
    source = block.known_order or Sorted(np.empty((0, 0), np.int32), np.empty((0, 0)))
    size = len(columns) * rows
    # Each write is made before it is known to be wanted, so the last needs one spare element.
    values = np.empty(size + 1)
    order, ordered = np.empty(size + 1, np.int32), np.empty(size + 1)
    renumbered = np.empty(block.n_rows, np.int32)
    _compact(block.values, *source, present, *pairs, columns, starts, renumbered, values, order, ordered)
    shape = len(columns), rows
    known = block.known_order and Sorted(order[:size].reshape(shape), ordered[:size].reshape(shape))
    return Block(values[:size].reshape(shape), starts, block.categorical[columns], known)


@kernel
def _compact(
    source: Floats,
    source_order: Rows,
    source_ordered: Floats,
    present: Ints,
    xs: Ints,
    ys: Ints,
    columns: Ints,
    starts: Ints,
    renumbered: Rows,
    values: Floats,
    order: Rows,
    ordered: Floats,
) -> None:
    """Free of branches on which rows are missing, since those cannot be predicted."""
    filled = ranked = np.uint64(0)
    for pair in range(len(xs)):
        x_present, y_present = present[xs[pair]], present[ys[pair]]
        count = 0
        for row in range(len(renumbered)):
            keep = (element(x_present, row >> 6) & element(y_present, row >> 6)) >> (row & 63) & 1
            renumbered[row] = (count + 1) * keep - 1
            count += keep
        for column in columns[starts[2 * pair] : starts[2 * pair + 2]]:
            column_values = source[column]
            for row in range(len(renumbered)):
                values[filled] = column_values[row]
                filled += np.uint64(renumbered[row] >= 0)
            if len(source_order):
                rank_row, ranked_values = source_order[column], source_ordered[column]
                for position in range(len(renumbered)):
                    if np.isnan(ranked_values[position]):
                        break
                    row = renumbered[np.uint32(rank_row[position])]
                    order[ranked], ordered[ranked] = row, ranked_values[position]
                    ranked += np.uint64(row >= 0)
