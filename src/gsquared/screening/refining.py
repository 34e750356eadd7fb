"""More permutations for the pairs whose fate depends on them."""

from dataclasses import replace

import numpy as np

from gsquared.inference.corrections import Corrected, Correction, Family
from gsquared.measures.block import Block, Pairs
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Job, Scores

REFINED = "pvalue", "method"
_DEEPER = 8
_TASK_NANOSECONDS, _TASK_ELEMENTS = 1e8, 4_000_000


def refine(
    job: Job, block: Block, open_: Scores, family: Family, correction: Correction, runner: Runner
) -> Corrected:
    """Permute the unsettled pairs until the cut-off for a discovery lies within the simulated range.

    Few pairs need that when the cut-off is small, and little is needed when it is large. So it costs a
    few dozen permutations for each pair of the screen, and keeps discoveries from resting on extrapolation.
    """
    assert job.scheme is not None
    wanted = 0
    while True:
        corrected = family.corrected(correction, open_["pvalue"])
        needed = int(2 * (1 + job.either_way) / corrected.next_cutoff)
        drawn = open_["unsettled_after"]
        short = np.flatnonzero((drawn > 0) & (drawn < needed))
        if job.scheme.n_resamples or wanted >= needed or not len(short):
            return corrected
        # The first round pulls in outliers, which can help a measure of values without more permutations.
        redo_all = not wanted and not job.measure.rank_based
        wanted = min(max(wanted, int(drawn[short].min())) * _DEEPER, 2 * needed)
        deeper = replace(job, effort=replace(job.effort, wanted_draws=wanted))
        sizes, size_of = np.unique(open_["n"][short], return_inverse=True)
        possible = np.array([deeper.effort.draws(job.measure, rows, block.widest) for rows in sizes.tolist()])
        chosen = short[redo_all | (drawn[short] < possible[size_of])]
        chosen = chosen[open_["n"][chosen].argsort(kind="stable")]
        cost = job.measure.work(block.rows, block.widest) * wanted
        at_once = max(min(int(_TASK_NANOSECONDS / cost), _TASK_ELEMENTS // block.rows), 1)
        pairs = Pairs(open_["x"][chosen], open_["y"][chosen])
        again = runner.score_listed("Refining p-values", deeper, block, pairs, at_once)
        for name in *REFINED, "unsettled_after":
            open_[name][chosen] = again[name]
