"""The report's pictures. Their names are left to the page, which wraps them and has every script's fonts."""

import base64
import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image

from gsquared.dataset.dataset import ONE_PAIR
from gsquared.measures.g2.measure import G2
from gsquared.plots.clustered import clustered_order, colour_scale
from gsquared.plots.scales import Scale
from gsquared.plots.scatter import draw_pair, slice_scored
from gsquared.plots.style import axes_for
from gsquared.screening.result import ScreenResult
from gsquared.screening.runner import Runner

_INCHES, _DOTS_PER_INCH, _FONT = (2.9, 2.05), 180, 8
_MOST_ROWS = 200_000  # a panel of a longer pair shows a random sample
_MOST_IN_MAP, _MAP_NANOSECONDS = 40, 2e9


@dataclass(frozen=True)
class Picture:
    across: Scale
    up: Scale
    png: str  # in base 64
    sampled: int | None


def can_draw(result: ScreenResult, x: int, y: int) -> bool:
    return bool(result.dataset.block.widths[[x, y]].max() == 1)


def pair_picture(result: ScreenResult, x: int, y: int, lag: int) -> Picture:
    # The page is white, whatever style the user has chosen for other plots.
    with style.context("default"):
        return _pair_picture(result, x, y, lag)


def _pair_picture(result: ScreenResult, x: int, y: int, lag: int) -> Picture:
    pair, measure = result.dataset.take(np.array([x, y])), result.options.measure
    if sampled := pair.n_rows > _MOST_ROWS and not lag:
        pair = pair.on_rows(np.random.default_rng(0).permutation(pair.n_rows) < _MOST_ROWS)
    sliced = slice_scored(replace(pair, whole=ONE_PAIR), measure if isinstance(measure, G2) else G2(), lag)
    figure = Figure(_INCHES, _DOTS_PER_INCH, facecolor="white")
    figure.set_layout_engine("none")
    canvas, ax = FigureCanvasAgg(figure), axes_for(figure.add_axes((0.16, 0.13, 0.78, 0.84)))
    draw_pair(ax, sliced, predictor_across=True, size=_FONT)
    ax.tick_params(length=2, pad=2)
    # A layout engine would draw everything twice, so the margins follow from the labels' lengths.
    across, up = ax.get_xticklabels(), ax.get_yticklabels()
    widest, tallest = (max((len(label.get_text()) for label in side), default=0) for side in (across, up))
    slanted = bool(across) and across[0].get_rotation() > 0
    left = min(max(0.05 + 0.026 * tallest, 0.012 * widest + 0.07 * slanted), 0.45)
    bottom = (
        0.09 + 0.024 * widest if slanted else 0.16 if ax.xaxis.get_major_formatter().get_offset() else 0.11
    )
    ax.set_position((left, bottom, 0.94 - left, 0.97 - bottom))
    canvas.draw()
    png = io.BytesIO()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.save(png, "png", compress_level=3)
    scales = sliced.scales[sliced.predictor], sliced.scales[1 - sliced.predictor]
    return Picture(*scales, base64.b64encode(png.getvalue()).decode(), _MOST_ROWS if sampled else None)


def heat_cells(result: ScreenResult, runner: Runner, favoured: list[int]) -> dict[str, Any] | None:
    """A clustered map of all the variables or, if they are too many, of the first of `favoured`."""
    block, measure = result.dataset.block, result.options.measure
    most = min(int((_MAP_NANOSECONDS / measure.nanoseconds(block.n_rows)) ** 0.5), _MOST_IN_MAP)
    chosen = np.arange(block.size) if block.size <= most else np.array(list(dict.fromkeys(favoured))[:most])
    if len(chosen) < 3 or (block.has_sets and measure.takes_sets != "both"):
        return None
    square = Runner(runner.executor).square(measure, result.dataset.take(chosen))
    order = clustered_order(square)
    square = square[np.ix_(order, order)]
    scale = colour_scale(square)
    colours = scale.to_rgba(square)
    return {
        "names": [result.dataset.names[at] for at in chosen[order]],
        "rows": [
            [(to_hex(colour), value, colour[:3].mean() < 0.55) for colour, value in zip(*row, strict=True)]
            for row in zip(colours, square.tolist(), strict=True)
        ],
        "key": [to_hex(colour) for colour in scale.cmap(np.linspace(0, 1, 9))],
        "range": (scale.norm.vmin, scale.norm.vmax),
        "left_out": block.size - len(chosen),
    }
