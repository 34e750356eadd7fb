"""The null distribution that all of a screen's complete, untied pairs share under a rank-based measure."""

import threading
from functools import lru_cache, partial

import numpy as np

from gsquared.inference.effort import Effort
from gsquared.inference.nulls import follows_from_ties
from gsquared.inference.permutation import Tally, bar_to_match, draw, parts_of, to_permute
from gsquared.inference.scheme import Scheme
from gsquared.inference.tails import log_tail
from gsquared.measures.block import THE_PAIR, Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Floats
from gsquared.numerics.sharing import shared_map

_FEWEST_PAIRS = 16


def sharing_pairs(measure: Measure, block: Block, pairs: Pairs, effort: Effort) -> Flags:
    if effort.pairs < _FEWEST_PAIRS or block.rows != effort.rows or not follows_from_ties(measure, block):
        return np.zeros(pairs.size, np.bool_)
    untied = measure.nearly_untied(block) & ~block.categorical
    return untied[pairs.x] & untied[pairs.y]


def shared_tally(measure: Measure, statistic: Floats, scheme: Scheme, effort: Effort) -> Tally:
    with _LOOKING_UP:
        simulation = _simulation(effort.job, effort.shared_draws(measure))
    null = simulation.result(measure, effort.rows, scheme)
    bars = bar_to_match(measure, effort.rows, statistic)
    hits = len(null) - null.searchsorted(bars)
    tail = log_tail(null[None], np.zeros(len(bars), np.int64), bars, measure.tail_root)
    tail = np.where(hits, 0.0, tail.clip(-scheme.log_order_count(effort.rows)))
    return Tally(hits, np.full(len(bars), len(null)), tail)


class _Simulation:
    """Every thread that needs the result works on it, until no part is left."""

    def __init__(self, draws: int) -> None:
        self._span = slice(0, draws)
        self._locks: dict[int, threading.Lock] = {}
        self._parts: dict[int, Floats] = {}
        self._sorted: Floats | None = None

    def result(self, measure: Measure, rows: int, scheme: Scheme) -> Floats:
        if self._sorted is not None:
            return self._sorted
        untied = Block.of_columns(np.tile(np.arange(1.0, rows + 1), (2, 1)))
        block, pair = to_permute(measure, untied, THE_PAIR, scheme)
        prepared, parts = measure.prepare(block), parts_of(self._span, rows, measure.nanoseconds(rows))

        def fill(wait: bool, part: slice) -> None:
            lock = self._locks.setdefault(part.start, threading.Lock())
            if lock.acquire(wait):
                try:
                    if part.start not in self._parts:
                        self._parts[part.start] = draw(measure, prepared, block, pair, scheme, part)[0]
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
