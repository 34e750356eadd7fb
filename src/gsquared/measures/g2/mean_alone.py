"""Whether the mean of y changes with x, whatever its spread does.

y keeps its values: ranks would move its mean wherever its skew changes, as that of residuals often does.
A number x is binned, and gives a few smooth contrasts between its bins. A category's bins are its levels.
Each contrast is judged against its own variance, so no row needs to be exchangeable with another.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.bins import bin_edges
from gsquared.numerics.arrays import Flags, Floats, Ints, Keys, Rows
from gsquared.numerics.compiler import index, kernel, reordering_kernel
from gsquared.numerics.matching import in_order_of, or_own_order
from gsquared.numerics.sorting import run_edges

_MOST_BINS, _ROWS_PER_TERM = 64, 8
# How the test's level is shared: among the smooth terms, all the bins together, and the most unusual bin.
_TERM_WEIGHTS = np.array([0.25, 0.27, 0.1, 0.08, 0.04, 0.03, 0.025, 0.02, 0.015, 0.015, 0.01, 0.01])
_BIN_WEIGHTS = np.array([0.1, 0.035])
_ROWS, _SUM, _SQUARES, _CUBES, _FOURTHS = range(5)  # the rows of a table of the bins' moments


class Contrasts(NamedTuple):
    """For a y of unit variance. The first two axes are (pairs, orders)."""

    term_squares: Floats  # what each smooth term explains; NaN beyond those that x has
    term_evidence: Floats  # its squared z-score
    bin_squares: Floats  # what the bins' means explain
    bin_count: Floats
    joint_evidence: Floats  # of all the bins: a chi-squared statistic
    joint_freedom: Floats
    single_evidence: Floats  # the largest squared z-score of one bin against the rest


def contrasts(block: Block, standardised: Floats, pairs: Pairs, orders: Rows | None) -> Contrasts:
    orders, rows = or_own_order(orders), block.n_rows
    shape, bins = (pairs.size, len(orders)), min(_MOST_BINS, rows)
    terms = min(max(rows // _ROWS_PER_TERM, 2), len(_TERM_WEIGHTS))
    found = Contrasts(*np.full((2, *shape, terms), np.nan), *np.empty((5, *shape)))
    most = max(bins, block.ties.distinct.max(where=block.categorical, initial=0))
    scratch = (
        np.empty(rows + 1, np.int32),
        np.empty(rows),
        np.empty((_FOURTHS + 1, most)),
        np.empty((terms, bins)),
    )
    columns = *block.sorted, block.scores.ordered, block.categorical, block.ties.key, standardised
    job: Any = *columns, bin_edges(block.sorted.values, bins), *pairs, orders, *scratch, *found
    _contrast_pairs(*job)
    return found


def mean_share(found: Contrasts, rows: int) -> tuple[Floats, Floats]:
    """The adjusted R-squared of the first few terms or of the bins, as AIC prefers; and that of one line."""
    squares = np.dstack([found.term_squares.cumsum(axis=2), found.bin_squares])
    counts = np.broadcast_to(np.arange(1.0, squares.shape[2]), found.term_squares.shape)
    parameters = np.dstack([counts, found.bin_count - 1])
    unexplained, freedom = (1 - squares / rows).clip(1e-300, 1), rows - 1 - parameters
    # The small-sample form of AIC, which rules out a fit with nearly a parameter for each row.
    criterion = rows * np.log(unexplained) + 2 * parameters * rows / np.maximum(freedom - 1, 1e-9)
    best = np.nanargmin(criterion, axis=2)[..., None]
    adjusted = np.where(freedom > 0, 1 - unexplained * (rows - 1) / np.maximum(freedom, 1), 0)
    r2 = 1 - unexplained[..., 0]
    return np.fmax(np.take_along_axis(adjusted, best, axis=2)[..., 0].clip(0), r2), r2


def mean_pvalues(found: Contrasts) -> Floats:
    """The contrasts' p-values, joined by the weighted form of Simes's (1986) rule."""
    several = found.bin_count > 2  # two bins have one contrast, which is their one term
    pvalues = np.dstack(
        [
            chdtrc(1, found.term_evidence),
            np.where(several, chdtrc(found.joint_freedom, found.joint_evidence.clip(0)), np.nan),
            np.where(several, np.minimum(chdtrc(1, found.single_evidence) * found.bin_count, 1), np.nan),
        ]
    )
    weights = np.append(_TERM_WEIGHTS[: found.term_evidence.shape[2]], _BIN_WEIGHTS) * ~np.isnan(pvalues)
    order = pvalues.argsort(axis=2)
    reached = np.take_along_axis(weights, order, axis=2).cumsum(axis=2)
    return np.nanmin(np.take_along_axis(pvalues, order, axis=2) * reached[..., -1:] / reached, axis=2)


@kernel
def _contrast_pairs(
    order: Rows,
    ordered: Floats,
    scores: Floats,
    categorical: Flags,
    patterns: Keys,
    standardised: Floats,
    number_edges: Rows,
    predictors: Ints,
    responses: Ints,
    orders: Rows,
    edges: Rows,
    y: Floats,
    moments: Floats,
    basis: Floats,
    term_squares: Floats,
    term_evidence: Floats,
    bin_squares: Floats,
    bin_count: Floats,
    joint_evidence: Floats,
    joint_freedom: Floats,
    single_evidence: Floats,
) -> None:
    last, bins, terms = -1, index(0), index(0)
    for pair in range(len(predictors)):
        x = predictors[pair]
        if last < 0 or patterns[x] != patterns[last] or categorical[x] != categorical[last]:
            last = x
            bins = run_edges(ordered[x], edges) if categorical[x] else _filled_bins(number_edges[x], edges)
            terms = index(0) if categorical[x] and bins > 2 else _lay_out_terms(scores[x], edges, bins, basis)
        for draw in range(len(orders)):
            in_order_of(order[x], standardised[responses[pair]], orders[draw], y)
            _sum_bins(y, edges, bins, moments)
            for term in range(terms):
                at = pair, draw, term
                term_squares[at], term_evidence[at] = _contrast(basis[term], moments, bins)
            squares, joint, freedom, single = _compare_bins(moments, bins, len(y))
            bin_squares[pair, draw], bin_count[pair, draw], single_evidence[pair, draw] = (
                squares,
                bins,
                single,
            )
            joint_evidence[pair, draw], joint_freedom[pair, draw] = joint, freedom


@kernel
def _filled_bins(all_edges: Rows, edges: Rows) -> int:
    edges[0] = bins = 0
    for edge in all_edges:
        if edge > edges[bins]:
            bins += 1
            edges[bins] = edge
    return bins


@reordering_kernel
def _lay_out_terms(scores: Floats, edges: Rows, bins: int, basis: Floats) -> int:
    """The normal score, its square and cosines of the rank, made orthonormal. Returns how many survive."""
    rows, live = len(scores), index(0)
    for term in range(min(len(basis), bins - 1)):
        values, mean = basis[live], 0.0
        for at in range(bins):
            low, high = edges[at], edges[at + 1]
            if term < 2:
                values[at] = 0.0
                for position in range(np.uint64(low), np.uint64(high)):
                    values[at] += scores[position] ** (term + 1) / (high - low)
            else:
                values[at] = math.cos(math.pi * (term + 1) * (low + high) / (2 * rows))
            mean += values[at] * (high - low) / rows
        for at in range(bins):
            values[at] -= mean
        for earlier in range(live):
            shared = _inner(values, basis[earlier], edges, bins)
            for at in range(bins):
                values[at] -= shared * basis[earlier, at]
        length = math.sqrt(_inner(values, values, edges, bins))
        if length > 1e-6:
            for at in range(bins):
                values[at] /= length
            live += 1
    return live


@reordering_kernel
def _inner(first: Floats, second: Floats, edges: Rows, bins: int) -> float:
    total = 0.0
    for at in range(bins):
        total += first[at] * second[at] * (edges[at + 1] - edges[at])
    return total


@reordering_kernel
def _sum_bins(y: Floats, edges: Rows, bins: int, moments: Floats) -> None:
    for at in range(bins):
        total = squares = cubes = fourths = 0.0
        for position in range(np.uint64(edges[at]), np.uint64(edges[at + 1])):
            value = y[position]
            total, squares, cubes, fourths = (
                total + value,
                squares + value**2,
                cubes + value**3,
                fourths + value**4,
            )
        moments[_ROWS, at], moments[_SUM, at] = edges[at + 1] - edges[at], total
        moments[_SQUARES, at], moments[_CUBES, at], moments[_FOURTHS, at] = squares, cubes, fourths


@kernel
def _variance(total: float, squares: float, cubes: float, pooled: float) -> float:
    """The variance of a sum whose terms have these powers summed, erring on the large side.

    A sum of skewed terms that misses its rare large ones looks far from 0 and has small squares. So the
    squares are also corrected by their regression on the sum, and never count for less than `pooled`.
    """
    return max(squares, pooled, squares - total * cubes / squares if squares else 0.0)


@reordering_kernel
def _contrast(weights: Floats, moments: Floats, bins: int) -> tuple[float, float]:
    total = squares = cubes = 0.0
    for at in range(bins):
        total += weights[at] * moments[_SUM, at]
        squares += weights[at] ** 2 * moments[_SQUARES, at]
        cubes += weights[at] ** 3 * moments[_CUBES, at]
    return total**2, total**2 / _variance(total, squares, cubes, 1.0)


@kernel
def _compare_bins(moments: Floats, bins: int, rows: int) -> tuple[float, float, float, float]:
    """What the means explain, their joint chi-squared and its freedom, and the largest of one alone."""
    all_cubes = 0.0
    for at in range(bins):
        all_cubes += moments[_CUBES, at]
    explained = excess = second = third = single = 0.0
    for at in range(bins):
        size, total, squares = moments[_ROWS, at], moments[_SUM, at], moments[_SQUARES, at]
        explained, share = explained + total**2 / size, size / rows
        # A bin with no rare value cannot show its skew, so that of all the rows counts as well.
        pooled = max(size, squares - total * all_cubes / rows)
        variance = _variance(total, squares, moments[_CUBES, at], pooled)
        # Products of different rows have a mean of 0 however the spread varies, but for y's being centred.
        excess += (total**2 - squares * (1 - share)) / size
        products = _variance(total, squares, moments[_CUBES, at], 0.0) ** 2 - moments[_FOURTHS, at]
        weight = math.sqrt(max(products, size * (size - 1))) / size if size > 1 else 0.0
        second, third = second + (1 - share) * weight**2, third + (1 - share) * weight**3
        own, rest = (1 - share) ** 2 * variance, share**2 * (rows - squares)
        single = max(single, total**2 / max(own + rest, size * (1 - share)))
    if not second:
        return explained, 0.0, 1.0, single
    # The excess is a weighted sum of chi-squares. This one has the same variance and skew.
    freedom = second**3 / third**2
    return explained, excess * second / third + freedom, freedom, single
