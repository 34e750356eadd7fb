"""Each driver's effect on the target, with the other drivers' taken out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gsquared.api import searches
from gsquared.io.writing import atomic_path
from gsquared.measures.shapes import OSCILLATING, SHAPES, SPREAD_ONLY
from gsquared.numerics.arrays import Floats
from gsquared.plots.effect_rows import EffectRows, Line, TargetAxis, binned_means
from gsquared.plots.fonts import lettered
from gsquared.plots.galleries import grid_of
from gsquared.plots.scales import Scale
from gsquared.plots.scatter import draw_points
from gsquared.plots.style import FIT, POINTS, name_axes, room, set_title, shortened
from gsquared.search.driver_list import Driver
from gsquared.search.drivers import DriversResult

_MOST_PANELS = 16
_TAIL = 0.002  # the share of rows at each end that may lie off the axes
_COLOURS = FIT, "#222222", "#009E73", "#CC79A7", "#E69F00"
_FONT = 8


class _Untied(Scale):
    """The target's axis, for points that no longer share its values."""

    def jittered(self, rng: np.random.Generator, *, fill_gaps: bool) -> Floats:
        return self.positions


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
    effect = EffectRows.of(result, driver)
    across, partial, fitted = effect.across, effect.partial, effect.fitted
    if result.response.classes is not None:
        lines, name = effect.share_lines(result)
        _draw_shares(ax, across, lines)
        return across.label, name
    target = TargetAxis(result)
    up, placed = target.scale, target.placed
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
    for (label, _, rows), colour in zip(effect.lines(partial[0]), _COLOURS, strict=False):
        at, mean, sd, _ = binned_means(across, partial[0], rows)
        if spreads:
            ax.fill_between(
                at, placed(mean - sd), placed(mean + sd), color=colour, alpha=0.2, linewidth=0, zorder=2
            )
        if not effect.groups and across.kind != "levels" and driver.shape != SHAPES[OSCILLATING]:
            # Fast waves in the fit would be read as real.
            at, mean, *_ = binned_means(across, fitted[0], rows)
        elif not effect.groups and across.kind != "levels":
            at, mean = across.places, np.bincount(across.level_of, fitted[0]) / np.bincount(across.level_of)
            # A curve is a guess where only a few rows hold it.
            low, high = np.quantile(across.positions, [3 * _TAIL, 1 - 3 * _TAIL], method="nearest")
            at, mean = (each[(at >= low) & (at <= high)] for each in (at, mean))
        ax.plot(at, placed(mean), **_style(across), color=colour, label=label, zorder=3)
    _add_legend(ax)
    return across.label, up.label


def _draw_shares(ax: Axes, across: Scale, lines: list[Line]) -> None:
    """With two standard errors."""
    for line, colour in zip(lines, _COLOURS if len(lines) > 1 else [POINTS], strict=False):
        at, mean, sd, sizes = binned_means(across, line.heights, line.rows)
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
