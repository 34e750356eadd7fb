"""Rows in groups, each named by a code from 0."""

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.compiler import kernel


def codes_of(*keys: np.ndarray) -> Ints:
    """Number the combinations of the keys in increasing order, by the first key first."""
    codes = np.unique(keys[0], return_inverse=True)[1]
    for key in keys[1:]:
        levels, own = np.unique(key, return_inverse=True)
        codes = np.unique(codes * len(levels) + own, return_inverse=True)[1]
    return codes


def edges_of(values: np.ndarray) -> Ints:
    """Run `i` of equal values is positions `edges[i]` to `edges[i + 1]`."""
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])


def group_means(values: Floats, group: Ints) -> tuple[Floats, Ints]:
    """The means of (rows, columns) as (groups, columns), and each group's size."""
    sizes = np.bincount(group)
    means = np.zeros((len(sizes), values.shape[1]))
    _accumulate(values, group, sizes, means, False)
    return means, sizes


def remove_group_means(values: Floats, group: Ints) -> int:
    """In place. Return the number of groups."""
    sizes = np.bincount(group)
    _accumulate(values, group, sizes, np.zeros((len(sizes), values.shape[1])), True)
    return int(np.count_nonzero(sizes))


@kernel
def _accumulate(values: Floats, group: Ints, sizes: Ints, means: Floats, subtract: bool) -> None:
    for row in range(len(values)):
        mean, share = means[group[row]], 1 / sizes[group[row]]
        for column in range(len(mean)):
            mean[column] += values[row, column] * share
    for row in range(len(values) * subtract):
        mean = means[group[row]]
        for column in range(len(mean)):
            values[row, column] -= mean[column]
