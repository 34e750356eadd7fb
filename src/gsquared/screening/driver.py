"""Every tile, reduced as it finishes; then the q-values; then the pairs that pass the filter."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.tile import Tile
from gsquared.inference.corrections import Corrected, Family, FamilyOptions
from gsquared.measures.block import Pairs
from gsquared.screening.bands import plan_tiles
from gsquared.screening.checkpoint import open_checkpoint
from gsquared.screening.pair_scores import PairScores, gathered
from gsquared.screening.pruning import Threshold, TopKPruner
from gsquared.screening.refining import refine_pvalues
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Job
from gsquared.screening.selection import TileFilter
from gsquared.screening.sieve import with_sieve
from gsquared.screening.store import Store
from gsquared.screening.tile_results import TileResult, TileTask, score_tile
from gsquared.screening.tiles import Tiling, regrouped

_PAIRS_AT_ONCE = 500_000


class Totals(NamedTuple):
    """Over all the pairs, kept or not."""

    pairs: int
    scored: int
    discoveries: int
    plain_discoveries: int  # if the rows were independent


@contextmanager
def scored_tiles(
    job: Job,
    dataset: Dataset,
    keep: TileFilter,
    family: FamilyOptions,
    runner: Runner,
    checkpoint: Path | None,
) -> Iterator[tuple[Iterator[PairScores], Totals]]:
    """The pairs that the filter keeps, in at least one unranked part, to be read inside the context."""
    runner.presort(job, dataset)
    if job.testing:
        dataset.diagnosis  # noqa: B018  (made here, it travels to the workers with the dataset)
    keep = with_sieve(keep, job, dataset, runner)
    tiling = plan_tiles(
        job.measure, dataset, dataset.whole, tested=job.testing is not None, sifted=bool(keep.sieve_level)
    )
    store, tiling = (
        open_checkpoint(checkpoint, job, dataset, keep, tiling) if checkpoint else (Store(), tiling)
    )
    with store:
        seen = ScreenAccumulator(job, keep)
        _score_tiles(job, dataset, tiling, keep, runner, store, seen)
        refined = PairScores.joined(seen.unsettled)
        refined = refined.take(refined.identities.argsort())
        corrected = (
            refine_pvalues(job, dataset, refined, seen.family, family, runner) if job.testing else None
        )
        parts = (_finished(part, refined, corrected, keep) for part in gathered(store, _PAIRS_AT_ONCE))
        found = plain = corrected.discoveries if corrected else 0
        if job.testing and dataset.diagnosis.structured:
            plain = seen.plain_family.corrected(family, refined.plain_pvalue).discoveries
        yield parts, Totals(seen.n_pairs, seen.n_scored, found, plain)


class ScreenAccumulator:
    """What must be remembered of every tile. The order in which they come does not matter."""

    def __init__(self, job: Job, keep: TileFilter) -> None:
        self._keep = keep
        self._pruner = TopKPruner(keep.depth) if keep.depth else None
        self.family, self.plain_family = Family(job.budget.pairs), Family(job.budget.pairs)
        self.unsettled = [PairScores.blank(Pairs.consecutive(0), {})]
        self.n_pairs = self.n_scored = 0

    @property
    def thresholds(self) -> tuple[Threshold, ...]:
        return self._pruner.thresholds if self._pruner else ()

    def add(self, tile: TileResult) -> None:
        scores = tile.scores
        self.n_pairs += tile.n_pairs
        self.n_scored += tile.n_scored
        self.family.add(tile.settled)
        if tile.plain:
            self.plain_family.add(tile.plain)
        if (unsettled := scores.unsettled).any():
            self.unsettled.append(replace(scores, details={}).take(np.flatnonzero(unsettled)))
        if self._pruner:
            counted = ~unsettled & self._keep.passes(scores, scores.pvalue)
            self._pruner.add(self._keep.ranking.key(scores), scores.pvalue, counted)


def _score_tiles(
    job: Job,
    dataset: Dataset,
    tiling: Tiling,
    keep: TileFilter,
    runner: Runner,
    store: Store,
    seen: ScreenAccumulator,
) -> None:
    block, recovered = dataset.block, set()
    for number, _ in enumerate(tiling):
        if tile := store.recover(number):
            seen.add(tile)
            recovered.add(number)
    lots: Iterable[Tile | Pairs] = (
        tiling if block.present is None else regrouped(block, map(Tile.pairs, tiling))
    )
    # Each task is made as late as can be, so that it carries the latest thresholds.
    tasks = (
        TileTask(number, lot, job, keep, seen.thresholds)
        for number, lot in enumerate(lots)
        if number not in recovered
    )
    before = seen.n_pairs
    runner.report("Scoring pairs", 0, tiling.whole.size - before)
    for tile in runner.for_tiles(tiling, block).map(score_tile, dataset, tasks):
        store.add(tile)
        seen.add(tile)
        runner.report("Scoring pairs", seen.n_pairs - before, tiling.whole.size - before)


def _finished(
    scores: PairScores, refined: PairScores, corrected: Corrected | None, keep: TileFilter
) -> PairScores:
    if corrected:
        rows = np.flatnonzero(scores.unsettled)
        scores.set_tests(rows, refined.take(refined.identities.searchsorted(scores.identities[rows])))
        scores.qvalue = corrected.qvalues_of(scores.pvalue)
    return scores.take(keep.passes(scores, scores.qvalue) | keep.spares(scores.qvalue))
