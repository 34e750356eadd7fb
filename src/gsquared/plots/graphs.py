"""A network's links as a graph."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gsquared.io.writing import atomic_path
from gsquared.measures.options import require_count
from gsquared.numerics.arrays import Floats
from gsquared.plots.fonts import lettered
from gsquared.plots.style import FIT, GUIDE, PLAIN, POINTS, new_figure, set_title, wrapped

_MOST_LINKS, _DEFAULT_LINKS = 500, 60
_OTHER = "another shape"
_COLOURS = {"increasing": POINTS, "decreasing": FIT, "near-duplicate": "#009E73", _OTHER: GUIDE}
_INCHES_PER_LINK, _MARGIN = 1.15, 0.5
_CLOSEST, _NUDGES = 0.72, 60  # in lengths of a link


def network(links: Any, *, top: int = _DEFAULT_LINKS, ax: Axes | None = None) -> Axes:
    """Draw the result of `network`. A link's width shows its strength, and its colour its shape.

    Parameters
    ----------
    links : frame
        The result of `gsquared.network`, filtered as you like.
    top : int
        How many of its first links to draw, up to 500. For more, open a GraphML file in a viewer.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_count("top", top)
    if not {"x", "y", "statistic", "shape"} <= set(getattr(links, "columns", ())):
        raise ValueError("links must be the result of network, with its columns x, y, statistic and shape.")
    if not 0 < min(top, len(links)) <= _MOST_LINKS:
        raise ValueError(f"The plot takes 1 to {_MOST_LINKS} links, and there are {min(top, len(links)):,}.")
    return _draw(links, top, ax, None if ax else new_figure(1, 1))


def save_network(path: Path, links: Any) -> None:
    _draw(links, _DEFAULT_LINKS, None, figure := Figure(layout="constrained"))
    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=150)


def _draw(links: Any, top: int, ax: Axes | None, figure: Figure | None) -> Axes:
    head = links.head(top)
    pairs, strengths = (
        list(zip(map(str, head["x"]), map(str, head["y"]), strict=True)),
        np.asarray(head["statistic"], float),
    )
    kinds, places = [shape if shape in _COLOURS else _OTHER for shape in head["shape"]], layout(pairs)
    points = np.array(list(places.values()))
    low, high = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    if ax is None:
        assert figure is not None
        figure.set_size_inches(*np.clip((high - low) * _INCHES_PER_LINK + [0, 0.7], [5.5, 3], 30))
        ax = figure.add_subplot()
    lines = [[places[x], places[y]] for x, y in pairs]
    widths = 0.7 + 5 * np.nan_to_num(strengths).clip(0, 1)
    ax.add_collection(
        LineCollection(lines, colors=[_COLOURS[kind] for kind in kinds], linewidths=widths, alpha=0.75)
    )
    ax.plot(*points.T, "o", ms=6, color=ax.xaxis.label.get_color(), zorder=3)
    names, fonts = lettered([wrapped(name, 18, 2) for name in places])
    halo = [patheffects.withStroke(linewidth=2.5, foreground=ax.get_facecolor())]
    for name, point in zip(names, points, strict=True):
        ax.annotate(
            name,
            point,
            (0, 5),
            textcoords="offset points",
            ha="center",
            va="bottom",
            fontsize=8,
            path_effects=halo,
            zorder=4,
            **PLAIN,
            **fonts,
        )
    used = [kind for kind in _COLOURS if kind in kinds]
    keys = [Line2D([], [], color=_COLOURS[kind], linewidth=3) for kind in used]
    ax.legend(keys, used, loc="upper left", bbox_to_anchor=(0, 0), ncols=len(used), fontsize=8, frameon=False)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_axis_off()
    set_title(
        ax, f"The first {len(head):,} of {len(links):,} links" if len(head) < len(links) else "Direct links"
    )
    return ax


def layout(pairs: list[tuple[str, str]]) -> dict[str, Floats]:
    """Where each node goes, with links about 1 long. Separate parts are set in rows, the largest first."""
    import networkx

    graph, parts = networkx.Graph(pairs), []
    for members in sorted(networkx.connected_components(graph), key=len, reverse=True):
        # A graph of its own keeps the links' order, on which the layout depends.
        own = [pair for pair in pairs if pair[0] in members]
        found = networkx.kamada_kawai_layout(networkx.Graph(own))
        length = np.mean([np.hypot(*found[x] - found[y]) for x, y in own]) or 1
        points = _kept_apart(_lying_flat(np.array(list(found.values())) / length))
        parts.append((list(found), points - points.min(axis=0)))
    sizes = [points.max(axis=0) + np.array([1.1, 0.7]) for _, points in parts]
    width = max(sizes[0][0], math.sqrt(1.4 * sum(map(np.prod, sizes))))
    places: dict[str, Floats] = {}
    left = top = height = 0.0
    for (names, points), size in zip(parts, sizes, strict=True):
        if left and left + size[0] > width:
            left, top, height = 0.0, top + height, 0.0
        places |= dict(zip(names, (points + np.array([left, top])) * [1, -1], strict=True))
        left, height = left + size[0], max(height, size[1])
    return places


def _lying_flat(points: Floats) -> Floats:
    """Turned so that the longest way runs across, where links do not pass through the names above them."""
    points = points - points.mean(axis=0)
    return points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]


def _kept_apart(points: Floats) -> Floats:
    """So that their names do not overlap. Names are wider than they are tall."""
    stretch = np.array([0.7, 1.3])
    points = points * stretch + np.random.default_rng(0).normal(0, 1e-3, points.shape)
    for _ in range(_NUDGES):
        gaps = points[:, None] - points
        distances = np.hypot(gaps[..., 0], gaps[..., 1]) + np.eye(len(points))
        points += (gaps * (np.maximum(_CLOSEST - distances, 0) / distances)[..., None]).sum(axis=1) / 3
    return points / stretch
