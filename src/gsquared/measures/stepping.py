"""Calls to a measure, cut short enough that Ctrl-C is never kept waiting and threads can share them."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.sharing import shared_map

Result = TypeVar("Result")

_STEP_NANOSECONDS = 1e8


def steps(count: int, nanoseconds_each: float) -> Iterator[slice]:
    size = max(int(_STEP_NANOSECONDS / nanoseconds_each), 1)
    for start in range(0, count, size):
        stop_if_asked()
        yield slice(start, start + size)


def in_steps(function: Callable[[slice], Result], count: int, nanoseconds_each: float) -> list[Result]:
    """For steps that do not depend on one another."""

    def step(some: slice) -> Result:
        stop_if_asked()
        return function(some)

    return shared_map(step, list(steps(count, nanoseconds_each)))


def evaluate_in_steps(
    measure: Measure, prepared: Any, rows: int, pairs: Pairs, orders: Rows | None, width: int = 1
) -> Floats:
    cost = measure.work(rows, width)
    draws = 1 if orders is None else len(orders)
    result = np.empty((pairs.size, draws))

    def evaluate(some_pairs: slice) -> None:
        def under(some_draws: slice) -> None:
            some_orders = None if orders is None else orders[some_draws]
            result[some_pairs, some_draws] = measure.evaluate(prepared, pairs.take(some_pairs), some_orders)

        in_steps(under, draws, cost)

    in_steps(evaluate, pairs.size, cost * draws)
    return result
