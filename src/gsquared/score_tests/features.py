"""The functions of a column that score tests compare. They are held as (rows, 8): a row is one vector."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Block
from gsquared.measures.protocol import FeatureSet
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.scores import quantile_densities
from gsquared.numerics.simd import DOUBLE_LANES, load, splat, store
from gsquared.numerics.sorting import run_end, sort_columns
from gsquared.score_tests.projection import Basis

N_FEATURES = DOUBLE_LANES
_KNOTS = 4096
_FEW_ROWS, _NEARLY_NORMAL = 80, 0.97
_JUDGED_ROWS, _CLEARLY = 4000, 0.7
_VANISHED = 1e-8  # of a feature's variance


class Features(NamedTuple):
    """One column on its way to being adjusted."""

    values: Floats  # (its rows, features)
    rows: Ints
    used: float = 0  # degrees of freedom
    basis: Basis | None = None  # of the covariates, which have been regressed out
    first_basis: Basis | None = None  # the part of it that the first feature needed
    unadjusted: Floats | None = None  # the values before that
    determined: bool = False  # by them
    discrete: bool = False
    variances: Floats | None = None  # of the values, as the covariates predict them
    mixing: Floats | None = None  # the matrix that made the residuals orthonormal
    clumping: float = 0  # of the first residual, in the covariates' cells


def block_features(block: Block, column: int, feature_set: FeatureSet) -> Features:
    features = column_features(block.sorted.order[column], block.sorted.values[column], feature_set)
    rows = np.flatnonzero(~np.isnan(block.values[column]))
    return Features(features if len(rows) == len(features) else features[rows], rows)


def column_features(order: Rows, ordered: Floats, feature_set: FeatureSet) -> Floats:
    """The features of a sorted column, by row: orthonormal, and 0 where it is missing or they vanish.

    The curves are the normal score, its size, and cos(pi k u) for k = 3 to 8, each averaged over ties. For a
    category of up to nine levels they span its indicators.
    """
    features, count = np.zeros((len(order), N_FEATURES)), int(ordered.searchsorted(np.nan))
    if feature_set == "curves":
        _average_over_ties(order[:count], ordered[:count], _integrals(), features)
    elif count:
        values = ordered[:count]
        if feature_set == "rank":
            values = values.searchsorted(values) + values.searchsorted(values, "right") + 0.0
        features[order[:count], 0] = standardised(values)
    orthonormalise(features, count)
    return features


def standardised(values: Floats) -> Floats:
    """With a mean of 0 and a variance of 1, or all zeros. An infinite value counts as the next in size."""
    if not (finite := np.isfinite(values)).all():
        values = values.clip(values[finite].min(), values[finite].max()) if finite.any() else np.sign(values)
    units = values / (np.abs(values).max() or 1)
    units -= np.add.reduce(units) / len(units)
    return units / (np.sqrt(np.add.reduce(units * units) / len(units)) or 1)


def features_of(values: Floats) -> Floats:
    """The curves of a column that has not been sorted."""
    order, ordered = sort_columns(np.ascontiguousarray(values)[None])
    return column_features(order[0], ordered[0], "curves")


def use_steadiest_scale(features: Floats, values: Floats) -> None:
    """For a series: replace the normal score by the value or its logarithm, if that takes more even steps.

    Ranks turn every series that mostly rises into the same curve, and so lose its ups and downs.
    """
    least, greatest = float(values.min()), float(values.max())
    if not -np.inf < least < greatest < np.inf:
        return
    units = values / max(-least, greatest)
    scales = np.array([features[:, 0], units, *([np.log(values)] if least > 0 else [])])
    judged = scales[:, :_JUDGED_ROWS]
    squares = judged[:, 1:] - judged[:, :-1] - (judged[:, -1:] - judged[:, :1]) / (judged.shape[1] - 1)
    squares *= squares
    kurtosis = np.add.reduce(squares * squares, 1) / (np.add.reduce(squares, 1) ** 2 + 1e-300)
    kurtosis[0] *= _CLEARLY
    if best := int(kurtosis.argmin()):
        centred = scales[best] - np.add.reduce(scales[best]) / len(values)
        features[:, 0] = centred * (len(values) / (np.add.reduce(centred * centred) + 1e-300)) ** 0.5


def use_values_if_normal(features: Floats, values: Floats) -> None:
    """On few rows, ranks add noise that matters once covariates have explained the rest."""
    if (
        len(values) <= _FEW_ROWS
        and np.mean((units := standardised(values)) * features[:, 0]) > _NEARLY_NORMAL
    ):
        features[:, 0] = units


def orthonormalise(features: Floats, count: int) -> Floats:
    """Gram-Schmidt in place, to a mean square of 1 over `count` rows. Return the matrix that did it.

    Features start at about that size, so that one which has all but vanished can be told.
    """
    _orthonormalise(features, count, scratch := np.empty((2, N_FEATURES, N_FEATURES)))
    return scratch[1]


@cache
def _integrals() -> Floats:
    """Each centred curve's integral up to each of a fine grid of quantiles."""
    u, waves = np.arange(_KNOTS + 2) / _KNOTS, np.pi * np.arange(1, N_FEATURES + 1)
    integrals, density = np.sin(u[:, None] * waves) / waves, np.append(quantile_densities(_KNOTS), 0)
    integrals[:, 0] = -density
    integrals[:, 1] = np.where(u < 0.5, density, 2 * density.max() - density) - 2 * density.max() * u
    return integrals


@kernel
def _average_over_ties(order: Rows, ordered: Floats, integrals: Floats, features: Floats) -> None:
    count, start, below = len(order), 0, splat(0.0)
    while start < count:
        stop = run_end(ordered, index(start))
        knot = stop * _KNOTS / count
        left = load(integrals, int(knot) * N_FEATURES)
        above = left + (load(integrals, (int(knot) + 1) * N_FEATURES) - left) * (knot - int(knot))
        mean = (above - below) * (count / (stop - start))
        for position in range(start, stop):
            store(features, order[position] * N_FEATURES, mean)
        start, below = stop, above


@kernel
def _orthonormalise(features: Floats, count: int, scratch: Floats) -> None:
    gram, weights = (
        scratch[0],
        scratch[1],
    )  # feature k becomes the sum over j of weights[j, k] times feature j
    for k in range(N_FEATURES):
        store(gram, k * N_FEATURES, 0.0)
        store(weights, k * N_FEATURES, 0.0)
        weights[k, k] = 1.0
    for row in range(len(features)):
        values = load(features, row * N_FEATURES)
        for k in range(N_FEATURES):
            store(gram, k * N_FEATURES, load(gram, k * N_FEATURES) + values * features[row, k])
    for k in range(N_FEATURES):
        live = gram[k, k] > _VANISHED * count
        for later in range(k + 1, N_FEATURES):
            slope = gram[k, later] / gram[k, k] if live else 0.0
            for j in range(N_FEATURES):
                gram[later, j] -= slope * gram[k, j]
                weights[j, later] -= slope * weights[j, k]
        for j in range(N_FEATURES):
            weights[j, k] *= (count / gram[k, k]) ** 0.5 if live else 0.0
    for row in range(len(features)):
        values = splat(0.0)
        for j in range(N_FEATURES):
            values += load(weights, j * N_FEATURES) * features[row, j]
        store(features, row * N_FEATURES, values)
