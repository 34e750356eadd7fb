"""A matrix of statistics as a heat map, with similar columns side by side."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from rich.cells import cell_len

from gsquared.numerics.arrays import Floats, Ints
from gsquared.plots.style import new_figure, set_ticks, shortened

_MOST_NAMED, _MOST_COLUMNS, _MOST_ORDERED_EXACTLY = 80, 10_000, 300


def heat_map(matrix: Any, *, cluster: bool = True, ax: Axes | None = None) -> Axes:
    """Plot the result of `matrix`. Grey cells could not be scored.

    Parameters
    ----------
    matrix : square frame or array
        Up to 10,000 columns. They are named if there are at most 80.
    cluster : bool
        Reorder the columns so that related ones are neighbours.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    shape = np.shape(matrix)
    if len(shape) != 2 or shape[0] != shape[1] or not 2 <= shape[0] <= _MOST_COLUMNS:
        raise ValueError(
            f"heat_map takes the square result of matrix, with 2 to {_MOST_COLUMNS:,} columns. "
            f"This has the shape {shape}."
        )
    square, size = np.asarray(matrix, np.float64), shape[0]
    names = [str(name) for name in getattr(matrix, "columns", range(size))]
    order = clustered_order(square) if cluster else np.arange(size)
    labels = [shortened(names[at], 48) for at in order] if size <= _MOST_NAMED else []
    if ax is None:
        side = np.clip(0.16 * len(labels) if labels else 7, 3.5, 13) + 0.062 * max(
            map(cell_len, labels), default=0
        )
        ax = new_figure(side + 1.2, side + 0.2).add_subplot()
    colours = colour_scale(square)
    low, high = colours.get_clim()
    image = ax.imshow(square[np.ix_(order, order)], cmap=colours.cmap, vmin=low, vmax=high)
    set_ticks(ax.xaxis, range(len(labels)), labels, rotation=90, fontsize=8)
    set_ticks(ax.yaxis, range(len(labels)), labels, fontsize=8)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, shrink=0.6, label="statistic").ax.tick_params(labelsize=8)
    return ax


def clustered_order(square: Floats) -> Ints:
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    strength = np.nan_to_num(np.fmax(np.abs(square), np.abs(square.T)), posinf=0)
    distances = squareform(strength.max() - strength, checks=False)
    return leaves_list(linkage(distances, "average", optimal_ordering=len(square) <= _MOST_ORDERED_EXACTLY))


def colour_scale(square: Floats) -> ScalarMappable:
    """Shades of blue; or orange to purple, if the sign matters. Both suit colour-blind readers."""
    values = square[~np.eye(len(square), dtype=np.bool_) & np.isfinite(square)]
    top = float(np.abs(values).max(initial=0)) or 1.0
    top = 1.0 if 0.3 < top < 1 else top
    signed = values.min(initial=0) < -0.1 * top
    shades = colormaps["PuOr" if signed else "Blues"].with_extremes(bad="#b0b0b0")
    return ScalarMappable(Normalize(-top if signed else 0, top), shades)
