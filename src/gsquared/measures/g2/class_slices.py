"""How well a number explains a class: slices of the number, each with its own shares of the classes."""

import math
from typing import Any

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.classes import Classes, class_score, count_classes
from gsquared.measures.g2.cuts import thin
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import called_kernel, index, kernel
from gsquared.numerics.lookup import count_log_count
from gsquared.numerics.matching import in_order_of
from gsquared.numerics.simd import element
from gsquared.numerics.sorting import run_edges

_MOST_CLASSES = 128  # with more, a cut seldom repays its penalty
# The search takes classes * cuts^2 / 2 steps. It is repeated on more cuts only if the first finds any.
_FIRST_CUTS_SQUARED, _FINER = 4608, 5
# A cut's penalty is twice what its parameters gain by chance, and a charge for the search over its place.
_PER_CLASS, _PER_LOG_ROW = 1.0, 0.5


def score_class_slices(block: Block, classes: Classes, pairs: Pairs, orders: Rows) -> Floats:
    """The score of each class y given each number x, with shape (pairs, orders)."""
    gains, penalties = best_class_slices(block, classes, pairs, orders)
    return class_score(gains, classes.entropy[pairs.y, None] - penalties, block.n_rows)


def best_class_slices(block: Block, classes: Classes, pairs: Pairs, orders: Rows) -> tuple[Floats, Floats]:
    """The best slicing's log likelihood ratio less its penalty, and that penalty."""
    rows, most_edges = block.n_rows, _FINER * math.isqrt(_FIRST_CUTS_SQUARED // 2) + 2
    gains, penalties = np.zeros((2, pairs.size, len(orders)))
    which = np.flatnonzero(classes.counts[pairs.y] <= _MOST_CLASSES)
    by_row, by_edge = np.empty((4, rows + 1), np.int32), np.empty((2, most_edges), np.int32)
    counts = np.empty(most_edges * min(classes.counts.max(), _MOST_CLASSES), np.int32)
    scratch: Any = count_log_count(rows), *by_row, *by_edge, counts, np.empty(most_edges)
    job: Any = *block.sorted, *classes, which, *pairs, orders, *scratch, gains, penalties
    _slice_pairs(*job)
    return gains, penalties


@kernel
def _slice_pairs(
    order: Rows,
    ordered: Floats,
    codes: Rows,
    class_counts: Ints,
    entropy: Floats,
    which: Ints,
    numbers: Ints,
    responses: Ints,
    orders: Rows,
    k_log_k: Floats,
    runs: Rows,
    y: Rows,
    changes: Rows,
    allowed: Rows,
    edges: Rows,
    slices: Rows,
    counts: Rows,
    best: Floats,
    gains: Floats,
    penalties: Floats,
) -> None:
    rows, laid_out, distinct = order.shape[1], -1, 0
    y = y[:rows]
    for pair in which:
        number, response = numbers[pair], responses[pair]
        if number != laid_out:
            laid_out, distinct = number, run_edges(ordered[number], runs)
        classes = class_counts[response]
        penalty = _PER_CLASS * (classes - 1) + _PER_LOG_ROW * math.log(rows)
        for draw in range(len(orders)):
            in_order_of(order[number], codes[response], orders[draw], y)
            boundaries = _boundaries(y, runs, distinct, changes, allowed)
            budget = int(math.sqrt(_FIRST_CUTS_SQUARED / classes))
            for _ in range(2):
                chunks = _choose_edges(allowed[:boundaries], budget, rows, edges)
                _search(y, edges, chunks, classes, penalty, k_log_k, counts, best, slices)
                if slices[chunks] == 1:
                    break
                gain = best[chunks] + penalty + entropy[response]
                if gain > gains[pair, draw]:
                    gains[pair, draw], penalties[pair, draw] = gain, penalty * (slices[chunks] - 1)
                if boundaries <= budget:
                    break
                budget *= _FINER


@kernel
def _boundaries(y: Rows, runs: Rows, distinct: int, changes: Rows, allowed: Rows) -> int:
    """List the cuts between values of x, except inside a stretch of one class, where none is best."""
    changes[0] = total = 0
    for position in range(1, len(y)):
        total += element(y, position) != element(y, position - 1)
        changes[np.uint64(position)] = total
    found = 0
    for run in range(1, distinct):
        allowed[np.uint64(found)] = element(runs, run)
        found += element(changes, element(runs, run + 1) - 1) != element(changes, element(runs, run - 1))
    return found


@kernel
def _choose_edges(allowed: Rows, budget: int, rows: int, edges: Rows) -> int:
    thinned = len(allowed) > budget
    kept = thin(allowed, edges[1 : budget + 1]) if thinned else len(allowed)
    for cut in range(kept):
        edges[cut + 1] = allowed[edges[cut + 1] if thinned else cut]
    edges[0], edges[kept + 1] = 0, rows
    return kept + 1


@called_kernel
def _search(
    y: Rows,
    edges: Rows,
    chunks: int,
    classes: int,
    penalty: float,
    k_log_k: Floats,
    counts: Rows,
    best: Floats,
    slices: Rows,
) -> None:
    """For the rows up to each edge, the best penalised log likelihood and its number of slices."""
    best[0], slices[0] = 0.0, 0
    for code in range(classes):
        counts[code] = 0
    for end in range(1, chunks + 1):
        at = end * classes
        for code in range(classes):
            counts[at + code] = counts[at - classes + code]
        count_classes(y, index(edges[end - 1]), index(edges[end]), classes, counts[at:])
        top, chosen = -np.inf, index(0)
        for start in range(end):
            value = element(best, start) - element(k_log_k, edges[end] - element(edges, start))
            for code in range(classes):
                value += element(
                    k_log_k, element(counts, at + code) - element(counts, start * classes + code)
                )
            if value > top:
                top, chosen = value, start
        best[end], slices[end] = top - penalty, slices[chosen] + 1
