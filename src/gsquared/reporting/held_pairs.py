"""The pairs that a report holds, and their table."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from gsquared.inference.pvalues import METHODS
from gsquared.numerics.arrays import Flags, Ints
from gsquared.plots.style import shortened
from gsquared.reporting.names import LONGEST_NAME
from gsquared.screening.pair_scores import THIN, PairScores
from gsquared.screening.result import ScreenResult
from gsquared.screening.runner import Runner
from gsquared.screening.screen import completed
from gsquared.screening.selection import Selection

HEAD_ROWS = 2000  # of the screen's own result, related or not
_SMALLEST_PVALUE = 1e-300
_UNSHOWN = "mean_part", "spread_part", "direction"


@dataclass(frozen=True)
class HeldPairs:
    scores: PairScores  # ranked
    frame: pl.DataFrame
    related: Flags
    asked: Ints | None  # the places of the pairs that the user's options kept, in their order

    @classmethod
    def of(cls, result: ScreenResult, runner: Runner) -> "HeldPairs | None":
        """The related pairs, the leaders of each shape however weak, and the head of the result."""
        options = result.options
        head = None if result.scores is None else result.scores.take(slice(HEAD_ROWS))
        parts = [part for part in (head, result.overview and result.overview.held) if part]
        if result.related:
            parts.append(completed(result.dataset, options, result.related, runner))
        if not parts:
            return None
        names = set.intersection(*(set(part.details) for part in parts))
        scores = PairScores.joined(
            [replace(part, details={n: part.details[n] for n in names}) for part in parts]
        )
        scores = scores.take(np.unique(scores.identities, return_index=True)[1])
        scores = scores.take(replace(options.ranking, sort="statistic").order(scores))
        # A high score from a few rows is not what a reader should meet first.
        doubtful = (
            (scores.remarks & THIN > 0) + 2 * ~(scores.qvalue <= options.family.alpha) + 4 * ~scores.scored
        )
        scores = scores.take(doubtful.argsort(kind="stable"))
        held = cls(scores, result.frame_of(scores), scores.qvalue <= options.family.alpha, None)
        chose = options.selection not in (Selection(), Selection(HEAD_ROWS))
        return replace(held, asked=held.places_of(head)) if chose and head is not None else held

    @property
    def thin(self) -> Flags:
        return self.scores.remarks & THIN > 0

    def places_of(self, some: PairScores) -> Ints:
        order = self.scores.identities.argsort()
        return order[self.scores.identities[order].searchsorted(some.identities)]

    def table(self, variables: Ints) -> dict[str, Any]:
        """The screen's columns, with x and y as places among `variables`; and what the page marks."""
        scores, frame = self.scores, self.frame.drop("x", "y", *_UNSHOWN, strict=False)
        columns = {side: variables.searchsorted(getattr(scores, side)).tolist() for side in "xy"}
        columns |= {series.name: _cells(series) for series in frame}
        # Where no permutation reached the data, more of them could only lower the p-value.
        unreached = scores.unsettled & (scores.pvalue * (1 + scores.unsettled_after) < 1.5)
        bound = (scores.method == METHODS.index("extrapolated")) | unreached
        marks = {
            "bound": bound | (scores.pvalue <= _SMALLEST_PVALUE),
            "thin": self.thin,
            "related": self.related,
        }
        return {"columns": columns, "marks": {name: (flags * 1).tolist() for name, flags in marks.items()}}


def _cells(series: pl.Series) -> list[Any]:
    values = series.to_list()
    if series.dtype.is_float():
        digits = 3 if series.name.endswith("value") else 4
        return [
            float(f"{each:.{digits}g}") if each is not None and math.isfinite(each) else None
            for each in values
        ]
    if series.dtype == pl.String:
        texts = {text: text and shortened(text, 2 * LONGEST_NAME) for text in set(values)}
        return [texts[text] for text in values]
    return values
