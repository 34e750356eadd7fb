"""One pair: its points, and the slices that G-squared fitted."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from gsquared.api.inputs import complete_pair, why_undefined
from gsquared.dataset.batches import as_scored
from gsquared.dataset.building import pair_dataset
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.options import RowOptions
from gsquared.measures.block import THE_PAIR
from gsquared.measures.g2.measure import G2
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.lines import line_in_units
from gsquared.plots.predictors import sliced_along_y
from gsquared.plots.scales import Scale, ScaleName, by_mean_of, choose_scale, codes_as_category, is_unordered
from gsquared.plots.style import FIT, GUIDE, POINTS, axes_for, is_dark, name_axes, room, set_title
from gsquared.screening.conditioning import check_measure, is_conditional
from gsquared.screening.residuals import partial_residual_pair
from gsquared.tables.table import Kind

_MOST_DOTS = 5000  # more rows than this are shown as a density
_MOST_MARKED = 10  # with more slices than this, marks between them would hide the points
_SHADES = LinearSegmentedColormap.from_list("density", ["#c3dff0", "#56a7d8", POINTS, "#02263d"])
_SHADES_ON_DARK = LinearSegmentedColormap.from_list("density", ["#0b4468", POINTS, "#56a7d8", "#e3f1fa"])


@dataclass(frozen=True)
class Sliced:
    """A pair, ready to draw."""

    scales: tuple[Scale, Scale]
    predictor: int
    order: Ints  # the rows, by the predictor's position
    edges: Ints  # the slices' bounds among those; empty if there are none to draw
    caption: str


def pair(
    x: Any, y: Any, *, given: Any = None, scale: ScaleName = "auto", ax: Axes | None = None, **options: Any
) -> Axes:
    """Plot two variables with G-squared's slices: a line in each, and a band of one standard deviation.

    Parameters
    ----------
    x, y : list, array, or pandas, Polars or Arrow column
    given : column or columns, optional
        Covariates. The plot then shows y's partial residual: what they leave of it, in normal scores.
    scale : {"auto", "linear", "rank"}
        "auto" gives a column that would crowd into a corner a log or rank scale, and says so on its axis.
        Whole numbers that look like codes are drawn as groups. The lines are fitted to the points as drawn.
    ax : matplotlib.axes.Axes, optional
    **options
        Those of `g2`. If x given y is the stronger direction, the slices lie across the plot.

    Returns
    -------
    matplotlib.axes.Axes
    """
    observed = complete_pair(x, y) if given is None else pair_dataset(x, y, RowOptions(given=given))
    sliced = slice_scored(observed, G2(**options), 0, scale)
    return draw_titled(axes_for(ax), sliced)


def draw_titled(ax: Axes, sliced: Sliced) -> Axes:
    draw_pair(ax, sliced)
    name_axes(ax, sliced.scales[0].label, sliced.scales[1].label)
    set_title(ax, sliced.caption)
    return ax


def slice_scored(
    pair: Dataset, measure: G2, lag: int, scale: ScaleName = "auto", target: int | None = None
) -> Sliced:
    """A dataset of two as it is scored: at its lag, and given its covariates."""
    if pair.design.covariates is not None:
        check_measure(measure, pair, None)
    if not is_conditional(measure, pair):
        return slice_pair(as_scored(pair, lag), measure, scale, target)
    residual, scores = partial_residual_pair(pair if lag else pair.complete(), measure, lag)
    sliced = slice_pair(residual, replace(measure, direction="y|x"), scale)
    statistic, r2 = scores.statistic[0], scores.details["r2"][0]
    return replace(sliced, caption=f"G² = {statistic:.2f},  r² = {r2:.2f},  n = {scores.n[0]:,}")


def slice_pair(
    observed: Dataset, measure: G2, scale: ScaleName = "auto", target: int | None = None
) -> Sliced:
    """`target` is the side, 0 or 1, that is to be the response where the shape allows."""
    block, undefined = observed.block, why_undefined(measure, observed)
    scales = _scales(observed, scale)
    nothing = np.empty(0, np.int64)
    if undefined:
        return Sliced((scales[0], scales[1]), 0, nothing, nothing, "One of the variables is constant")
    engine = measure.prepare(block)
    found = measure.describe(engine, THE_PAIR)
    statistic, r2, predictor = found["statistic"], found["r2"], int(found["direction"][0])
    grouped = [is_unordered(side.column) for side in scales]
    if any(grouped) or block.categorical.all():
        predictor = predictor if grouped[0] == grouped[1] else int(grouped[1])
        if grouped[predictor]:
            scales[predictor] = by_mean_of(scales[predictor], scales[1 - predictor].positions)
        level_of = scales[predictor].level_of
        order, edges = level_of.argsort(kind="stable"), np.append(0, np.bincount(level_of).cumsum())
        if scales[1 - predictor].column.kind is Kind.CATEGORY:
            edges = nothing
    else:
        predictor = int(sliced_along_y(measure, block, THE_PAIR, found, target)[0])
        way = THE_PAIR.swapped() if predictor else THE_PAIR
        order = block.sorted.order[predictor]
        edges = engine.best_edges(way, engine.penalty_for(way, measure.penalty))
    line = "" if np.isnan(r2[0]) else f"r² = {r2[0]:.2f},  "
    caption = f"G² = {statistic[0]:.2f},  {line}n = {block.n_rows:,}"
    return Sliced((scales[0], scales[1]), predictor, order, edges, caption)


def _scales(observed: Dataset, wanted: ScaleName) -> list[Scale]:
    """Numbers that look like codes get an axis of levels, unless another was asked for."""
    sides = list(zip(observed.columns, observed.block.values, strict=True))
    if wanted == "auto":
        sides = [codes_as_category(*side) for side in sides]
    scales = [choose_scale(*side, wanted) for side in sides]
    for side, other in (0, 1), (1, 0):
        if is_unordered(scales[side].column) and not is_unordered(scales[other].column):
            scales[side] = choose_scale(*sides[side], wanted, scales[other].positions)
    return scales


def draw_pair(ax: Axes, sliced: Sliced, *, across: int = 0, size: float = 9) -> None:
    """Draw everything but the names. `across` is the side, 0 or 1, that takes the horizontal axis."""
    along, response = sliced.scales[sliced.predictor], sliced.scales[1 - sliced.predictor]
    upright = sliced.predictor == across
    draw_points(ax, *((along, response) if upright else (response, along)), size)
    if not len(sliced.edges):
        return
    x, y = along.positions[sliced.order], response.positions[sliced.order]
    lines, bands = [], []
    for low, high in pairwise(sliced.edges.tolist()):
        ends, heights, sd = _line(x[low:high], y[low:high], along)
        lines.append(np.column_stack([ends, heights]))
        bands.append(np.column_stack([[*ends, *ends[::-1]], [*heights - sd, *heights[::-1] + sd]]))
    turn = slice(None, None, 1 if upright else -1)
    band = PolyCollection([part[:, turn] for part in bands], facecolor=FIT, alpha=0.17, linewidth=0, zorder=2)
    ax.add_collection(band, autolim=False)
    fit = LineCollection([part[:, turn] for part in lines], color=FIT, linewidth=size / 5, zorder=3)
    ax.add_collection(fit, autolim=False)
    if along.kind != "levels" and len(lines) <= _MOST_MARKED:
        cuts = sliced.edges[1:-1]
        full_length = ax.get_xaxis_transform() if upright else ax.get_yaxis_transform()
        marks = [np.array([[at, 0], [at, 1]])[:, turn] for at in (x[cuts - 1] + x[cuts]) / 2]
        guides = LineCollection(
            marks, transform=full_length, color=GUIDE, linewidth=0.5, linestyle=":", zorder=0
        )
        ax.add_collection(guides, autolim=False)


def draw_points(ax: Axes, across: Scale, up: Scale, size: float = 9) -> None:
    """Dots, or shades where there are too many for dots; and the ticks."""
    rows, rng = len(across.positions), np.random.default_rng(0)
    x, y = (side.jittered(rng, fill_gaps=rows > _MOST_DOTS) for side in (across, up))
    width, height = room(ax)
    ax.margins(0.05, 0.08)
    if rows <= _MOST_DOTS or not (np.ptp(x) and np.ptp(y)):
        diameter = float(np.clip((width * height / rows) ** 0.5 / 3, 2.2, 4.5))
        opacity = float(np.clip(18 / rows**0.5, 0.35, 0.8))
        shown = slice(None, None, rows // (4 * _MOST_DOTS) + 1)  # only a constant's line is ever thinned
        ax.plot(x[shown], y[shown], "o", color=POINTS, ms=diameter, mew=0, alpha=opacity, zorder=1)
    else:
        columns, lines = (int(np.clip(length / 2.2, 20, 250)) for length in (width, height))
        cells = np.bincount(_bin(y, lines) * columns + _bin(x, columns), minlength=lines * columns)
        ax.imshow(
            np.ma.masked_equal(cells.reshape(lines, columns), 0),
            extent=(x.min(), x.max(), y.min(), y.max()),
            cmap=_SHADES_ON_DARK if is_dark(ax) else _SHADES,
            norm=LogNorm(1, max(cells.max(), 2)),
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        ax.use_sticky_edges = False
        ax.autoscale()
    for side, axis, length, limit in (
        (across, ax.xaxis, width, ax.set_xlim),
        (up, ax.yaxis, height, ax.set_ylim),
    ):
        side.mark(axis, length, size)
        if side.kind == "levels":
            limit(-0.55, len(side.places) - 0.45)


def _bin(values: Floats, count: int) -> Ints:
    return np.minimum(((values - values.min()) / np.ptp(values) * count).astype(np.int64), count - 1)


def _line(x: Floats, y: Floats, along: Scale) -> tuple[Floats, Floats, float]:
    """The ends of one slice's line, its heights there, and the spread about it."""
    mean_x, mean_y, slope, sd = line_in_units(x, y)
    ends = x[[0, -1]]
    if ends[0] == ends[1]:
        gap = np.delete(np.abs(along.places - x[0]), along.places == x[0]).min()
        ends = ends + np.array([-0.35, 0.35]) * min(
            gap, 1 if along.kind == "levels" else np.ptp(along.places) / 8
        )
    return ends, mean_y + slope * (ends - mean_x), sd
