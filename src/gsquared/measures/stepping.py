"""Calls to a measure, cut short enough that Ctrl-C is never kept waiting and threads can share them."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.function import FunctionMeasure
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.meter import spend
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


def count_work(measure: Measure, nanoseconds: float) -> None:
    """A function counts each of its own calls, since it may be far slower than a step allows for."""
    if not isinstance(measure, FunctionMeasure):
        spend(nanoseconds)


def describe_in_steps(
    measure: Measure, describe: Callable[[Pairs], dict[str, Any]], block: Block, pairs: Pairs
) -> dict[str, Any]:
    cost = measure.work(block.n_rows, block.widest)

    def described(some: Pairs) -> dict[str, Any]:
        found = describe(some)
        count_work(measure, cost * some.size)
        return found

    if pairs.size == 1:
        return described(pairs)
    parts = in_steps(lambda some: described(pairs.take(some)), pairs.size, cost)
    return parts[0] if len(parts) == 1 else {n: np.concatenate([part[n] for part in parts]) for n in parts[0]}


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
            count_work(measure, cost * result[some_pairs, some_draws].size)

        in_steps(under, draws, cost)

    in_steps(evaluate, pairs.size, cost * draws)
    return result
