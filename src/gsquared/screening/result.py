"""What a screen found. The frame, the terminal and the report are all made from this."""

from dataclasses import dataclass

import polars as pl

from gsquared.dataset.dataset import Dataset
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

    @lazy
    def frame(self) -> pl.DataFrame | None:
        return None if self.scores is None else self.frame_of(self.scores)

    def frame_of(self, scores: PairScores) -> pl.DataFrame:
        return as_frame(self.dataset, self.options, scores)
