"""Fitted transforms, a segmented regression, and a test's null distribution."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gsquared.api.ace import ACEFit, CDCFit
from gsquared.api.inputs import complete_pair
from gsquared.api.pairs import IndependenceResult
from gsquared.api.segmented import SegmentedFit, segmented_regression
from gsquared.numerics.arrays import Floats
from gsquared.plots.fonts import lettered
from gsquared.plots.galleries import grid_of
from gsquared.plots.scales import choose_scale
from gsquared.plots.scatter import draw_points
from gsquared.plots.style import FIT, GUIDE, PLAIN, POINTS, axes_for, name_axes, set_title
from gsquared.tables.table import Column

_MOST_DRAWS = 5000
_MOST_PANELS = 36


def transforms(fit: ACEFit | CDCFit, X: Any = None, y: Any = None, *, ax: Any = None) -> list[Axes]:
    """Plot each fitted transform against its variable, and last the two transformed sides together.

    Parameters
    ----------
    fit : ACEFit or CDCFit
    X, y : optional
        For ACE, the data that it was fitted to. CDC's transforms are drawn against its reduced columns.
    ax : sequence of matplotlib.axes.Axes, optional
        One for each predictor, and two more.

    Returns
    -------
    list of matplotlib.axes.Axes
    """
    if not isinstance(fit, ACEFit | CDCFit):
        raise TypeError(f"transforms takes the result of ace or cdc, not {type(fit).__name__}.")
    if np.isnan(fit.transforms.y).any():
        raise ValueError("This fit has no transforms: a side is constant, or compare was not 'ace'.")
    fitted = [*fit.transforms.x.reshape(fit.n, -1).T, fit.transforms.y]
    if isinstance(fit, CDCFit):
        columns = [Column(f"{side}, by its distribution function") for side in "XY"]
        values = np.array(fit.reduced)
    elif X is None or y is None:
        raise ValueError("Give the data as well: transforms(fit, X, y).")
    else:
        observed = complete_pair(X, y)
        columns, values = list(observed.columns), observed.block.values
        if values.shape != (len(fitted), fit.n):
            raise ValueError("X and y are not the data of this fit: their sizes differ.")
    if len(fitted) >= _MOST_PANELS:
        raise ValueError(f"There are too many predictors to draw. The limit is {_MOST_PANELS - 2}.")
    *singles, last = axes = grid_of(len(fitted) + 1, ax)
    for panel, column, raw, transformed in zip(singles, columns, values, fitted, strict=True):
        _scatter(panel, column, raw, Column("transform"), transformed)
    _scatter(last, Column("transformed X"), np.sum(fitted[:-1], axis=0), Column("transformed Y"), fitted[-1])
    set_title(last, f"{'CDC' if isinstance(fit, CDCFit) else 'R²'} = {fit.statistic:.2f},  n = {fit.n:,}", 9)
    return axes


def _scatter(ax: Axes, x_column: Column, x: Floats, y_column: Column, y: Floats) -> None:
    scales = choose_scale(x_column, x), choose_scale(y_column, y, "linear")
    draw_points(ax, *scales, 8)
    name_axes(ax, scales[0].label, scales[1].label, 8)


def segmented(
    x: Any, y: Any, fit: SegmentedFit | None = None, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Plot a segmented regression over its data, with the breakpoints marked.

    Parameters
    ----------
    x, y : list, array, or pandas, Polars or Arrow column
    fit : SegmentedFit, optional
        By default `segmented_regression(x, y, **options)`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    if fit is not None and options:
        raise TypeError(f"Give either a fit or {', '.join(options)}, not both.")
    fit = fit or segmented_regression(x, y, **options)
    observed = complete_pair(x, y)
    columns, values = observed.columns, observed.block.values
    across, up = [choose_scale(*side, "linear") for side in zip(columns, values, strict=True)]
    ax = axes_for(ax)
    draw_points(ax, across, up)
    knots = np.array([_stored(at) for at in fit.breakpoints]) - columns[0].offset
    bounds = np.concatenate([[values[0].min()], knots, [values[0].max()]])
    for index, segment in enumerate(fit.segments):
        ends = bounds[index : index + 2]
        heights = segment.intercept + segment.slope * (ends + columns[0].offset) - columns[1].offset
        ax.plot(across.linear(ends), up.linear(heights), color=FIT, linewidth=2)
    for at in across.linear(knots):
        ax.axvline(at, color=GUIDE, linewidth=0.7, linestyle=":", zorder=0)
    name_axes(ax, across.label, up.label)
    set_title(ax, f"Segments: {len(fit.segments)},  R² = {fit.r2:.2f},  n = {fit.n:,}")
    return ax


def _stored(value: Any) -> float:
    """A number as it is, or a date as seconds."""
    return value if isinstance(value, float) else np.datetime64(value, "us").astype(np.int64) / 1e6


def null_distribution(result: IndependenceResult, *, ax: Axes | None = None) -> Axes:
    """Plot the statistic under permutations of the rows, with the observed value marked.

    Parameters
    ----------
    result : IndependenceResult
        The permutations keep to its strata, blocks and seed.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not isinstance(result, IndependenceResult):
        raise TypeError(
            f"null_distribution takes the result of independence_test, not {type(result).__name__}."
        )
    if not (tested := result._tested):
        raise ValueError(f"There is no null distribution to draw: {result.note}.")
    measure, draws = tested.measure, tested.null_draws(_MOST_DRAWS)
    draws, observed = draws[np.isfinite(draws)], float(measure.evidence(np.array(result.statistic)))
    # The bars keep a visible width however far out the observed value lies.
    low, high = min(draws.min(), observed), max(draws.max(), observed)
    bins = int(np.clip(150 * np.ptp(draws) / ((high - low) or 1), 1, 40))
    span = draws.min(), max(draws.max(), draws.min() + ((high - low) or 1) / 100)
    ax = axes_for(ax)
    ax.hist(draws, bins=bins, range=span, color=POINTS)
    ax.axvline(observed, color=FIT, linewidth=2)
    leftward = observed > (low + high) / 2
    ax.annotate(
        f"observed\n{observed:.3g}",
        (observed, 0.97),
        (-5 if leftward else 5, 0),
        xycoords=ax.get_xaxis_transform(),
        textcoords="offset points",
        ha="right" if leftward else "left",
        va="top",
        fontsize=9,
    )
    ax.margins(y=0.2)
    ax.tick_params(labelsize=9)
    (name,), fonts = lettered([measure.name])
    ax.set_xlabel(f"size of {name}" if measure.signed else name, **PLAIN, **fonts)
    ax.set_ylabel(f"count in {len(draws):,} permutations")
    within = "" if tested.dataset.design.strata is None else " within strata"
    set_title(ax, f"Under independence{within}:  p = {result.pvalue:.2g}")
    return ax
