"""The one function that every tile goes through, and what is left of the tile afterwards."""

from typing import NamedTuple

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.tile import Tile
from gsquared.inference.corrections import Counted, count_pvalues
from gsquared.measures.block import Pairs
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.pruning import Threshold, TopKPruner, outranked
from gsquared.screening.scoring import Job, score_pairs
from gsquared.screening.selection import TileFilter
from gsquared.screening.sieve import sifted


class TileTask(NamedTuple):
    number: int
    pairs: Tile | Pairs  # a tile is the shorter message to a cluster
    job: Job
    keep: TileFilter
    thresholds: tuple[Threshold, ...]


class TileResult(NamedTuple):
    number: int
    n_pairs: int
    n_scored: int
    settled: Counted  # every final p-value of the tile, kept or not
    plain: Counted | None  # where the rows have structure: every p-value if they had none
    scores: PairScores  # the pairs that may be wanted, and all whose p-value may yet change


def score_tile(dataset: Dataset, task: TileTask) -> TileResult:
    job, keep = task.job, task.keep
    pairs, rough = task.pairs.pairs() if isinstance(task.pairs, Tile) else task.pairs, np.empty(0)
    if keep.sieve_level:
        pairs, rough = sifted(job.measure, dataset, pairs, keep.sieve_level)
    scores = score_pairs(job, dataset, pairs)
    scored, unsettled = scores.scored, scores.unsettled
    final = np.append(scores.pvalue[scored & ~unsettled], rough) if job.testing else np.empty(0)
    structured = job.testing and dataset.diagnosis.structured
    plain = count_pvalues(scores.plain_pvalue[scored & ~unsettled], job.budget.pairs) if structured else None
    wanted = keep.passes(scores, scores.pvalue)
    if keep.depth:
        key = keep.ranking.key(scores)
        # Many tiles are under way before the first thresholds are known.
        thresholds = (
            task.thresholds or TopKPruner(keep.depth).add(key, scores.pvalue, wanted & ~unsettled).thresholds
        )
        wanted &= ~outranked(key, scores.pvalue, thresholds)
    kept = scores.take(wanted | unsettled | keep.spares(scores.pvalue))
    n_pairs, n_scored = len(scores) + len(rough), int(scored.sum()) + len(rough)
    return TileResult(task.number, n_pairs, n_scored, count_pvalues(final, job.budget.pairs), plain, kept)
