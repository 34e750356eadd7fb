"""The values that G-squared fits, and the softening that keeps ties from looking like dependence."""

import numpy as np
from scipy.special import ndtri

from gsquared.measures.block import Block
from gsquared.numerics.arrays import Flags, Floats
from gsquared.numerics.scores import quantile_densities
from gsquared.numerics.standardising import largest_size, near_one

_SMALLEST_GAP = 1e-130


def normal_margins(block: Block) -> tuple[Floats, Floats, Floats]:
    """Values by row, values in order, and each column's softening."""
    scores = block.scores
    return scores.by_row, scores.ordered, 1 / scores.variance - 1


def raw_margins(block: Block) -> tuple[Floats, Floats, Floats]:
    """Values by row, values in order, and each column's softening."""
    ordered = block.sorted.values
    # A power of two changes no digit, and the median is an origin that no outlier can drag away.
    largest = largest_size(ordered)
    ordered = near_one(ordered, largest)
    median = ordered[:, [block.n_rows // 2]]
    by_row = near_one(block.values, largest)
    by_row -= median
    ordered -= median
    hidden = np.zeros(len(ordered))
    for column in block.ties.key.nonzero()[0]:
        hidden[column] = _variance_within_ties(block.sorted.values[column])
    return by_row, ordered, hidden / (1 - hidden)


def too_wide(block: Block) -> Flags:
    """Columns with a gap so small beside their largest value that its square would underflow."""
    ordered = block.sorted.values / 2
    gaps, largest = np.diff(ordered), largest_size(ordered)
    return ((gaps > 0) & (gaps < largest * _SMALLEST_GAP)).max(axis=1)


def _variance_within_ties(ordered: Floats) -> float:
    """The share of a standard normal's variance that lies within the groups of equal values."""
    rows = len(ordered)
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    density = quantile_densities(rows)[edges]
    moment = density * np.nan_to_num(ndtri(edges / rows), posinf=0, neginf=0)
    share = np.diff(edges) / rows
    within = share - np.diff(moment) - np.diff(density) ** 2 / share
    return max(float(within[np.diff(edges) > 1].sum()), 0.0)
