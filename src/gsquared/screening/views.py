"""Other ways to look at a screen: by shape, by nonlinearity, and with no column too often."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.measures.options import require_choice, require_count
from gsquared.measures.protocol import Measure
from gsquared.measures.shapes import SHAPES
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.compiler import kernel
from gsquared.screening.driver import best
from gsquared.screening.pieces import unsettled
from gsquared.screening.scoring import Scores, rows_of
from gsquared.screening.selection import Keep, outranked, own_bars, ranking
from gsquared.screening.tiles import Tile

Sort = Literal["statistic", "nonlinearity"]


@dataclass(frozen=True)
class View:
    shapes: tuple[str, ...] = ()  # empty for all
    sort: Sort = "statistic"
    per_column: int | None = None

    def __post_init__(self) -> None:
        require_choice("sort", self.sort, ("statistic", "nonlinearity"))
        require_count("per_column", self.per_column, optional=True)

    def check(self, measure: Measure, tested: bool) -> None:
        if (self.shapes or self.sort == "nonlinearity") and not measure.has_shapes:
            raise ValueError(
                f"{measure.name} has no shapes or nonlinearity. Put g2 first among the measures."
            )
        if self.shapes and not tested:
            raise ValueError("Shapes need the p-values, which were turned off.")

    @property
    def reorders(self) -> bool:
        return self.sort != "statistic" or self.per_column is not None

    def depth(self, top: int | None, whole: Tile) -> int | None:
        """How far down the ranking the first `top` pairs may lie, once the cap has passed over some."""
        if top is None or self.per_column is None:
            return top
        return top + 2 * top // self.per_column * max(len(whole.xs), len(whole.ys))

    def sieve(self, keep: Keep, whole: Tile, every_discovery: bool) -> Keep:
        """What each tile must hand on, so that nothing is lost that this view or an overview may want."""
        depth = None if self.shapes else self.depth(keep.top, whole)
        if self.shapes and "none" not in self.shapes:
            most = DISCOVERY_LEVEL if keep.max_qvalue is None else min(keep.max_qvalue, DISCOVERY_LEVEL)
            keep = replace(keep, max_qvalue=most)
        if every_discovery or (depth and self.sort != "statistic"):
            return _Sieve(None, keep.min_statistic, keep.max_qvalue, depth, self.sort, every_discovery)
        return replace(keep, top=depth)

    def matching(self, scores: Scores) -> Scores:
        if not self.shapes:
            return scores
        wanted = np.isin(SHAPES, self.shapes)
        return rows_of(scores, wanted[scores["shape"]] & ~np.isnan(scores["statistic"]))

    def leading(self, measure: Measure, parts: Iterable[Scores], depth: int) -> Scores:
        """The first `depth` pairs of the ranking, holding little more than those at any time."""
        found = best(measure, (_keyed(part, self.sort) | {"own": part["statistic"]} for part in parts), depth)
        found["statistic"] = found.pop("own")
        return found

    def order(self, measure: Measure, scores: Scores, whole: Tile, top: int | None) -> Ints:
        """The rows to show, in order."""
        order = ranking(measure, _keyed(scores, self.sort), None)
        if self.per_column is not None:
            room = np.full(max(whole.xs.stop, whole.ys.stop), min(self.per_column, whole.size))
            for side in whole:
                if len(side) == 1:  # a target is in every pair
                    room[side.start] = whole.size
            allowed = np.empty(len(order), np.bool_)
            _within_cap(scores["x"][order], scores["y"][order], room, allowed)
            order = order[allowed]
        return order[:top]


@dataclass(frozen=True)
class _Sieve(Keep):
    """Drops the pairs that `depth` others of their own tile outrank, and may spare every likely discovery."""

    depth: int | None = None
    sort: Sort = "statistic"
    every_discovery: bool = False

    def passes(self, measure: Measure, scores: Scores, qvalues: Floats | None) -> Flags:
        passing = super().passes(measure, scores, qvalues)
        if self.depth:
            keyed = _keyed(scores, self.sort)
            passing &= ~outranked(
                measure, keyed, own_bars(measure, keyed, passing & ~unsettled(scores), self.depth)
            )
        if self.every_discovery and qvalues is not None:
            passing |= ~(qvalues > DISCOVERY_LEVEL)  # with the pairs that could not be scored
        return passing


def _keyed(scores: Scores, sort: Sort) -> Scores:
    """The scores with what they are ranked by in place of the statistic."""
    if sort == "statistic":
        return scores
    # A pair with a category has no nonlinearity. Those follow the others, strongest first.
    return scores | {"statistic": np.fmax(scores["nonlinearity"], scores["statistic"] - 2)}


@kernel
def _within_cap(xs: Ints, ys: Ints, room: Ints, allowed: Flags) -> None:
    for pair in range(len(xs)):
        allowed[pair] = room[xs[pair]] > 0 and room[ys[pair]] > 0
        room[xs[pair]] -= allowed[pair]
        room[ys[pair]] -= allowed[pair]
