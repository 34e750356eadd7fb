"""Noticing rows that are not exchangeable."""

import numpy as np

from gsquared.measures.block import Block
from gsquared.numerics.arrays import Flags, Floats
from gsquared.numerics.compiler import kernel

SERIAL_NOTE = (
    "both columns are strongly autocorrelated in row order: "
    "if the rows are a time series or batches, the p-value is too small; give block_size or strata"
)
_STRONG = 0.5


def autocorrelated(block: Block) -> Flags:
    """For each variable, whether any of its columns is strongly correlated with its own previous row."""
    found = np.empty(len(block.values), np.bool_)
    _find(block.values, found)
    return np.logical_or.reduceat(found & ~block.categorical, block.starts[:-1])


@kernel
def _find(values: Floats, found: Flags) -> None:
    for column in range(len(values)):
        # The sign of each value against an estimate of the median: free of units, skew and outliers.
        middle = _middle(values[column])
        count = total = squares = products = previous = 0.0
        for value in values[column]:
            if value == value:
                side = (value > middle) * 1.0 - (value < middle)
                count, total, squares = count + 1, total + side, squares + side * side
                products += side * previous
                previous = side
        agreement = (products - total * total / count) / (squares - total * total / count)
        # For normal data the sine turns the correlation of signs into that of values.
        found[column] = np.sin(np.pi / 2 * agreement) > _STRONG and agreement > 3 / np.sqrt(count)


@kernel
def _middle(values: Floats) -> float:
    """The median of up to 63 evenly spread values."""
    sample, size = np.empty(63), 0
    for value in values[:: len(values) // 63 + 1]:
        if value == value:
            slot = size
            while slot and sample[slot - 1] > value:
                sample[slot] = sample[slot - 1]
                slot -= 1
            sample[slot] = value
            size += 1
    return sample[size // 2] if size else np.nan
