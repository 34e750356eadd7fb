"""P-values beyond the largest simulated value, erring on the large side."""

import math

import numpy as np
from scipy.special import gammaln

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Ints

# Two rare values meeting in one row make a jump in the tail. It must have been seen about this often.
_MEETINGS = 10


def log_tail(draws: Floats, null_of: Ints, evidence: Floats, root: int) -> Floats:
    """Extend the tail of null `null_of[i]`, a sorted row of `draws`, out to `evidence[i]`.

    The extension is the lightest exponential, on the given root of the statistic, that lies above all the
    top draws. Normal, Poisson and exponential tails all fall at least that fast.
    """
    count = draws.shape[1]
    base = min(int(4 * math.sqrt(count)), count // 2)
    top = draws[:, : -base - 1 : -1]
    if root > 1:
        origin = np.minimum(draws[:, 0], 0)
        top = (top - origin[:, None]) ** (1 / root)
        evidence = np.maximum(evidence - origin[null_of], 0) ** (1 / root)
    ranks = np.arange(1, base // 4 + 1)
    scale = ((top[:, : len(ranks)] - top[:, -1:]) / np.log(base / ranks)).max(axis=1)[null_of]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        extended = math.log(base / count) - (evidence - top[null_of, -1]) / scale
    # Draws that all agree show no tail to extend.
    return np.where(scale > 1e-4 * np.abs(top[null_of, 0]), extended, 0.0)


def log_floor(measure: Measure, block: Block, pairs: Pairs, draws: int) -> Floats:
    """The least log p-value that extrapolation may give each pair: 0 if the draws are too few for any."""
    largest = np.maximum.reduceat(block.ties.largest, block.starts[:-1])
    rare = np.maximum(np.minimum.reduceat(measure.influential_rows(block), block.starts[:-1]), 1.0)
    seen = draws * rare[pairs.x] * rare[pairs.y] >= _MEETINGS * block.n_rows
    # Shuffling equal values among themselves changes nothing, so at least that many orders match the data.
    tied = np.where(block.widths == 1, largest, 1)
    return np.where(
        seen, gammaln(np.maximum(tied[pairs.x], tied[pairs.y]) + 1) - gammaln(block.n_rows + 1), 0.0
    )


def rows_to_winsorise(rows: int, draws: int) -> int:
    """How many values to winsorise in each tail, for extremes of x and y to coincide in ten or more draws."""
    return min(math.isqrt(4 * _MEETINGS * rows // draws) + 1, rows // 4)
