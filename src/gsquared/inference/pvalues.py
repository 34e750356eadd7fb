"""The p-value of each pair, by the cheapest method that holds for it."""

import math
import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gsquared.inference.effort import Effort
from gsquared.inference.nulls import follows_from_ties
from gsquared.inference.permutation import Tally, bar_to_match, simulate, tally
from gsquared.inference.scheme import Scheme, all_orders
from gsquared.inference.tails import log_tail
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.stepping import evaluate_in_steps, steps
from gsquared.numerics.arrays import Codes, Flags, Floats, Ints

METHODS = ("table", "formula", "exact", "permutation", "extrapolated")
_EXACT, _PERMUTATION, _EXTRAPOLATED = map(METHODS.index, ("exact", "permutation", "extrapolated"))
_SMALLEST = 1e-300
_MOST_ROWS_TO_ENUMERATE = 7
_FEWEST_PAIRS_TO_SHARE = 16
_SETTLED_HITS = 3


class PValues(NamedTuple):
    pvalue: Floats
    method: Codes  # an index into METHODS
    # Where more permutations could lower the p-value much: how many there were. Elsewhere 0.
    unsettled_after: Ints


def pvalues(
    measure: Measure, block: Block, pairs: Pairs, statistic: Floats, scheme: Scheme, effort: Effort
) -> PValues:
    size = pairs.size
    result = PValues(np.full(size, np.nan), np.empty(size, np.uint8), np.zeros(size, np.int64))
    if scheme.exchangeable and scheme.n_resamples is None:
        if block.rows <= _MOST_ROWS_TO_ENUMERATE:
            result.pvalue[:], result.method[:] = _enumerated(measure, block, pairs, statistic), _EXACT
            return result
        least = max(math.exp(-scheme.log_order_count(block.rows)), _SMALLEST)
        result.pvalue[:] = measure.known_pvalues(block, pairs, statistic).clip(least, 1)
        result.method[:] = METHODS.index(measure.known_null)
        shared = np.isnan(result.pvalue)
        if shared.any() and (shared := shared & _share_untied_null(measure, block, pairs, effort)).any():
            counted = _against_untied_null(measure, statistic[shared], scheme, effort)
            _record(result, shared, counted, None)
    if (own := np.isnan(result.pvalue)).any():
        draws = scheme.n_resamples or effort.draws(measure, block.rows, block.widest)
        enough = draws + 1 if scheme.n_resamples else effort.hits(measure, block.rows, block.widest)
        bars = bar_to_match(measure, block.rows, statistic[own])
        _record(result, own, tally(measure, block, pairs.take(own), bars, scheme, draws, enough), enough)
    return result


def _record(result: PValues, which: Flags, counted: Tally, enough: int | None) -> None:
    hits, draws, tail = counted
    plain = np.where(hits == enough, hits / draws, (1 + hits) / (1 + draws))
    extended = np.exp(tail.clip(math.log(_SMALLEST), 0))
    result.pvalue[which] = np.minimum(plain, extended)
    result.method[which] = np.where(extended < plain, _EXTRAPOLATED, _PERMUTATION)
    result.unsettled_after[which] = np.where(hits < _SETTLED_HITS, draws, 0)


def _enumerated(measure: Measure, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
    orders, prepared = all_orders(block.rows), measure.prepare(block)
    bars = bar_to_match(measure, block.rows, statistic)
    hits = np.empty(pairs.size)
    for some in steps(pairs.size, measure.work(block.rows, block.widest) * len(orders)):
        draws = measure.evidence(evaluate_in_steps(measure, prepared, block.rows, pairs.take(some), orders))
        hits[some] = (~(draws < bars[some, None])).sum(axis=1)
    return np.maximum(hits, 1) / len(orders)


def _share_untied_null(measure: Measure, block: Block, pairs: Pairs, effort: Effort) -> Flags:
    if (
        effort.pairs < _FEWEST_PAIRS_TO_SHARE
        or block.rows != effort.rows
        or not follows_from_ties(measure, block)
    ):
        return np.zeros(pairs.size, np.bool_)
    untied = measure.nearly_untied(block) & ~block.categorical
    return untied[pairs.x] & untied[pairs.y]


def _against_untied_null(measure: Measure, statistic: Floats, scheme: Scheme, effort: Effort) -> Tally:
    with _SIMULATING:
        null = _untied_null(measure, effort.rows, scheme, effort.shared_draws(measure))
    bars = bar_to_match(measure, effort.rows, statistic)
    hits = len(null) - null.searchsorted(bars)
    tail = log_tail(null[None], np.zeros(len(bars), np.int64), bars, measure.tail_root)
    tail = np.where(hits, 0.0, tail.clip(-scheme.log_order_count(effort.rows)))
    return Tally(hits, np.full(len(bars), len(null)), tail)


# Threads wait for the first to finish, rather than each running the same simulation.
_SIMULATING = threading.Lock()


@lru_cache(maxsize=4)
def _untied_null(measure: Measure, rows: int, scheme: Scheme, draws: int) -> Floats:
    block = Block.of_columns(np.tile(np.arange(float(rows)), (2, 1)))
    return np.sort(simulate(measure, block, Pairs.consecutive(1), scheme, draws))
