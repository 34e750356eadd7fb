"""Forward stepwise least squares from Gram matrices, so that trying a model costs no pass over the rows."""

import math
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.compiler import called_kernel, index, kernel
from gsquared.numerics.dot import dot

_SPANNED = 1e-9  # a term with less than this share of its length left is in the model already
_MOST_TERMS = 1000
_EXACT = 1e-7  # of the response's variance. What is left below this is rounding


class Problem(NamedTuple):
    """Terms and responses, as sums over rows. Each term has a mean of 0 and a mean square of 1."""

    gram: Floats  # (terms, terms)
    cross: Floats  # (responses, terms)
    squares: float  # of all the responses
    n_rows: int
    dimensions: float  # how many responses of equal variance these amount to


class Fit(NamedTuple):
    terms: Ints
    slopes: Floats  # (responses, its terms)
    left: float  # the sum of squared residuals
    worth: float  # twice the gain in log likelihood, less the terms' charges


def fit_stepwise(problem: Problem, offered: Ints, charges: Floats) -> Fit:
    """Take each offered term with no charge, and then the best other one while it earns its charge."""
    count, charges = len(offered), charges[offered]
    most = min(count, problem.n_rows // 2, _MOST_TERMS)
    factor, picks = np.empty((most + 2, count)), np.empty(most, np.int64)
    cross, slopes = np.empty((len(problem.cross), count)), np.empty((len(problem.cross), most))
    size, left, worth = _fit(*problem, offered, charges, factor, cross, picks, slopes)
    return Fit(offered[picks[:size]], slopes[:, :size], left, worth)


def column_gains(
    grams: Floats,
    starts: Ints,
    overlaps: Floats,
    cross: Floats,
    charges: Floats,
    squares: float,
    n_rows: int,
    dimensions: float,
) -> tuple[Floats, Floats]:
    """For each column, the worth of adding the best of its features to a model, and the share then explained.

    `overlaps` are the features' products with the model's orthonormal terms, as (features, terms), and
    `cross` those with its residuals, as (responses, features).
    """
    widest, found = int((starts[1:] - starts[:-1]).max()), np.zeros((2, len(starts) - 1))
    scratch = np.empty((3, (max(widest, len(cross)) + 2) * widest))
    model = squares, n_rows, float(n_rows - 1 - overlaps.shape[1]), dimensions
    _gains(grams, starts, overlaps, cross, charges, *model, scratch, np.arange(2 * widest), found)
    return found[0], found[1]


@called_kernel
def _forward(
    gram: Floats,
    stride: int,
    offered: Ints,
    charges: Floats,
    squares: float,
    n_rows: int,
    freedom: float,
    dimensions: float,
    factor: Floats,
    cross: Floats,
    n_responses: int,
    picks: Ints,
    fewest: int,
) -> tuple[int, float, float]:
    """Pivoted Cholesky on flat arrays. The first row of `factor` holds what is left of each term's length."""
    count, size, worth, floor = len(offered), 0, 0.0, _EXACT * squares + 1e-300
    lengths = factor[:count]
    for term in range(count):
        lengths[term] = gram[offered[term] * (stride + 1)]
    while size < len(picks) and freedom - size > 2:
        best, most, taken = -1, -np.inf, 0.0
        scale = dimensions * (freedom - size) / (squares + floor)
        for term in range(count):
            if lengths[term] > _SPANNED * n_rows:
                explained = 0.0
                for response in range(n_responses):
                    explained += cross[response * count + term] ** 2
                explained /= lengths[term]
                net = scale * explained - _charge(charges[term], dimensions) if charges[term] else np.inf
                if net > most:
                    best, most, taken = term, net, min(explained, squares)
        if best < 0:
            break
        gain = -dimensions * (freedom - size) * math.log1p(-taken / (squares + floor))
        gain -= _charge(charges[best], dimensions) if charges[best] else 2 * dimensions
        if gain <= 0 and charges[best] and size >= fewest:
            break
        row, root = factor[(size + 1) * count : (size + 2) * count], lengths[best] ** 0.5
        for term in range(count):
            row[term] = gram[offered[best] * stride + offered[term]]
        for earlier in range(1, size + 1):
            above = factor[earlier * count : (earlier + 1) * count]
            weight = above[best]
            for term in range(count):
                row[term] -= weight * above[term]
        for term in range(count):
            row[term] = row[term] / root if lengths[term] > 0 else 0.0
            lengths[term] -= row[term] * row[term]
        for response in range(n_responses):
            own = cross[response * count : (response + 1) * count]
            along = own[best] / root
            for term in range(count):
                own[term] -= along * row[term]
            own[best] = along  # later rows are 0 here, so this stays for the back substitution
        lengths[best], picks[size] = 0.0, best
        size, squares, worth = size + 1, squares - taken, worth + gain
    return size, squares, worth


@kernel
def _charge(for_one: float, dimensions: float) -> float:
    return 2 * dimensions + (for_one - 2) * dimensions**0.5


@kernel
def _fit(
    gram: Floats,
    all_cross: Floats,
    squares: float,
    n_rows: int,
    dimensions: float,
    offered: Ints,
    charges: Floats,
    factor: Floats,
    cross: Floats,
    picks: Ints,
    slopes: Floats,
) -> tuple[int, float, float]:
    for response in range(len(cross)):
        for term in range(len(offered)):
            cross[response, term] = all_cross[response, offered[term]]
    size, left, worth = _forward(
        gram.reshape(-1),
        len(gram),
        offered,
        charges,
        squares,
        n_rows,
        n_rows - 1.0,
        dimensions,
        factor.reshape(-1),
        cross.reshape(-1),
        len(cross),
        picks,
        index(0),
    )
    for response in range(len(cross)):
        for place in range(size - 1, -1, -1):
            slope = cross[response, picks[place]]
            for later in range(place + 1, size):
                slope -= factor[place + 1, picks[later]] * slopes[response, later]
            slopes[response, place] = slope / factor[place + 1, picks[place]]
    return size, left, worth


@kernel
def _gains(
    grams: Floats,
    starts: Ints,
    overlaps: Floats,
    all_cross: Floats,
    charges: Floats,
    squares: float,
    n_rows: int,
    freedom: float,
    dimensions: float,
    scratch: Floats,
    numbers: Ints,
    found: Floats,
) -> None:
    gram, factor, cross, offset, half = scratch[0], scratch[1], scratch[2], 0, len(numbers) // 2
    for column in range(len(starts) - 1):
        first, count = starts[column], starts[column + 1] - starts[column]
        for j in range(count):
            for k in range(j + 1):
                left = grams[offset + j * count + k] - dot(overlaps[first + j], overlaps[first + k])
                gram[j * count + k] = gram[k * count + j] = left
            for response in range(len(all_cross)):
                cross[response * count + j] = all_cross[response, first + j]
        offset += count * count
        size, left, worth = _forward(
            gram,
            count,
            numbers[:count],
            charges[first : first + count],
            squares,
            n_rows,
            freedom,
            dimensions,
            factor,
            cross,
            len(all_cross),
            numbers[half : half + count],
            index(1),
        )
        found[0, column], found[1, column] = worth if size else -np.inf, 1 - left / (squares + 1e-300)
