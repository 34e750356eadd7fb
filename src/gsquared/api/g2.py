"""G-squared for one pair, with the slices that it fitted."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from gsquared.api.inputs import complete_pair, why_undefined
from gsquared.api.notebook import html_table
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.options import NanPolicy, On
from gsquared.measures.block import THE_PAIR
from gsquared.measures.g2.engine import Engine
from gsquared.measures.g2.measure import DIRECTIONS, G2, Direction, G2m, Margins, Part, Penalty
from gsquared.numerics.arrays import Floats
from gsquared.numerics.lazy import lazy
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
        The response's mean. For two labels, the share of the later one in natural order.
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
    mean_part, spread_part : float
        What a changing mean and a changing spread each give, so that the statistic is
        1 - (1 - mean_part) (1 - spread_part).
    n : int
        The complete rows that were used.
    direction : {"y|x", "x|y"}
        The direction that gave `statistic`. In "y|x", x is the predictor.
    penalty : float
        The penalty used in that direction.
    slices : tuple of Slice
        The best slicing in that direction. Against a number, three or more levels are always the slices.
    """

    g2t: float
    g2m: float
    r2: float
    n: int
    direction: str
    penalty: float
    slices: tuple[Slice, ...]
    _sliced: str = field(default="x", compare=False)
    _explain: Callable[[], dict[str, Any]] | None = field(default=None, compare=False)

    @property
    def statistic(self) -> float:
        return self.g2t

    @property
    def mean_part(self) -> float:
        return self._parts[0]

    @property
    def spread_part(self) -> float:
        return self._parts[1]

    @lazy
    def _parts(self) -> tuple[float, float]:
        if not self._explain:
            return math.nan, math.nan
        found = self._explain()
        return float(found["mean_part"][0]), float(found["spread_part"][0])

    def __repr__(self) -> str:
        head = (
            f"G2Fit(statistic={self.g2t:.4f}, g2m={self.g2m:.4f}, r2={self.r2:.4f}, n={self.n}, "
            f"direction={self.direction!r}, penalty={self.penalty:g}, "
            f"mean_part={self.mean_part:.4f}, spread_part={self.spread_part:.4f})"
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
            f"Mean part {self.mean_part:.3f}, spread part {self.spread_part:.3f}. "
            f"Slices: {len(self.slices)}" + ", of which these are the first" * (len(rows) < len(self.slices))
        )
        return html_table(caption, header, rows)

    def _cells(self) -> list[list[str]]:
        predictor, response = self._sliced, "y" if self._sliced == "x" else "x"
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
    part: Part = "both",
    independent_rows: bool = False,
    on: On = None,
    keep_codes: bool = False,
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
    part : {"both", "mean"}
        "mean" scores only how the mean of y's own values changes with x, unless `direction` is "x|y".
    independent_rows, on, keep_codes
        As in `score`.
    nan_policy : {"omit", "raise"}
        Leave out the rows with a missing value, or refuse them.

    Returns
    -------
    G2Fit
        Its statistics are NaN if either variable is constant.

    References
    ----------
    Wang, Jiang and Liu (2017). Generalized R-squared for detecting dependence. *Biometrika* 104, 129-139.
    https://doi.org/10.1093/biomet/asw071

    Examples
    --------
    >>> import gsquared as gs
    >>> weather = gs.example()
    >>> fit = gs.g2(weather["date"], weather["temp_max"])
    >>> round(fit.statistic, 2), round(fit.r2, 2)
    (0.77, 0.02)
    """
    options: dict[str, Any] = {
        "margins": margins,
        "penalty": penalty,
        "direction": direction,
        "max_cuts": max_cuts,
        "part": part,
    }
    measure, observed = G2(**options), complete_pair(x, y, nan_policy, independent_rows, on, keep_codes)
    rows, used = observed.block.n_rows, math.nan if isinstance(penalty, str) else float(penalty)
    if why_undefined(measure, observed):
        return G2Fit(math.nan, math.nan, math.nan, rows, direction.replace("both", "y|x"), used, ())
    engine = measure.prepare(observed.block)
    found = measure.describe(engine, THE_PAIR)
    predictor = sliced = int(found["direction"][0])
    if not engine.holds_classes.any():
        used = engine.penalty_for(THE_PAIR.swapped() if predictor else THE_PAIR, penalty)
    levels = engine.has_levels
    if levels.any():
        sliced = int(levels[1])
    return G2Fit(
        g2t=float(found["statistic"][0]),
        g2m=float(G2m(**options).evaluate(engine, THE_PAIR, None)[0, 0]),
        r2=float(found["r2"][0]),
        n=rows,
        direction=DIRECTIONS[predictor],
        penalty=used,
        slices=_slices(engine, observed, sliced, penalty if math.isnan(used) else used),
        _sliced="xy"[sliced],
        _explain=partial(measure.explain, observed.block, THE_PAIR, found, np.zeros(1, np.bool_)),
    )


def _slices(engine: Engine, observed: Dataset, predictor: int, penalty: Penalty) -> tuple[Slice, ...]:
    block, pair = observed.block, THE_PAIR.swapped() if predictor else THE_PAIR
    if engine.has_levels[1 - predictor]:
        return ()
    order, x = (part[predictor] for part in block.sorted)
    if engine.holds_classes[predictor]:
        edges = np.flatnonzero(np.concatenate([[True], x[1:] != x[:-1], [True]]))
    else:
        edges = engine.best_edges(pair, engine.penalty_for(pair, penalty))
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
