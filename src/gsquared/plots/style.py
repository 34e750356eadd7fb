"""Colours, text and empty axes. Users' text is never read as mathematics."""

import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from rich.cells import cell_len

from gsquared.plots.fonts import lettered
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
    most = _characters_in(most, text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def wrapped(text: str, width: int, lines: int = 3) -> str:
    return textwrap.fill(shortened(text, max(width - 4, 8) * lines), _characters_in(max(width, 8), text))


def _characters_in(width: int, text: str) -> int:
    """Chinese and Japanese characters are twice as wide as others."""
    return max(width * len(text) // max(cell_len(text), len(text), 1), 1)


def room(ax: Axes) -> tuple[float, float]:
    """The width and height of the axes, in points."""
    box, scale = ax.get_window_extent(), 72 / ax.figure.dpi
    return box.width * scale, box.height * scale


def name_axes(ax: Axes, x: str, y: str, size: float = 10) -> None:
    for axis, name, length in zip((ax.xaxis, ax.yaxis), (x, y), room(ax), strict=True):
        (name,), fonts = lettered([printable(name)])
        axis.set_label_text(wrapped(name, int(length / (0.56 * size))), fontsize=size, **PLAIN, **fonts)


def set_ticks(axis: Axis, places: Any, labels: list[str], **options: Any) -> None:
    texts, fonts = lettered(labels)
    texts = [text if text in labels else shortened(text, 25) for text in texts]  # codes are long
    axis.set_ticks(places, texts, **options, **PLAIN, **fonts)


def is_dark(ax: Axes) -> bool:
    *colour, opacity = to_rgba(ax.get_facecolor())
    return opacity > 0.5 and sum(colour) < 1.5


def set_title(ax: Axes, text: str, size: float = 10) -> None:
    (text,), fonts = lettered([text])
    ax.set_title(text, loc="left", fontsize=size, **PLAIN, **fonts)
