"""Columns in sorted order, and the pattern of their ties."""

from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Ints, Keys, Rows
from gsquared.numerics.compiler import kernel
from gsquared.numerics.shuffling import mix

_LARGEST = 2**63 - 1


class Sorted(NamedTuple):
    """Each column in increasing order, missing values last. Equal values come in no set order."""

    order: Rows  # (columns, rows): the row at each position
    values: Floats  # (columns, rows): the value at each position


class Ties(NamedTuple):
    key: Keys  # equal for columns whose ties fall on the same ranks; 0 without ties
    largest: Rows  # the rows in the largest group of equal values
    distinct: Rows  # the number of different values


def sort_columns(values: Floats) -> Sorted:
    """Sorting integers that carry the row number in their low bits is twice as fast as an argsort."""
    order, ordered = np.empty(values.shape, np.int32), np.empty(values.shape)
    keys, row_mask = ordered.view(np.int64), (1 << values.shape[1].bit_length()) - 1
    _pack(values, row_mask, keys)
    keys.sort(axis=1)
    column = _unpack(values, row_mask, keys, 0, order, ordered)
    while column < len(values):
        order[column] = values[column].argsort()
        ordered[column] = values[column, order[column]]
        column = _unpack(values, row_mask, keys, column + 1, order, ordered)
    return Sorted(order, ordered)


@kernel
def _pack(values: Floats, row_mask: int, keys: Ints) -> None:
    for column in range(values.shape[0]):
        for row in range(values.shape[1]):
            value = values[column, row]
            bits = np.float64(value).view(np.int64) if value == value else _LARGEST
            # Negative floats order the other way round from their bits.
            keys[column, row] = ((bits ^ ((bits >> 63) & _LARGEST)) & ~row_mask) | row


@kernel
def _unpack(values: Floats, row_mask: int, keys: Ints, first: int, order: Rows, ordered: Floats) -> int:
    """Finish the columns from `first` on. Return the first one that its low bits left too muddled to mend."""
    rows = values.shape[1]
    for column in range(first, len(values)):
        rank_row, ranked, moves_left = order[column], ordered[column], 4 * rows
        for position in range(rows):
            row = np.uint64(keys[column, position] & row_mask)
            rank_row[position], ranked[position] = row, values[column, row]
        for position in range(rows - 1):
            if ranked[position + 1] < ranked[position]:
                place, value, moved = position + 1, ranked[position + 1], rank_row[position + 1]
                while place and ranked[place - 1] > value:
                    ranked[place], rank_row[place] = ranked[place - 1], rank_row[place - 1]
                    place, moves_left = place - 1, moves_left - 1
                ranked[place], rank_row[place] = value, moved
                if moves_left < 0:
                    return column
    return len(values)


def unsorted(columns: Sorted) -> Floats:
    """The values by row."""
    by_row = np.empty(columns.order.shape)
    _scatter(*columns, by_row)
    return by_row


@kernel
def _scatter(order: Rows, ordered: Floats, by_row: Floats) -> None:
    for column in range(len(order)):
        for position in range(order.shape[1]):
            by_row[column, np.uint32(order[column, position])] = ordered[column, position]


@kernel
def run_end(ordered: Floats, start: int) -> int:
    """The position after the run of equal values that begins at `start`."""
    stop = start + 1
    while stop < len(ordered) and ordered[stop] == ordered[start]:
        stop += 1
    return stop


@kernel
def run_edges(ordered: Floats, edges: Rows) -> int:
    """Count the runs of equal values. Run `i` is positions `edges[i]` to `edges[i + 1]`."""
    edges[0], count = 0, 1
    for position in range(1, len(ordered)):
        edges[np.uint64(count)] = position
        count += ordered[position] != ordered[position - 1]
    edges[count] = len(ordered)
    return count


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
