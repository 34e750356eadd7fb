"""Normal scores: each value becomes the mean of a standard normal over the quantiles that it holds."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.sorting import Sorted, run_end

_LARGEST_CACHED = 20_000


class NormalScores(NamedTuple):
    by_row: Floats
    ordered: Floats
    variance: Floats  # of each column's scores: what is left of the normal's 1


def normal_scores(columns: Sorted) -> NormalScores:
    shape = columns.values.shape
    scores = NormalScores(np.empty(shape), np.empty(shape), np.empty(shape[0]))
    _assign(*columns, quantile_densities(shape[1]), *scores)
    return scores


def quantile_densities(rows: int) -> Floats:
    """The standard normal density at its quantiles 0, 1/rows, ..., 1."""
    return _densities(rows) if rows <= _LARGEST_CACHED else _densities.__wrapped__(rows)


@lru_cache(maxsize=512)
def _densities(rows: int) -> Floats:
    from scipy.special import ndtri

    lower = np.exp(-0.5 * ndtri(np.arange(rows // 2 + 1) / rows) ** 2) / np.sqrt(2 * np.pi)
    return np.concatenate([lower, lower[(rows - 1) // 2 :: -1]])


@kernel
def _assign(
    order: Rows, values: Floats, density: Floats, by_row: Floats, ordered: Floats, variance: Floats
) -> None:
    rows = values.shape[1]
    for column in range(values.shape[0]):
        value, score = values[column], ordered[column]
        repeats = 0
        for position in range(rows - 1):
            repeats += value[position + 1] == value[position]
        for position in range(rows):
            score[position] = (density[position] - density[position + 1]) * rows
        start = 0
        while repeats:
            stop = run_end(value, index(start))
            if stop - start > 1:
                shared = (density[start] - density[stop]) * rows / (stop - start)
                for position in range(start, stop):
                    score[position] = shared
                repeats -= stop - start - 1
            start = stop
        squares = 0.0
        for position in range(rows):
            by_row[column, np.uint32(order[column, position])] = score[position]
            squares += score[position] ** 2
        variance[column] = squares / rows
