"""The p-value of each pair, by the cheapest method that holds for it."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from gsquared.inference.budget import LEAST_DRAWS, PermutationBudget
from gsquared.inference.nulls import Exchangeable, PermutationNull
from gsquared.inference.permutation import Tally, tally, threshold_to_match
from gsquared.inference.shared_null import shared_tally, sharing_pairs
from gsquared.inference.tails import rows_to_winsorise
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.stepping import evaluate_in_steps, steps
from gsquared.measures.usability import objections
from gsquared.numerics.arrays import Codes, Flags, Floats, Ints

METHODS = ("table", "formula", "exact", "permutation", "extrapolated", "score test", "moments")
SCORE_TEST = METHODS.index("score test")
_MOMENTS = METHODS.index("moments")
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
    measure: Measure,
    block: Block,
    pairs: Pairs,
    statistic: Floats,
    null: PermutationNull,
    budget: PermutationBudget,
) -> PValues:
    size = pairs.size
    result = PValues(np.full(size, np.nan), np.empty(size, np.uint8), np.zeros(size, np.int64))
    if isinstance(null, Exchangeable) and null.n_resamples is None:
        if block.n_rows <= _MOST_ROWS_TO_ENUMERATE:
            result.pvalue[:], result.method[:] = _enumerated(measure, block, pairs, statistic), _EXACT
            return result
        least = max(math.exp(-null.log_count(block.n_rows)), _SMALLEST)
        result.pvalue[:] = measure.known_pvalues(block, pairs, statistic).clip(least, 1)
        result.method[:] = METHODS.index(measure.known_null)
        if len(left := np.flatnonzero(np.isnan(result.pvalue))):
            result.pvalue[left] = measure.tied_pvalues(block, pairs.take(left), statistic[left]).clip(
                least, 1
            )
            result.method[left] = _MOMENTS
        shared = np.isnan(result.pvalue)
        if shared.any() and (shared := shared & sharing_pairs(measure, block, pairs, budget)).any():
            _record(result, shared, shared_tally(measure, statistic[shared], null, budget), None)
    if not len(own := np.flatnonzero(np.isnan(result.pvalue))):
        return result

    # A large screen comes back for the pairs that need a smaller p-value.
    thorough = budget.wanted_draws > 0 or budget.pairs <= _FEW_PAIRS

    def permute(which: Ints, draws: int, enough: int) -> None:
        thresholds = threshold_to_match(measure, block.n_rows, statistic[which])
        counted = tally(measure, block, pairs.take(which), thresholds, null, draws, enough)
        stuck = (counted.hits == 0) & (counted.log_tail == 0)
        if thorough and not null.n_resamples and not measure.rank_based and stuck.any():
            counted.log_tail[stuck] = _winsorised_log_tail(measure, block, pairs.take(which[stuck]), null)
        _record(result, which, counted, enough)

    if null.n_resamples:
        permute(own, null.n_resamples, null.n_resamples + 1)
        return result
    draws = budget.draws(measure, block.n_rows, block.widest)
    if draws >= 4 * LEAST_DRAWS and not budget.wanted_draws:
        permute(own, LEAST_DRAWS, 1)
        own = own[result.pvalue[own] > _BEYOND_DOUBT]
    if len(own):
        permute(own, draws, budget.hits(measure, block.n_rows, block.widest))
    return result


def _winsorised_log_tail(measure: Measure, block: Block, pairs: Pairs, null: PermutationNull) -> Floats:
    """The extrapolated log p-value of the winsorised pair, where the pair's own tail cannot be extended.

    Two outliers in one row can beat any number of permutations, but not once they are winsorised. This is
    also a test of independence, and it counts only below the least p-value that the draws can give.
    """
    block, pairs = block.narrowed_to(pairs)
    block, tails = block.winsorised(rows_to_winsorise(block.n_rows, LEAST_DRAWS)), np.zeros(pairs.size)
    if (usable := pairs.without(objections(measure, block))).any():
        block, pairs = block.narrowed_to(pairs.take(usable))
        statistic = evaluate_in_steps(
            measure, measure.prepare(block), block.n_rows, pairs, None, block.widest
        )
        thresholds = threshold_to_match(measure, block.n_rows, statistic[:, 0])
        tails[usable] = tally(measure, block, pairs, thresholds, null, LEAST_DRAWS, 1).log_tail
    return tails


def _record(result: PValues, which: Flags | Ints, counted: Tally, enough: int | None) -> None:
    hits, draws, tail = counted
    plain = np.where(hits == enough, hits / draws, (1 + hits) / (1 + draws))
    extended = np.exp(tail.clip(math.log(_SMALLEST), 0))
    result.pvalue[which] = np.minimum(plain, extended)
    result.method[which] = np.where(extended < plain, _EXTRAPOLATED, _PERMUTATION)
    result.unsettled_after[which] = np.where(hits < _SETTLED_HITS, draws, 0)


def _enumerated(measure: Measure, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
    orders = np.array(list(itertools.permutations(range(block.n_rows))), np.int32)
    prepared = measure.prepare(block)
    thresholds = threshold_to_match(measure, block.n_rows, statistic)
    hits = np.empty(pairs.size)
    for some in steps(pairs.size, measure.work(block.n_rows, block.widest) * len(orders)):
        draws = measure.evidence(evaluate_in_steps(measure, prepared, block.n_rows, pairs.take(some), orders))
        hits[some] = (~(draws < thresholds[some, None])).sum(axis=1)
    return np.maximum(hits, 1) / len(orders)
