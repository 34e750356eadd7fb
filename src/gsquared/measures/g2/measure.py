"""G-squared behind the measure protocol."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2 import lanes
from gsquared.measures.g2.categories import score_classes
from gsquared.measures.g2.cuts import smallest_slice
from gsquared.measures.g2.engine import Engine
from gsquared.measures.g2.margins import too_wide
from gsquared.measures.g2.mean_alone import Contrasts, contrasts, mean_pvalues, mean_share
from gsquared.measures.g2.null_table import tabled_pvalues
from gsquared.measures.g2.shapes import Scored, Shapes, find_shapes
from gsquared.measures.g2.sifting import SIFTED_ROWS, sift
from gsquared.measures.g2.ties.pvalues import tied_pvalues
from gsquared.measures.options import require_choice, require_count, require_number
from gsquared.measures.protocol import ONE_WAY, Measure, PartialFit
from gsquared.measures.shapes import DECREASING, INCREASING, NEAR_DUPLICATE, SHAPES, SPREAD_ONLY
from gsquared.measures.stepping import evaluate_in_steps
from gsquared.numerics.arrays import Codes, Flags, Floats, Rows
from gsquared.numerics.compiler import kernel
from gsquared.numerics.shuffling import inverted

Margins = Literal["normal", "raw"]
Direction = Literal["both", "y|x", "x|y"]
Part = Literal["both", "mean"]
Penalty = float | Literal["auto"]

DIRECTIONS = ("y|x", "x|y")
# Directions closer than this differ only by rounding. The draw goes to y|x.
_DRAW = 1e-9
_CLOSE = 1e-6  # the same given covariates, whose sums are in float32


@dataclass(frozen=True, kw_only=True)
class G2(Measure[Engine]):
    """G2t: the likelihood ratio of sliced lines against a constant, averaged over all slicings."""

    margins: Margins = "normal"
    penalty: Penalty = 3.0
    direction: Direction = "both"
    max_cuts: int | None = 256
    part: Part = "both"

    name = "g2"
    good_for = "The default: strength of any change in mean or spread, on the scale of R-squared"
    cost = "n log n"
    bounds = (0, 1)
    details: ClassVar = {"r2": float, "nonlinearity": float, "direction": DIRECTIONS}
    takes_categories = True
    has_directions = True
    explanations: ClassVar = {"shape": SHAPES, "mean_part": float, "spread_part": float}
    best_only: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_choice("margins", self.margins, ("normal", "raw"))
        require_choice("direction", self.direction, ("both", *DIRECTIONS))
        require_choice("part", self.part, ("both", "mean"))
        require_count("max_cuts", self.max_cuts, 2, optional=True)
        if self.penalty != "auto":
            require_number("penalty, unless it is 'auto',", self.penalty, 0)

    @property
    def symmetric(self) -> bool:
        return self.direction == "both" and self.part == "both"

    @property
    def rank_based(self) -> bool:
        return self.margins == "normal" and self.part == "both"

    @property
    def known_null(self) -> str:  # type: ignore[override]
        return "formula" if self.part == "mean" else "table"

    @property
    def max_rows(self) -> int:
        return 200_000 if self.max_cuts is None or self.max_cuts > 200_000 else 2**31 - 1

    def nanoseconds(self, rows: int) -> float:
        if self.part == "mean":
            return 3000 + 3.0 * rows
        cuts = min(max(rows - 2 * smallest_slice(rows), 1), self.max_cuts or rows)
        in_lanes = self.rank_based and rows <= lanes.MAX_ROWS and cuts <= lanes.MAX_EDGES
        one_fit = 100 + (0.15 * cuts**2 + 2 * rows if in_lanes else 0.8 * cuts**2 + 5 * rows)
        return one_fit * (40 if self.penalty == "auto" else 1)

    def rounding(self, rows: int) -> tuple[float, float]:
        return 2e-5, min(5e-6, 2e-3 / rows)

    def objections(self, block: Block) -> dict[int, str]:
        if self._normal:
            return {}
        reason = "spans over 130 powers of ten, too many for raw margins: use the default, or take logs"
        return dict.fromkeys(np.flatnonzero(too_wide(block)).tolist(), reason)

    def prepare(self, block: Block) -> Engine:
        return Engine.prepare(block, self._normal, self.max_cuts)

    def evaluate(self, prepared: Engine, pairs: Pairs, orders: Rows | None) -> Floats:
        return self._score(prepared, pairs, orders)[0]

    def describe(self, prepared: Engine, pairs: Pairs) -> dict[str, Any]:
        statistic, r2, backward = (part[:, 0] for part in self._score(prepared, pairs, None))
        return {"statistic": statistic, "r2": r2, "nonlinearity": statistic - r2, "direction": backward}

    def explain(
        self, block: Block, pairs: Pairs, described: Mapping[str, Any], related: Flags
    ) -> dict[str, Any]:
        found = self.read_shapes(block, pairs, described, related)
        return {"shape": found.codes, "mean_part": found.mean_part, "spread_part": found.spread_part}

    def read_shapes(
        self, block: Block, pairs: Pairs, described: Mapping[str, Any], related: Flags | None = None
    ) -> Shapes:
        """The shapes and parts of any complete block's pairs. By default all are taken to be related."""
        backward = described["direction"].astype(np.bool_)
        return find_shapes(
            block,
            Scored(pairs.turned(backward), backward, described["statistic"], described["r2"]),
            np.ones(pairs.size, np.bool_) if related is None else related,
            normal=self._normal,
            either_way=self.symmetric,
            mean_alone=self.part == "mean",
        )

    def one_way(self, block: Block, pairs: Pairs) -> tuple[Floats, Floats]:
        block, pairs = block.narrowed_to(pairs)
        engine, y_given_x = self.prepare(block), replace(self, direction="y|x")
        forward, backward = (
            evaluate_in_steps(y_given_x, engine, block.n_rows, way, None)[:, 0]
            for way in (pairs, pairs.swapped())
        )
        return forward, backward

    @property
    def has_conditional_form(self) -> bool:
        return self.margins == "normal" and self.part == "both"

    def describe_given(self, fit: PartialFit) -> dict[str, Any]:
        ways, pairs = 1 - (1 - fit.mean) * (1 - fit.spread), np.arange(len(fit.correlation))
        way = (
            ways[1] > ways[0] + _CLOSE if self.symmetric else np.full(len(pairs), self.direction == "x|y")
        ) * 1
        statistic = ways[way, pairs]
        r2 = np.minimum(fit.correlation**2, statistic)
        parts = {"mean_part": fit.mean[way, pairs], "spread_part": fit.spread[way, pairs]}
        described = {"statistic": statistic, "r2": r2, "nonlinearity": statistic - r2, "direction": way}
        return described | parts | dict(zip(ONE_WAY, ways, strict=True))

    def shapes_given(self, block: Block, pairs: Pairs, described: Mapping[str, Any]) -> Codes:
        """A residual's spread may only reflect the covariates, so the shape is read from its mean alone."""
        of_mean = replace(self, part="mean", direction="y|x")
        shapes = of_mean.read_shapes(block, pairs, of_mean.describe(of_mean.prepare(block), pairs)).codes
        if len(close := np.flatnonzero((shapes == NEAR_DUPLICATE) & (described["r2"] < 0.95))):
            y = block.values[pairs.y[close]]
            rising = np.einsum("ij,ij->i", block.scores.by_row[pairs.x[close]], y) >= 0
            shapes[close] = np.where(rising, INCREASING, DECREASING)
        shapes[described["spread_part"] > 3 * described["mean_part"]] = SPREAD_ONLY
        return shapes

    @property
    def permutable(self) -> bool:
        return self.part == "both"

    def known_pvalues(self, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
        if self == G2():
            return tabled_pvalues(block, pairs, statistic)
        pvalues = super().known_pvalues(block, pairs, statistic)
        if self.part == "mean" and (which := self._have_means(block, pairs)).any():
            pvalues[which] = mean_pvalues(self._contrasts(self.prepare(block), pairs.take(which), None))[:, 0]
        return pvalues

    def tied_pvalues(self, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
        return (tied_pvalues if self == G2() else super().tied_pvalues)(block, pairs, statistic)

    def sifts(self, rows: int) -> bool:
        return self == G2() and rows in SIFTED_ROWS

    def sift(self, block: Block, pairs: Pairs, level: float) -> Floats:
        def on_grid(cuts: int, block: Block, pairs: Pairs) -> Floats:
            coarse = replace(self, max_cuts=cuts)
            return coarse.evaluate(coarse.prepare(block), pairs, None)[:, 0]

        return sift(block, pairs, level, on_grid)

    @property
    def _normal(self) -> bool:
        """Whether predictors become normal scores."""
        return self.margins == "normal" or self.part == "mean"

    def _have_means(self, block: Block, pairs: Pairs) -> Flags:
        """A response with several classes has only their shares, which the usual statistic follows."""
        responses = pairs.x if self.direction == "x|y" else pairs.y
        return ~block.categorical[responses] | (block.ties.distinct[responses] == 2)

    def _contrasts(self, engine: Engine, pairs: Pairs, orders: Rows | None) -> Contrasts:
        if self.direction == "x|y":
            pairs, orders = pairs.swapped(), None if orders is None else inverted(orders)
        return contrasts(engine.block, engine.standardised, pairs, orders)

    def _score(self, engine: Engine, pairs: Pairs, orders: Rows | None) -> tuple[Floats, Floats, Flags]:
        """The statistic, the R-squared of one line, and whether x|y is the stronger direction."""
        classes = engine.holds_classes
        if self.part == "mean":
            score_plain, grouped = self._score_means, ~self._have_means(engine.block, pairs)
        elif np.count_nonzero(classes):
            score_plain, grouped = self._score_numbers, classes[pairs.x] | classes[pairs.y]
        else:
            return self._score_numbers(engine, pairs, orders)
        shape = pairs.size, 1 if orders is None else len(orders)
        statistic, r2, turned = np.empty(shape), np.empty(shape), np.empty(shape, np.bool_)
        for which, score in (~grouped, score_plain), (grouped, self._score_classes):
            if which.any():
                statistic[which], r2[which], turned[which] = score(engine, pairs.take(which), orders)
        return statistic, r2, turned

    def _score_means(self, engine: Engine, pairs: Pairs, orders: Rows | None) -> tuple[Floats, Floats, Flags]:
        statistic, r2 = mean_share(self._contrasts(engine, pairs, orders), engine.block.n_rows)
        return statistic, r2, np.full(r2.shape, self.direction == "x|y")

    def _score_classes(
        self, engine: Engine, pairs: Pairs, orders: Rows | None
    ) -> tuple[Floats, Floats, Flags]:
        forward, backward, r2 = score_classes(engine, pairs, orders, self.direction)
        if not self.symmetric:
            turned = np.full(r2.shape, self.direction == "x|y")
            return np.where(turned, backward, forward), r2, turned
        # In a draw with a number, the classes are the predictor.
        margin = np.where(engine.holds_classes[pairs.x, None], _DRAW, -_DRAW)
        return np.maximum(forward, backward), r2, backward > forward + margin

    def _score_numbers(
        self, engine: Engine, pairs: Pairs, orders: Rows | None
    ) -> tuple[Floats, Floats, Flags]:
        if self.direction == "both" and orders is None:
            # One batch for both directions fills more lanes.
            both = Pairs(np.concatenate(pairs), np.concatenate(pairs[::-1]))
            loss, r2 = engine.fit(both, None, self.penalty, self.best_only)
            forward, backward, r2 = loss[: pairs.size], loss[pairs.size :], r2[: pairs.size]
        else:
            forward = backward = np.full((pairs.size, 1 if orders is None else len(orders)), np.inf)
            if self.direction != "x|y":
                forward, r2 = engine.fit(pairs, orders, self.penalty, self.best_only)
            if self.direction != "y|x":
                undone = None if orders is None else inverted(orders)
                backward, r2 = engine.fit(pairs.swapped(), undone, self.penalty, self.best_only)
        statistic, turned = np.empty(r2.shape), np.empty(r2.shape, np.bool_)
        _stronger(forward, backward, r2, statistic, turned)
        return statistic, r2, turned


@dataclass(frozen=True, kw_only=True)
class G2m(G2):
    """G2m: the same likelihood ratio at the best slicing alone."""

    name = "g2m"
    good_for = "G-squared from the best slicing alone; equals R-squared when one line is best"
    best_only = True


@kernel
def _stronger(forward: Floats, backward: Floats, r2: Floats, statistic: Floats, turned: Flags) -> None:
    for pair in range(len(r2)):
        for draw in range(r2.shape[1]):
            one, other = forward[pair, draw], backward[pair, draw]
            statistic[pair, draw] = max(-math.expm1(math.log(2) * min(one, other)), r2[pair, draw])
            turned[pair, draw] = other < one - _DRAW
