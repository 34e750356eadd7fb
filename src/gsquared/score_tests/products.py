"""Sums over the rows of the products of two columns' adjusted features."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.numerics.arrays import Flags, Ints, Singles
from gsquared.numerics.compiler import kernel
from gsquared.numerics.simd import SINGLE_LANES, lane_sum, load_from, splat
from gsquared.score_tests.layout import Layout, stretches_of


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
        self.guards = [_addresses(guards, place + guard * (place[:, -1:] + 1)) for guard in range(n_guards)]


def _addresses(arrays: Sequence[Singles] | Singles, rows: Ints) -> Ints:
    """Of these rows of each array, counting through all but its last axis."""
    firsts = np.array([each.ctypes.data for each in arrays])
    return firsts[:, None] + rows * (arrays[0].shape[-1] * arrays[0].itemsize)


class Products(NamedTuple):
    """Each is (pairs, lags, terms), and 0 where a feature is not live."""

    total: Singles
    squares: Singles  # the sum of each row's product squared
    cluster_squares: Singles  # the same of each cluster's
    guarded: Singles  # the largest sum over the guards. It has a single lag


def sum_products(adjusted: Adjusted, layout: Layout, terms: Ints, pairs: Pairs, max_lag: int) -> Products:
    """`terms` are (terms, 2): a feature of x and one of y."""
    live = adjusted.live[pairs.x][:, terms[:, 0]] & adjusted.live[pairs.y][:, terms[:, 1]]

    def summed(addresses: Ints, stretches: tuple[Ints, Ints], lags: int) -> Singles:
        sums = np.zeros((3, pairs.size, 2 * lags + 1, len(terms)), np.float32)
        job: Any = addresses, *stretches, layout.step, lags, np.ascontiguousarray(live), terms, *pairs, *sums
        _sum_products(*job)
        return sums

    guarded = np.zeros((pairs.size, 1, len(terms)), np.float32)
    for guards in adjusted.guards:
        np.maximum(guarded, summed(guards, stretches_of(0, adjusted.guard_length), 0)[0], out=guarded)
    total, squares, cluster_squares = summed(adjusted.values, layout.stretches, max_lag)
    return Products(total, squares, cluster_squares, guarded)


@kernel
def _sum_products(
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
                a, b = values[xs[pair], terms[term, 0]], values[ys[pair], terms[term, 1]]
                for lag in range((2 * max_lag + 1) * live[pair, term]):
                    shift, total, by_row, by_cluster = (lag - max_lag) * step, zero, zero, zero
                    for span in range(edges[stretch], edges[stretch + 1]):
                        # Alternate vectors have sums of their own, which need not wait for one another.
                        cluster = other_cluster = other_by_row = zero
                        for at in range(spans[span, 0], spans[span, 1], 2 * SINGLE_LANES):
                            product = load_from(a, at) * load_from(b, at + shift)
                            cluster += product
                            by_row += product * product
                            if at + SINGLE_LANES < spans[span, 1]:
                                product = load_from(a, at + SINGLE_LANES) * load_from(
                                    b, at + SINGLE_LANES + shift
                                )
                                other_cluster += product
                                other_by_row += product * product
                        cluster += other_cluster
                        by_row += other_by_row
                        total += cluster
                        by_cluster += cluster * cluster
                    totals[pair, lag, term] += lane_sum(total)
                    squares[pair, lag, term] += lane_sum(by_row)
                    cluster_squares[pair, lag, term] += lane_sum(by_cluster)
