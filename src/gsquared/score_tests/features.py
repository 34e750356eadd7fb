"""The functions of a column that score tests compare. They are held as (rows, 8): a row is one vector."""

from functools import cache

import numpy as np

from gsquared.measures.protocol import FeatureSet
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.scores import quantile_densities
from gsquared.numerics.simd import DOUBLE_LANES, load, splat, store
from gsquared.numerics.sorting import run_end

N_FEATURES = DOUBLE_LANES
_KNOTS = 4096
_JUDGED_ROWS, _CLEARLY = 4000, 0.7
_VANISHED = 1e-8  # of a feature's variance


def column_features(order: Rows, ordered: Floats, feature_set: FeatureSet) -> Floats:
    """The features of a sorted column, by row: orthonormal, and 0 where it is missing or they vanish.

    The curves are the normal score, its size, and cos(pi k u) for k = 3 to 8, each averaged over ties. For a
    category of up to nine levels they span its indicators.
    """
    features, count = np.zeros((len(order), N_FEATURES)), int(ordered.searchsorted(np.nan))
    if feature_set == "value" and count:
        values = ordered[:count] / (np.abs(ordered[[0, count - 1]]).max() or 1)
        features[order[:count], 0] = values - values.mean()
    else:
        _average_over_ties(order[:count], ordered[:count], _integrals(feature_set), features)
    orthonormalise(features, count)
    return features


def use_steadiest_scale(features: Floats, values: Floats) -> None:
    """For a series: replace the normal score by the value or its logarithm, if that takes more even steps.

    Ranks turn every series that mostly rises into the same curve, and so lose its ups and downs.
    """
    if not np.isfinite(values).all() or not np.ptp(units := values / (np.abs(values).max() or 1)):
        return
    scales = np.array([features[:, 0], units, *([np.log(units)] if units.min() > 0 else [])])
    steps = np.diff(scales[:, :_JUDGED_ROWS])
    squares = (steps - steps.mean(axis=1, keepdims=True)) ** 2
    kurtosis = (squares**2).mean(axis=1) / np.maximum(squares.mean(axis=1) ** 2, 1e-300)
    kurtosis[0] *= _CLEARLY
    if best := int(kurtosis.argmin()):
        features[:, 0] = (scales[best] - scales[best].mean()) / scales[best].std()


def orthonormalise(features: Floats, count: int) -> None:
    """Gram-Schmidt in place, to a mean square of 1 over `count` rows. Features start at about that size."""
    _orthonormalise(features, count, np.empty((2, N_FEATURES, N_FEATURES)))


@cache
def _integrals(feature_set: FeatureSet) -> Floats:
    """Each centred feature's integral up to each of a fine grid of quantiles."""
    u = np.arange(_KNOTS + 2) / _KNOTS
    integrals = np.zeros((_KNOTS + 2, N_FEATURES))
    if feature_set == "curves":
        waves = np.pi * np.arange(1, N_FEATURES + 1)
        integrals[:] = np.sin(u[:, None] * waves) / waves
        density = np.append(quantile_densities(_KNOTS), 0)
        peak = density.max()
        integrals[:, 0] = -density
        integrals[:, 1] = np.where(u < 0.5, density, 2 * peak - density) - 2 * peak * u
    else:
        integrals[:, 0] = u * (u - 1)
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
