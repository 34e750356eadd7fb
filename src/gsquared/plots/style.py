"""Colours, text and empty axes. Users' text is never read as mathematics."""

import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gsquared.tables.names import printable

# From Okabe and Ito's palette, which stays distinct under every common kind of colour blindness.
POINTS, FIT, GUIDE = "#0072B2", "#D55E00", "#8a8a8a"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_figure(width: float, height: float) -> Figure:
    """A figure that pyplot knows, so that notebooks and `plt.show` display it."""
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained")


def axes_for(ax: Axes | None) -> Axes:
    ax = new_figure(6, 4.2).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since long names often differ only at their ends."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def wrapped(text: str, width: int, lines: int = 3) -> str:
    return textwrap.fill(shortened(text, max(width - 4, 8) * lines), max(width, 8))


def room(ax: Axes) -> tuple[float, float]:
    """The width and height of the axes, in points."""
    box, scale = ax.get_window_extent(), 72 / ax.figure.dpi
    return box.width * scale, box.height * scale


def name_axes(ax: Axes, x: str, y: str, size: float = 10) -> None:
    for axis, name, length in zip((ax.xaxis, ax.yaxis), (x, y), room(ax), strict=True):
        axis.set_label_text(wrapped(name, int(length / (0.56 * size))), fontsize=size, **PLAIN)


def set_title(ax: Axes, text: str, size: float = 10) -> None:
    ax.set_title(text, loc="left", fontsize=size, **PLAIN)
