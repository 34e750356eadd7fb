"""More permutations for the pairs whose fate depends on them."""

from dataclasses import replace

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.inference.corrections import Corrected, Family, FamilyOptions
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Job

_DEEPER = 8
_TASK_NANOSECONDS, _TASK_ELEMENTS = 1e8, 4_000_000


def refine_pvalues(
    job: Job, dataset: Dataset, unsettled: PairScores, settled: Family, options: FamilyOptions, runner: Runner
) -> Corrected:
    """Update the unsettled pairs until the cut-off for a discovery lies within the simulated range.

    Few pairs need that when the cut-off is small, and little is needed when it is large. So it costs a
    few dozen permutations for each pair of the screen, and keeps discoveries from resting on extrapolation.
    """
    assert job.testing is not None
    block, wanted = dataset.block, 0
    while True:
        corrected = settled.corrected(options, unsettled.pvalue)
        needed = int(2 * (1 + job.either_way) / corrected.next_cutoff)
        drawn = unsettled.unsettled_after
        short = np.flatnonzero((drawn > 0) & (drawn < needed))
        if job.testing.n_resamples or wanted >= needed or not len(short):
            return corrected
        # The first round winsorises, which can help a measure of values without more permutations.
        redo_all = not wanted and not job.measure.rank_based
        wanted = min(max(wanted, int(drawn[short].min())) * _DEEPER, 2 * needed)
        deeper = replace(job, budget=replace(job.budget, wanted_draws=wanted))
        sizes, size_of = np.unique(unsettled.n[short], return_inverse=True)
        possible = np.array([deeper.budget.draws(job.measure, rows, block.widest) for rows in sizes.tolist()])
        chosen = short[redo_all | (drawn[short] < possible[size_of])]
        chosen = chosen[unsettled.n[chosen].argsort(kind="stable")]
        cost = job.measure.work(block.n_rows, block.widest) * wanted
        at_once = max(min(int(_TASK_NANOSECONDS / cost), _TASK_ELEMENTS // block.n_rows), 1)
        if not len(chosen):
            continue
        pairs = unsettled.pairs.take(chosen)
        unsettled.set_tests(chosen, runner.score_listed("Refining p-values", deeper, dataset, pairs, at_once))
