"""How far one pair's statistic can be trusted: its confidence interval."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gsquared.inference.nulls import CircularShifts, Exchangeable, PermutationNull, Restricted
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.stepping import evaluate_in_steps, steps
from gsquared.measures.usability import objections
from gsquared.numerics.arrays import Floats

_HALVES = 200
_STRETCHES = 8  # a half of a series is half of these
# Bias is taken to shrink as n to this power. G-squared's penalty is near 0.6, and a lower power is safer.
_BIAS_RATE = 0.6


class ConfidenceInterval(NamedTuple):
    low: float
    high: float


def confidence_interval(
    measure: Measure, n_rows: int, statistic: float, halves: Floats, level: float
) -> ConfidenceInterval:
    """An interval for the large-sample value, from the statistics of random halves of the rows.

    Drawing without replacement makes no ties. Halves vary about their mean as much as whole samples
    vary about theirs, and how far their mean lies from the whole sample's value shows the bias.
    """
    if len(halves) < _HALVES // 10:
        return ConfidenceInterval(np.nan, np.nan)
    corrected = statistic + (statistic - halves.mean()) / (2**_BIAS_RATE - 1)
    # The statistic is skewed in small samples, where a normal margin alone covered only 90%.
    margin = ndtri((1 + level) / 2) * halves.std(ddof=1) * (1 + 2 / n_rows**0.5)
    ends = min(statistic, corrected) - margin, max(statistic, corrected) + margin
    return ConfidenceInterval(*np.clip(ends, *measure.bounds).tolist())


def halving(null: PermutationNull, n_rows: int) -> PermutationNull:
    """Permutations whose first halves keep whole subjects, blocks or stretches of a series together."""
    if isinstance(null, CircularShifts):
        return Restricted(null.seed, block_size=-(-n_rows // _STRETCHES))
    if isinstance(null, Restricted) and (null.block_size > 1 or null.subject is not None):
        return replace(null, strata=None)
    return Exchangeable(null.seed)


def half_sample_statistics(measure: Measure, block: Block, null: PermutationNull) -> np.ndarray:
    size = block.n_rows // 2
    if size < measure.min_rows:
        return np.empty(0)
    null = halving(null, block.n_rows)
    # Sorted rows give the same halves in any row order.
    values = block.values[:, np.lexsort(block.values)] if isinstance(null, Exchangeable) else block.values
    cost = measure.work(size, block.widest) + 100.0 * values.size
    count = _HALVES if cost < 2e7 else _HALVES // 4
    found = []
    for some in steps(count, cost):
        rows = null.permutations(block.n_rows, some.start, min(some.stop, count))[:, :size]
        starts = np.concatenate([[0], np.tile(block.widths, len(rows)).cumsum()])
        stacked = np.ascontiguousarray(values[:, rows].swapaxes(0, 1)).reshape(-1, size)
        halves, pairs = (
            Block(stacked, starts, np.tile(block.categorical, len(rows))),
            Pairs.consecutive(len(rows)),
        )
        if (usable := pairs.without(objections(measure, halves))).any():
            halves, pairs = halves.narrowed_to(pairs.take(usable))
            found.append(
                evaluate_in_steps(measure, measure.prepare(halves), size, pairs, None, block.widest)[:, 0]
            )
    return np.concatenate([np.empty(0), *found])
