"""The drivers of a target, each with its effect as means over bins of rows."""

from typing import Any

import numpy as np

from gsquared.numerics.arrays import Floats
from gsquared.plots.effect_rows import EffectRows, TargetAxis, binned_means
from gsquared.plots.scales import Scale
from gsquared.plots.style import shortened
from gsquared.reporting.axes import FEWEST_ROWS, along, between, ticks_of
from gsquared.reporting.names import LONGEST_NAME
from gsquared.search.driver_list import Driver
from gsquared.search.drivers import DriversResult

MOST_DRAWN = 12
_MOST_LINES = 5


def effect_pictures(result: DriversResult) -> list[dict[str, Any]]:
    """One for each of the first drivers. They share their vertical axis, so that their sizes compare."""
    drivers = [each for each in result.drivers if each.effect][:MOST_DRAWN]
    target = TargetAxis(result) if result.response.classes is None else None
    pictures = [_picture(result, driver, target) for driver in drivers]
    lines = [line for picture in pictures for line in picture["lines"]]
    if not lines:
        return []
    low, high = min(line["low"].min() for line in lines), max(line["high"].max() for line in lines)
    up = None if target is None else between(target.scale, low, high)
    for line in lines:
        for name in "low", "middle", "high":
            line[name] = (line[name] if up is None else along(up, line[name])).round(3).tolist()
    ends = np.array([low, high]) if up is None else along(up, np.array([low, high]))
    axis = {"range": ends.round(3).tolist()} | ({"shares": True} if up is None else _ticks_within(up, ends))
    return [picture | {"up": axis} for picture in pictures if picture["lines"]]


def _picture(result: DriversResult, driver: Driver, target: TargetAxis | None) -> dict[str, Any]:
    effect = EffectRows.of(result, driver)
    curves: list[dict[str, Any]] = []
    across = effect.across
    lines, name = (effect.lines(effect.partial[0]), None) if target else effect.share_lines(result)
    for line in lines[:_MOST_LINES]:
        at, mean, sd, sizes = binned_means(across, line.heights, line.rows)
        if (kept := sizes >= FEWEST_ROWS).any():
            # A number's band is its spread. A share has none of its own, so it gets its uncertainty.
            reach = sd if target else 2 * sd / np.sqrt(sizes)
            heights = ((mean + sign * reach)[kept] for sign in (-1, 0, 1))
            low, middle, high = (target.placed(each) if target else each.clip(0, 1) for each in heights)
            label = shortened(line.label, 42)
            curves.append({"label": label, "at": at[kept], "low": low, "middle": middle, "high": high})
    every = np.concatenate([across.places[:0], *(curve["at"] for curve in curves)])
    if curves and across.kind != "levels":
        across = between(across, every.min(), every.max())
    for curve in curves:
        curve["at"] = along(across, curve["at"]).round(3).tolist()
    return {
        "variable": driver.variable,
        "lines": curves,
        "across": _ticks_within(across, along(across, every), levels=across.kind == "levels"),
        "upName": name and shortened(name, LONGEST_NAME),
    }


def _ticks_within(scale: Scale, drawn: Floats, *, levels: bool = False) -> dict[str, Any]:
    """A tick beyond what is drawn could be one row's own value, or its own label."""
    axis = ticks_of(scale) | {"levels": levels}
    ticks = np.array(axis["ticks"])
    if levels:
        kept = np.isclose(ticks[:, None], drawn, atol=2e-3).any(axis=1)
    else:
        kept = (ticks >= drawn.min(initial=1) - 0.03) & (ticks <= drawn.max(initial=0) + 0.03)
    return axis | {"ticks": ticks[kept].tolist(), "labels": np.array(axis["labels"], object)[kept].tolist()}
