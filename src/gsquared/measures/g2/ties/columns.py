"""What the tests need to know of each column: the moments of its normal scores, and its groups of rows."""

import math
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Block
from gsquared.numerics.arrays import Flags, Floats, Rows
from gsquared.numerics.compiler import called_kernel, index, kernel
from gsquared.numerics.sorting import run_edges

# A column's rows of `moments`. The rest are the rows that do not hold its commonest value, the mode. The
# spread is the size of the score, less the line through that.
SCORE, SPREAD, REST = range(3)
# A sum can be carried by rare values that the moments barely feel. RARITY is the least that one of them
# surprises, as -log(its share of the rows), for each standard deviation that it adds.
MEAN, DEVIATION, SKEWNESS, KURTOSIS, RARITY, SLOPE = range(6)
GAP = SLOPE  # for the rest: the usual step between neighbouring scores

_COARSEST, _MOST_RUNGS = 3, 5  # an odd number of bins can be the same from either end
_ROWS_IN_BIN, _BINS_PER_ROOT = 3, 4.5
_VANISHED = 1e-6
_FAR = 1.96  # standard deviations


class Columns(NamedTuple):
    order: Rows
    ordered: Floats  # normal scores
    by_row: Floats
    mode: Rows  # (columns, 2): the sorted positions that bound it
    moments: Floats  # (columns, 3, 6)
    # A rung divides the rows into groups: a category's levels, or a number's 3, 9, 27, ... bins.
    groups: Rows  # (columns, rungs): how many there are, or 0 past the column's last rung
    edges: Rows  # (columns, rungs, any): the sorted positions that bound them, then zeros


def describe_columns(block: Block, has_levels: Flags) -> Columns:
    size, scores = block.size, block.scores
    rungs = min(max(int(math.log(_BINS_PER_ROOT * math.sqrt(block.n_rows), _COARSEST)), 1), _MOST_RUNGS)
    most_groups = block.ties.distinct[has_levels].max(initial=_COARSEST**rungs)
    columns = Columns(
        block.sorted.order,
        scores.ordered,
        scores.by_row,
        np.empty((size, 2), np.int32),
        np.zeros((size, REST + 1, SLOPE + 1)),
        np.zeros((size, rungs), np.int32),
        np.zeros((size, rungs, most_groups + 1), np.int32),
    )
    runs, scratch = np.empty(block.n_rows + 1, np.int32), np.empty((2, block.n_rows))
    _describe(scores.ordered, has_levels, runs, scratch, *columns[3:])
    return columns


@kernel
def _describe(
    ordered: Floats,
    has_levels: Flags,
    runs: Rows,
    scratch: Floats,
    modes: Rows,
    moments: Floats,
    groups: Rows,
    edges: Rows,
) -> None:
    rows, values, sizes = ordered.shape[1], scratch[0], scratch[1]
    for column in range(len(ordered)):
        count, own = run_edges(ordered[column], runs), moments[column]
        if has_levels[column]:
            modes[column, 0] = modes[column, 1] = rows
            groups[column, 0] = count
            for run in range(count + 1):
                edges[column, 0, run] = runs[run]
            continue
        products = 0.0
        for run in range(count):
            values[run], sizes[run] = ordered[column, runs[run]], runs[run + 1] - runs[run]
            products += sizes[run] * values[run] * abs(values[run])
        _moments(values, sizes, count, own[SCORE])
        mode = _commonest(runs, count, own[SCORE, SKEWNESS])
        modes[column, 0], modes[column, 1] = runs[mode], runs[mode + 1]
        sizes[mode] = 0
        _moments(values, sizes, count, own[REST])
        own[REST, MEAN] -= values[mode]
        own[REST, GAP] = _usual_gap(values, sizes, count)
        sizes[mode] = runs[mode + 1] - runs[mode]
        own[SPREAD, SLOPE] = slope = products / (rows * own[SCORE, DEVIATION] ** 2)
        for run in range(count):
            values[run] = abs(values[run]) - slope * values[run]
        _moments(values, sizes, count, own[SPREAD])
        _lay_rungs(runs, count, mode, groups[column], edges[column])


@called_kernel
def _moments(values: Floats, sizes: Floats, count: int, found: Floats) -> None:
    rows = total = second = third = fourth = 0.0
    for run in range(count):
        rows, total = rows + sizes[run], total + sizes[run] * values[run]
    found[MEAN] = mean = total / rows
    for run in range(count):
        miss = values[run] - mean
        square = sizes[run] * miss * miss
        second, third, fourth = second + square, third + square * miss, fourth + square * miss * miss
    if second > _VANISHED**2 * rows:
        found[DEVIATION] = deviation = math.sqrt(second / rows)
        found[SKEWNESS], found[KURTOSIS] = third / (second * deviation), fourth * rows / (second * second) - 3
        found[RARITY] = np.inf
        for run in range(count):
            distance = abs(values[run] - mean) / deviation
            if distance > _FAR:
                found[RARITY] = min(found[RARITY], math.log(rows / sizes[run]) / distance)


@kernel
def _commonest(runs: Rows, count: int, skewness: float) -> int:
    """Of equally long runs the outermost, and then the one on the short side, whichever way up they are."""
    mode, best = index(0), -1.0
    for run in range(count):
        offset = runs[run] + runs[run + 1] - runs[count]
        merit = (runs[run + 1] - runs[run]) + (abs(offset) + 0.5 * (offset * skewness < 0)) / runs[count]
        if merit > best:
            mode, best = run, merit
    return mode


@kernel
def _usual_gap(values: Floats, sizes: Floats, count: int) -> float:
    """Each gap counts by the pairs of rows that lie on its two sides."""
    rows = below = weights = total = last = 0.0
    for run in range(count):
        rows += sizes[run]
    for run in range(count):
        if sizes[run]:
            weight = below * (rows - below) * (values[run] - last)
            weights, total = weights + weight, total + weight * (values[run] - last)
            below, last = below + sizes[run], values[run]
    return total / weights if weights else 0.0


@kernel
def _lay_rungs(runs: Rows, count: int, mode: int, groups: Rows, edges: Rows) -> None:
    """Bins of equally many rows that keep ties together. The mode takes up no more than a third of them."""
    rest = runs[count] - runs[mode + 1] + runs[mode]
    spare = max(runs[count] - rest - (rest + 1) // 2, 0)
    span, rung, bins, most = 2 * (runs[count] - spare), 0, 1, 1  # positions are doubled, to keep them whole
    for _ in range(len(groups)):
        bins, filled, limit = bins * _COARSEST, 0, 0
        if most == count or (rung and 2 * _ROWS_IN_BIN * bins > span):
            return
        for run in range(count):
            middle = runs[run] + runs[run + 1] - spare * ((run >= mode) + (run > mode))
            # A run whose middle lies on the border of two bins goes to the inner one.
            place = middle * bins - (2 * middle > span)
            if place >= limit:
                edges[rung, filled], limit = runs[run], (place // span + 1) * span
                filled += 1
        edges[rung, filled] = runs[count]
        if filled > most:
            groups[rung] = most = filled
            rung += 1
