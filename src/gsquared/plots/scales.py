"""An axis that suits a column: skewed, tied, a date or a category."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis, YAxis
from matplotlib.ticker import LogLocator, MaxNLocator
from rich.cells import cell_len

from gsquared.measures.options import require_choice
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.scores import normal_scores
from gsquared.numerics.sorting import Sorted
from gsquared.plots.style import set_ticks, shortened
from gsquared.tables.code_like import looks_like_codes
from gsquared.tables.table import Column, Kind

ScaleName = Literal["auto", "linear", "rank"]

MOST_LEVELS = 12
_EXTREMES = 3  # levels at each end that are never pooled
_PRIOR_ROWS = 3  # a level's mean is pulled to the middle as if by this many rows
_UNITS = {Kind.TIME: (3600, "hour of the day"), Kind.DURATION: (1, "seconds"), Kind.DATE: (86400, "")}


@dataclass(frozen=True)
class Scale:
    """Where a column's values lie along an axis."""

    column: Column
    kind: Literal["linear", "log", "rank", "levels"]
    positions: Floats  # of each row
    levels: Floats  # the distinct values, in the order drawn
    places: Floats  # their positions
    level_of: np.ndarray  # each row's index into those

    @property
    def remark(self) -> str:
        """What a reader must be told about the axis."""
        if self.kind in ("log", "rank"):
            return f"{self.kind} scale"
        return _UNITS.get(self.column.kind, (1, ""))[1]

    @property
    def label(self) -> str:
        return f"{self.column.name} ({self.remark})" if self.remark else self.column.name

    def linear(self, values: Floats) -> Floats:
        """The positions of any of the column's values, on a linear scale."""
        return values / _UNITS.get(self.column.kind, (1,))[0] + (self.places[0] - self.levels[0])

    def jittered(self, rng: np.random.Generator, *, fill_gaps: bool) -> Floats:
        """The positions, with piles of equal values spread sideways so that their size shows."""
        if len(self.places) < 2:
            return self.positions
        gaps = np.diff(self.places)
        reach = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1]))
        if self.kind == "levels" or len(self.places) <= MOST_LEVELS:
            reach *= 0.25 if len(self.places) > 2 or self.kind == "levels" else 0.12
        else:
            reach = np.minimum(reach * (0.5 if fill_gaps else 0.3), 0.02 * np.ptp(self.places))
        reach[np.bincount(self.level_of) < (2 if fill_gaps or self.kind == "levels" else 5)] = 0
        return self.positions + reach[self.level_of] * rng.uniform(-1, 1, len(self.positions))

    def mark(self, axis: Axis, length: float, size: float) -> None:
        """Put ticks in the data's own units on an axis that is `length` points long."""
        upright = isinstance(axis, YAxis)
        count = int(np.clip(length / (size * (3.2 if upright else 4.6)), 4, 7))
        if self.kind == "linear" and self.column.kind is Kind.DATE:
            axis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=count + 1))
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))
            axis.set_tick_params(labelsize=size)
            axis.get_offset_text().set_fontsize(size)
            return
        places, labels = self.ticks(count)
        slant: dict = {}
        if self.kind == "levels":
            each = int(length / len(labels) / (0.7 * size))
            if not upright and any(cell_len(a + b) > 2 * each for a, b in pairwise(labels)):
                slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
            labels = [shortened(label, max(14, 0 if upright else each)) for label in labels]
        set_ticks(axis, places, labels, fontsize=size, **slant)

    def ticks(self, count: int) -> tuple[Floats, list[str]]:
        """About this many positions, with labels in the data's own units."""
        if self.kind == "linear" and self.column.kind is Kind.DATE:
            return _date_ticks(self.places[0], self.places[-1], count)
        if self.kind == "levels":
            names = self.column.labels or ("false", "true")
            return self.places, [names[int(level)] if level >= 0 else "(others)" for level in self.levels]
        if self.kind == "rank":
            wanted = np.linspace(self.places[0], self.places[-1], count)
            nearest = np.abs(self.places[:, None] - wanted).argmin(axis=0)
            apart = np.diff(self.places[nearest], prepend=-np.inf) > 0.75 * np.ptp(wanted) / count
            return self.places[nearest[apart]], self._texts(self.levels[nearest[apart]], 2)
        low, high = self.levels[0], self.levels[-1]
        if self.kind == "log":
            steps = (1.0,) if high / low > 300 else (1.0, 3.0) if high / low > 30 else (1.0, 2.0, 5.0)
            values = np.asarray(LogLocator(subs=steps, numticks=1000).tick_values(low, high))
            values = values[(values >= low / 1.1) & (values <= high * 1.1)]
            values = values[:: math.ceil(len(values) / (count + 1)) or 1]
            return np.log10(values), self._texts(values, 1)
        whole = len(self.levels) <= MOST_LEVELS and bool((self.levels % 1 == 0).all())
        values = np.asarray(MaxNLocator(count, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high))
        margin = 0.04 * (high - low)
        values = values[(values >= low - margin) & (values <= high + margin)]
        return values, self._texts(values, 3)

    def _texts(self, values: Floats, digits: int) -> list[str]:
        if self.column.labels:
            return [shortened(self.column.labels[int(value)], 14) for value in values]
        values = values + self.column.offset / _UNITS.get(self.column.kind, (1,))[0]
        if self.column.kind is Kind.DATE:
            return [str(np.datetime64(int(day), "D")) if np.isfinite(day) else str(day) for day in values]
        while True:
            texts = [_number(value, digits, np.abs(values).max()) for value in values]
            exact = self.kind != "linear" or all(
                abs(float(f"{value:.{digits}g}") - value) <= 1e-3 * np.ptp(values) for value in values
            )
            if (exact and len(set(texts)) == len(texts)) or (digits := digits + 1) > 17:
                return texts


