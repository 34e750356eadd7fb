"""Permutation p-values, stopped early by the rule of Besag and Clifford (1991)."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gsquared.inference.arranging import with_levels_by_size
from gsquared.inference.budget import PermutationBudget
from gsquared.inference.nulls import PermutationNull
from gsquared.inference.options import MAX_RESAMPLES
from gsquared.inference.tails import log_floor, log_tail
from gsquared.measures.block import THE_PAIR, Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.stepping import evaluate_in_steps
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.compiler import kernel
from gsquared.numerics.meter import expect
from gsquared.numerics.sharing import shared_map

_ROUND = 16  # permutations come in multiples of this, which fills the vector lanes
_ROUND_NANOSECONDS = 3e5  # a shorter round would cost more to start than it saves
_PART_NANOSECONDS = 2e7
_ELEMENTS = 2_000_000  # in any one array of draws, orders or copied columns


class Tally(NamedTuple):
    """For each pair."""

    hits: Ints  # permutations that matched or beat the data
    draws: Ints  # permutations looked at
    log_tail: Floats  # the extrapolated log p-value if there were no hits; otherwise 0


def threshold_to_match(measure: Measure, rows: int, statistic: Floats) -> Floats:
    """The evidence that a permutation must reach. One that ties with the data, up to rounding, counts."""
    relative, absolute = measure.rounding(rows)
    evidence = measure.evidence(statistic)
    return evidence - relative * np.abs(evidence) - absolute


def simulate(measure: Measure, block: Block, null: PermutationNull, most: int = MAX_RESAMPLES) -> Floats:
    """The evidence under as many permutations of a block's one pair as its test may take."""
    count = min(
        null.n_resamples or PermutationBudget(1, block.n_rows).draws(measure, block.n_rows, block.widest),
        most,
    )
    block, pair = null.to_permute(measure, with_levels_by_size(measure, block), THE_PAIR)
    return draw(measure, measure.prepare(block), block, pair, null, slice(0, count))[0]


def tally(
    measure: Measure,
    block: Block,
    pairs: Pairs,
    thresholds: Floats,
    null: PermutationNull,
    most_draws: int,
    enough_hits: int,
) -> Tally:
    """Permute each pair until it has `enough_hits` or `most_draws`."""
    block = with_levels_by_size(measure, block)
    nulls, null_of = null.distinct(measure, block, pairs)
    result = Tally(np.zeros(pairs.size, np.int64), np.zeros(pairs.size, np.int64), np.zeros(pairs.size))
    cost = measure.work(block.n_rows, block.widest)
    expect(cost * most_draws * nulls.size)
    size = max(int(_ELEMENTS / max(most_draws, 4 * block.widest * block.n_rows, cost / 5)), 1)
    by_null = null_of.argsort(kind="stable")
    bounds = null_of[by_null].searchsorted(np.arange(0, nulls.size + size, size))
    for chunk, first in enumerate(range(0, nulls.size, size)):
        active = by_null[bounds[chunk] : bounds[chunk + 1]]
        local, local_nulls = null.to_permute(measure, block, nulls.take(slice(first, first + size)))
        prepared, local_null_of = measure.prepare(local), null_of - first
        draws = np.empty((local_nulls.size, most_draws))
        least = _ROUND_NANOSECONDS / (cost * local_nulls.size)
        for span in _rounds(most_draws, first=max(enough_hits, least)):
            needed = np.flatnonzero(np.bincount(local_null_of[active]))
            draws[needed, span] = draw(measure, prepared, local, local_nulls.take(needed), null, span)
            _count_hits(
                draws, local_null_of, thresholds, active, span.stop, enough_hits, result.hits, result.draws
            )
            active = active[result.hits[active] < enough_hits]
            if not len(active):
                break
        beyond = active[result.hits[active] == 0]
        if len(beyond) and null.n_resamples is None:
            needed, which = np.unique(local_null_of[beyond], return_inverse=True)
            result.log_tail[beyond] = np.maximum(
                log_tail(np.sort(draws[needed]), which, thresholds[beyond], measure.tail_root),
                log_floor(measure, block, pairs.take(beyond), most_draws),
            ).clip(-null.log_count(block.n_rows))
    return result


def parts_of(span: slice, rows: int, nanoseconds_each: float) -> list[slice]:
    """A span of permutations, in parts that take little memory and that threads can share."""
    size = max(min(_whole_rounds(_PART_NANOSECONDS / nanoseconds_each), _ELEMENTS // rows), 1)
    return [slice(first, min(first + size, span.stop)) for first in range(span.start, span.stop, size)]


def draw(
    measure: Measure, prepared: Any, block: Block, pairs: Pairs, null: PermutationNull, span: slice
) -> Floats:
    """The evidence of each pair under this span of the null's permutations."""

    def evaluate(part: slice) -> Floats:
        orders = null.permutations(block.n_rows, part.start, part.stop)
        return evaluate_in_steps(measure, prepared, block.n_rows, pairs, orders, block.widest)

    parts = parts_of(span, block.n_rows, measure.work(block.n_rows, block.widest) * pairs.size)
    return measure.evidence(np.concatenate(shared_map(evaluate, parts), axis=1))


def _rounds(count: int, first: float) -> Iterator[slice]:
    done = 0
    while done < count:
        size = min(_whole_rounds(max(first, done / 2)), count - done)
        yield slice(done, done + size)
        done += size


def _whole_rounds(draws: float) -> int:
    return math.ceil(draws / _ROUND) * _ROUND


@kernel
def _count_hits(
    draws: Floats,
    null_of: Ints,
    thresholds: Floats,
    active: Ints,
    drawn: int,
    enough: int,
    hits: Ints,
    seen: Ints,
) -> None:
    for pair in active:
        drawn_values, threshold, found, position = (
            draws[null_of[pair]],
            thresholds[pair],
            hits[pair],
            seen[pair],
        )
        while position < drawn and found < enough:
            found += not drawn_values[position] < threshold  # an undefined draw counts against the pair
            position += 1
        hits[pair], seen[pair] = found, position
