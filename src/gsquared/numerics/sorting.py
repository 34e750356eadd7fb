"""Columns in sorted order, and the pattern of their ties."""

from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Keys, Rows
from gsquared.numerics.compiler import kernel
from gsquared.numerics.shuffling import mix


class Sorted(NamedTuple):
    """Each column in increasing order, missing values last. Equal values come in no set order."""

    order: Rows  # (columns, rows): the row at each position
    values: Floats  # (columns, rows): the value at each position


class Ties(NamedTuple):
    key: Keys  # equal for columns whose ties fall on the same ranks; 0 without ties
    largest: Rows  # the rows in the largest group of equal values
    distinct: Rows  # the number of different values


def sort_columns(values: Floats) -> Sorted:
    result = Sorted(values.argsort(axis=1).astype(np.int32), np.empty(values.shape))
    _gather(values, *result)
    return result


@kernel
def _gather(values: Floats, order: Rows, ordered: Floats) -> None:
    for column in range(values.shape[0]):
        for position in range(values.shape[1]):
            ordered[column, position] = values[column, np.uint32(order[column, position])]


def tie_patterns(ordered: Floats) -> Ties:
    count = len(ordered)
    ties = Ties(np.zeros(count, np.uint64), np.ones(count, np.int32), np.empty(count, np.int32))
    _describe_ties(ordered, *ties)
    return ties


@kernel
def _describe_ties(ordered: Floats, keys: Keys, largest: Rows, distinct: Rows) -> None:
    for column in range(ordered.shape[0]):
        values = ordered[column]
        repeats = 0
        for position in range(len(values) - 1):
            repeats += values[position + 1] == values[position]
        distinct[column] = len(values) - repeats
        if repeats == 0:
            continue
        key, run, longest = np.uint64(0), 1, 1
        for position in range(len(values) - 1):
            tied = values[position + 1] == values[position]
            key += mix(np.uint64(position)) * np.uint64(tied)
            run = run * tied + 1
            longest = max(longest, run)
        keys[column], largest[column] = key, longest
