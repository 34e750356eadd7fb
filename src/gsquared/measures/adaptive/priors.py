"""The features of a rank, and the priors on how they correlate.

A prior with variances t on correlations Z gives log BF = sum(Z^2 t / (1 + t) - log(1 + t)) / 2.
The weights round those that gave the best mean power over random curves, steps, bumps and patterns.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gsquared.numerics.arrays import Floats
from gsquared.numerics.simd import aligned_empty

MOST_BINS = 256
FEATURES = 64  # 56 cosines, the normal score, its square, and three edges at each end
CURVES = 64  # room for the priors on a curve
GRID = 16  # cosines on each side of a pattern
_COSINES = 56
_EDGE_WIDTHS = 0.01, 0.03, 0.09
_MEAN_WEIGHT, _SPREAD_WEIGHT, _PATTERN_WEIGHT = 0.86, 0.03, 0.11
_BITS = 1 / np.log(2)


class Priors(NamedTuple):
    """Everything that depends on n alone, in bits."""

    integrals: Floats  # (bins + 1, FEATURES): each feature integrated from 0 to the bin's edge
    shrinkage: Floats  # (FEATURES, CURVES)
    boxes: Floats  # (GRID, GRID): 1 where a cosine (row) belongs to a band (column)
    box_shrinkage: Floats  # (GRID, GRID), for a band of x by a band of y
    offsets: Floats  # each term's weight and normaliser: mean and spread in each direction, then patterns


@lru_cache(maxsize=256)
def priors_for(bins: int) -> Priors:
    usable = np.arange(1, _COSINES + 1) <= bins // 2
    variances, weights, spread_weights = np.zeros((FEATURES, CURVES)), np.zeros(CURVES), np.zeros(CURVES)
    for index, (weight, smooth, first, profile) in enumerate(_curves(usable)):
        variances[first : first + len(profile), index] = profile
        weights[index], spread_weights[index] = weight, weight * (1 if smooth else 0.1)
    normalisers = np.log1p(variances).sum(axis=0) / 2
    boxes, box_weights = _boxes(usable[:GRID])
    cells = np.outer(boxes.sum(axis=0), boxes.sum(axis=0))
    box_variances = (16 + 2 * np.sqrt(cells)) / np.maximum(cells, 1)
    curve_offsets = [_offsets(weights, _MEAN_WEIGHT / 2, normalisers)]
    curve_offsets.append(_offsets(spread_weights, _SPREAD_WEIGHT / 2, normalisers))
    box_offsets = _offsets(box_weights * (cells > 0), _PATTERN_WEIGHT, cells * np.log1p(box_variances) / 2)
    parts = (
        _integrals(np.arange(bins + 1) / bins),
        _BITS / 2 * variances / (1 + variances),
        boxes,
        _BITS / 2 * box_variances / (1 + box_variances),
        np.concatenate([*curve_offsets, *curve_offsets, box_offsets.ravel()]),
    )
    return Priors(*map(_aligned, parts))


def _integrals(u: Floats) -> Floats:
    """Each feature has mean 0 and variance 1 for a uniform u."""
    waves = np.pi * np.arange(1, _COSINES + 1)
    z = np.nan_to_num(ndtri(u), posinf=40, neginf=-40)
    density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    edges = []
    for width in _EDGE_WIDTHS:
        area = -width * np.expm1(-u / width)
        spread = np.sqrt(-width / 2 * np.expm1(-2 / width) - area[-1] ** 2)
        edges += [(area - area[-1] * u) / spread, -(area - area[-1] * u)[::-1] / spread]
    cosines = np.sqrt(2) * np.sin(u[:, None] * waves) / waves
    return np.column_stack([cosines, -density, -z * density / np.sqrt(2), *edges])


def _curves(usable: np.ndarray) -> Iterator[tuple[float, bool, int, Floats]]:
    """Each prior's weight, whether it is smooth, its first feature, and its variances from there on."""
    k = np.arange(1, _COSINES + 1)

    def totalling(total: float, profile: Floats) -> Floats:
        return total * profile * usable / (profile * usable).sum()

    single = [(0.14, 12), (0.04, 16), *[(weight / 2, 18) for weight in (0.01, 0.02, 0.08) for _ in "ab"]]
    for feature, (weight, variance) in enumerate(single):
        yield weight, feature < 2, _COSINES + feature, np.array([float(variance)])
    for cutoff, weight in {2: 0.2, 3: 0.07, 4: 0.04, 6: 0.03, 8: 0.03, 12: 0.01, 20: 0.02}.items():
        yield weight, True, 0, totalling(14 + cutoff, np.exp(-((k / cutoff) ** 2)))
    yield 0.07, True, 0, totalling(20, 1 / k**2)
    yield 0.01, False, 0, totalling(30, 1 / k)
    for centre in k[usable][2:42]:
        yield 0.2 * centre**-1.5, False, 0, totalling(20, np.exp(-0.5 * ((k - centre) / 0.9) ** 2))
    for centre in 4, 6, 9, 13, 19, 28, 42:
        if usable[centre - 1]:
            yield 0.08 / centre, False, 0, totalling(26, np.exp(-8 * (k / centre - 1) ** 2))


def _boxes(usable: np.ndarray) -> tuple[Floats, Floats]:
    """Bands of cosines, and the weight of each band of x with each band of y."""
    k, starts = np.arange(1, GRID + 1), np.array([2, 3, 4, 5, 6, 7, 8, 10, 12, 14])
    bands = [k <= 2, k <= 4, k <= 8, k <= 16, k == 2, (k <= 6) & (k % 2 == 0)]
    bands += [(k >= start) & (k < start + 3) for start in starts]
    weights = np.zeros((GRID, GRID))
    weights[:6, :6] = np.diag([0.02, 0.02, 0.007, 0.003, 0.02, 0.01])
    weights[6:, 6:] = 0.03 * np.outer(1 / starts, 1 / starts) / (1 / starts).sum() ** 2
    return (np.array(bands) & usable).T * 1.0, weights


def _offsets(weights: Floats, total: float, normalisers: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return _BITS * (np.log(total * weights / weights.sum()) - normalisers)


def _aligned(values: Floats) -> Floats:
    copy = aligned_empty(values.shape, np.float64)
    copy[:] = values
    return copy
