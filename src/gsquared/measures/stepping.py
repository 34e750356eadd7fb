"""Calls to a measure, cut short enough that Ctrl-C is never kept waiting."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.interrupt import stop_if_asked

_STEP_NANOSECONDS = 1e8


def steps(count: int, nanoseconds_each: float) -> Iterator[slice]:
    size = max(int(_STEP_NANOSECONDS / nanoseconds_each), 1)
    for start in range(0, count, size):
        stop_if_asked()
        yield slice(start, start + size)


def evaluate_in_steps(
    measure: Measure, prepared: Any, rows: int, pairs: Pairs, orders: Rows | None, width: int = 1
) -> Floats:
    cost = measure.work(rows, width)
    draws = 1 if orders is None else len(orders)
    result = np.empty((pairs.size, draws))
    for some_pairs in steps(pairs.size, cost * draws):
        for some_draws in steps(draws, cost):
            some_orders = None if orders is None else orders[some_draws]
            result[some_pairs, some_draws] = measure.evaluate(prepared, pairs.take(some_pairs), some_orders)
    return result
