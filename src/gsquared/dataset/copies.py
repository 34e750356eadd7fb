"""Rows that repeat beyond chance, in a whole table or in one pair.

Chance repeats part of a row more often than all of it. Copies do not: rows that agree on either half of the
columns agree on the other half too.
"""

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Flags, Floats, Ints, Keys, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.shuffling import mix
from gsquared.numerics.sorting import run_end
from gsquared.tables.storage import Values, spans_of

_FEWEST_VALUES = 12  # in each of two numeric columns. Among fewer, repeats are data
_FEWEST_COPIED, _LEAST_SHARE = 5, 0.03
_AGREEMENT = 0.7
_SAMPLED_COLUMNS = 50


def first_copies(values: Values, numeric: Flags) -> Flags | None:
    """If (columns, rows) holds copied rows: the rows to keep."""
    n_rows, counts = values.shape[1], []
    for column in np.flatnonzero(numeric)[:_SAMPLED_COLUMNS]:
        own = values[column]
        counts.append(len(np.unique(own[~np.isnan(own)])))
        if counts[-1] > (1 - _LEAST_SHARE) * n_rows:
            return None
    by_count = np.flatnonzero(numeric)[np.argsort(counts)[::-1]]
    if len(counts) < 2 or sorted(counts)[-2] < _FEWEST_VALUES:
        return None
    halves = np.zeros((2, n_rows), np.uint64)
    columns = np.concatenate([by_count, np.delete(np.arange(len(values)), by_count)])
    for span in spans_of(values):
        _hash_rows(values[columns[span]], np.arange(len(columns[span])), halves, span.start)
    _, first, row_of, sizes = np.unique(halves.sum(axis=0), True, True, True)
    # One row that is far commoner than the other repeated ones, such as a row of zeros, is data.
    copied = (sizes > 1) & (sizes <= 10 + 5 * np.median(sizes[sizes > 1] if sizes.max() > 1 else sizes))
    extra = int((sizes[copied] - 1).sum())
    if copied.sum() < _FEWEST_COPIED or extra < _LEAST_SHARE * n_rows:
        return None
    for half in halves:
        _, half_of, half_sizes = np.unique(half, return_inverse=True, return_counts=True)
        merged = len(sizes) - len(half_sizes)
        # A repeated row that is a small part of the rows agreeing on one half is chance.
        alone = 2 * sizes[copied] > half_sizes[half_of[first[copied]]]
        if min(1 - merged / len(sizes), extra / (extra + merged), alone.mean()) < _AGREEMENT:
            return None
    if _rise_or_fall_together(values[by_count[:2]][:, first]) and len(values) == 2:
        return None
    kept = ~copied[row_of]
    kept[first] = True
    return kept


def may_hold_copies(block: Block, pairs: Pairs) -> Ints:
    """The few pairs of a complete block that `first_copies` need look at."""
    distinct = block.ties.distinct
    if block.has_sets or distinct.min() > (1 - _LEAST_SHARE) * block.n_rows:
        return np.empty(0, np.int64)
    tied = (distinct >= _FEWEST_VALUES) & (distinct <= (1 - _LEAST_SHARE) * block.n_rows) & ~block.categorical
    candidates = tied[pairs.x] & tied[pairs.y]
    if candidates.any():
        _drop_disagreeing(*block.sorted, block.values, distinct, *pairs, candidates)
    for place in np.flatnonzero(candidates).tolist():
        both, halves = np.array([pairs.x[place], pairs.y[place]]), np.zeros((2, block.n_rows), np.uint64)
        _hash_rows(block.values, both, halves)
        different_rows = 1 + np.count_nonzero(np.diff(np.sort(halves[0] + halves[1])))
        candidates[place] = distinct[both].min() >= _AGREEMENT * different_rows - 1
    return np.flatnonzero(candidates)


def _rise_or_fall_together(pair: Floats) -> bool:
    """As one quantity does in two units. Its repeats are ties."""
    steps = np.diff(pair[1, np.lexsort(pair[::-1])])
    return bool((steps >= 0).all() or (steps <= 0).all())


@kernel
def _hash_rows(values: Floats, columns: Ints, halves: Keys, first_place: int = 0) -> None:
    for place in range(first_place, first_place + len(columns)):
        column, half, salt = (
            values[columns[place - first_place]],
            halves[place & 1],
            mix(np.uint64(place + 1)),
        )
        for row in range(len(column)):
            value = column[row] + 0.0 if column[row] == column[row] else np.nan
            half[row] += mix(np.float64(value).view(np.uint64) ^ salt)


@kernel
def _drop_disagreeing(
    order: Rows, ordered: Floats, values: Floats, distinct: Rows, xs: Ints, ys: Ints, candidates: Flags
) -> None:
    """Keep the pairs in which most of x's repeated values come with one value of y."""
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        if candidates[pair] and min(distinct[x], distinct[y]) >= _AGREEMENT * max(distinct[x], distinct[y]):
            start = agreeing = split = 0
            while start < order.shape[1] and split <= agreeing + 2 * _FEWEST_COPIED + distinct[x] // 8:
                stop = run_end(ordered[x], index(start))
                if stop - start > 1:
                    same = values[y, order[x, start]] == values[y, order[x, stop - 1]]
                    agreeing, split = agreeing + same, split + (not same)
                start = stop
            candidates[pair] = agreeing >= max(split, _FEWEST_COPIED)
        else:
            candidates[pair] = False
