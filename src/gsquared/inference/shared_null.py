"""The null distribution that all of a screen's complete, untied pairs share under a rank-based measure."""

import threading
from functools import lru_cache, partial

import numpy as np

from gsquared.inference.arranging import follows_from_ties
from gsquared.inference.budget import PermutationBudget
from gsquared.inference.nulls import PermutationNull
from gsquared.inference.permutation import Tally, draw, parts_of, threshold_to_match
from gsquared.inference.tails import log_tail
from gsquared.measures.block import THE_PAIR, Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Floats
from gsquared.numerics.meter import expect
from gsquared.numerics.sharing import shared_map

_FEWEST_PAIRS = 16


def sharing_pairs(measure: Measure, block: Block, pairs: Pairs, budget: PermutationBudget) -> Flags:
    if budget.pairs < _FEWEST_PAIRS or block.n_rows != budget.rows or not follows_from_ties(measure, block):
        return np.zeros(pairs.size, np.bool_)
    untied = measure.nearly_untied(block) & ~block.categorical
    return untied[pairs.x] & untied[pairs.y]


def shared_tally(
    measure: Measure, statistic: Floats, null: PermutationNull, budget: PermutationBudget
) -> Tally:
    with _LOOKING_UP:
        simulation = _simulation(budget.job, budget.shared_draws(measure))
    draws = simulation.result(measure, budget.rows, null)
    thresholds = threshold_to_match(measure, budget.rows, statistic)
    hits = len(draws) - draws.searchsorted(thresholds)
    tail = log_tail(draws[None], np.zeros(len(thresholds), np.int64), thresholds, measure.tail_root)
    tail = np.where(hits, 0.0, tail.clip(-null.log_count(budget.rows)))
    return Tally(hits, np.full(len(thresholds), len(draws)), tail)


class _Simulation:
    """Every thread that needs the result works on it, until no part is left."""

    def __init__(self, draws: int) -> None:
        self._span = slice(0, draws)
        self._locks: dict[int, threading.Lock] = {}
        self._parts: dict[int, Floats] = {}
        self._sorted: Floats | None = None

    def result(self, measure: Measure, rows: int, null: PermutationNull) -> Floats:
        if self._sorted is not None:
            return self._sorted
        untied = Block.of_columns(np.tile(np.arange(1.0, rows + 1), (2, 1)))
        block, pair = null.to_permute(measure, untied, THE_PAIR)
        prepared, parts = measure.prepare(block), parts_of(self._span, rows, measure.nanoseconds(rows))
        expect(self._span.stop * measure.nanoseconds(rows))

        def fill(wait: bool, part: slice) -> None:
            lock = self._locks.setdefault(part.start, threading.Lock())
            if lock.acquire(wait):
                try:
                    if part.start not in self._parts:
                        self._parts[part.start] = draw(measure, prepared, block, pair, null, part)[0]
                finally:
                    lock.release()

        shared_map(partial(fill, False), parts)
        for part in parts:
            fill(True, part)
        self._sorted = np.sort(np.concatenate(list(self._parts.values())))
        return self._sorted


_LOOKING_UP = threading.Lock()


@lru_cache(maxsize=8)
def _simulation(job: int, draws: int) -> _Simulation:
    return _Simulation(draws)
