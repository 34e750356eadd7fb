"""Columns whose values are only told apart: unordered categories, and anything with two values."""

from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Block
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.compiler import kernel
from gsquared.numerics.lookup import count_log_count
from gsquared.numerics.sorting import run_edges

# In nats. So small a gain is common by chance, yet a large share of the entropy of a class with few rows.
_LUCK = 1.0


class Classes(NamedTuple):
    """Filled in only for the columns that hold classes."""

    codes: Rows  # (columns, rows): each row's class, numbered from 0 with no gaps
    counts: Ints  # how many classes there are
    entropy: Floats  # summed over the rows, in nats


def number_classes(block: Block, holds_classes: Flags) -> Classes:
    classes = Classes(
        np.empty(block.values.shape, np.int32), np.zeros(block.size, np.int64), np.zeros(block.size)
    )
    scratch = count_log_count(block.n_rows), np.empty(block.n_rows + 1, np.int32)
    job: Any = *block.sorted, np.flatnonzero(holds_classes), *scratch, *classes
    _number(*job)
    return classes


def class_score(gain: Floats, most: Floats, rows: int) -> Floats:
    """How well a class is explained, from a log likelihood ratio and the most that it could have been.

    G-squared's own scale, 1 - LR^(-2/n), stops far short of 1 for a rare class. The share of the class's
    entropy that is removed does not, so the larger counts.
    """
    # Small gains are discounted smoothly. A threshold would put a kink in the null's tail, which is extended.
    share = np.maximum(gain, 0) ** 2 / (np.maximum(gain, 0) + _LUCK) * (most + _LUCK) / most**2
    return np.maximum(-np.expm1(-2 * gain / rows), share).clip(0, 1)


@kernel
def count_classes(codes: Rows, start: int, stop: int, classes: int, counts: Rows) -> None:
    """Add the classes at these positions to `counts`."""
    if classes == 2:
        ones = 0  # a sum vectorises
        for position in range(np.uint64(start), np.uint64(stop)):
            ones += codes[position]
        counts[0], counts[1] = counts[0] + stop - start - ones, counts[1] + ones
    else:
        for position in range(np.uint64(start), np.uint64(stop)):
            counts[np.uint32(codes[position])] += 1


@kernel
def _number(
    order: Rows,
    ordered: Floats,
    columns: Ints,
    k_log_k: Floats,
    edges: Rows,
    codes: Rows,
    counts: Ints,
    entropy: Floats,
) -> None:
    for column in columns:
        counts[column], entropy[column] = run_edges(ordered[column], edges), k_log_k[-1]
        for code in range(counts[column]):
            entropy[column] -= k_log_k[edges[code + 1] - edges[code]]
            for position in range(np.uint64(edges[code]), np.uint64(edges[code + 1])):
                codes[column, np.uint32(order[column, position])] = code
