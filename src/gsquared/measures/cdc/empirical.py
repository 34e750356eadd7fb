"""The empirical joint distribution function: for each row, the rows at or below it in every column.

Rows are put in dictionary order, and each column's ties are broken by that order. Then a row lies at or
below another exactly when it comes first and has the lower rank in every column, or is a copy of it.
"""

from typing import NamedTuple

import numpy as np

from gsquared.measures.stepping import steps
from gsquared.numerics.arrays import Ints, Rows
from gsquared.numerics.bits import WORDS, count_bits, intersect
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.simd import aligned_empty, load, store
from gsquared.numerics.wide_tree import add_at, total_below, tree_size

MOST_COLUMNS_TO_HALVE = 3  # wider sets take quadratic time
_BAND = 64 * WORDS  # the rows that one vector of bits stands for


class JointCounts(NamedTuple):
    at_or_below: Rows  # by row, itself included
    strictly_below: Rows  # for each distinct row, without its copies


def joint_counts(below: Rows) -> JointCounts:
    """`below` is (two or more columns, rows): how many values of the column are smaller."""
    width, rows = below.shape
    order, ranks = np.arange(rows, dtype=np.int32), np.empty_like(below)
    _untie(below, order, ranks, np.empty_like(order))
    counts = np.zeros(rows, np.int32)
    if width == 2:
        _count_two(ranks[1], np.zeros(tree_size(rows), np.int32), counts)
    elif width == MOST_COLUMNS_TO_HALVE:
        _count_three(ranks, counts)
    else:
        _count_many(ranks, counts)
    by_row = np.empty_like(counts)
    distinct = _include_copies(below, order, counts, by_row)
    return JointCounts(by_row, counts[:distinct])


@kernel
def _untie(below: Rows, order: Rows, ranks: Rows, cursor: Rows) -> None:
    """Sort `order` by the last column to the first, then rank each column in that order."""
    width, rows = below.shape
    for step in range(2 * width):
        column = width - 1 - step if step < width else step - width
        for place in range(rows):
            cursor[place] = place
        for place in range(rows):
            bucket = np.uint32(below[column, np.uint32(order[place])])
            ranks[column, place] = cursor[bucket]
            cursor[bucket] += 1
        if step < width:
            for place in range(rows):
                cursor[np.uint32(ranks[column, place])] = order[place]
            for place in range(rows):
                order[place] = cursor[place]


@kernel
def _include_copies(below: Rows, order: Rows, counts: Rows, by_row: Rows) -> int:
    """Also packs the count of each distinct row at the front of `counts`, and says how many there are."""
    width, rows = below.shape
    start = distinct = 0
    for stop in range(1, rows + 1):
        column = 0
        while stop < rows and column < width and below[column, order[stop]] == below[column, order[start]]:
            column += 1
        if column < width:
            for place in range(start, stop):
                by_row[order[place]] = counts[start] + stop - start
            counts[distinct] = counts[start]
            start, distinct = stop, distinct + 1
    return distinct


@kernel
def _count_two(second: Rows, tree: Rows, counts: Rows) -> None:
    rows = len(second)
    for place in range(rows):
        rank = index(second[place])
        counts[place] = total_below(tree, rows, rank)
        add_at(tree, rows, rank, np.int32(1))


