"""Removing from each feature what its own past predicts."""

import math

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.compiler import kernel
from gsquared.numerics.simd import load, splat, store
from gsquared.score_tests.features import N_FEATURES

_MOST_ORDER = 40
_PENALTY = 3.0  # on twice the log likelihood, for each coefficient
_STRETCHES, _STRETCH_ROWS = 16, 512  # a longer column is fitted on this much of it


def fit_autoregressions(features: Floats, edges: Ints) -> Floats:
    """Burg's reflection coefficients, as (order, features): 0 beyond each feature's own best order.

    Rows `edges[i]` to `edges[i + 1]` are one series, such as a subject's. All share the coefficients.
    """
    if len(features) > 2 * _STRETCHES * _STRETCH_ROWS:
        firsts = np.linspace(0, len(features) - _STRETCH_ROWS, _STRETCHES).astype(np.int64)
        rows = (firsts[:, None] + np.arange(_STRETCH_ROWS)).ravel()
        breaks = np.union1d(rows.searchsorted(edges), np.arange(_STRETCHES + 1) * _STRETCH_ROWS)
        features, edges = features[rows], breaks
    most = min(len(features) // 5, int((edges[1:] - edges[:-1]).max()) // 2, _MOST_ORDER)
    reflections, counts = np.zeros((most + 1, N_FEATURES)), np.zeros(most + 1)
    _burg(features.copy(), features.copy(), edges, reflections, counts)
    return reflections[1 : _truncate(reflections, counts) + 1]


def whiten(features: Floats, edges: Ints, reflections: Floats) -> None:
    """Replace the features by their errors of prediction, all on the scale of the full order's."""
    if len(reflections):
        shrinkage = np.sqrt((1 - reflections**2).clip(1e-12))
        scales = np.ones((len(reflections) + 1, N_FEATURES))
        scales[:-1] = shrinkage[::-1].cumprod(axis=0)[::-1]
        _lattice_filter(features, edges, reflections, scales, np.empty_like(scales))


@kernel
def _burg(forward: Floats, backward: Floats, edges: Ints, reflections: Floats, counts: Floats) -> None:
    """Each pass applies the last order's coefficient, and sums what the next one needs."""
    for order in range(1, len(reflections)):
        last, cross, power = load(reflections, (order - 1) * N_FEATURES), splat(0.0), splat(1e-300)
        for series in range(len(edges) - 1):
            first, before = edges[series] + order - 1, splat(0.0)
            for row in range(first, edges[series + 1]):
                # A backward error is kept at the row that it is the error of.
                here, there = row * N_FEATURES, (row - order + 1) * N_FEATURES
                old_ahead, old_behind = load(forward, here), load(backward, there)
                ahead, behind = old_ahead - last * old_behind, old_behind - last * old_ahead
                store(forward, here, ahead)
                store(backward, there, behind)
                if row > first:
                    cross += ahead * before
                    power += ahead * ahead + before * before
                before = behind
            counts[order] += max(edges[series + 1] - first - 1, 0)
        store(reflections, order * N_FEATURES, 2.0 * cross / power)


@kernel
def _lattice_filter(
    features: Floats, edges: Ints, reflections: Floats, scales: Floats, delayed: Floats
) -> None:
    for series in range(len(edges) - 1):
        for row in range(edges[series], edges[series + 1]):
            ahead = behind = load(features, row * N_FEATURES)
            order = min(row - edges[series], len(reflections))
            for stage in range(0, order * N_FEATURES, N_FEATURES):
                before, reflection = load(delayed, stage), load(reflections, stage)
                store(delayed, stage, behind)
                ahead, behind = ahead - reflection * before, before - reflection * ahead
            store(delayed, order * N_FEATURES, behind)
            store(features, row * N_FEATURES, ahead * load(scales, order * N_FEATURES))


@kernel
def _truncate(reflections: Floats, counts: Floats) -> int:
    """Zero each feature's coefficients beyond its best order, and return the highest of those."""
    highest = 0
    for feature in range(N_FEATURES):
        gain, best_gain, best = 0.0, 0.0, 0
        for order in range(1, len(reflections)):
            gain -= counts[order] * math.log(max(1 - reflections[order, feature] ** 2, 2e-9)) + _PENALTY
            if gain > best_gain:
                best_gain, best = gain, order
        for order in range(best + 1, len(reflections)):
            reflections[order, feature] = 0
        highest = max(highest, best)
    return highest
