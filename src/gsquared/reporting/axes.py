"""A column as bins along an axis. No bin stands for fewer than three rows, so none gives a value away."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.plots.scales import Scale, choose_scale, unpooled_levels
from gsquared.plots.style import shortened
from gsquared.reporting.names import LONGEST_LABEL
from gsquared.tables.table import Column

FEWEST_ROWS = 3
LEFT_OUT = -1
_TICKS = 6
_CROWDED, _CROWDED_BINS = 0.18, 4.5  # a share of the rows, and a multiple of an even share
_DIGITS = 3  # of a place along an axis, which runs from 0 to 1
_RESIDUAL_REACH = 3.0  # standard deviations


@dataclass(frozen=True)
class BinnedAxis:
    starts: Floats  # the least value of each stretch but the first. These stay out of the page
    bin_of_stretch: Ints
    size: int
    shown: dict[str, Any]  # what the page is told

    def bins(self, values: Floats) -> Ints:
        return self.bin_of_stretch[self.starts.searchsorted(values, "right")]


def ordered_axis(column: Column, values: Floats, most_bins: int) -> BinnedAxis | None:
    """Equally wide bins, joined where they hold too few rows. None if the rows do not fill two."""
    if len(values) < 2 * FEWEST_ROWS:
        return None
    low, high = np.partition(values, [FEWEST_ROWS - 1, -FEWEST_ROWS])[[FEWEST_ROWS - 1, -FEWEST_ROWS]]
    if low == high:
        return None
    values = values.clip(low, high)
    scale = choose_scale(column, values)
    sizes, bins = np.bincount(scale.level_of), _bins_of_levels(scale, most_bins)
    # A bin that swallows many rows with different values would hide what happens among them.
    swallowed = np.bincount(bins, sizes) - np.maximum.reduceat(sizes, np.unique(bins, return_index=True)[1])
    if swallowed.max() > max(_CROWDED, _CROWDED_BINS / most_bins) * len(values) and scale.kind != "rank":
        scale = choose_scale(column, values, "rank")
        bins = _bins_of_levels(scale, most_bins)
    places = along(scale, scale.places)
    firsts = np.flatnonzero(np.diff(bins)) + 1
    centres = np.bincount(bins, places * sizes) / np.bincount(bins, sizes)
    shown = {"centres": centres.round(_DIGITS).tolist(), "discrete": len(places) <= most_bins}
    return BinnedAxis(
        np.unique(values)[firsts], np.arange(len(centres)), len(centres), shown | ticks_of(scale)
    )


def level_axis(column: Column, codes: Ints, against: Floats | None) -> BinnedAxis | None:
    """For a category. Rare levels are pooled, and left out if even together they are too few."""
    named = unpooled_levels(codes, against, FEWEST_ROWS)
    labels = [shortened(column.labels[level], LONGEST_LABEL) for level in named]
    pooled = np.count_nonzero(~np.isin(codes, named)) >= FEWEST_ROWS
    bins = np.full(len(column.labels), len(named) if pooled else LEFT_OUT)
    bins[named] = np.arange(len(named))
    labels += ["(others)"] * bool(pooled)
    starts = np.arange(1.0, len(column.labels))
    return BinnedAxis(starts, bins, len(labels), {"levels": labels}) if len(labels) > 1 else None


def residual_axis(most_bins: int) -> BinnedAxis:
    """For what covariates leave of any column, in its own standard deviations."""
    edges = np.linspace(-_RESIDUAL_REACH, _RESIDUAL_REACH, most_bins + 1)
    ticks = np.arange(-2, 3)
    shown = {
        "centres": ((np.arange(most_bins) + 0.5) / most_bins).round(_DIGITS).tolist(),
        "ticks": (0.5 + ticks / (2 * _RESIDUAL_REACH)).round(_DIGITS).tolist(),
        "labels": [f"{tick:+d}" if tick else "0" for tick in ticks],
        "remark": "adjusted, in standard deviations",
    }
    return BinnedAxis(edges[1:-1], np.arange(most_bins), most_bins, shown)


def along(scale: Scale, positions: Floats) -> Floats:
    """From 0 at the scale's first place to 1 at its last. Halving keeps the largest numbers finite."""
    first, last = scale.places[[0, -1]] / 2
    return (positions / 2 - first) / ((last - first) or 1)


def ticks_of(scale: Scale) -> dict[str, Any]:
    places, labels = scale.ticks(_TICKS)
    return {
        "ticks": along(scale, places).round(_DIGITS).tolist(),
        "labels": [shortened(label, LONGEST_LABEL) for label in labels],
        "remark": scale.remark,
    }


def between(scale: Scale, low: float, high: float) -> Scale:
    """The part of a scale that covers these positions."""
    first, last = int(scale.places.searchsorted(low, "right")) - 1, int(scale.places.searchsorted(high))
    first = min(max(first, 0), max(len(scale.places) - 2, 0))
    part = slice(first, max(last, first + 1) + 1)
    return replace(scale, levels=scale.levels[part], places=scale.places[part])


def _bins_of_levels(scale: Scale, most_bins: int) -> Ints:
    """The last cell holds enough rows by itself, since the values were clipped."""
    cells = np.arange(len(scale.places))
    if len(cells) > most_bins:
        cells = np.minimum(along(scale, scale.places) * most_bins, most_bins - 1).astype(np.int64)
    bins, number, held = np.empty(cells[-1] + 1, np.int64), 0, 0
    for cell, size in enumerate(np.bincount(cells[scale.level_of]).tolist()):
        bins[cell], held = number, held + size
        if held >= FEWEST_ROWS:
            number, held = number + 1, 0
    return bins[cells]
