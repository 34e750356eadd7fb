"""Whether the shares of x's classes change with y."""

import math

import numpy as np
from scipy.special import gammaincc

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.categories import cross_tabulate
from gsquared.measures.g2.class_slices import best_class_slices
from gsquared.measures.g2.classes import number_classes
from gsquared.measures.g2.null_table import log_bayes_factor
from gsquared.measures.g2.ties.columns import Columns
from gsquared.numerics.arrays import Floats
from gsquared.numerics.matching import or_own_order

_MOST_BINS_PER_ROOT = 1.3
# By chance the best slicing gains g less often than exp(-0.72 (g + 0.5)), whatever the rows and classes.
_BAND_RATE, _BAND_START = 0.72, 0.5
_NOTABLE_GAIN = 5.0


def table_pvalues(block: Block, pairs: Pairs) -> Floats:
    """For two categories: the G test about its exact mean."""
    classes, rows = number_classes(block, block.categorical), block.n_rows
    sums, chance = (part[:, 0] for part in cross_tabulate(*block.sorted, classes, pairs, None)[:2])
    half = (classes.counts[pairs.x] - 1) * (classes.counts[pairs.y] - 1) / 2
    inflation = (chance + classes.entropy[pairs.x] + classes.entropy[pairs.y] - rows * math.log(rows)) / half
    # Cells of a few rows raise the variance as well as the mean.
    return _tail((sums - chance) / (1.5 * inflation - 0.5).clip(1, 1.2), half)


def binned_pvalues(block: Block, columns: Columns, pairs: Pairs) -> Floats:
    """The same test against a number's bins. NaN if it has only thirds, which its mean and spread cover."""
    classes, counts = number_classes(block, block.categorical), columns.groups[pairs.y]
    used, best = (counts > 3) & (counts <= _MOST_BINS_PER_ROOT * block.n_rows**0.5), np.ones(pairs.size)
    for rung in np.flatnonzero(used.any(axis=0)):
        which, bounds = used[:, rung], np.maximum.accumulate(columns.edges[:, rung], axis=1)
        sizes = np.diff(bounds, append=block.n_rows)
        labels = bounds.astype(np.float64).repeat(sizes.ravel()).reshape(block.size, -1)
        labels[block.categorical] = block.sorted.values[block.categorical]
        sums, chance, _ = cross_tabulate(columns.order, labels, classes, pairs.take(which).swapped(), None)
        half = (counts[which, rung] - 1) * (classes.counts[pairs.x[which]] - 1) / 2
        best[which] = np.minimum(best[which], _tail((sums - chance)[:, 0], half))
    return np.where(used.any(axis=1), np.minimum(best * used.sum(axis=1), 1), np.nan)


def band_pvalues(block: Block, pairs: Pairs, statistic: Floats) -> Floats:
    """From the statistic's own slices of the number y, which find sharp and narrow bands of a class."""
    pvalues = np.ones(pairs.size)
    # The statistic is at least what its slices give, so few pairs need slicing again.
    if len(which := np.flatnonzero(log_bayes_factor(statistic, block.n_rows) > 0.99 * _NOTABLE_GAIN)):
        classes = number_classes(block, block.categorical | (block.ties.distinct == 2))
        gain = best_class_slices(block, classes, pairs.take(which).swapped(), or_own_order(None))[0][:, 0]
        pvalues[which] = np.where(gain > _NOTABLE_GAIN, np.exp(-_BAND_RATE * (gain + _BAND_START)), 1)
    return pvalues


def _tail(gain: Floats, half_freedom: Floats) -> Floats:
    return gammaincc(half_freedom, (half_freedom + gain).clip(0))
