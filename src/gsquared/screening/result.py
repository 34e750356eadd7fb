"""What a screen found. The frame, the terminal and the report are all made from this."""

from dataclasses import dataclass

import polars as pl

from gsquared.dataset.dataset import Dataset
from gsquared.messages import Note, Option, Topic
from gsquared.numerics.lazy import lazy
from gsquared.screening.driver import Totals
from gsquared.screening.frames import as_frame
from gsquared.screening.options import ScreenOptions
from gsquared.screening.overview import Overview
from gsquared.screening.pair_scores import PairScores


@dataclass(frozen=True)
class ScreenResult:
    dataset: Dataset
    options: ScreenOptions
    scores: PairScores | None  # the selected pairs in order, or None if they went straight to the output
    totals: Totals
    overview: Overview | None
    related: PairScores | None = None  # with an overview: the strongest discoveries, not yet `completed`

    @property
    def rows_note(self) -> Note | None:
        """What the rows were taken to be, if not independent, and what that cost."""
        if not (self.options.testing and self.dataset.diagnosis.structured):
            return None
        more = self.totals.plain_discoveries - self.totals.discoveries
        text = f"The rows are {self.dataset.rows_in_words}, and the p-values allow for that."
        if self.dataset.design.max_lag:
            return Note(Topic.ROWS, text)
        if more <= 0:
            return Note(Topic.ROWS, text, " It cost no discovery.")
        cost = f" If they were independent, {more:,} more pair{'s' * (more > 1)} would be related: "
        return Note(Topic.ROWS, text, cost, Option("independent_rows", True), " assumes so.")

    @lazy
    def frame(self) -> pl.DataFrame | None:
        return None if self.scores is None else self.frame_of(self.scores)

    def frame_of(self, scores: PairScores) -> pl.DataFrame:
        return as_frame(self.dataset, self.options, scores)
