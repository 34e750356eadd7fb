"""Which pairs the user wants, and which of them each tile must therefore keep."""

from dataclasses import dataclass

import numpy as np

from gsquared.dataset.tile import Tile
from gsquared.measures.options import require_choice, require_count, require_number
from gsquared.measures.protocol import Measure
from gsquared.measures.shapes import SHAPES
from gsquared.messages import InputError, Option
from gsquared.numerics.arrays import Flags, Floats
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.ranking import Ranking, Sort


@dataclass(frozen=True)
class Selection:
    top: int | None = None
    min_statistic: float | None = None
    max_qvalue: float | None = None
    shapes: tuple[str, ...] = ()  # empty for all
    sort: Sort = "statistic"
    per_column: int | None = None

    def __post_init__(self) -> None:
        require_count("top", self.top, optional=True)
        if self.min_statistic is not None:
            require_number("min_statistic", self.min_statistic, -1)
        if self.max_qvalue is not None:
            require_number("max_qvalue", self.max_qvalue, 0, 1)
        require_choice("sort", self.sort, ("statistic", "nonlinearity"))
        require_count("per_column", self.per_column, optional=True)

    def check(self, measure: Measure, tested: bool) -> None:
        if self.max_qvalue is not None and not tested:
            raise InputError(Option("max_qvalue"), " needs the p-values, which were turned off.")
        if (self.shapes or self.sort == "nonlinearity") and not measure.has_shapes:
            raise ValueError(
                f"{measure.name} has no shapes or nonlinearity. Put g2 first among the measures."
            )
        if self.shapes and not tested:
            raise ValueError("Shapes need the p-values, which were turned off.")

    @property
    def filters(self) -> bool:
        return bool(self.shapes) or self.min_statistic is not None or self.max_qvalue is not None

    @property
    def reorders(self) -> bool:
        return self.sort != "statistic" or self.per_column is not None

    def depth(self, whole: Tile) -> int | None:
        """How far down the ranking the first `top` pairs may lie, once the cap has passed over some."""
        if self.top is None or self.per_column is None:
            return self.top
        return self.top + 2 * self.top // self.per_column * max(len(whole.xs), len(whole.ys))

    def tile_filter(self, ranking: Ranking, whole: Tile, every_discovery: bool) -> "TileFilter":
        most = self.max_qvalue
        if self.shapes and "none" not in self.shapes:
            most = ranking.alpha if most is None else min(most, ranking.alpha)
        depth = None if self.shapes else self.depth(whole)
        return TileFilter(ranking, depth, self.min_statistic, most, every_discovery)


@dataclass(frozen=True)
class TileFilter:
    """What each tile hands on, so that nothing is lost that the selection or an overview may want."""

    ranking: Ranking
    depth: int | None = None  # pairs that this many others outrank are dropped
    min_statistic: float | None = None
    max_qvalue: float | None = None
    every_discovery: bool = False
    sieve_level: float | None = None  # pairs whose p-values must exceed it need not be scored

    def passes(self, scores: PairScores, qvalues: Floats) -> Flags:
        """Given p-values in place of q-values, it says which pairs could yet pass."""
        passing = np.ones(len(scores), np.bool_)
        if self.min_statistic is not None:
            passing &= self.ranking.measure.evidence(scores.statistic) >= self.min_statistic
        if self.max_qvalue is not None:
            passing &= qvalues <= self.max_qvalue
        return passing

    def spares(self, qvalues: Floats) -> Flags:
        """For an overview: the discoveries, and the pairs that could not be scored."""
        return ~(qvalues > self.ranking.alpha) if self.every_discovery else np.zeros(len(qvalues), np.bool_)


def of_shapes(scores: PairScores, shapes: tuple[str, ...]) -> PairScores:
    if not shapes:
        return scores
    return scores.take(np.isin(SHAPES, shapes)[scores.details["shape"]] & scores.scored)
