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
    # The median of up to 63 evenly spread values is near enough.
    sample = np.sort(block.values[:, :: block.n_rows // 63 + 1])
    _find(block.values, sample[np.arange(len(sample)), (sample == sample).sum(axis=1) // 2], found)
    return np.logical_or.reduceat(found & ~block.categorical, block.starts[:-1])


@kernel
def _find(values: Floats, medians: Floats, found: Flags) -> None:
    for column in range(len(values)):
        # The sign of each value against the median: free of units, skew and outliers.
        middle = medians[column]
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
