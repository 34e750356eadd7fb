"""A grid of the leading pairs of a screen."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gsquared.api.inputs import complete_pair
from gsquared.io.reading import as_table
from gsquared.measures.g2.measure import G2
from gsquared.measures.options import require_count
from gsquared.plots.scatter import draw_pair, slice_pair
from gsquared.plots.style import axes_for, name_axes, new_figure, set_title
from gsquared.tables.choice import Missing, Types
from gsquared.tables.names import locate

_MOST_PANELS = 100


def gallery(
    table: Any,
    pairs: Any,
    *,
    top: int = 12,
    against: Any = None,
    types: Types | None = None,
    missing: Missing | None = None,
    layer: str | None = None,
    ax: Any = None,
    **options: Any,
) -> list[Axes]:
    """Plot the first pairs of a screen, each as `pair` does but with its predictor across.

    Parameters
    ----------
    table : frame, dict of columns, two-dimensional array, sparse matrix, AnnData or path
    pairs : frame, or list of (x, y) names
        The result of `screen`, filtered and sorted as you like.
    top : int
        How many to draw, up to 100.
    against, types, missing, layer : optional
        As given to `screen`. For a target that was given by its values, `against={name: values}`.
    ax : sequence of matplotlib.axes.Axes, optional
        One for each pair.
    **options
        Those of `g2`.

    Returns
    -------
    list of matplotlib.axes.Axes
    """
    require_count("top", top)
    chosen = _first(pairs, top if ax is None else min(top, np.size(ax)))
    if not 0 < len(chosen) <= _MOST_PANELS:
        raise ValueError(f"A gallery takes 1 to {_MOST_PANELS} scored pairs, and there are {len(chosen)}.")
    xs, ys = [x for x, _, _ in chosen], [y for _, y, _ in chosen]
    first = second = as_table(
        table, keep=xs + ys * (against is None), types=types, missing=missing, layer=layer
    )
    if against is not None:
        second = as_table(against, keep=ys, missing=None if isinstance(missing, dict) else missing)
    measure = G2(**options)
    slices = [
        slice_pair(
            complete_pair(first.take([locate(x, first.names)]), second.take([locate(y, second.names)])),
            measure,
        )
        for x, y, _ in chosen
    ]
    axes = grid_of(len(chosen), ax)
    for panel, sliced, (_, _, shape) in zip(axes, slices, chosen, strict=True):
        draw_pair(panel, sliced, predictor_across=True, size=8)
        name_axes(panel, sliced.scales[sliced.predictor].label, sliced.scales[1 - sliced.predictor].label, 8)
        set_title(panel, f"{shape}\n{sliced.caption}" if shape else sliced.caption, 9)
    return axes


def grid_of(count: int, given: Any, figure: Figure | None = None) -> list[Axes]:
    """This many axes: the first of those given, or those of an empty figure, by default a new one."""
    if given is not None:
        if np.size(given) < count:
            raise ValueError(f"This plot needs {count} axes, and ax has {np.size(given)}.")
        return [axes_for(ax) for ax in np.ravel(given)[:count]]
    across = count if count <= 4 else 3 if count in (5, 6, 9) else 4
    down = math.ceil(count / across)
    figure = figure or new_figure(1, 1)
    figure.set_size_inches(3.3 * across, 3.1 * down)
    return [axes_for(figure.add_subplot(down, across, place + 1)) for place in range(count)]


def _first(pairs: Any, count: int) -> list[tuple[Any, Any, Any]]:
    if not hasattr(pairs, "columns"):
        return [(x, y, None) for x, y in list(pairs)[:count]]
    if not {"x", "y"} <= set(pairs.columns):
        raise ValueError("pairs must be the result of screen, with its columns x and y, or a list of names.")
    head = pairs.head(count)
    shapes, scores = (
        list(head[name]) if name in head.columns else [0] * len(head) for name in ("shape", "statistic")
    )
    rows = zip(head["x"], head["y"], shapes, scores, strict=True)
    return [(x, y, shape or None) for x, y, shape, score in rows if score is not None and score == score]
