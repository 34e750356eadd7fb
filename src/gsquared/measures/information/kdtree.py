"""A k-d tree under the maximum norm, in which all the points of a leaf are queried at once.

Node `i` has children `2i` and `2i + 1`, the root is node 1, and a leaf is one vector of points.
"""

from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.simd import (
    DOUBLE_LANES,
    aligned_empty,
    element,
    lane_max,
    load,
    maximum,
    minimum,
    splat,
    store,
    where_less,
)

# Distances this close are equal: on a lattice such as 0.1, 0.2, 0.3 they differ only by rounding.
_TOLERANCE = 1e-9
_JUST_OVER_ZERO = 1e-300


class Tree(NamedTuple):
    values: Floats  # (dimensions, rows)
    lists: Rows  # (dimensions, rows): the rows sorted by each dimension; once built, within each leaf
    points: Floats  # the values in the order of `lists[0]`, the last repeated to fill its leaf
    spans: Rows  # (nodes, 2): first point, and one past the last
    boxes: Floats  # (nodes, dimensions, 2): least and greatest
    work: Rows
    pending: Rows

    @classmethod
    def empty(cls, dimensions: int, rows: int) -> "Tree":
        leaves = -(-rows // DOUBLE_LANES)
        nodes = 2 << (leaves - 1).bit_length()
        return cls(
            np.empty((dimensions, rows)),
            np.empty((dimensions, rows), np.int32),
            aligned_empty((dimensions, leaves * DOUBLE_LANES), np.float64),
            np.empty((nodes, 2), np.int32),
            np.empty((nodes, dimensions, 2)),
            np.empty((2, rows + 1), np.int32),
            np.empty(64, np.int32),
        )


@kernel
def build(tree: Tree, dimensions: int) -> None:
    """Arrange the first `dimensions` of `values` and `lists`. Nothing is sorted: the lists are split."""
    values, lists, points, spans, boxes, work, pending = tree
    rows, goes_right, aside = values.shape[1], work[0], work[1]
    spans[1, 0], spans[1, 1], pending[0], waiting = 0, rows, 1, 1
    while waiting:
        waiting -= 1
        node = pending[waiting]
        start, stop, widest, extent = index(spans[node, 0]), index(spans[node, 1]), 0, -1.0
        for axis in range(dimensions):
            low, high = values[axis, lists[axis, start]], values[axis, lists[axis, stop - 1]]
            boxes[node, axis, 0], boxes[node, axis, 1] = low, high
            if high - low > extent:
                widest, extent = axis, high - low
        if stop - start <= DOUBLE_LANES:
            continue
        middle = start + (stop - start + DOUBLE_LANES - 1) // DOUBLE_LANES // 2 * DOUBLE_LANES
        for place in range(start, stop):
            goes_right[np.uint32(element(lists, widest * rows + place))] = place >= middle
        for axis in range(dimensions):
            if axis != widest:
                left, right = start, 0
                for place in range(start, stop):
                    row = element(lists, axis * rows + place)
                    lists[axis, np.uint32(left)] = aside[np.uint32(right)] = row
                    left, right = left + 1 - element(goes_right, row), right + element(goes_right, row)
                for place in range(right):
                    lists[axis, np.uint32(middle + place)] = aside[place]
        spans[2 * node, 0], spans[2 * node, 1] = start, middle
        spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop
        pending[waiting], pending[waiting + 1] = 2 * node + 1, 2 * node
        waiting += 2
    for axis in range(dimensions):
        for place in range(points.shape[1]):
            points[axis, place] = values[axis, np.uint32(lists[0, min(place, rows - 1)])]


@kernel
def find_radii(tree: Tree, dimensions: int, nearest: Floats, radii: Floats) -> bool:
    """By row: just under the distance to its k-th nearest other point, and just over. Neither is 0.

    `nearest` has k + 1 vectors. The result tells whether ties put other than k points within an inner radius.
    """
    _, lists, points, spans, boxes, _, pending = tree
    k, width, tied = len(nearest) - 1, points.shape[1], False
    for leaf in range(0, width, DOUBLE_LANES):
        for rank in range(k + 1):
            store(nearest, rank * DOUBLE_LANES, np.inf)
        pending[0], waiting = 1, 1
        while waiting:
            waiting -= 1
            node, gap = index(element(pending, waiting)), splat(0.0)
            for axis in range(dimensions):
                query = load(points, axis * width + leaf)
                gap = maximum(gap, maximum(boxes[node, axis, 0] - query, query - boxes[node, axis, 1]))
            if lane_max(load(nearest, k * DOUBLE_LANES) - gap) <= 0:
                continue
            start, stop = element(spans, 2 * node), element(spans, 2 * node + 1)
            if stop - start > DOUBLE_LANES:
                right_first = leaf >= element(spans, 4 * node + 1)
                pending[waiting], pending[waiting + 1] = 2 * node + 1 - right_first, 2 * node + right_first
                waiting += 2
                continue
            for other in range(start, stop):
                distance = splat(0.0)
                for axis in range(dimensions):
                    step = load(points, axis * width + leaf) - element(points, axis * width + other)
                    distance = maximum(distance, maximum(step, 0.0 - step))
                for rank in range(k + 1):
                    held = load(nearest, rank * DOUBLE_LANES)
                    store(nearest, rank * DOUBLE_LANES, minimum(held, distance))
                    distance = maximum(held, distance)
        for lane in range(min(DOUBLE_LANES, radii.shape[1] - leaf)):
            row, radius = lists[0, leaf + lane], nearest[k, lane]
            tied |= nearest[k - 1, lane] >= radius * (1 - _TOLERANCE)
            radii[0, row] = max(radius * (1 - _TOLERANCE), _JUST_OVER_ZERO)
            radii[1, row] = max(radius * (1 + _TOLERANCE), _JUST_OVER_ZERO)
    return tied


@kernel
def count_within(tree: Tree, dimensions: int, radii: Floats, lanes: Floats, counts: Rows) -> None:
    """By row: the points strictly within its radius, itself included."""
    _, lists, points, spans, boxes, _, pending = tree
    rows, width = len(radii), points.shape[1]
    for leaf in range(0, width, DOUBLE_LANES):
        for lane in range(DOUBLE_LANES):
            lanes[0, lane] = radii[lists[0, min(leaf + lane, rows - 1)]]
        radius, count = load(lanes, 0), splat(0.0)
        pending[0], waiting = 1, 1
        while waiting:
            waiting -= 1
            node, near, far = index(element(pending, waiting)), splat(0.0), splat(0.0)
            for axis in range(dimensions):
                query = load(points, axis * width + leaf)
                above, under = query - boxes[node, axis, 0], boxes[node, axis, 1] - query
                near, far = minimum(near, minimum(above, under)), maximum(far, maximum(above, under))
            start, stop = element(spans, 2 * node), element(spans, 2 * node + 1)
            if lane_max(where_less(far, radius, 0.0, radius + near)) <= 0:  # each ball holds all or none
                count += where_less(far, radius, stop - start, 0.0)
            elif stop - start > DOUBLE_LANES:
                pending[waiting], pending[waiting + 1] = 2 * node + 1, 2 * node
                waiting += 2
            else:
                for other in range(start, stop):
                    distance = splat(0.0)
                    for axis in range(dimensions):
                        step = load(points, axis * width + leaf) - element(points, axis * width + other)
                        distance = maximum(distance, maximum(step, 0.0 - step))
                    count += where_less(distance, radius, 1.0, 0.0)
        store(lanes, 0, count)
        for lane in range(min(DOUBLE_LANES, rows - leaf)):
            counts[lists[0, leaf + lane]] = lanes[0, lane]
