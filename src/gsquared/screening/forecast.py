"""Roughly the most work that a pair will take, for the time remaining. No result depends on it."""

from gsquared.inference.budget import PermutationBudget
from gsquared.inference.options import NullOptions
from gsquared.measures.block import Block
from gsquared.measures.protocol import Measure

_SHARING_FROM = 16  # pairs
_HALF_SAMPLES = 50


def work_of_pair(
    measure: Measure, block: Block, testing: NullOptions | None, budget: PermutationBudget
) -> float:
    """Where ties or the rows' structure call for more permutations, the task says so when it finds out."""
    draws: float
    if testing and testing.n_resamples:
        draws = testing.n_resamples
    elif not testing or type(measure).known_pvalues is not Measure.known_pvalues:
        draws = 0
    elif measure.rank_based and budget.pairs >= _SHARING_FROM:
        draws = budget.shared_draws(measure) / budget.pairs
    else:
        draws = budget.draws(measure, block.n_rows, block.widest)
    return (1 + draws) * measure.work(block.n_rows, block.widest)


def work_of_intervals(measure: Measure, block: Block, testing: NullOptions) -> float:
    """For one pair's chance level and confidence interval."""
    rows, width = max(block.n_rows, 2), block.widest
    draws = testing.n_resamples or PermutationBudget(1, rows).draws(measure, rows, width)
    return draws * measure.work(rows, width) + measure.converges * _HALF_SAMPLES * measure.work(
        rows // 2, width
    )