def _count_three(ranks: Rows, counts: Rows) -> None:
    """Halve the range of the third rank again and again, counting the lower half against the upper."""
    rows = len(counts)
    points = np.stack([counts, ranks[1], ranks[2]], axis=1)
    spare, tree = np.empty_like(points), np.empty(tree_size(rows // 64 + 1), np.int32)
    words = np.empty(rows // 64 + 65, np.int64)
    for level in range((rows - 1).bit_length() - 1, 5, -1):
        _halve(points, spare, 1 << level, words, tree, tree_size(min(rows, 2 << level) // 64 + 1))
        points, spare = spare, points
    by_third = spare.ravel()[:rows]
    _count_within_words(points, words, by_third)
    counts[:] = by_third[ranks[2]]


@kernel
def _halve(points: Rows, halved: Rows, half: int, words: Ints, tree: Rows, nodes: int) -> None:
    """A point is its count so far, its second rank within its part, and its third rank."""
    rows = len(points)
    size = min(rows, 2 * half) // 64 + 1
    for first in range(0, rows, 2 * half):
        for word in range(size):
            words[word] = 0
        for node in range(nodes):
            tree[node] = 0
        lower, upper = first, first + half
        for place in range(first, min(first + 2 * half, rows)):
            point = np.uint64(place)
            second, third = index(points[point, 1]), points[point, 2]
            low = 0 if third & half else 1
            word, bit = second >> 6, 1 << (second & 63)
            seen = total_below(tree, size, word) + count_bits(words[np.uint64(word)] & (bit - 1))
            words[np.uint64(word)] |= bit * low
            add_at(tree, size, word, np.int32(low))
            target = np.uint64(upper + (lower - upper) * low)
            halved[target, 0] = points[point, 0] + seen * (1 - low)
            halved[target, 1], halved[target, 2] = second, third
            lower, upper = lower + low, upper + 1 - low
        for place in range(first, min(first + 2 * half, rows)):
            second = index(halved[np.uint64(place), 1])
            word, bit = second >> 6, 1 << (second & 63)
            seen = total_below(tree, size, word) + count_bits(words[np.uint64(word)] & (bit - 1))
            halved[np.uint64(place), 1] = seen if place < first + half else second - seen


@kernel
def _count_within_words(points: Rows, masks: Ints, by_third: Rows) -> None:
    """Finish parts of 64 points, each point being the bit of its third rank."""
    for first in range(0, len(points), 64):
        stop = min(first + 64, len(points))
        masks[0] = earlier = 0
        for place in range(first, stop):
            masks[points[place, 1] + 1] = 1 << (points[place, 2] & 63)
        for rank in range(stop - first):
            masks[rank + 1] |= masks[rank]
        for place in range(first, stop):
            bit = 1 << (points[place, 2] & 63)
            within = count_bits(earlier & masks[points[place, 1]] & (bit - 1))
            by_third[points[place, 2]] = points[place, 0] + within
            earlier |= bit


def _count_many(ranks: Rows, counts: Rows) -> None:
    """Compare every row with a band of earlier rows at once, as bits."""
    rows = len(counts)
    under, prefixes = aligned_empty((rows, WORDS), np.int64), aligned_empty((_BAND + 1, WORDS), np.int64)
    marks = np.empty((rows // 64 + 1, 2), np.int64)
    bands = range(0, rows, _BAND)
    for some in steps(len(bands), 2.0 * ranks.size):
        for first in bands[some]:
            _count_band(ranks, first, under, prefixes, marks, counts)


@kernel
def _count_band(ranks: Rows, first: int, under: Ints, prefixes: Ints, marks: Ints, counts: Rows) -> None:
    width, rows = ranks.shape
    stop = min(first + _BAND, rows)
    for place in range(first, rows):
        store(under, place * WORDS, -1)
    for column in range(width):
        rank = ranks[column]
        # The band's ranks as bits, with a running count: together they place any rank within the band.
        for word in range(len(marks)):
            marks[word, 0] = 0
        for place in range(first, stop):
            marks[rank[place] >> 6, 0] |= 1 << (rank[place] & 63)
        total = 0
        for word in range(len(marks)):
            marks[word, 1] = total
            total += count_bits(marks[word, 0])
        # Prefix k is the band's k lowest rows in this column.
        for place in range(stop - first + 1):
            store(prefixes, place * WORDS, 0)
        for place in range(stop - first):
            prefixes[_marked_below(marks, rank[first + place]) + 1, place >> 6] = 1 << (place & 63)
        for place in range(stop - first):
            for word in range(WORDS):
                prefixes[place + 1, word] |= prefixes[place, word]
        # Later rows are above the whole band in the first column.
        for place in range(first, rows if column else stop):
            lower = load(prefixes, _marked_below(marks, rank[np.uint64(place)]) * WORDS)
            store(under, place * WORDS, intersect(load(under, place * WORDS), lower))
    for place in range(first, rows):
        total = 0
        for word in range(WORDS):
            total += count_bits(under[np.uint64(place), word])
        counts[np.uint64(place)] += total


@kernel
def _marked_below(marks: Ints, rank: int) -> int:
    word = np.uint64(rank >> 6)
    return marks[word, 1] + count_bits(marks[word, 0] & ((1 << (rank & 63)) - 1))
