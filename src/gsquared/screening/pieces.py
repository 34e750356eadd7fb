"""The one function that every tile goes through, and what is left of the tile afterwards."""

from typing import NamedTuple

import numpy as np

from gsquared.inference.corrections import Counted, count_pvalues
from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Flags
from gsquared.screening.scoring import Job, Scores, rows_of, score_pairs
from gsquared.screening.selection import Bar, Keep, outranked, own_bars
from gsquared.screening.tiles import Tile


class TileTask(NamedTuple):
    number: int
    pairs: Tile | Pairs  # a tile is the shorter message to a cluster
    job: Job
    keep: Keep
    bars: tuple[Bar, ...]


class Piece(NamedTuple):
    number: int
    pairs: int
    scored: int
    settled: Counted  # every final p-value of the tile, kept or not
    scores: Scores  # the pairs that may be wanted, and all whose p-value may yet change


def score_tile(block: Block, task: TileTask) -> Piece:
    job = task.job
    scores = score_pairs(job, block, task.pairs.pairs() if isinstance(task.pairs, Tile) else task.pairs)
    scored, open_ = ~np.isnan(scores["statistic"]), unsettled(scores)
    settled = count_pvalues(
        scores["pvalue"][scored & ~open_] if job.scheme else np.empty(0), job.effort.pairs
    )
    wanted = task.keep.passes(job.measure, scores, scores.get("pvalue"))
    if task.keep.top:
        # Many tiles are under way before the first bars are known.
        bars = task.bars or own_bars(job.measure, scores, wanted & ~open_, task.keep.top)
        wanted &= ~outranked(job.measure, scores, bars)
    return Piece(task.number, len(scored), int(scored.sum()), settled, rows_of(scores, wanted | open_))


def unsettled(scores: Scores) -> Flags:
    return scores["unsettled_after"] > 0 if "pvalue" in scores else np.zeros(len(scores["n"]), np.bool_)
