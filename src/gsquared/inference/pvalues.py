"""The p-value of each pair, by the cheapest method that holds for it."""

import math
from typing import NamedTuple

import numpy as np

from gsquared.inference.effort import LEAST_DRAWS, Effort
from gsquared.inference.permutation import Tally, bar_to_match, tally
from gsquared.inference.scheme import Scheme, all_orders
from gsquared.inference.shared_null import shared_tally, sharing_pairs
from gsquared.inference.tails import rows_to_pull_in
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.stepping import evaluate_in_steps, steps
from gsquared.measures.usability import objections
from gsquared.numerics.arrays import Codes, Flags, Floats, Ints

METHODS = ("table", "formula", "exact", "permutation", "extrapolated")
_EXACT, _PERMUTATION, _EXTRAPOLATED = map(METHODS.index, ("exact", "permutation", "extrapolated"))
_SMALLEST = 1e-300
_MOST_ROWS_TO_ENUMERATE = 7
_BEYOND_DOUBT = 1e-12  # more permutations could only make such a p-value smaller still
_SETTLED_HITS = 3
_FEW_PAIRS = 1000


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
        if shared.any() and (shared := shared & sharing_pairs(measure, block, pairs, effort)).any():
            _record(result, shared, shared_tally(measure, statistic[shared], scheme, effort), None)
    if not len(own := np.flatnonzero(np.isnan(result.pvalue))):
        return result

    # A large screen comes back for the pairs that need a smaller p-value.
    thorough = effort.wanted_draws > 0 or effort.pairs <= _FEW_PAIRS

    def permute(which: Ints, draws: int, enough: int) -> None:
        bars = bar_to_match(measure, block.rows, statistic[which])
        counted = tally(measure, block, pairs.take(which), bars, scheme, draws, enough)
        stuck = (counted.hits == 0) & (counted.log_tail == 0)
        if thorough and not scheme.n_resamples and not measure.rank_based and stuck.any():
            counted.log_tail[stuck] = _log_tail_without_outliers(
                measure, block, pairs.take(which[stuck]), scheme
            )
        _record(result, which, counted, enough)

    if scheme.n_resamples:
        permute(own, scheme.n_resamples, scheme.n_resamples + 1)
        return result
    draws = effort.draws(measure, block.rows, block.widest)
    if draws >= 4 * LEAST_DRAWS and not effort.wanted_draws:
        permute(own, LEAST_DRAWS, 1)
        own = own[result.pvalue[own] > _BEYOND_DOUBT]
    if len(own):
        permute(own, draws, effort.hits(measure, block.rows, block.widest))
    return result


def _log_tail_without_outliers(measure: Measure, block: Block, pairs: Pairs, scheme: Scheme) -> Floats:
    """Two outliers in one row can beat any number of permutations, but not once they are pulled in.

    So where the draws are too few to extend the data's own tail, the same test of such data may stand in.
    Both are tests of independence, and this one counts only below the least p-value that the draws can give.
    """
    block, pairs = block.narrowed_to(pairs)
    block, tails = block.clipped(rows_to_pull_in(block.rows, LEAST_DRAWS)), np.zeros(pairs.size)
    if (usable := pairs.without(objections(measure, block))).any():
        block, pairs = block.narrowed_to(pairs.take(usable))
        statistic = evaluate_in_steps(measure, measure.prepare(block), block.rows, pairs, None, block.widest)
        bars = bar_to_match(measure, block.rows, statistic[:, 0])
        tails[usable] = tally(measure, block, pairs, bars, scheme, LEAST_DRAWS, 1).log_tail
    return tails


def _record(result: PValues, which: Flags | Ints, counted: Tally, enough: int | None) -> None:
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
