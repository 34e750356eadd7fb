"""Corrections for testing many pairs at once, in memory that does not grow with their number."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import digamma

from gsquared.measures.options import require_choice, require_number
from gsquared.numerics.arrays import Floats, Ints

Correction = Literal["bh", "by", "holm"]
DISCOVERY_LEVEL = 0.05

# A larger family is counted in bins. Each p-value is rounded up, by under 0.8%, so no q-value is too small.
MOST_EXACT = 5_000_000
_DROPPED_BITS = 45
_BINS = (int(np.float64(1).view(np.int64)) >> _DROPPED_BITS) + 1


@dataclass(frozen=True)
class FamilyOptions:
    """How p-values become q-values, and how small one must be for a discovery."""

    correction: Correction = "bh"
    alpha: float = DISCOVERY_LEVEL

    def __post_init__(self) -> None:
        require_choice("correction", self.correction, ("bh", "by", "holm"))
        require_number("alpha", self.alpha, 1e-300, 0.5)


class Counted(NamedTuple):
    """P-values and how often each occurs. Without counts, each occurs once."""

    pvalues: Floats
    counts: Ints


def count_pvalues(pvalues: Floats, family_size: int) -> Counted:
    if family_size <= MOST_EXACT:
        return Counted(pvalues, np.empty(0, np.int64))
    bins = ((pvalues.view(np.int64) - 1) >> _DROPPED_BITS) + 1
    lowest = bins.min(initial=_BINS)
    counts = np.bincount(bins - lowest)
    used = np.flatnonzero(counts)
    return Counted(((used + lowest) << _DROPPED_BITS).view(np.float64), counts[used])


class Corrected(NamedTuple):
    pvalues: Floats  # in increasing order
    qvalues: Floats
    tests: int
    discoveries: int
    next_cutoff: float  # the p-value that one more discovery would need

    def qvalues_of(self, pvalues: Floats) -> Floats:
        """For p-values of the family. NaN stays NaN."""
        order, found = pvalues.argsort(), np.empty(len(pvalues))  # searches in order stay in the cache
        found[order] = np.append(self.qvalues, np.nan)[self.pvalues.searchsorted(pvalues[order])]
        return found


class Family:
    """The p-values of all the pairs tested, gathered a tile at a time."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._exact: list[Floats] = []
        self._binned = np.zeros(_BINS if size > MOST_EXACT else 0, np.int64)

    def add(self, counted: Counted) -> None:
        if self._size <= MOST_EXACT:
            self._exact.append(counted.pvalues)
        else:
            self._binned[counted.pvalues.view(np.int64) >> _DROPPED_BITS] += counted.counts

    def corrected(self, options: FamilyOptions, provisional: Floats) -> Corrected:
        """Benjamini-Hochberg, Benjamini-Yekutieli or Holm, over the family and p-values not yet in it."""
        if self._size <= MOST_EXACT:
            pvalues = np.sort(np.concatenate([*self._exact, provisional]))
            counts = np.ones(len(pvalues), np.int64)
        else:
            counts, extra = self._binned.copy(), count_pvalues(provisional, self._size)
            counts[extra.pvalues.view(np.int64) >> _DROPPED_BITS] += extra.counts
            pvalues, counts = (np.flatnonzero(counts) << _DROPPED_BITS).view(np.float64), counts[counts > 0]
        correction, alpha = options.correction, options.alpha
        ranks, tests = counts.cumsum(), int(counts.sum())
        if correction == "holm":
            qvalues = np.maximum.accumulate(pvalues * _factor(ranks - counts + 1, tests, correction))
        else:
            qvalues = np.minimum.accumulate((pvalues * _factor(ranks, tests, correction))[::-1])[::-1]
        discoveries = int(counts[qvalues <= alpha].sum())
        following = _factor(np.array([discoveries + 1]), max(tests, discoveries + 1), correction)
        return Corrected(pvalues, np.minimum(qvalues, 1), tests, discoveries, alpha / following[0])


def _factor(ranks: Ints, tests: int, correction: Correction) -> Floats:
    if correction == "holm":
        return (tests + 1 - ranks).astype(np.float64)
    harmonic = float(digamma(tests + 1)) + np.euler_gamma if correction == "by" else 1.0
    return np.divide(tests * harmonic, ranks, dtype=np.float64)
