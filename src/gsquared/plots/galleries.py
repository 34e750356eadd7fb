"""A grid of the leading pairs of a screen."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gsquared.api.inputs import complete_pair
from gsquared.dataset.building import pair_dataset
from gsquared.dataset.missingness import SUFFIX, with_indicators
from gsquared.dataset.options import RowOptions
from gsquared.io.reading import as_table
from gsquared.measures.g2.measure import G2
from gsquared.measures.options import require_count
from gsquared.measures.protocol import ONE_WAY
from gsquared.measures.shapes import DECREASING, INCREASING, NEAR_DUPLICATE, SHAPES
from gsquared.plots.scatter import Sliced, draw_pair, slice_pair, slice_scored
from gsquared.plots.style import axes_for, name_axes, new_figure, set_title
from gsquared.screening.pair_scores import PAIRWISE
from gsquared.tables.choice import Missing, Types
from gsquared.tables.names import locate, matching
from gsquared.tables.table import Table

_MOST_PANELS = 100
_MONOTONE = SHAPES[NEAR_DUPLICATE], SHAPES[INCREASING], SHAPES[DECREASING]


class _Listed(NamedTuple):
    x: Any
    y: Any
    shape: str | None = None
    lag: int = 0
    backward: bool = False  # its statistic is that of x given y


def gallery(
    table: Any,
    pairs: Any,
    *,
    top: int = 12,
    against: Any = None,
    types: Types | None = None,
    missing: Missing | None = None,
    layer: str | None = None,
    given: Any = None,
    time: Any = None,
    subject: Any = None,
    ax: Any = None,
    **options: Any,
) -> list[Axes]:
    """Plot the first pairs of a screen, each as `pair` does but with its predictor across.

    A target keeps the vertical axis in every plot.

    Parameters
    ----------
    table : frame, dict of columns, two-dimensional array, sparse matrix, AnnData or path
    pairs : frame, or list of (x, y) names
        The result of `screen`, filtered and sorted as you like.
    top : int
        How many to draw, up to 100.
    against, types, missing, layer : optional
        As given to `screen`. For a target that was given by its values, `against={name: values}`.
    given, time, subject : names or columns, optional
        As given to `screen`, so that each pair is drawn as it was scored: adjusted, or at its `lag`.
    ax : sequence of matplotlib.axes.Axes, optional
        One for each pair.
    **options
        Those of `g2`.

    Returns
    -------
    list of matplotlib.axes.Axes
    """
    require_count("top", top)
    pairs = pairs if hasattr(pairs, "columns") else list(pairs)
    chosen = _first(pairs, top if ax is None else min(top, np.size(ax)))
    if not 0 < len(chosen) <= _MOST_PANELS:
        raise ValueError(f"A gallery takes 1 to {_MOST_PANELS} scored pairs, and there are {len(chosen)}.")
    if PAIRWISE in getattr(pairs, "columns", ()) and given is None:
        # Their shapes were found given other columns, and need not be those of the plain pairs.
        chosen = [each._replace(shape=None) for each in chosen]
    xs, ys, roles = [each.x for each in chosen], [each.y for each in chosen], (given, time, subject)
    kept = xs + ys * (against is None) + [name for role in roles for name in _names_in(role)]
    gaps = [name for name in kept if str(name).endswith(SUFFIX)]
    first = as_table(
        table, keep=[n for n in kept if n not in gaps], types=types, missing=missing, layer=layer
    )
    first = second = first if set(gaps) <= set(first.names) else with_indicators(first)
    if against is not None:
        second = as_table(against, keep=ys, missing=None if isinstance(missing, dict) else missing)
    given, time, subject = (_columns_named(role, first) for role in roles)
    measure, target = G2(**options), _target_side(pairs)

    def sliced_pair(each: _Listed) -> Sliced:
        x, y = first.take([locate(each.x, first.names)]), second.take([locate(each.y, second.names)])
        if given is None and not each.lag:
            return slice_pair(complete_pair(x, y), measure, target=target)
        rows = RowOptions(time=time, subject=subject, lags=abs(each.lag) or None, given=given)
        if given is not None and each.backward and (target is None or each.shape not in _MONOTONE):
            return slice_scored(pair_dataset(y, x, rows), measure, -each.lag)
        return slice_scored(pair_dataset(x, y, rows), measure, each.lag, target=target)

    slices = [sliced_pair(each) for each in chosen]
    axes = grid_of(len(chosen), ax)
    for panel, sliced, each in zip(axes, slices, chosen, strict=True):
        target_is_first = sliced.scales[0].column.name == str(each.y)
        across = sliced.predictor if target is None else int(target_is_first)
        draw_pair(panel, sliced, across=across, size=8)
        name_axes(panel, sliced.scales[across].label, sliced.scales[1 - across].label, 8)
        heading = ", ".join(filter(None, [each.shape, f"at lag {each.lag}" if each.lag else None]))
        set_title(panel, f"{heading}\n{sliced.caption}" if heading else sliced.caption, 9)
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


def _columns_named(role: Any, table: Table) -> Any:
    """A role's columns, if it names them. Otherwise it holds their values itself."""
    named = [at for name in _names_in(role) for at in matching(name, table.names)]
    return table.take(named) if named else role


def _names_in(role: Any) -> list[str]:
    names = role if isinstance(role, list | tuple) else [role]
    return (
        list(names) if all(isinstance(name, str) for name in names) and len(set(names)) == len(names) else []
    )


def _target_side(pairs: Any) -> int | None:
    """A screen against a target has it as y throughout, and says how much each side explains the other."""
    ys = [each.y for each in _first(pairs, _MOST_PANELS)]
    return 1 if len(set(ys)) == 1 and (len(ys) > 1 or ONE_WAY[0] in getattr(pairs, "columns", ())) else None


def _first(pairs: Any, count: int) -> list[_Listed]:
    if not hasattr(pairs, "columns"):
        return [_Listed(x, y) for x, y in pairs[:count]]
    if not {"x", "y"} <= set(pairs.columns):
        raise ValueError("pairs must be the result of screen, with its columns x and y, or a list of names.")
    head = pairs.head(count)
    shapes, lags, ways, scores = (
        list(head[name]) if name in head.columns else [0] * len(head)
        for name in ("shape", "lag", "direction", "statistic")
    )
    return [
        _Listed(x, y, shape or None, int(lag), way == "x|y")
        for x, y, shape, lag, way, score in zip(head["x"], head["y"], shapes, lags, ways, scores, strict=True)
        if score is not None and score == score
    ]
