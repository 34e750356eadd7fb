"""Each driver's effect on the target, with the other drivers' taken out."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gsquared.api import searches
from gsquared.io.writing import atomic_path
from gsquared.measures.shapes import SHAPES, SPREAD_ONLY
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.plots.fonts import lettered
from gsquared.plots.galleries import grid_of
from gsquared.plots.scales import Scale, by_mean_of, choose_scale
from gsquared.plots.scatter import draw_points
from gsquared.plots.style import FIT, POINTS, name_axes, room, set_title, shortened
from gsquared.search.driver_list import Driver
from gsquared.search.drivers import DriversResult
from gsquared.search.effects import WHEN_MISSING
from gsquared.tables.table import Column, Kind

_MOST_PANELS, _MOST_LEVELS = 16, 12
_TAIL = 0.002  # the share of rows at each end that may lie off the axes
_COLOURS = FIT, "#222222", "#009E73", "#CC79A7", "#E69F00"
_FEWEST_IN_BIN, _MOST_BINS = 5, 14
_FONT = 8


class _Untied(Scale):
    """The target's axis, for points that no longer share its values."""

    def jittered(self, rng: np.random.Generator, *, fill_gaps: bool) -> Floats:
        return self.positions


class Line(NamedTuple):
    label: str
    heights: Floats  # of each row
    rows: Flags


def drivers(table: Any, target: Any, top: int | None = None, *, ax: Any = None, **options: Any) -> list[Axes]:
    """Find a target's drivers, and plot the effects of the first 16.

    Each panel has the target as it would be with the other drivers at their typical effect. Where a driver
    interacts, there is a line for each half, or each common level, of its main partner.

    Parameters
    ----------
    table, target, top
        As in `gsquared.drivers`.
    ax : sequence of matplotlib.axes.Axes, optional
        One for each driver to draw.
    **options
        Those of `gsquared.drivers`.

    Returns
    -------
    list of matplotlib.axes.Axes
    """
    results: list[DriversResult] = []
    searches.drivers(table, target, top, _on_result=results.append, **options)
    return draw_effects(results[0], ax)


def draw_effects(result: DriversResult, ax: Any = None, figure: Figure | None = None) -> list[Axes]:
    drawn = [each for each in result.drivers if each.effect][: _MOST_PANELS if ax is None else np.size(ax)]
    if not drawn:
        raise ValueError("There is nothing to plot: no column drives the target.")
    axes = grid_of(len(drawn), ax, figure)
    for panel, driver in zip(axes, drawn, strict=True):
        name_axes(panel, *draw_effect(panel, result, driver), _FONT)
        set_title(panel, f"{driver.shape}, adds {driver.gain:.1%}", _FONT + 1)
    if result.response.classes is not None:
        limits = np.array([panel.get_ylim() for panel in axes])
        for panel in axes:
            panel.set_ylim(limits.min(), limits.max())
    return axes


def save_effects(path: Path, result: DriversResult) -> None:
    draw_effects(result, figure=(figure := Figure(layout="constrained")))
    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=150)


