"""Segmented regression of one column on another."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from gsquared.api.g2 import Slice, natural_value
from gsquared.api.inputs import complete_pair
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.options import NanPolicy, On
from gsquared.dataset.variables import variable
from gsquared.measures.g2.cuts import smallest_slice
from gsquared.measures.options import require_count, require_number
from gsquared.measures.segmented.continuous import best_chain, penalised_chain
from gsquared.measures.segmented.exact import Problem, best_split, penalised_split
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.blas import on_one_blas_thread
from gsquared.numerics.lines import fit_line
from gsquared.numerics.standardising import exact_unit
from gsquared.tables.table import Column, Kind

_MAX_CUTS = 100_000
_MAX_SEGMENTS = 1000
_LEAST_ROWS = 3


@dataclass(frozen=True)
class _Scale:
    """Takes a column to a range where squares cannot overflow and an offset costs no digits."""

    column: Column
    unit: float
    origin: float

    @classmethod
    def of(cls, values: Floats, column: Column) -> "_Scale":
        unit = exact_unit(values)
        return cls(column, unit, float(np.median(values / unit)))

    def inward(self, values: Floats) -> Floats:
        return values / self.unit - self.origin

    def outward(self, values: Any) -> Any:
        return (values + self.origin) * self.unit + self.column.offset


@dataclass(frozen=True)
class _Lines:
    """One line for each segment, on the inner scales."""

    x_scale: _Scale
    y_scale: _Scale
    knots: Floats
    anchors: Floats  # a point on each line has this x
    heights: Floats  # and this y
    slopes: Floats

    def at(self, x: Any, segment: Any) -> Any:
        return self.heights[segment] + self.slopes[segment] * (x - self.anchors[segment])


@dataclass(frozen=True)
class SegmentedFit:
    """The outcome of `segmented_regression`.

    Attributes
    ----------
    r2 : float
        The share of the variance of y that the lines explain. NaN if y is constant.
    breakpoints : tuple
        Where each segment gives way to the next: numbers, or datetimes if x holds dates. For lines that
        need not meet, it is halfway between the two neighbouring values of x.
    n : int
        The complete rows that were used.
    continuous : bool
    segments : tuple of Slice
        Each segment's rows and line, in the data's units.
    """

    r2: float
    breakpoints: tuple[Any, ...]
    n: int
    continuous: bool
    segments: tuple[Slice, ...] = field(repr=False)
    _lines: _Lines = field(repr=False, compare=False)

    def predict(self, x: Any) -> Any:
        """The fitted y: an array for a column, or a float for one value. The end segments run on for ever.

        A missing x gives NaN. If y holds dates or times, the result counts seconds as `Slice` does.
        """
        single = not hasattr(x, "__len__") or getattr(x, "ndim", 1) == 0
        table, lines = variable(np.reshape(x, 1) if single else x, "x"), self._lines
        given, fitted = _one_numeric(table.columns), lines.x_scale.column
        if given.kind is not fitted.kind and {given.kind, fitted.kind} != {Kind.NUMBER, Kind.BOOLEAN}:
            raise ValueError(f"The fit was to {fitted.kind}s, so it cannot predict from {given.kind}s.")
        inner = lines.x_scale.inward(table.values[0] + (given.offset - fitted.offset))
        y = lines.y_scale.outward(lines.at(inner, lines.knots.searchsorted(inner)))
        return float(y[0]) if single else y


def segmented_regression(
    x: Any,
    y: Any,
    *,
    segments: int | None = None,
    continuous: bool = False,
    penalty: float = 3.0,
    min_size: int | None = None,
    on: On = None,
    keep_codes: bool = False,
    nan_policy: NanPolicy = "omit",
) -> SegmentedFit:
    """Fit y by straight lines in consecutive runs of x, by least squares.

    Parameters
    ----------
    x, y : list, array, or pandas, Polars or Arrow column
    segments : int, optional
        How many lines. By default, the number that minimises
        ``n log(residual sum of squares) + penalty (segments - 1) log n``.
    continuous : bool
        Make the lines meet. That fit is exact for two segments and a search for more; the other is exact.
    penalty : float
        What each extra segment costs when `segments` is not given. 3 is the Bayesian information criterion.
    min_size : int, optional
        The fewest rows in a segment. By default the square root of n, as for G-squared, and at least 3.
    on, keep_codes
        As in `score`.
    nan_policy : {"omit", "raise"}
        Leave out the rows with a missing value, or refuse them.

    Returns
    -------
    SegmentedFit

    Examples
    --------
    >>> import gsquared as gs
    >>> x, y = gs.simulate("triangle", 500, strength=0.9)
    >>> fit = gs.segmented_regression(x, y, continuous=True)
    >>> len(fit.segments), round(fit.breakpoints[0], 1)
    (2, 0.5)
    """
    require_count("segments", segments, optional=True)
    require_count("min_size", min_size, 2, optional=True)
    require_number("penalty", penalty, 0)
    observed = complete_pair(x, y, nan_policy, True, on, keep_codes)
    rows, (xs, ys) = observed.block.n_rows, _in_order(observed)
    scales = _Scale.of(xs, observed.columns[0]), _Scale.of(ys, observed.columns[1])
    smallest = min(int(min_size or max(smallest_slice(rows), _LEAST_ROWS)), rows)
    problem = Problem.of(scales[0].inward(xs), scales[1].inward(ys), smallest)
    _check_size(problem, segments, continuous)
    count = int(segments or 0) or (None if problem.y.any() else 1)
    fit: Callable[..., tuple[Rows, _Lines]] = _joined if continuous else _unjoined
    bounds, lines = fit(problem, count, float(penalty), *scales)
    misses = problem.y - lines.at(problem.x, np.repeat(np.arange(len(bounds) - 1), np.diff(bounds)))
    total, x_column = rows * float(problem.y.var()), scales[0].column

    def described(segment: int, low: int, high: int) -> Slice:
        slope = float(lines.slopes[segment] * scales[1].unit / scales[0].unit)
        intercept = scales[1].outward(lines.heights[segment]) - slope * scales[0].outward(
            lines.anchors[segment]
        )
        return Slice(
            low=natural_value(xs[low], x_column),
            high=natural_value(xs[high - 1], x_column),
            n=high - low,
            mean=float(scales[1].outward(problem.y[low:high].mean())),
            intercept=float(intercept),
            slope=slope,
            sd=math.sqrt((misses[low:high] ** 2).mean()) * scales[1].unit,
        )

    return SegmentedFit(
        r2=max(1 - float((misses**2).sum()) / total, 0.0) if total else math.nan,
        breakpoints=tuple(
            natural_value(at, x_column) for at in (lines.knots + scales[0].origin) * scales[0].unit
        ),
        n=rows,
        continuous=bool(continuous),
        segments=tuple(described(segment, *span) for segment, span in enumerate(pairwise(bounds.tolist()))),
        _lines=lines,
    )


def _unjoined(problem: Problem, count: int | None, penalty: float, *scales: _Scale) -> tuple[Rows, _Lines]:
    bounds = (best_split(problem, count) if count else penalised_split(problem, penalty)).bounds
    fits = np.array([fit_line(problem.x, problem.y, *span) for span in pairwise(bounds.tolist())])
    before, after = problem.x[bounds[1:-1] - 1], problem.x[bounds[1:-1]]
    knots = np.minimum((before + after) / 2, np.nextafter(after, before))
    return bounds, _Lines(scales[0], scales[1], knots, fits[:, 0], fits[:, 1], fits[:, 3])


@on_one_blas_thread
def _joined(problem: Problem, count: int | None, penalty: float, *scales: _Scale) -> tuple[Rows, _Lines]:
    chain = best_chain(problem, count) if count else penalised_chain(problem, penalty)
    nodes = np.concatenate([problem.x[:1], chain.knots, problem.x[-1:]])
    widths = np.diff(nodes)
    slopes = np.diff(chain.heights) / np.where(widths > 0, widths, np.inf)
    bounds = np.concatenate([[0], chain.cuts, [len(problem.x)]])
    return bounds, _Lines(scales[0], scales[1], chain.knots, nodes[:-1], chain.heights[:-1], slopes)


def _one_numeric(columns: tuple[Column, ...]) -> Column:
    if len(columns) > 1:
        raise ValueError("Segmented regression takes one column as x and one as y, not sets.")
    if columns[0].kind in (Kind.CATEGORY, Kind.ORDERED):
        raise ValueError(f"{columns[0].name} holds categories, and a line needs numbers or dates. Use g2.")
    return columns[0]


def _in_order(observed: Dataset) -> Floats:
    values = observed.block.values
    for side, columns in enumerate(map(observed.columns_of, (0, 1))):
        name = _one_numeric(columns).name
        if np.isinf(values[side]).any():
            raise ValueError(f"{name} has an infinite value. Make it missing.")
    if observed.block.n_rows < _LEAST_ROWS:
        raise ValueError(f"A fit needs {_LEAST_ROWS} complete rows, and these have {observed.block.n_rows}.")
    if values[0].min() == values[0].max():
        raise ValueError(f"{observed.names[0]} is constant, so no line can be fitted against it.")
    return values[:, values[0].argsort()]


def _check_size(problem: Problem, segments: int | None, continuous: bool) -> None:
    room = len(problem.tightest_bounds()) - 1
    if segments and segments > room:
        raise ValueError(
            f"There is room for {room:,} segments of {problem.smallest:,} rows or more, not {segments:,}. "
            "Equal values of x stay together. Ask for fewer segments, or lower min_size."
        )
    if segments and segments > _MAX_SEGMENTS:
        raise ValueError(f"segments can be at most {_MAX_SEGMENTS:,}, not {segments:,}.")
    if not continuous and segments not in (1, 2) and len(problem.edges) - 2 > _MAX_CUTS:
        raise ValueError(
            f"The exact fit tries every pair of cuts, and takes {_MAX_CUTS:,} different values of x. "
            "Round x, or use continuous=True."
        )
