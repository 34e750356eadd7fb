"""A screen with everything decided, as both Python and the command line run it."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gsquared.api.layout import Layout
from gsquared.inference.corrections import CORRECTIONS, Correction
from gsquared.inference.effort import Effort
from gsquared.inference.scheme import Scheme
from gsquared.inference.serial import autocorrelated
from gsquared.io.writing import atomic_path, write_table
from gsquared.measures.block import Pairs
from gsquared.measures.options import require_choice
from gsquared.measures.protocol import Measure
from gsquared.measures.usability import check_sets
from gsquared.numerics.arrays import Flags
from gsquared.numerics.lazy import lazy
from gsquared.screening.driver import Totals, gathered, run_screen
from gsquared.screening.overview import Overview
from gsquared.screening.results import as_frame
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Job, Scores, joined, rows_of
from gsquared.screening.selection import Keep
from gsquared.screening.shapes import with_shapes
from gsquared.screening.trial import tried
from gsquared.screening.views import View
from gsquared.tables.limits import check_memory

# A Parquet file of more pairs than this is written as it comes, unranked.
MOST_RANKED_IN_PARQUET = 2_000_000
HEAD_ROWS = 2000
_BYTES_PER_PAIR = 350
_SMALLER = "Keep fewer pairs with top, min_statistic or max_qvalue, or send them all to a .parquet output."


class Outcome(NamedTuple):
    frame: pl.DataFrame | None  # the ranked pairs, or None if they went straight to the output
    totals: Totals
    overview: Overview | None
    head: Scores | None  # the scores behind the frame's first rows


@dataclass(frozen=True)
class Request:
    layout: Layout
    measures: list[Measure]  # the first tests and ranks; the others add their statistics
    scheme: Scheme | None
    runner: Runner
    correction: Correction = "bh"
    keep: Keep = field(default_factory=Keep)
    checkpoint: Path | None = None
    output: Path | None = None
    view: View = field(default_factory=View)
    summarise: bool = False  # also make an overview of every discovery, kept or not

    def __post_init__(self) -> None:
        require_choice("correction", self.correction, CORRECTIONS)
        if self.keep.max_qvalue is not None and not self.scheme:
            raise ValueError("max_qvalue needs the p-values, which were turned off.")
        self.view.check(self.measures[0], self.scheme is not None)
        widths, (xs, ys) = self.layout.block.widths, self.layout.whole
        for measure in self.measures:
            check_sets(measure, widths[xs].max() > 1, widths[ys].max() > 1)
        sample = self.layout.whole.sample()
        self.measures[:] = (tried(measure, self.layout.block, sample) for measure in self.measures)
        filtered = self.view.shapes or self.keep.min_statistic is not None or self.keep.max_qvalue is not None
        if not filtered and not self._may_stream:
            self._check_fits(min(self.keep.top or self.layout.whole.size, self.layout.whole.size))

    def run(self) -> Outcome:
        measure, block, whole = self.measures[0], self.layout.block, self.layout.whole
        either_way = whole.xs == whole.ys and not measure.symmetric
        job = Job(measure, Effort(whole.size, block.rows), self.scheme, either_way=either_way)
        overview = Overview(measure, whole) if self.summarise and self.scheme else None
        sieve = self.view.sieve(self.keep, whole, every_discovery=overview is not None)
        depth = self.view.depth(self.keep.top, whole)
        screen = run_screen(job, block, whole, sieve, self.correction, self.runner, self.checkpoint)
        with screen as (sieved, totals):
            parts = (self._wanted(part, overview) for part in sieved)
            held, count = [], 0
            for part in [self.view.leading(measure, parts, depth)] if depth else parts:
                held.append(part)
                count += len(part["n"])
                if count > MOST_RANKED_IN_PARQUET and self._may_stream:
                    self._stream(chain(held, parts))
                    return Outcome(None, totals, overview, None)
                self._check_fits(count)
        scores = joined(held)
        if not depth and not self.view.per_column:
            # While they are still in the order of their tiles, neighbours share their variables.
            scores = self._shaped(scores)
        scores = self._shaped(rows_of(scores, self.view.order(measure, scores, whole, self.keep.top)))
        frame = self.frame(scores)
        if self.output:
            write_table(frame, self.output)
        return Outcome(frame, totals, overview, rows_of(scores, np.arange(min(len(frame), HEAD_ROWS))))

    def _wanted(self, part: Scores, overview: Overview | None) -> Scores:
        if overview or self.view.shapes:
            part = self._shaped(part)
        if overview:
            overview.add(part)
            part = rows_of(part, self.keep.passes(self.measures[0], part, part["qvalue"]))
        return self.view.matching(part)

    def _shaped(self, scores: Scores) -> Scores:
        return with_shapes(self.measures[0], self.layout.block, scores, self.runner)

    @property
    def _may_stream(self) -> bool:
        to_parquet = self.output is not None and self.output.suffix.lower() == ".parquet"
        return to_parquet and not self.keep.top and not self.view.reorders

    def _check_fits(self, pairs: int) -> None:
        check_memory(_BYTES_PER_PAIR * pairs, f"A result of {pairs:,} pairs", _SMALLER)

    @lazy
    def _serial(self) -> Flags:
        tested_freely = self.scheme is not None and self.scheme.exchangeable
        return (
            autocorrelated(self.layout.block) if tested_freely else np.zeros(self.layout.block.size, np.bool_)
        )

    def frame(self, scores: Scores) -> pl.DataFrame:
        block, scores = self.layout.block, self._shaped(scores)
        pairs = Pairs(scores["x"], scores["y"])
        others = [(other.name, self.runner.statistics(other, block, pairs)) for other in self.measures[1:]]
        return as_frame(
            self.measures[0], scores, self.layout.names, self.layout.members, self._serial, others
        )

    def _stream(self, parts: Iterable[Scores]) -> None:
        assert self.output is not None
        with atomic_path(self.output) as whole, tempfile.TemporaryDirectory(dir=whole.parent) as folder:
            files: list[Path] = []
            for part in gathered(parts, MOST_RANKED_IN_PARQUET // 4):
                files.append(Path(folder, f"{len(files)}.parquet"))
                self.frame(part).write_parquet(files[-1], compression="lz4")
            pl.scan_parquet(files, glob=False).sink_parquet(whole)