def draw_effect(ax: Axes, result: DriversResult, driver: Driver) -> tuple[str, str]:
    """Draw everything but the names of the axes, and return those."""
    assert driver.effect is not None
    column, values = _with_gaps_shown(*_on_rows(result, result.dataset.names[driver.variable]), driver.shape)
    if column.kind is Kind.CATEGORY and len(column.labels) > _MOST_LEVELS:
        column, values = _with_plain_levels_pooled(column, values, driver.effect.fitted)
    target, present, response = result.dataset.columns[result.target], ~np.isnan(values), result.response
    partial, fitted = (each[:, present] for each in (driver.effect.partial_residuals, driver.effect.fitted))
    across, groups = choose_scale(column, values[present]), _partner_groups(result, driver, present)
    if column.kind is Kind.CATEGORY and len(column.labels) > 2:
        across = by_mean_of(across, partial[0])
    if response.classes is not None:
        return across.label, _draw_shares(
            ax, across, target, response.classes, response.shares(partial), groups
        )
    targets = result.dataset.block.values[result.target, result.rows]
    up = choose_scale(target, targets)
    order = targets.argsort()

    def placed(heights: Floats) -> Floats:
        return np.interp(heights, response.values[0, order], up.positions[order])

    # The whole target's scale makes the panels comparable.
    draw_points(ax, across, _Untied(**vars(replace(up, positions=placed(partial[0])))), _FONT)
    every = (each.effect.partial_residuals[0] for each in result.drivers if each.effect)
    ends = placed(np.array([np.quantile(heights, [_TAIL, 1 - _TAIL]) for heights in every]))
    if margin := 0.08 * np.ptp(ends):
        shown = (up.places >= ends.min() - margin) & (up.places <= ends.max() + margin)
        if up.kind != "levels" and shown.sum() > 2:
            replace(up, levels=up.levels[shown], places=up.places[shown]).mark(ax.yaxis, room(ax)[1], _FONT)
        ax.set_ylim(ends.min() - margin, ends.max() + margin)
    spreads = driver.shape == SHAPES[SPREAD_ONLY]
    for (label, rows), colour in zip(groups or [("", present[present])], _COLOURS, strict=False):
        at, mean, sd, _ = _binned(across, partial[0], rows)
        if spreads:
            ax.fill_between(
                at, placed(mean - sd), placed(mean + sd), color=colour, alpha=0.2, linewidth=0, zorder=2
            )
        if not groups and across.kind != "levels":
            at, mean = across.places, np.bincount(across.level_of, fitted[0]) / np.bincount(across.level_of)
            # A curve is a guess where only a few rows hold it.
            low, high = np.quantile(across.positions, [3 * _TAIL, 1 - 3 * _TAIL], method="nearest")
            at, mean = (each[(at >= low) & (at <= high)] for each in (at, mean))
        ax.plot(at, placed(mean), **_style(across), color=colour, label=label, zorder=3)
    _add_legend(ax)
    return across.label, up.label


def _draw_shares(
    ax: Axes, across: Scale, target: Column, classes: Floats, shares: Floats, groups: list[tuple[str, Flags]]
) -> str:
    """Of one class in each group of rows, or else of the commonest classes; with two standard errors."""
    names, every = [_label_of(target, value) for value in classes], np.ones(shares.shape[1], np.bool_)
    if len(classes) == 1:
        lines = [Line(label, shares[0], rows) for label, rows in groups or [("", every)]]
    else:
        lines = [Line(name, share, every) for name, share in zip(names, shares, strict=True)]
    for line, colour in zip(lines, _COLOURS if len(lines) > 1 else [POINTS], strict=False):
        at, mean, sd, sizes = _binned(across, line.heights, line.rows)
        low, middle, high = ((mean + k * sd / np.sqrt(sizes)).clip(0, 1) for k in (-2, 0, 2))
        ax.vlines(at, low, high, color=colour, alpha=0.45, linewidth=1)
        ax.plot(
            at,
            middle,
            "o" if across.kind == "levels" else "o-",
            color=colour,
            ms=3.5,
            linewidth=1.3,
            label=line.label,
        )
    limits = ax.get_xlim()
    across.mark(ax.xaxis, room(ax)[0], _FONT)
    ax.set_xlim(
        (-0.55, len(across.places) - 0.45)
        if across.kind == "levels"
        else np.add(across.places[[0, -1]], np.array([-0.04, 0.04]) * np.ptp(limits))
    )
    ax.tick_params(axis="y", labelsize=_FONT)
    _add_legend(ax)
    return f"share with {target.name} = {names[0]}" if len(classes) == 1 else f"share of each {target.name}"


def _on_rows(result: DriversResult, name: str) -> tuple[Column, Floats]:
    dataset, design = result.dataset, result.dataset.design
    covariates = () if design.covariates is None else design.covariates
    both = zip(
        (*dataset.columns, *design.covariate_columns), (*dataset.block.values, *covariates), strict=True
    )
    return next((column, values[result.rows]) for column, values in both if column.name == name)


