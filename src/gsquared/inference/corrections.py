"""Corrections for testing many pairs at once."""

from typing import Literal

import numpy as np
from scipy.special import digamma

from gsquared.numerics.arrays import Floats

Correction = Literal["bh", "by", "holm"]
CORRECTIONS = ("bh", "by", "holm")
DISCOVERY_LEVEL = 0.05


def adjusted(pvalues: Floats, correction: Correction) -> Floats:
    """Benjamini-Hochberg, Benjamini-Yekutieli or Holm. NaN stays NaN, and is not counted as a test."""
    tests = int(np.count_nonzero(pvalues == pvalues))
    # NumPy sorts NaN last, but only by a far slower method.
    order = np.nan_to_num(pvalues, nan=2).argsort()[:tests]
    scaled = pvalues[order] * _factor(np.arange(1, tests + 1), tests, correction)
    result = np.full(len(pvalues), np.nan)
    if correction == "holm":
        result[order] = np.maximum.accumulate(scaled)
    else:
        result[order[::-1]] = np.minimum.accumulate(scaled[::-1])
    return np.minimum(result, 1)


def next_cutoff(discoveries: int, tests: int, correction: Correction) -> float:
    """The p-value that one more discovery would need."""
    return float(DISCOVERY_LEVEL / _factor(np.array([min(discoveries + 1, tests)]), tests, correction)[0])


def _factor(ranks: np.ndarray, tests: int, correction: Correction) -> Floats:
    if correction == "holm":
        return tests + 1.0 - ranks
    harmonic = digamma(tests + 1) + np.euler_gamma if correction == "by" else 1
    return tests * harmonic / ranks
