"""A driver's effect, row by row, on the axes that its pictures use."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.plots.scales import (
    MOST_LEVELS,
    Scale,
    by_mean_of,
    choose_scale,
    codes_as_category,
    is_unordered,
)
from gsquared.plots.style import shortened
from gsquared.search.driver_list import Driver
from gsquared.search.drivers import DriversResult
from gsquared.search.effects import WHEN_MISSING
from gsquared.tables.table import Column, Kind

_FEWEST_IN_BIN, _MOST_BINS = 5, 14


class Line(NamedTuple):
    label: str
    heights: Floats  # of each row
    rows: Flags


@dataclass(frozen=True)
class EffectRows:
    """On the rows where the driver is present."""

    across: Scale
    partial: Floats  # (responses, rows): the target as it was fitted, less the other drivers' effects
    fitted: Floats
    groups: list[tuple[str, Flags]]  # by the column that it interacts with, if it does so strongly

    @classmethod
    def of(cls, result: DriversResult, driver: Driver) -> "EffectRows":
        assert driver.effect is not None
        named = codes_as_category(*_on_rows(result, result.dataset.names[driver.variable]))
        column, values = _with_gaps_shown(*named, driver.shape)
        if column.kind is Kind.CATEGORY and len(column.labels) > MOST_LEVELS:
            column, values = _with_plain_levels_pooled(column, values, driver.effect.fitted)
        present = ~np.isnan(values)
        partial, fitted = (
            each[:, present] for each in (driver.effect.partial_residuals, driver.effect.fitted)
        )
        across = choose_scale(column, values[present])
        if is_unordered(named[0]) and driver.shape != WHEN_MISSING:
            across = by_mean_of(across, partial[0])
        return cls(across, partial, fitted, _partner_groups(result, driver, present))

    def lines(self, heights: Floats) -> list[Line]:
        every = [("", np.ones(len(heights), np.bool_))]
        return [Line(label, heights, rows) for label, rows in self.groups or every]

    def share_lines(self, result: DriversResult) -> tuple[list[Line], str]:
        """Of one class in each group of rows, or else of the commonest classes; and their axis's name."""
        assert result.response.classes is not None
        target, shares = result.dataset.columns[result.target], result.response.shares(self.partial)
        names, every = (
            [_label_of(target, each) for each in result.response.classes],
            np.ones(shares.shape[1], np.bool_),
        )
        if len(names) == 1:
            return self.lines(shares[0]), f"share with {target.name} = {names[0]}"
        lines = [Line(name, share, every) for name, share in zip(names, shares, strict=True)]
        return lines, f"share of each {target.name}"


class TargetAxis:
    """A numeric target's scale, on which heights from the fitted scale can be placed."""

    def __init__(self, result: DriversResult) -> None:
        targets = result.dataset.block.values[result.target, result.rows]
        self.scale, order = choose_scale(result.dataset.columns[result.target], targets), targets.argsort()
        self._fitted, self._positions = result.response.values[0, order], self.scale.positions[order]

    def placed(self, heights: Floats) -> Floats:
        return np.interp(heights, self._fitted, self._positions)


def _on_rows(result: DriversResult, name: str) -> tuple[Column, Floats]:
    dataset, design = result.dataset, result.dataset.design
    covariates = () if design.covariates is None else design.covariates
    both = zip(
        (*dataset.columns, *design.covariate_columns), (*dataset.block.values, *covariates), strict=True
    )
    return next((column, values[result.rows]) for column, values in both if column.name == name)


def _with_gaps_shown(column: Column, values: Floats, shape: str) -> tuple[Column, Floats]:
    if shape == WHEN_MISSING:
        return Column(column.name, Kind.ORDERED, ("present", "missing")), np.isnan(values) * 1.0
    if column.kind is Kind.CATEGORY and np.isnan(values).any():
        return replace(column, labels=(*column.labels, "(missing)")), np.nan_to_num(
            values, nan=len(column.labels)
        )
    return column, values


def _with_plain_levels_pooled(column: Column, values: Floats, fitted: Floats) -> tuple[Column, Floats]:
    """The levels that matter are the two ends and those that stand out, which need not be the commonest."""
    codes = values.astype(np.int64)
    standing, used = np.bincount(codes, (fitted**2).sum(axis=0)), np.unique(codes)
    means = np.bincount(codes, fitted[0])[used] / np.bincount(codes)[used]
    standing[used[[means.argmin(), means.argmax()]]] = np.inf
    shown = np.isin(values, (-standing).argsort(kind="stable")[: MOST_LEVELS - 1])
    return replace(column, labels=(*column.labels, "(others)")), np.where(shown, values, len(column.labels))


def _partner_groups(result: DriversResult, driver: Driver, present: Flags) -> list[tuple[str, Flags]]:
    """For a strong interaction: the rows in each half, or each common level, of the main partner."""
    if not driver.interacts_with or not (driver.effect and driver.effect.changes_much):
        return []
    column, values = _on_rows(result, driver.interacts_with[0])
    values, name = values[present], shortened(column.name, 22)
    if not len(known := values[~np.isnan(values)]):
        return []
    levels, sizes = np.unique(known, return_counts=True)
    if column.kind is Kind.CATEGORY or len(levels) <= 2:
        common = np.sort(levels[(-sizes).argsort(kind="stable")[:3]])
        return [(f"{name} = {shortened(_label_of(column, level), 16)}", values == level) for level in common]
    middle = levels[np.abs(sizes.cumsum()[:-1] - len(known) / 2).argmin()]
    return [(f"high {name}", values > middle), (f"low {name}", values <= middle)]


def _label_of(column: Column, value: float) -> str:
    labels = column.labels or (("false", "true") if column.kind is Kind.BOOLEAN else ())
    return labels[int(value)] if labels else f"{value:g}"


def binned_means(across: Scale, heights: Floats, rows: Flags) -> tuple[Floats, Floats, Floats, Ints]:
    """For levels, or bins of about equally many rows: the position, mean, standard deviation and size."""
    level, heights, positions = across.level_of[rows], heights[rows], across.positions[rows]
    if across.kind != "levels" and len(across.places) > _MOST_BINS:
        count, sizes = np.clip(len(level) // 40, 3, _MOST_BINS), np.bincount(level)
        level = ((sizes.cumsum() - sizes / 2) * count // max(len(level), 1)).astype(np.int64)[level]
    sizes = np.bincount(level)
    kept = sizes >= min(_FEWEST_IN_BIN, sizes.max(initial=1))
    at, mean, square = (
        np.bincount(level, each)[kept] / sizes[kept] for each in (positions, heights, heights**2)
    )
    return at, mean, np.sqrt(np.maximum(square - mean**2, 0)), sizes[kept]