def _with_gaps_shown(column: Column, values: Floats, shape: str) -> tuple[Column, Floats]:
    if shape == WHEN_MISSING:
        return Column(column.name, Kind.ORDERED, ("present", "missing")), np.isnan(values) * 1.0
    if column.kind is Kind.CATEGORY and np.isnan(values).any():
        return replace(column, labels=(*column.labels, "(missing)")), np.nan_to_num(
            values, nan=len(column.labels)
        )
    return column, values


def _with_plain_levels_pooled(column: Column, values: Floats, fitted: Floats) -> tuple[Column, Floats]:
    """The levels that matter are those that stand out, which need not be the commonest."""
    standing = np.bincount(values.astype(np.int64), (fitted**2).sum(axis=0))
    shown = np.isin(values, (-standing).argsort(kind="stable")[: _MOST_LEVELS - 1])
    return replace(column, labels=(*column.labels, "(others)")), np.where(shown, values, len(column.labels))


def _partner_groups(result: DriversResult, driver: Driver, present: Flags) -> list[tuple[str, Flags]]:
    """For a strong interaction: the rows in each half, or each common level, of the main partner."""
    if not driver.interacts_with or not (driver.effect and driver.effect.changes_much):
        return []
    column, values = _on_rows(result, driver.interacts_with[0])
    values, name = values[present], shortened(column.name, 22)
    if not len(known := values[~np.isnan(values)]):
        return []
    levels, sizes = np.unique(known, return_counts=True)
    if column.kind is Kind.CATEGORY or len(levels) <= 2:
        common = np.sort(levels[(-sizes).argsort(kind="stable")[:3]])
        return [(f"{name} = {shortened(_label_of(column, level), 16)}", values == level) for level in common]
    middle = levels[np.abs(sizes.cumsum()[:-1] - len(known) / 2).argmin()]
    return [(f"high {name}", values > middle), (f"low {name}", values <= middle)]


def _label_of(column: Column, value: float) -> str:
    labels = column.labels or (("false", "true") if column.kind is Kind.BOOLEAN else ())
    return labels[int(value)] if labels else f"{value:g}"


def _binned(across: Scale, heights: Floats, rows: Flags) -> tuple[Floats, Floats, Floats, Ints]:
    """For levels, or bins of about equally many rows: the position, mean, standard deviation and size."""
    level, heights, positions = across.level_of[rows], heights[rows], across.positions[rows]
    if across.kind != "levels" and len(across.places) > _MOST_BINS:
        count, sizes = np.clip(len(level) // 40, 3, _MOST_BINS), np.bincount(level)
        level = ((sizes.cumsum() - sizes / 2) * count // max(len(level), 1)).astype(np.int64)[level]
    sizes = np.bincount(level)
    kept = sizes >= min(_FEWEST_IN_BIN, sizes.max(initial=1))
    at, mean, square = (
        np.bincount(level, each)[kept] / sizes[kept] for each in (positions, heights, heights**2)
    )
    return at, mean, np.sqrt(np.maximum(square - mean**2, 0)), sizes[kept]


def _style(across: Scale) -> dict[str, Any]:
    return (
        {"marker": "_", "ms": 13, "mew": 2, "linestyle": ""}
        if across.kind == "levels"
        else {"linewidth": 1.7}
    )


def _add_legend(ax: Axes) -> None:
    """Matplotlib would hide a label that starts with an underscore, unless it is set afterwards."""
    if lines := [
        line for line in ax.lines if not str(line.get_label()).startswith("_child") and line.get_label()
    ]:
        texts, fonts = lettered([shortened(str(line.get_label()), 42) for line in lines])
        legend = ax.legend(
            lines, [" "] * len(lines), fontsize=_FONT - 1, framealpha=0.7, edgecolor="none", handlelength=1.2
        )
        for drawn, text in zip(legend.get_texts(), texts, strict=True):
            drawn.set(text=text, parse_math=False, usetex=False, **fonts)
