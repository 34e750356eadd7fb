"""Sums over the rows of the products of two columns' adjusted features."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.numerics.arrays import Flags, Ints, Singles
from gsquared.numerics.compiler import kernel
from gsquared.numerics.simd import SINGLE_LANES, lane_sum, load_from, splat
from gsquared.score_tests.layout import STRETCH, Layout

_BYTES = 4  # of a float32


class Adjusted:
    """Some columns' features. Each has a mean square of 1 on its own rows, or is all zeros.

    Kernels find them by their addresses, so that each column can be kept or dropped by itself.
    """

    def __init__(
        self,
        values: Sequence[Singles] | Singles,
        guards: Sequence[Singles] | Singles,
        live: Flags | None = None,
    ) -> None:
        """A column's values are (features, layout's length), and its guards (guards, features, any length).

        Both are contiguous. The sum of a guard of x times that of y estimates V / n. `live` is
        (columns, features): those that are not live are all zeros, and have been left out.
        """
        self.live = np.ones((len(values), len(values[0])), np.bool_) if live is None else live
        self.length, (n_guards, _, self.guard_length) = values[0].shape[1], guards[0].shape
        zeros = np.zeros(self.length, np.float32)
        self._held = values, guards, zeros
        place = self.live.cumsum(axis=1) - 1
        self.values: Ints = np.where(self.live, _addresses(values, place), zeros.ctypes.data)
        self.guards: Ints = np.empty((len(place), n_guards, place.shape[1]), np.int64)
        for guard in range(n_guards):
            self.guards[:, guard] = _addresses(guards, place + guard * (place[:, -1:] + 1))


def _addresses(arrays: Sequence[Singles] | Singles, rows: Ints) -> Ints:
    """Of these rows of each array, counting through all but its last axis."""
    firsts = np.array([each.ctypes.data for each in arrays])
    return firsts[:, None] + rows * (arrays[0].shape[-1] * _BYTES)


class Products(NamedTuple):
    """Each is (pairs, lags, terms), and 0 where a feature is not live."""

    total: Singles
    squares: Singles  # the sum of each row's product squared
    cluster_squares: Singles  # the same of each cluster's
    guarded: Singles  # the largest sum over the guards. It has a single lag


def sum_products(adjusted: Adjusted, layout: Layout, terms: Ints, pairs: Pairs, max_lag: int) -> Products:
    """`terms` are (terms, 2): a feature of x and one of y."""
    sums = np.zeros((3, pairs.size, 2 * max_lag + 1, len(terms)), np.float32)
    guarded = np.zeros((pairs.size, adjusted.guards.shape[1], len(terms)), np.float32)
    live = adjusted.live[pairs.x][:, terms[:, 0]] & adjusted.live[pairs.y][:, terms[:, 1]]
    wanted = np.ascontiguousarray(live), terms, *pairs
    job: Any = adjusted.values, *layout.stretches, layout.step, max_lag, *wanted, *sums
    _sum_features(*job)
    if adjusted.guard_length:
        _sum_guards(adjusted.guards, adjusted.guard_length, *wanted, guarded)
    return Products(sums[0], sums[1], sums[2], guarded.max(axis=1, keepdims=True, initial=0))


@kernel
def _sum_features(
    values: Ints,
    spans: Ints,
    edges: Ints,
    step: int,
    max_lag: int,
    live: Flags,
    terms: Ints,
    xs: Ints,
    ys: Ints,
    totals: Singles,
    squares: Singles,
    cluster_squares: Singles,
) -> None:
    zero = splat(np.float32(0))
    for stretch in range(len(edges) - 1):
        for pair in range(len(xs)):
            for term in range(len(terms)):
                if not live[pair, term]:
                    continue
                a, b = values[xs[pair], terms[term, 0]], values[ys[pair], terms[term, 1]]
                for lag in range(2 * max_lag + 1):
                    shift, total, by_row, by_cluster = (lag - max_lag) * step, zero, zero, zero
                    for span in range(edges[stretch], edges[stretch + 1]):
                        cluster, own_squares = _sum_span(
                            a, b + shift * _BYTES, spans[span, 0], spans[span, 1]
                        )
                        total += cluster
                        by_row += own_squares
                        by_cluster += cluster * cluster
                    totals[pair, lag, term] += lane_sum(total)
                    squares[pair, lag, term] += lane_sum(by_row)
                    cluster_squares[pair, lag, term] += lane_sum(by_cluster)


@kernel
def _sum_guards(
    guards: Ints, length: int, live: Flags, terms: Ints, xs: Ints, ys: Ints, guarded: Singles
) -> None:
    for start in range(0, length, STRETCH):
        for pair in range(len(xs)):
            for term in range(len(terms)):
                for guard in range(guards.shape[1] * live[pair, term]):
                    a, b = guards[xs[pair], guard, terms[term, 0]], guards[ys[pair], guard, terms[term, 1]]
                    guarded[pair, guard, term] += lane_sum(
                        _sum_span(a, b, start, min(start + STRETCH, length))[0]
                    )


@kernel
def _sum_span(a: int, b: int, start: int, stop: int) -> tuple[Any, Any]:
    """The products and their squares, by lane. Two sums of each need not wait for one another."""
    total = squares = other_total = other_squares = splat(np.float32(0))
    odd = (stop - start) & SINGLE_LANES
    if odd:
        total = load_from(a, start) * load_from(b, start)
        squares = total * total
    for at in range(start + odd, stop, 2 * SINGLE_LANES):
        product = load_from(a, at) * load_from(b, at)
        other = load_from(a, at + SINGLE_LANES) * load_from(b, at + SINGLE_LANES)
        total, squares = total + product, squares + product * product
        other_total, other_squares = other_total + other, other_squares + other * other
    return total + other_total, squares + other_squares
