"""A whole screen. Python, the command line, the report and scikit-learn all come through here."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from gsquared.dataset.dataset import Dataset
from gsquared.inference.budget import PermutationBudget
from gsquared.inference.nulls import check_permutable
from gsquared.io.writing import atomic_path, temporary_folder, write_table
from gsquared.messages import Option
from gsquared.screening.conditioning import check_measure
from gsquared.screening.driver import scored_tiles
from gsquared.screening.explaining import explained, with_one_way, with_pairwise
from gsquared.screening.frames import as_frame, statistic_of
from gsquared.screening.options import Destinations, ScreenOptions
from gsquared.screening.overview import Overview
from gsquared.screening.pair_scores import PairScores, gathered
from gsquared.screening.ranking import capped
from gsquared.screening.refusals import check_rows
from gsquared.screening.result import ScreenResult
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Job
from gsquared.screening.selection import TileFilter, of_shapes
from gsquared.screening.validation import validate_measure
from gsquared.tables.limits import check_memory

# A Parquet file of more pairs than this is written as it comes, unranked.
MOST_RANKED_IN_PARQUET = 2_000_000
MOST_RELATED = 50_000  # discoveries that are kept beside an overview, for a report
_BYTES_PER_PAIR = 400
_NOWHERE = Destinations()


def run_screen(
    dataset: Dataset, options: ScreenOptions, runner: Runner, destinations: Destinations = _NOWHERE
) -> ScreenResult:
    check_rows(options.measure, dataset.block)
    for measure in options.measures:
        check_measure(measure, dataset, options.testing)
    if options.testing:
        check_permutable(dataset.design, options.testing, dataset.n_rows)
    measures = tuple(
        validate_measure(each, dataset.block, dataset.whole.sample()) for each in options.measures
    )
    return _Screen(dataset, replace(options, measures=measures), runner, destinations).run()


def completed(dataset: Dataset, options: ScreenOptions, scores: PairScores, runner: Runner) -> PairScores:
    """With every column that the user will see."""
    measure, alpha, scores = (
        options.measure,
        options.family.alpha,
        _explained(dataset, options, scores, runner),
    )
    if options.explain:
        scores = with_pairwise(measure, dataset, scores, alpha, runner)
        if dataset.target is not None and options.testing:
            scores = with_one_way(measure, dataset, scores, alpha, runner)
    others = {
        statistic_of(place): runner.statistics(other, dataset, scores.pairs, scores.lag)
        for place, other in enumerate(options.measures[1:], 1)
    }
    return replace(scores, details=scores.details | others)


def _explained(dataset: Dataset, options: ScreenOptions, scores: PairScores, runner: Runner) -> PairScores:
    if not (options.explain and options.testing):
        return scores
    return explained(options.measure, dataset, scores, options.family.alpha, runner)


@dataclass(frozen=True)
class _Screen:
    dataset: Dataset
    options: ScreenOptions
    runner: Runner
    destinations: Destinations
    _related: list[PairScores] = field(default_factory=list)

    def run(self) -> ScreenResult:
        dataset, options, whole = self.dataset, self.options, self.dataset.whole
        measure, selection, ranking = options.measure, options.selection, options.ranking
        if not selection.filters and not self._may_stream:
            _check_fits(min(selection.top or whole.size, whole.size))
        either_way = whole.xs == whole.ys and not measure.symmetric
        job = Job(
            measure, PermutationBudget(whole.size, dataset.n_rows), options.testing, either_way=either_way
        )
        overview = (
            Overview(measure, dataset, ranking.alpha) if options.summarise and options.testing else None
        )
        keep = selection.tile_filter(ranking, whole, every_discovery=overview is not None)
        tiles = scored_tiles(job, dataset, keep, options.family, self.runner, self.destinations.checkpoint)
        with tiles as (kept, totals):
            parts = (self._wanted(part, keep, overview) for part in kept)
            depth = selection.depth(whole)
            scores = self._held_or_streamed([ranking.best(parts, depth)] if depth else parts)
        if scores is not None:
            if not depth and not selection.per_column:
                # While they are still in the order of their tiles, neighbours share their variables.
                scores = self._explained(scores)
            order = capped(scores, ranking.order(scores), whole, selection.per_column)
            scores = self._completed(scores.take(order[: selection.top]))
        if overview:
            overview.held = self._completed(overview.held)
        related = ranking.best(self._related, MOST_RELATED) if self._related else None
        result = ScreenResult(dataset, options, scores, totals, overview, related)
        if self.destinations.output and result.frame is not None:
            write_table(result.frame, self.destinations.output)
        return result

    def _wanted(self, part: PairScores, keep: TileFilter, overview: Overview | None) -> PairScores:
        part = part.take(~self.dataset.with_own_indicator(part.pairs))
        if overview or self.options.selection.shapes:
            part = self._explained(part)
        if overview:
            overview.add(part, self.runner)
            self._hold_related(part)
            part = part.take(keep.passes(part, part.qvalue))
        return of_shapes(part, self.options.selection.shapes)

    def _hold_related(self, part: PairScores) -> None:
        ranking = self.options.ranking
        if len(found := np.flatnonzero(part.qvalue <= ranking.alpha)):
            self._related.append(part.take(found))
        if sum(map(len, self._related)) > 2 * MOST_RELATED:
            self._related[:] = [ranking.best(self._related, MOST_RELATED)]

    def _explained(self, scores: PairScores) -> PairScores:
        return _explained(self.dataset, self.options, scores, self.runner)

    def _completed(self, scores: PairScores) -> PairScores:
        return completed(self.dataset, self.options, scores, self.runner)

    @property
    def _may_stream(self) -> bool:
        output, selection = self.destinations.output, self.options.selection
        to_parquet = output is not None and output.suffix.lower() == ".parquet"
        return to_parquet and not selection.top and not selection.reorders

    def _held_or_streamed(self, parts: Iterable[PairScores]) -> PairScores | None:
        held, count, parts = [], 0, iter(parts)
        for part in parts:
            held.append(part)
            count += len(part)
            if count > MOST_RANKED_IN_PARQUET and self._may_stream:
                self._stream(chain(held, parts))
                return None
            _check_fits(count)
        return PairScores.joined(held)

    def _stream(self, parts: Iterable[PairScores]) -> None:
        assert self.destinations.output is not None
        with (
            atomic_path(self.destinations.output) as whole,
            temporary_folder(whole.parent) as folder,
        ):
            files: list[Path] = []
            for part in gathered(parts, MOST_RANKED_IN_PARQUET // 4):
                files.append(Path(folder, f"{len(files)}.parquet"))
                as_frame(self.dataset, self.options, self._completed(part)).write_parquet(
                    files[-1], compression="lz4"
                )
            pl.scan_parquet(files, glob=False).sink_parquet(whole)


def _check_fits(pairs: int) -> None:
    remedy = (
        "Keep fewer pairs with ",
        Option("top"),
        ", ",
        Option("min_statistic"),
        " or ",
        Option("max_qvalue"),
    )
    check_memory(
        _BYTES_PER_PAIR * pairs,
        f"A result of {pairs:,} pairs",
        *remedy,
        ", or send them all to a .parquet output.",
    )
