"""G-squared for one pair, with the slices that it fitted."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gsquared.api.inputs import complete_pair, why_undefined
from gsquared.api.notebook import html_table
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.options import NanPolicy
from gsquared.measures.block import THE_PAIR
from gsquared.measures.g2.engine import Engine
from gsquared.measures.g2.measure import DIRECTIONS, G2, Direction, G2m, Margins, Penalty
from gsquared.numerics.arrays import Floats
from gsquared.numerics.lines import line_in_units
from gsquared.tables.names import printable
from gsquared.tables.table import Column, Kind


@dataclass(frozen=True)
class Slice:
    """A run of the predictor, and the least-squares line of the response within it, in the data's units.

    Attributes
    ----------
    low, high
        The predictor's first and last values: numbers, dates, or a category's label.
    n : int
    mean : float
        The response's mean.
    intercept, slope : float
        The line. Dates, times and durations count in seconds, dates from 1970.
    sd : float
        The standard deviation about the line.
    """

    low: Any
    high: Any
    n: int
    mean: float
    intercept: float
    slope: float
    sd: float


@dataclass(frozen=True, repr=False)
class G2Fit:
    """The outcome of `g2`.

    Attributes
    ----------
    statistic, g2t : float
        G2t, which averages over all slicings.
    g2m : float
        G2m, which takes the best slicing.
    r2 : float
        The R-squared of one line on the same margins.
    n : int
        The complete rows that were used.
    direction : {"y|x", "x|y"}
        The direction that gave `statistic`. In "y|x", x is the predictor.
    penalty : float
        The penalty used in that direction.
    slices : tuple of Slice
        The best slicing in that direction.
    """

    g2t: float
    g2m: float
    r2: float
    n: int
    direction: str
    penalty: float
    slices: tuple[Slice, ...]

    @property
    def statistic(self) -> float:
        return self.g2t

    def __repr__(self) -> str:
        head = (
            f"G2Fit(statistic={self.g2t:.4f}, g2m={self.g2m:.4f}, r2={self.r2:.4f}, n={self.n}, "
            f"direction={self.direction!r}, penalty={self.penalty:g})"
        )
        if not self.slices:
            return head
        cells = self._cells()
        widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)]
        lines = ["".join(map(str.rjust, row, widths)) for row in cells]
        more = [f"  and {len(self.slices) - 20} more slices"] if len(self.slices) > 20 else []
        return "\n".join([head, *lines, *more])

    def _repr_html_(self) -> str:
        header, *rows = self._cells()
        caption = (
            f"G² = {self.g2t:.3f} ({self.direction}), r² = {self.r2:.3f}, n = {self.n:,}. "
            f"Slices: {len(self.slices)}" + ", of which these are the first" * (len(rows) < len(self.slices))
        )
        return html_table(caption, header, rows)

    def _cells(self) -> list[list[str]]:
        predictor, response = self.direction[-1], self.direction[0]
        rows = [[_shown(v) for v in (s.low, s.high, s.n, s.mean, s.slope, s.sd)] for s in self.slices[:20]]
        return [[f"{predictor} from", "to", "n", f"mean {response}", "slope", "sd"], *rows]


def g2(
    x: Any,
    y: Any,
    *,
    margins: Margins = "normal",
    penalty: Penalty = 3.0,
    direction: Direction = "both",
    max_cuts: int | None = 256,
    nan_policy: NanPolicy = "omit",
) -> G2Fit:
    """Fit G-squared: an R-squared for relationships of any shape, in the mean or the spread.

    Parameters
    ----------
    x, y : list, array, or pandas, Polars or Arrow column
    margins : {"normal", "raw"}
        Fit normal scores of the ranks, which ignores units, skew and outliers; or the values as they are.
    penalty : float or "auto"
        What each extra slice costs: the paper's lambda_0. "auto" is its empirical Bayes choice.
    direction : {"both", "y|x", "x|y"}
        "both" reports the stronger.
    max_cuts : int or None
        The most places at which to try a cut. None tries all, at a cost quadratic in the rows.
    nan_policy : {"omit", "raise"}
        Leave out the rows with a missing value, or refuse them.

    Returns
    -------
    G2Fit
        Its statistics are NaN if either variable is constant.
    """
    options: dict[str, Any] = {
        "margins": margins,
        "penalty": penalty,
        "direction": direction,
        "max_cuts": max_cuts,
    }
    measure, observed = G2(**options), complete_pair(x, y, nan_policy)
    rows, used = observed.block.n_rows, math.nan if isinstance(penalty, str) else float(penalty)
    if why_undefined(measure, observed):
        return G2Fit(math.nan, math.nan, math.nan, rows, direction.replace("both", "y|x"), used, ())
    engine = measure.prepare(observed.block)
    found = {name: values[0] for name, values in measure.describe(engine, THE_PAIR).items()}
    predictor = int(found["direction"])
    if not observed.block.categorical.any():
        used = engine.penalty_for(THE_PAIR.swapped() if predictor else THE_PAIR, penalty)
    return G2Fit(
        g2t=float(found["statistic"]),
        g2m=float(G2m(**options).evaluate(engine, THE_PAIR, None)[0, 0]),
        r2=float(found["r2"]),
        n=rows,
        direction=DIRECTIONS[predictor],
        penalty=used,
        slices=_slices(engine, observed, predictor, used),
    )


def _slices(engine: Engine, observed: Dataset, predictor: int, penalty: float) -> tuple[Slice, ...]:
    block = observed.block
    if block.categorical.all():
        return ()
    order, x = (part[predictor] for part in block.sorted)
    if block.categorical[predictor]:
        edges = np.flatnonzero(np.diff(x, prepend=-1, append=np.inf))
    else:
        edges = engine.best_edges(THE_PAIR.swapped() if predictor else THE_PAIR, penalty)
    y = block.values[1 - predictor, order]
    columns = observed.columns[predictor], observed.columns[1 - predictor]
    return tuple(_slice(x[low:high], y[low:high], *columns) for low, high in itertools.pairwise(edges))


def _slice(x: Floats, y: Floats, x_column: Column, y_column: Column) -> Slice:
    blank = Slice(natural_value(x[0], x_column), natural_value(x[-1], x_column), len(x), *[math.nan] * 4)
    finite = np.isfinite(x) & np.isfinite(y)
    if not finite.any():
        return blank
    mean_x, mean_y, slope, sd = line_in_units(x[finite], y[finite])
    mean = mean_y + y_column.offset
    return replace(blank, mean=mean, intercept=mean - slope * (mean_x + x_column.offset), slope=slope, sd=sd)


def natural_value(value: float, column: Column) -> Any:
    if column.labels:
        return column.labels[int(value)]
    if column.kind is Kind.DATE and math.isfinite(value):
        return np.datetime64(round((value + column.offset) * 1e6), "us").item()
    return float(value + column.offset)


def _shown(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, float) else printable(str(value).removesuffix(" 00:00:00"))
