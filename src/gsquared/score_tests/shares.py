"""How much of what covariates leave of one column another explains: in its mean, and in its spread."""

from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.numerics.arrays import Floats, Ints, Singles
from gsquared.numerics.compiler import kernel
from gsquared.numerics.simd import (
    SINGLE_LANES,
    absolute,
    aligned_zeros,
    lane_sum,
    load,
    load_from,
    minimum,
    splat,
    store,
    where_less,
)
from gsquared.score_tests.features import N_FEATURES
from gsquared.score_tests.products import Adjusted

_COUNTS = np.array([1, 2, 4, N_FEATURES])  # of a predictor's first features that may be used
_CHARGE = 2.5  # for each feature after the first, beyond the 1 that chance gives it
_SIZE_EFFICIENCY = 0.88  # the share of a change in spread that a normal residual's size shows
_LARGEST_SIZE = 3.5


class Shares(NamedTuple):
    """Of each pair's y, by its x."""

    slopes: (
        Floats  # (pairs, features): of y's first feature on those of x, and 0 on those that were not worth it
    )
    correlation: Floats  # of the two first features
    mean: Floats
    spread: Floats


def shares(
    adjusted: Adjusted | Singles, span: Ints, pairs: Pairs, shifts: Ints, responses: Ints, freedom: Floats
) -> Shares:
    """An array of adjusted features is (columns, features, length). y is read `shifts` places later.

    A number has one response, its first feature. A category has several, whose shares are averaged.
    """
    if not isinstance(adjusted, Adjusted):
        adjusted = Adjusted(np.ascontiguousarray(adjusted), np.empty((len(adjusted), 0, 0, 0), np.float32))
    found = np.zeros((pairs.size, 4, N_FEATURES))
    scratch = aligned_zeros((2, adjusted.length), np.float32)
    job: Any = adjusted.values, *span.tolist(), *pairs, shifts, responses, scratch, found
    _correlate(*job)
    return _from_correlations(found, freedom)


def mean_shares(correlations: Floats, freedom: Floats) -> Shares:
    """With no share of the spread, from those of y's first feature with all of x's, on every row of both."""
    found = np.stack([correlations, correlations, correlations**2, np.zeros_like(correlations)], axis=1)
    return _from_correlations(found, freedom)


def _from_correlations(found: Floats, freedom: Floats) -> Shares:
    found[~np.isfinite(found)] = 0
    slopes, signed, of_mean, of_size = found.transpose(1, 0, 2)
    mean, count = _adjusted(of_mean, freedom)
    spread = _adjusted(of_size, freedom)[0] if np.count_nonzero(of_size) else np.zeros(len(mean))
    kept = np.arange(N_FEATURES) < count[:, None]
    return Shares(slopes * kept, signed[:, 0].clip(-1, 1), mean, np.minimum(spread / _SIZE_EFFICIENCY, 1))


def _adjusted(squares: Floats, freedom: Floats) -> tuple[Floats, Ints]:
    """The adjusted R-squared of the first features that earn their charge, and how many those are."""
    left = np.maximum(1 - squares.cumsum(axis=1)[:, _COUNTS - 1], 1e-12)
    used, free = (squares > 0).cumsum(axis=1)[:, _COUNTS - 1], np.maximum(freedom, 2)[:, None]
    best = (free * np.log(left) + (1 + _CHARGE) * used + 1e9 * (used > free / 3) * (_COUNTS > 1)).argmin(
        axis=1
    )
    adjusted = 1 - left * free / np.maximum(free - used, 1)
    return adjusted[np.arange(len(best)), best].clip(0, 1), _COUNTS[best]


@kernel
def _correlate(
    values: Ints,
    start: int,
    stop: int,
    xs: Ints,
    ys: Ints,
    shifts: Ints,
    responses: Ints,
    scratch: Singles,
    found: Floats,
) -> None:
    """For each feature of x: its slope, its correlation, that squared, and that with the residual's size."""
    zero, n_features = splat(np.float32(0)), min(values.shape[1], N_FEATURES)
    shared, residual = scratch[0], scratch[1]
    for pair in range(len(xs)):
        x, y, shift, count = values[xs[pair]], values[ys[pair]], shifts[pair], zero
        for at in range(start, stop, SINGLE_LANES):
            both = where_less(0, absolute(load_from(x[0], at) * load_from(y[0], at + shift)), 1, 0)
            store(shared, at, both)
            store(residual, at, load_from(y[0], at + shift) * both)
            count += both
        for response in range(responses[ys[pair]]):
            y_squares = zero
            for at in range(start, stop, SINGLE_LANES):
                y_squares += (
                    load_from(y[response], at + shift) * load_from(y[response], at + shift) * load(shared, at)
                )
            for k in range(n_features):
                cross = x_squares = zero
                for at in range(start, stop, SINGLE_LANES):
                    feature = load_from(x[k], at) * load(shared, at)
                    cross += feature * load_from(y[response], at + shift)
                    x_squares += feature * feature
                length = lane_sum(x_squares)
                if length * lane_sum(y_squares) > 0:
                    correlation = lane_sum(cross) / (length * lane_sum(y_squares)) ** 0.5
                    found[pair, 2, k] += correlation * correlation / responses[ys[pair]]
                    if not response:
                        found[pair, 0, k], found[pair, 1, k] = lane_sum(cross) / length, correlation
        if n_features > 1:
            _correlate_size(x, start, stop, lane_sum(count), shared, residual, found[pair])


@kernel
def _correlate_size(
    x: Ints, start: int, stop: int, count: float, shared: Singles, residual: Singles, found: Floats
) -> None:
    squares = total = splat(np.float32(0))
    for at in range(start, stop, SINGLE_LANES):
        left = load(residual, at)
        for k in range(N_FEATURES):
            left -= load_from(x[k], at) * np.float32(found[0, k])
        left = absolute(left) * load(shared, at)
        store(residual, at, left)
        squares += left * left
    limit, squares = _LARGEST_SIZE * (lane_sum(squares) / count) ** 0.5, total
    for at in range(start, stop, SINGLE_LANES):
        size = minimum(load(residual, at), np.float32(limit))
        store(residual, at, size)
        total, squares = total + size, squares + size * size
    mean = lane_sum(total) / count
    for k in range(N_FEATURES):
        cross = x_squares = splat(np.float32(0))
        for at in range(start, stop, SINGLE_LANES):
            feature = load_from(x[k], at) * load(shared, at)
            cross += feature * (load(residual, at) - np.float32(mean))
            x_squares += feature * feature
        found[3, k] = lane_sum(cross) ** 2 / (lane_sum(x_squares) * (lane_sum(squares) - count * mean * mean))
