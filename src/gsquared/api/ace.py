"""ACE and the Copula Dependence Coefficient for one pair, with the transforms that they fitted."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gsquared.api.inputs import complete_pair, why_undefined
from gsquared.dataset.options import NanPolicy, On
from gsquared.measures.ace.measure import ACE
from gsquared.measures.block import THE_PAIR
from gsquared.measures.cdc.measure import CDC
from gsquared.measures.cdc.reduction import Cdf, reduced
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats


class Sides(NamedTuple):
    """A value for each complete row, in the order given, for x and for y."""

    x: Floats
    y: Floats


@dataclass(frozen=True, eq=False)
class ACEFit:
    """The outcome of `ace`.

    Attributes
    ----------
    statistic, r2 : float
        One minus the mean squared gap between y's transform and the sum of x's, and at least 0.
    correlation : float
        Its square root.
    n : int
        The complete rows that were used.
    transforms : Sides
        `transforms.x` has shape (n,) for one predictor and (n, predictors) for several.
        `transforms.y` has mean 0 and variance 1.
    """

    statistic: float
    n: int
    transforms: Sides = field(repr=False)

    @property
    def r2(self) -> float:
        return self.statistic

    @property
    def correlation(self) -> float:
        return math.sqrt(self.statistic)


@dataclass(frozen=True, eq=False)
class CDCFit:
    """The outcome of `cdc`.

    Attributes
    ----------
    statistic : float
        The squared maximal correlation, as published; or the value of the measure given as `compare`.
    correlation : float
        Its square root. NaN unless `compare` is "ace".
    n : int
        The complete rows that were used.
    reduced : Sides
        Each side's joint distribution function: the paper's W and V.
    transforms : Sides
        ACE's transforms of those. NaN unless `compare` is "ace".
    """

    statistic: float
    correlation: float
    n: int
    reduced: Sides = field(repr=False)
    transforms: Sides = field(repr=False)


def ace(
    X: Any,
    y: Any,
    *,
    on: On = None,
    keep_codes: bool = False,
    nan_policy: NanPolicy = "omit",
) -> ACEFit:
    """Find smooth transforms of the predictors whose sum best fits a smooth transform of the response.

    Parameters
    ----------
    X : list, array, data frame, or pandas, Polars or Arrow column
        One predictor, or several as columns.
    y : list, array, or pandas, Polars or Arrow column
    on, keep_codes
        As in `score`.
    nan_policy : {"omit", "raise"}
        Leave out the rows with a missing value, or refuse them.

    Returns
    -------
    ACEFit
        All NaN if either side is constant.

    References
    ----------
    Breiman and Friedman (1985). Estimating optimal transformations for multiple regression and correlation.
    *Journal of the American Statistical Association* 80, 580-598.

    Examples
    --------
    >>> import gsquared as gs
    >>> x, y = gs.simulate("quadratic", 500, strength=0.8)
    >>> fit = gs.ace(x, y)
    >>> round(fit.r2, 2), fit.transforms.y.shape
    (0.86, (500,))
    """
    measure, observed = ACE(), complete_pair(X, y, nan_policy, True, on, keep_codes)
    block = observed.block
    if why_undefined(measure, observed):
        statistic, phi, theta = math.nan, block.variable(0) * np.nan, np.full(block.n_rows, np.nan)
    else:
        statistic, phi, theta = measure.prepare(block).transforms(THE_PAIR)
    return ACEFit(statistic, block.n_rows, Sides(phi.T if len(phi) > 1 else phi[0], theta))


def cdc(
    X: Any,
    Y: Any,
    *,
    cdf: Cdf = "empirical",
    compare: str | Measure = "ace",
    on: On = None,
    keep_codes: bool = False,
    nan_policy: NanPolicy = "omit",
) -> CDCFit:
    """The Copula Dependence Coefficient of two variables, or of two sets of variables.

    Parameters
    ----------
    X, Y : list, array, data frame, or pandas, Polars or Arrow column
        A two-dimensional one is one set of variables.
    cdf : {"empirical", "kernel", "normal"}
        The joint distribution function that reduces each side to one column.
    compare : str or Measure
        The measure that compares the two reduced columns.
    on, keep_codes
        As in `score`.
    nan_policy : {"omit", "raise"}
        Leave out the rows with a missing value, or refuse them.

    Returns
    -------
    CDCFit
        All NaN if either side is constant.

    Raises
    ------
    ValueError
        If a set's distribution function has collapsed, as it does with many columns.

    References
    ----------
    Jiang and Ding. Dependence measure for non-additive model.

    Examples
    --------
    >>> import gsquared as gs
    >>> weather = gs.example()
    >>> fit = gs.cdc(weather["temp_max", "temp_min"], weather["precipitation", "wind"])
    >>> round(fit.statistic, 2)
    0.13
    """
    measure, observed = CDC(cdf=cdf, compare=compare), complete_pair(X, Y, nan_policy, True, on, keep_codes)
    rows = observed.block.n_rows
    blank = Sides(*np.full((2, rows), np.nan))
    if why_undefined(measure, observed):
        return CDCFit(math.nan, math.nan, rows, blank, blank)
    columns = reduced(observed.block, cdf).block
    prepared = measure.comparison.prepare(columns)
    if not isinstance(measure.comparison, ACE):
        statistic = float(measure.evaluate(prepared, THE_PAIR, None)[0, 0])
        return CDCFit(statistic, math.nan, rows, Sides(*columns.values), blank)
    statistic, phi, theta = prepared.transforms(THE_PAIR)
    return CDCFit(statistic, math.sqrt(statistic), rows, Sides(*columns.values), Sides(phi[0], theta))
