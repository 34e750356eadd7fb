"""Each pair's picture as counts on a grid, and the sizes of the slices that G-squared fitted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gsquared.dataset.batches import pair_batches
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.overlap import Batch, complete_batches
from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.measure import G2
from gsquared.measures.protocol import Measure
from gsquared.measures.shapes import DECREASING, INCREASING, NEAR_DUPLICATE, NONE
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.plots.predictors import sliced_along_y
from gsquared.plots.scales import MOST_LEVELS, codes_as_category, is_unordered
from gsquared.reporting.axes import LEFT_OUT, BinnedAxis, level_axis, ordered_axis, residual_axis
from gsquared.reporting.packing import packed_counts
from gsquared.screening.conditioning import is_conditional, predictor_and_residual
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.runner import Runner
from gsquared.tables.table import Column, Kind

MOST_ROWS = 100_000  # of a longer table, the pictures show a random sample
# For all the pictures together. The first two bound the file's size, and the last the time.
MOST_CELLS, MOST_AXES, MOST_PLOTTED_ROWS = 5_200_000, 5000, 40_000_000
_RESIDUAL_COST = 8  # a row that must be adjusted costs as much as this many others
_FEWEST_BINS, _MOST_BINS = 8, 48
_MOST_CUTS = 64  # a picture has no room for finer ones
_SLIGHT_GAIN = 0.5  # a log Bayes factor
_ONE_SLICE = np.empty(0, np.int64)
_ELEMENTS = 2_000_000  # rows times pairs, at once
_STAGE = "Drawing pairs"
_SAME_EITHER_WAY = NONE, NEAR_DUPLICATE, INCREASING, DECREASING


class _Picture(NamedTuple):
    x_axis: int
    y_axis: int
    along_y: bool  # y is the predictor
    cells: Ints  # those that hold rows: x's bin times the number of y's bins, plus y's bin
    counts: Ints
    slices: Ints  # how many rows each holds, in the predictor's order. Empty for one slice


def pictures_of(
    dataset: Dataset, measure: Measure, scores: PairScores, wanted: Ints, runner: Runner
) -> tuple[dict[str, Any], int]:
    """Pictures of the pairs at these positions, so far as the limits allow; and how many more."""
    single = dataset.block.widths == 1
    wanted = wanted[scores.scored[wanted] & single[scores.x[wanted]] & single[scores.y[wanted]]]
    if sampled := dataset.n_rows > MOST_ROWS and not dataset.design.max_lag:
        dataset = dataset.on_rows(np.random.default_rng(0).permutation(dataset.n_rows) < MOST_ROWS)
    most_bins = int(np.clip(1.7 * dataset.n_rows**0.5, _FEWEST_BINS, _MOST_BINS))
    drawn = wanted[: _how_many_fit(dataset, measure, scores.take(wanted), most_bins)]
    drawing = _Drawing(dataset, measure, most_bins)
    found: dict[int, _Picture] = {}
    # Pairs with equally many rows share a batch.
    by_rows, step = drawn[scores.n[drawn].argsort(kind="stable")], max(_ELEMENTS // dataset.n_rows, 1)
    for first in range(0, len(drawn), step):
        runner.report(_STAGE, first, len(drawn))
        part = by_rows[first : first + step]
        found |= {int(part[place]): picture for place, picture in drawing.pictures(scores.take(part))}
        runner.report(_STAGE, first + len(part), len(drawn))
    shown = {"axes": [axis.shown for axis in drawing.axes], "sampled": MOST_ROWS if sampled else None}
    return shown | {"arrays": _packed(dict(sorted(found.items())))}, len(wanted) - len(drawn)


def _how_many_fit(dataset: Dataset, measure: Measure, scores: PairScores, most_bins: int) -> int:
    rows = np.minimum(scores.n, dataset.n_rows)
    # A full grid's cells hold larger counts, which take more room.
    cells = np.minimum(rows, most_bins**2) * (1 + np.log2(np.maximum(rows / most_bins**2, 1)) / 2)
    work = np.full(len(rows), dataset.n_rows * (_RESIDUAL_COST if is_conditional(measure, dataset) else 1))
    first_uses = np.unique(scores.pairs.interleaved(), return_index=True)[1] // 2
    pooled = np.array([len(dataset.columns_of(v)[0].labels) > MOST_LEVELS for v in range(dataset.block.size)])
    axes = np.bincount(first_uses, minlength=len(rows)) + pooled[scores.x] + pooled[scores.y]
    fits = (
        (cells.cumsum() <= MOST_CELLS) & (axes.cumsum() <= MOST_AXES) & (work.cumsum() <= MOST_PLOTTED_ROWS)
    )
    return int(fits.sum())


def _packed(pictures: dict[int, _Picture]) -> dict[str, Any]:
    def joined(parts: list[Ints]) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *parts])

    every = list(pictures.values())
    cells, sizes = joined([each.cells for each in every]), np.array([len(each.cells) for each in every], int)
    gaps, firsts = np.diff(cells, prepend=0), sizes.cumsum() - sizes
    gaps[firsts] = cells[firsts]
    arrays = {
        "pairGaps": np.diff(np.array(list(pictures), int), prepend=0),
        "xAxes": np.array([each.x_axis for each in every], int),
        "yAxes": np.array([each.y_axis for each in every], int),
        "alongY": np.array([each.along_y for each in every], int),
        "cellsEach": sizes,
        "cellGaps": gaps,
        "counts": joined([each.counts for each in every]),
        "slicesEach": np.array([len(each.slices) for each in every], int),
        "slices": joined([each.slices for each in every]),
    }
    return {name: packed_counts(array) for name, array in arrays.items()}


class _Drawing:
    """A column has the same bins in all its pictures, unless it has so many levels that some are pooled."""

    def __init__(self, dataset: Dataset, measure: Measure, most_bins: int) -> None:
        self._dataset, self._measure, self._most_bins = dataset, measure, most_bins
        self._slicing = measure if isinstance(measure, G2) else G2()
        self._adjusted = is_conditional(measure, dataset)
        self.axes = [residual_axis(most_bins)] if self._adjusted else []
        self._axis_of: dict[int, int | None] = {}
        self._categories: dict[int, tuple[Column, Floats] | None] = {}

    def pictures(self, scores: PairScores) -> Iterator[tuple[int, _Picture]]:
        """Each with its pair's place. A pair whose rows do not fill two bins each way has none."""
        xs, ys, may_bend = scores.x.tolist(), scores.y.tolist(), self._may_bend(scores)
        for places, block, pairs, along_y in (self._residuals if self._adjusted else self._plain)(scores):
            engine, ways = replace(self._slicing, max_cuts=_MOST_CUTS).prepare(block), pairs.turned(along_y)
            rows = zip(*(each.tolist() for each in (places, *ways, along_y)), strict=True)
            for at, (place, predictor, response, turned) in enumerate(rows):
                variables = (ys[place], xs[place]) if turned else (xs[place], ys[place])
                if not (binned := self._binned(variables, block.values[predictor], block.values[response])):
                    continue
                (x_axis, x_bins), (y_axis, y_bins) = binned[:: -1 if turned else 1]
                grid = np.bincount((x_bins * self.axes[y_axis].size + y_bins)[(x_bins | y_bins) != LEFT_OUT])
                slices = _ONE_SLICE
                if may_bend[place] and not self._category(variables[0]):
                    way = ways.take(slice(at, at + 1))
                    edges = engine.best_edges(way, engine.penalty_for(way, self._slicing.penalty))
                    slices = edges[1:-1] - edges[:-2]
                if len(cells := grid.nonzero()[0]):
                    yield place, _Picture(x_axis, y_axis, turned, cells, grid[cells], slices)

    def _may_bend(self, scores: PairScores) -> Flags:
        """Where all the slicings together do hardly better than one line, none of them is worth finding."""
        if self._adjusted or "r2" not in scores.details:
            return np.ones(len(scores), np.bool_)
        return ~(1 - scores.details["r2"] <= (1 - scores.statistic) * np.exp(2 * _SLIGHT_GAIN / scores.n))

    def _plain(self, scores: PairScores) -> Iterator[tuple[Ints, Block, Pairs, Flags]]:
        dataset, measure = self._dataset, self._slicing
        target = None if dataset.target is None else int(scores.y[0] == dataset.target)
        for places, block, pairs in _usable(pair_batches(dataset, scores.pairs, scores.lag), len(scores)):
            some = scores.take(places)
            described = some.details | {"statistic": some.statistic}
            if measure is not self._measure:
                described = measure.describe(measure.prepare(block), pairs)
            along_y = sliced_along_y(measure, block, pairs, described, target)
            if target is None:
                # The series that leads reads best as the predictor.
                either_way = np.isin(some.details.get("shape", NONE), _SAME_EITHER_WAY)
                along_y = np.where(either_way & (some.lag != 0), some.lag < 0, along_y)
            yield places, block, pairs, self._groups_first(some, along_y)

    def _residuals(self, scores: PairScores) -> Iterator[tuple[Ints, Block, Pairs, Flags]]:
        """The shape was read in the statistic's own direction."""
        along_y = scores.details.get("direction", np.zeros(len(scores))).astype(np.bool_)
        either_way = np.isin(scores.details.get("shape", NONE), _SAME_EITHER_WAY)
        if self._dataset.target is not None:
            along_y = np.where(either_way, scores.x == self._dataset.target, along_y)
        else:
            # Two classes are easier to read as they are than as a residual.
            x_two, y_two = (
                np.array([self._has_two_classes(v) for v in side.tolist()]) for side in scores.pairs
            )
            along_y = np.where(either_way & (x_two != y_two), y_two, along_y)
        along_y = self._groups_first(scores, along_y)
        both = predictor_and_residual(
            self._measure, self._dataset, replace(scores, details={"direction": along_y})
        )
        batches = complete_batches(both, Pairs.consecutive(len(scores)), same_rows=False)
        for places, block, pairs in _usable(batches, len(scores)):
            yield places, block, pairs.turned(along_y[places]), along_y[places]

    def _groups_first(self, scores: PairScores, along_y: Flags) -> Flags:
        x_groups, y_groups = (
            np.array([bool(self._category(v)) for v in side.tolist()]) for side in scores.pairs
        )
        return np.where(x_groups != y_groups, y_groups, along_y)

    def _has_two_classes(self, variable: int) -> bool:
        column = self._dataset.columns_of(variable)[0]
        return column.kind is Kind.BOOLEAN or len(column.labels) == 2

    def _category(self, variable: int) -> tuple[Column, Floats] | None:
        """For unordered levels, or numbers that look like codes: the labels, and the value that has each."""
        if variable not in self._categories:
            own, values = self._present(variable)
            column, _ = codes_as_category(own, values)
            stored = np.arange(len(column.labels), dtype=np.float64) if column is own else np.unique(values)
            self._categories[variable] = (column, stored) if is_unordered(column) else None
        return self._categories[variable]

    def _present(self, variable: int) -> tuple[Column, Floats]:
        values = self._dataset.block.variable(variable)[0]
        return self._dataset.columns_of(variable)[0], values[~np.isnan(values)]

    def _binned(
        self, variables: tuple[int, ...], predictor: Floats, response: Floats
    ) -> list[tuple[int, Ints]]:
        """The axis and the rows' bins, for the predictor and then the response."""
        second: int | None
        if self._adjusted:
            response, second = (response - response.mean()) / response.std(), 0
        elif (second := self._axis(variables[1], response)) is None:
            return []
        heights = self.axes[second].bins(response)
        against = None if self._category(variables[1]) else heights
        first = self._axis(variables[0], predictor, against)
        return [] if first is None else [(first, self.axes[first].bins(predictor)), (second, heights)]

    def _axis(self, variable: int, values: Floats, against: Ints | None = None) -> int | None:
        if variable in self._axis_of:
            return self._axis_of[variable]
        if not (category := self._category(variable)):
            axis = ordered_axis(*self._present(variable), self._most_bins)
            return self._axis_of.setdefault(variable, self._added(axis))
        column, stored = category
        shared = len(stored) <= MOST_LEVELS
        codes = stored.searchsorted(self._present(variable)[1] if shared else values)
        axis = level_axis(column, codes, None if shared or against is None else against.astype(np.float64))
        number = self._added(axis and replace(axis, starts=stored[1:]))
        return self._axis_of.setdefault(variable, number) if shared else number

    def _added(self, axis: BinnedAxis | None) -> int | None:
        if axis is None:
            return None
        self.axes.append(axis)
        return len(self.axes) - 1


def _usable(batches: Iterator[Batch], size: int) -> Iterator[tuple[Ints, Block, Pairs]]:
    """A sample of the rows, or a measure that needs fewer, may leave a pair with nothing to slice."""
    for at, block, pairs, *_ in batches:
        if block.n_rows >= G2().min_rows:
            varied = block.sorted.values[:, 0] < block.sorted.values[:, -1]
            if (kept := varied[pairs.x] & varied[pairs.y]).any():
                yield np.arange(size)[at][kept], *block.narrowed_to(pairs.take(kept))
