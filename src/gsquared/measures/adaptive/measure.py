"""The adaptive test behind the measure protocol."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gsquared.measures.adaptive.columns import Columns, log_bayes_factors, prepare_columns
from gsquared.measures.adaptive.priors import MOST_BINS
from gsquared.measures.adaptive.sets import Side, carriers, combine, product_evidence
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import MOST_NAMED, Measure
from gsquared.measures.stepping import steps
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.shuffling import inverted

_MOST_LEVELS = 64


class Prepared(NamedTuple):
    columns: Columns
    starts: Ints  # each variable's first prepared column
    sources: Ints  # for each prepared column, which of its variable's own columns it came from
    sides: dict[int, Side]  # the variables of more than one prepared column

    def side(self, variable: int) -> Side:
        return self.sides.get(variable) or _side(self, variable)


@dataclass(frozen=True, kw_only=True)
class Adaptive(Measure[Prepared]):
    """The log Bayes factor for dependence, averaged over priors for many shapes."""

    name = "adaptive"
    good_for = (
        "The most power when the shape is unknown, and the default test for sets. Evidence, not strength"
    )
    cost = "n log n"
    bounds = (-math.inf, math.inf)
    takes_sets = "both"
    converges = False
    details: ClassVar = {"x_columns": list, "y_columns": list}
    rank_based = True
    takes_categories = True
    # Averaging over priors squeezes the bulk of the null, which then understates its tail.
    tail_root = 4

    def nanoseconds(self, rows: int) -> float:
        return 800 + 18 * min(rows, MOST_BINS) + 3.0 * rows

    def set_nanoseconds(self, rows: int, width: int) -> float:
        return width**2 * self.nanoseconds(rows)

    def rounding(self, rows: int) -> tuple[float, float]:
        return 1e-9, 1e-9

    def nearly_untied(self, block: Block) -> Flags:
        return (block.ties.distinct >= min(0.7 * block.n_rows, 100)) & (
            block.ties.largest <= 0.15 * block.n_rows
        )

    def influential_rows(self, block: Block) -> Rows:
        """Where one value dominates, the squared score rests on the few most extreme rows."""
        return np.where(block.ties.largest > block.n_rows / 2, 1, super().influential_rows(block))

    def objections(self, block: Block) -> dict[int, str]:
        unusable = [
            column for column in np.flatnonzero(block.categorical) if not len(_levels(block.values[column]))
        ]
        reason = f"has over {_MOST_LEVELS} levels and none that is more common than the rest: use g2"
        return dict.fromkeys((block.starts.searchsorted(unusable, "right") - 1).tolist(), reason)

    def prepare(self, block: Block) -> Prepared:
        sources = np.arange(len(block.values)) - block.starts[:-1].repeat(block.widths)
        starts = block.starts
        if block.categorical.any():
            parts = [
                values == _levels(values)[:, None] if is_category else values[None]
                for values, is_category in zip(block.values, block.categorical, strict=True)
            ]
            sizes = list(map(len, parts))
            sources, starts = sources.repeat(sizes), np.cumsum([0, *sizes])[starts]
            block = Block.of_columns(np.concatenate(parts, dtype=np.float64))
        prepared = Prepared(prepare_columns(block), starts, sources, {})
        for variable in np.flatnonzero(np.diff(starts) > 1).tolist():
            prepared.sides[variable] = _side(prepared, variable)
        return prepared

    def evaluate(self, prepared: Prepared, pairs: Pairs, orders: Rows | None) -> Floats:
        return self._score(prepared, pairs, orders, None)

    def describe(self, prepared: Prepared, pairs: Pairs) -> dict[str, Any]:
        named = np.full((2, pairs.size, MOST_NAMED), -1, np.int32)
        statistic = self._score(prepared, pairs, None, named)[:, 0]
        return {"statistic": statistic, "x_columns": named[0], "y_columns": named[1]}

    def _score(self, prepared: Prepared, pairs: Pairs, orders: Rows | None, named: Rows | None) -> Floats:
        if not prepared.sides:
            return log_bayes_factors(prepared.columns, pairs, orders)[0]
        statistic = np.empty((pairs.size, 1 if orders is None else len(orders)))
        wide = np.isin(pairs.x, list(prepared.sides)) | np.isin(pairs.y, list(prepared.sides))
        singles = Pairs(prepared.starts[pairs.x[~wide]], prepared.starts[pairs.y[~wide]])
        statistic[~wide] = log_bayes_factors(prepared.columns, singles, orders)[0]
        undone = None if orders is None else inverted(orders)
        for pair in np.flatnonzero(wide):
            x, y = prepared.side(pairs.x[pair]), prepared.side(pairs.y[pair])
            pairwise, linear = self._column_pairs(prepared.columns, x, y, orders)
            of_x, of_y = product_evidence(x, y, orders), product_evidence(y, x, undone)
            statistic[pair] = combine(x, y, pairwise, linear, [of_x, of_y])
            if named is not None:
                named[0, pair] = carriers(x, pairwise[..., 0], of_x[..., 0], of_y[..., 0].T)
                named[1, pair] = carriers(y, pairwise[..., 0].T, of_y[..., 0], of_x[..., 0].T)
        return statistic

    def _column_pairs(self, columns: Columns, x: Side, y: Side, orders: Rows | None) -> Floats:
        every = Pairs(x.columns.repeat(len(y.columns)), np.tile(y.columns, len(x.columns)))
        cost = self.nanoseconds(x.scores.shape[1]) * (1 if orders is None else len(orders))
        parts = [log_bayes_factors(columns, every.take(some), orders) for some in steps(every.size, cost)]
        return np.concatenate(parts, axis=1).reshape(2, len(x.columns), len(y.columns), -1)


def _side(prepared: Prepared, variable: int) -> Side:
    own = np.arange(prepared.starts[variable], prepared.starts[variable + 1])
    return Side.of(own, prepared.sources[own], prepared.columns.responses[own, :, 0])


def _levels(codes: Floats) -> Floats:
    """The levels that get an indicator: the most common, and just one of two."""
    levels, counts = np.unique(codes, return_counts=True)
    if len(levels) > _MOST_LEVELS:
        return levels[counts > np.sort(counts)[-_MOST_LEVELS - 1]]
    return levels[:1] if len(levels) == 2 else levels
