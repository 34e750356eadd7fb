"""A whole screen: every tile, then more permutations for the pairs whose fate depends on them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from gsquared.inference.corrections import DISCOVERY_LEVEL, Correction, adjusted, next_cutoff
from gsquared.inference.effort import Effort
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats
from gsquared.numerics.sorting import Sorted, sort_columns
from gsquared.screening.scoring import Job, Scores, blank_scores, joined, score_pairs
from gsquared.screening.threads import map_on_threads
from gsquared.screening.tiles import Tile, Tiling

# Called with the name of a stage, the pairs that it has finished, and the pairs that it has in all.
Progress = Callable[[str, int, int], None]

_SORTED_AT_ONCE = 100_000
_DEEPER = 8


@dataclass(frozen=True)
class Runner:
    threads: int
    progress: Progress | None = None

    def score(self, stage: str, job: Job, block: Block, parts: Iterable[Pairs], total: int) -> Scores:
        results, done = [blank_scores(job, Pairs.consecutive(0))], 0
        self._report(stage, done, total)
        for scores in map_on_threads(lambda pairs: score_pairs(job, block, pairs), parts, self.threads):
            results.append(scores)
            done += len(scores["n"])
            self._report(stage, done, total)
        return joined(results)

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(stage, done, total)


def score_all(job: Job, block: Block, whole: Tile, runner: Runner) -> Scores:
    parts = (tile.pairs() for tile in _tiles(job.measure, block, whole, runner))
    return runner.score("Scoring pairs", job, block, parts, whole.size)


def score_square(measure: Measure, block: Block, runner: Runner) -> Floats:
    """The statistic of each variable, as x, against each variable, as y."""
    whole = Tile(range(block.size), range(block.size))
    tiles, diagonal = _tiles(measure, block, whole, runner), np.arange(block.size)

    def parts() -> Iterator[Pairs]:
        for tile in tiles:
            yield (pairs := tile.pairs())
            if not measure.symmetric:
                yield pairs.swapped()
        for first in range(0, block.size, 2 * tiles.height):
            yield Pairs(diagonal, diagonal).take(slice(first, first + 2 * tiles.height))

    job = Job(measure, Effort(whole.size, block.rows), details=False)
    scores = runner.score(
        "Scoring pairs", job, block, parts(), whole.size * (2 - measure.symmetric) + block.size
    )
    square = np.empty((block.size, block.size))
    square[scores["y"], scores["x"]] = scores["statistic"]
    square[scores["x"], scores["y"]] = scores["statistic"]
    return square


def _tiles(measure: Measure, block: Block, whole: Tile, runner: Runner) -> Tiling:
    if measure.sorts and block.known_order is None:
        _sort(block, runner.threads)
    return Tiling.plan(whole, measure, block)


def add_qvalues(job: Job, block: Block, scores: Scores, correction: Correction, runner: Runner) -> None:
    """Correct the p-values, first permuting until the cut-off for a discovery is within the simulated range.

    Few pairs need that when the cut-off is small, and little is needed when it is large. So it costs a
    few dozen permutations for each pair of the screen, and no discovery rests on extrapolation alone.
    """
    assert job.scheme is not None
    wanted = 0
    while True:
        scores["qvalue"] = adjusted(scores["pvalue"], correction)
        unsettled = np.flatnonzero(scores["unsettled_after"])
        if job.scheme.n_resamples or not len(unsettled):
            return
        tests = int(np.count_nonzero(~np.isnan(scores["pvalue"])))
        discoveries = int(np.count_nonzero(scores["qvalue"] <= DISCOVERY_LEVEL))
        needed = int(2 * (1 + job.either_way) / next_cutoff(discoveries, tests, correction))
        drawn = scores["unsettled_after"][unsettled]
        if wanted >= needed or drawn.min() >= needed:
            return
        wanted = min(max(wanted, int(drawn.min())) * _DEEPER, 2 * needed)
        deeper = replace(job, effort=replace(job.effort, wanted_draws=wanted))
        sizes, size_of = np.unique(scores["n"][unsettled], return_inverse=True)
        possible = np.array([deeper.effort.draws(job.measure, rows) for rows in sizes.tolist()])
        _rescore(deeper, block, scores, unsettled[(drawn < needed) & (drawn < possible[size_of])], runner)


def _rescore(job: Job, block: Block, scores: Scores, chosen: np.ndarray, runner: Runner) -> None:
    chosen = chosen[scores["n"][chosen].argsort(kind="stable")]
    pairs = Pairs(scores["x"][chosen], scores["y"][chosen])
    size = max(int(5e8 / (job.measure.nanoseconds(block.rows) * job.effort.wanted_draws)), 1)
    size = min(size, max(4_000_000 // block.rows, 1))
    parts = (pairs.take(slice(first, first + size)) for first in range(0, pairs.size, size))
    again = runner.score("Refining p-values", job, block, parts, pairs.size)
    for name in "pvalue", "method", "unsettled_after":
        scores[name][chosen] = again[name]


def _sort(block: Block, threads: int) -> None:
    whole = Sorted(np.empty(block.values.shape, np.int32), np.empty(block.values.shape))
    size = max(_SORTED_AT_ONCE // max(block.rows, 1), 1)

    def sort_some(first: int) -> None:
        some = slice(first, first + size)
        whole.order[some], whole.values[some] = sort_columns(block.values[some])

    list(map_on_threads(sort_some, range(0, len(block.values), size), threads))
    block.known_order = whole