def choose_scale(
    column: Column, values: Floats, wanted: ScaleName = "auto", against: Floats | None = None
) -> Scale:
    """A scale for complete values. An unordered category's levels come in the order of their codes.

    If those must be pooled, the ones with the highest and lowest means of `against` stay apart.
    """
    require_choice("scale", wanted, ("auto", "linear", "rank"))
    if column.kind is Kind.CATEGORY:
        values = np.where(np.isin(values, unpooled_levels(values.astype(np.int64), against)), values, -1)
    values = values / _UNITS.get(column.kind, (1,))[0]
    levels, level_of, sizes = np.unique(values, return_inverse=True, return_counts=True)

    def scale(kind: Literal["linear", "log", "rank", "levels"], places: Floats) -> Scale:
        return Scale(column, kind, places[level_of], levels, places, level_of)

    if (column.labels or column.kind is Kind.BOOLEAN) and len(levels) <= MOST_LEVELS:
        return scale("levels", np.arange(len(levels), dtype=np.float64))
    if wanted != "rank" and not column.labels and np.isfinite(levels[[0, -1]]).all():
        if wanted == "linear" or len(levels) < 3 or _is_readable(levels, sizes):
            if column.kind is Kind.DATE:
                origin = dates.date2num(np.datetime64("1970-01-01")) + column.offset / 86400
                return scale("linear", levels + origin)
            return scale("linear", levels)
        plain = column.kind is not Kind.DATE and not column.offset
        if plain and levels[0] > 0 and levels[-1] / 10 > levels[0] and _is_readable(np.log(levels), sizes):
            return scale("log", np.log10(levels))
    ordered = Sorted(np.arange(len(values), dtype=np.int32)[None], levels.repeat(sizes)[None])
    return scale("rank", normal_scores(ordered).ordered[0, sizes.cumsum() - 1])


def unpooled_levels(codes: Ints, against: Floats | None, fewest_rows: int = 1) -> Ints:
    """The levels to draw by name: all that fit, or else the extreme ones and then the commonest."""
    sizes = np.bincount(codes)
    levels = np.flatnonzero(sizes >= fewest_rows)
    if len(levels) <= MOST_LEVELS:
        return levels
    wanted = []
    if against is not None:
        sums = np.bincount(codes, against - against.mean())[levels]
        # The very ends may be single rows. The next go to levels whose means are surer.
        by_mean, by_sure_mean = (levels[(sums / (sizes[levels] + n)).argsort()] for n in (0, _PRIOR_ROWS))
        wanted = [*by_mean[[0, -1]], *by_sure_mean[:_EXTREMES], *by_sure_mean[-_EXTREMES:]]
    wanted += levels[(-sizes[levels]).argsort(kind="stable")].tolist()
    return np.sort(list(dict.fromkeys(wanted))[: MOST_LEVELS - 1])


def codes_as_category(column: Column, values: Floats) -> tuple[Column, Floats]:
    """Whole numbers that look like codes become the levels of a category. Any other column stays as it is."""
    if column.kind is not Kind.NUMBER or not looks_like_codes(column.name, values):
        return column, values
    levels = np.unique(values[present := ~np.isnan(values)])
    labels = tuple(f"{level + column.offset:.0f}" for level in levels)
    return Column(column.name, Kind.CATEGORY, labels), np.where(present, levels.searchsorted(values), np.nan)


def is_unordered(column: Column) -> bool:
    """Two classes keep their order, to which a shape's direction refers."""
    return column.kind is Kind.CATEGORY and len(column.labels) > 2


def by_mean_of(scale: Scale, other: Floats) -> Scale:
    """A category's levels, put in the order of another variable's mean."""
    order = (np.bincount(scale.level_of, other) / np.bincount(scale.level_of)).argsort(kind="stable")
    level_of = order.argsort()[scale.level_of]
    return replace(scale, positions=scale.places[level_of], levels=scale.levels[order], level_of=level_of)


def _is_readable(places: Floats, sizes: np.ndarray) -> bool:
    """Whether neither outliers nor skew crowd most rows into a small part of the axis."""
    shares = sizes.cumsum() / sizes.sum()
    least, low, lower, median, upper, high, most = (
        places[shares.searchsorted([0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99])] / 2
    )
    if high - low < 0.2 * (places[-1] / 2 - places[0] / 2):
        return False
    return len(places) < 9 or bool(min(upper - lower, median - least, most - median) >= 0.15 * (most - least))


def _date_ticks(first: float, last: float, count: int) -> tuple[Floats, list[str]]:
    """Written in full down to the last part that differs, so that no tick needs another to be read."""
    locator = dates.AutoDateLocator(minticks=2, maxticks=count + 1)
    places = np.asarray(locator.tick_values(*dates.num2date([first, last])))
    places = places[(places >= first) & (places <= last)]
    labels = [f"{moment:%Y-%m-%d %H:%M:%S}" for moment in dates.num2date(places)]
    for ending in ":00", " 00:00", "-01", "-01":
        if not all(label.endswith(ending) for label in labels):
            break
        labels = [label.removesuffix(ending) for label in labels]
    return places, labels


def _number(value: float, digits: int, largest: float) -> str:
    rounded = float(f"{value:.{digits}g}") + 0.0
    for unit, suffix in (1e15, ""), (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if abs(rounded) >= unit and largest >= 1e4:
            return f"{rounded / unit:.15g}{suffix}" if suffix else f"{rounded:.{digits}g}"
    return f"{rounded:.15g}"
