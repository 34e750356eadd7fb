"""Scoring a list of pairs, or a whole square of them, with progress."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.tile import Tile
from gsquared.inference.budget import PermutationBudget
from gsquared.measures.block import Block, Pairs, SparseBlock
from gsquared.measures.options import require_count
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.meter import metered
from gsquared.numerics.sorting import Sorted, sort_columns
from gsquared.screening.bands import plan_tiles
from gsquared.screening.cluster import Cluster
from gsquared.screening.executors import Executor, Threads
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.scoring import Job, score_pairs
from gsquared.screening.tiles import Tiling, regrouped
from gsquared.system.resources import usable_cores
from gsquared.tables.limits import how_many_fit

# Called with the name of a stage, the pairs that it has finished, and the pairs that it has in all.
Progress = Callable[[str, int, int], None]

_SORTED_AT_ONCE = 100_000
_BYTES_TO_SORT = 12  # for each value


def make_executor(n_jobs: int | None, client: Any = None) -> Executor:
    """For `n_jobs`, None and -1 mean every core that this job may use."""
    if client is not None:
        return Cluster(client)
    if n_jobs is None or n_jobs == -1:
        return Threads(usable_cores())
    require_count("n_jobs, unless it is None or -1 for every core,", n_jobs)
    return Threads(n_jobs)


def reporting(progress: Progress | bool) -> AbstractContextManager[Progress | None]:
    """What a `progress` argument stands for."""
    if progress is True:
        from gsquared.screening.progress import shown_progress

        return shown_progress()
    if progress and not callable(progress):
        raise TypeError(f"progress must be True, False or a function, not {progress!r}.")
    return nullcontext(progress or None)


@contextmanager
def single_stage(
    progress: Progress | bool, name: str, later_work: Callable[[], float] = float
) -> Iterator[None]:
    """Progress for one pair. `later_work` forecasts what the block does besides scoring and testing it."""
    if not progress:
        yield
        return
    with reporting(progress) as report, metered(later_work):
        assert report is not None
        report(name, 0, 1)
        yield
        report(name, 1, 1)


@dataclass(frozen=True)
class Runner:
    executor: Executor
    progress: Progress | None = None

    def report(self, stage: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(stage, done, total)

    def presort(self, job: Job, dataset: Dataset) -> None:
        """Sort each column once, rather than in every tile that uses it, if there is room."""
        block = dataset.block
        if (
            not (job.measure.sorts or job.testing or not dataset.design.independent)
            or block.known_order is not None
            or isinstance(block, SparseBlock)
        ):
            return
        if not how_many_fit(_BYTES_TO_SORT * block.values.size, 1):
            return
        whole = Sorted(np.empty(block.values.shape, np.int32), np.empty(block.values.shape))
        size = max(_SORTED_AT_ONCE // max(block.n_rows, 1), 1)

        def sort_some(values: Floats, first: int) -> None:
            some = slice(first, first + size)
            whole.order[some], whole.values[some] = sort_columns(values[some])

        local = self.executor if isinstance(self.executor, Threads) else Threads(1)
        list(local.map(sort_some, block.values, range(0, len(block.values), size)))
        block.known_order = whole

    def for_tiles(self, tiling: Tiling, block: Block) -> Executor:
        """The executor, holding no more tiles at once than fit in half of the free memory."""
        if not isinstance(self.executor, Threads):
            return self.executor
        threads = self.executor.count
        fitting = how_many_fit(tiling.bytes_each(block), threads)
        return self.executor if fitting == threads else replace(self.executor, most_at_once=max(fitting, 1))

    def score_listed(
        self, stage: str, job: Job, dataset: Dataset, pairs: Pairs, at_once: int, lags: Rows | None = None
    ) -> PairScores:
        """There must be at least one pair."""
        spans = (slice(first, first + at_once) for first in range(0, pairs.size, at_once))
        parts = ((pairs.take(span), None if lags is None else lags[span]) for span in spans)
        return PairScores.joined(list(self._score_parts(stage, job, dataset, parts, pairs.size)))

    def statistics(
        self, measure: Measure, dataset: Dataset, pairs: Pairs, lags: Rows, *, adjusted: bool = True
    ) -> Floats:
        """The statistics of any pairs, scored in an order that lets neighbours share their variables."""
        block, everything, result = dataset.block, range(dataset.block.size), np.empty(pairs.size)
        if not pairs.size:
            return result
        side = Tiling.plan(Tile(everything, everything), measure, block).height
        order = np.lexsort((pairs.y // side, pairs.x // side))
        job = Job(measure, PermutationBudget(pairs.size, block.n_rows), details=False, adjusted=adjusted)
        self.presort(job, dataset)
        at_once = side**2 if pairs.size > block.size**2 / 8 else side
        scores = self.score_listed(
            f"Scoring {measure.name}", job, dataset, pairs.take(order), at_once, lags[order]
        )
        result[order] = scores.statistic
        return result

    def square(self, measure: Measure, dataset: Dataset) -> Floats:
        """The statistic of each variable, as x, against each variable, as y."""
        block = dataset.block
        whole = Tile(range(block.size), range(block.size))

        def parts() -> Iterator[Pairs]:
            for tile in tiles.with_diagonal():
                yield tile.pairs(diagonal=True)
                if not measure.symmetric and tile.size:
                    yield tile.pairs().swapped()

        job = Job(measure, PermutationBudget(whole.size, block.n_rows), details=False)
        square = np.empty((block.size, block.size), order="F")  # as data frames hold their columns
        total = whole.size * (2 - measure.symmetric) + block.size
        self.presort(job, dataset)
        tiles = plan_tiles(measure, dataset, whole, tested=False)
        runner = replace(self, executor=self.for_tiles(tiles, block))
        unlagged = ((pairs, None) for pairs in regrouped(block, parts()))
        for scores in runner._score_parts("Scoring pairs", job, dataset, unlagged, total):
            square[scores.x, scores.y] = scores.statistic
            if measure.symmetric:
                square[scores.y, scores.x] = scores.statistic
        # Rounding can leave the diagonal just short of 1, which SciPy's distance matrices refuse.
        full = np.isclose(square.diagonal(), measure.bounds[1], *measure.rounding(block.n_rows))
        np.fill_diagonal(square, np.where(full, measure.bounds[1], square.diagonal()))
        return square

    def _score_parts(
        self, stage: str, job: Job, dataset: Dataset, parts: Iterable[tuple[Pairs, Rows | None]], total: int
    ) -> Iterator[PairScores]:
        done = 0
        self.report(stage, done, total)
        for scores in self.executor.map(_score_part, dataset, ((job, *part) for part in parts)):
            done += len(scores)
            self.report(stage, done, total)
            yield scores


def _score_part(dataset: Dataset, task: tuple[Job, Pairs, Rows | None]) -> PairScores:
    return score_pairs(task[0], dataset, task[1], task[2])
