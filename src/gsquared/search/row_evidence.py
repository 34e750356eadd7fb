"""The checks for series and subjects, applied to the columns that a search is weighing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.tile import Tile
from gsquared.inference.row_checks import RowCheck
from gsquared.measures.block import THE_PAIR, Block, Pairs
from gsquared.numerics.arrays import Floats, Ints
from gsquared.score_tests.features import standardised
from gsquared.search.feature_table import levels_of
from gsquared.tables.table import Column, Kind


def part_of(dataset: Dataset, variables: Ints, rows: Ints | None = None) -> Dataset:
    """These variables and rows. What the rows are was decided once, on the whole table."""
    part, found = dataset.take(variables), dataset.diagnosis
    part = part if rows is None else part.on_rows(rows)
    if found.structured:
        own = {name: getattr(found, name)[variables] for name in ("pvalue", "clock", "is_subject")}
        found = replace(found, **own)
    part.diagnosis = found
    return part


def needs_check(dataset: Dataset, x: int, y: int) -> bool:
    found = dataset.diagnosis
    return found.structured and bool(found.both_dependent(Pairs(np.array([x]), np.array([y])))[0])


def row_pvalue(dataset: Dataset, x: int, y: int, given: Sequence[int], values: Floats | None = None) -> float:
    """Given these variables and the dataset's covariates; 0 if the pair needs no check.

    `values` take the place of x's own.
    """
    if not needs_check(dataset, x, y):
        return 0.0
    pair, design = part_of(dataset, np.array([x, y])), dataset.design
    if values is not None:
        pair.block = Block(np.array([values, pair.block.values[1]]), pair.block.starts, pair.block.categorical & [False, True])
    if completed := [part for variable in given for part in _completed(dataset, variable)]:
        columns, covariates = zip(*completed, strict=True)
        pair.design = replace(
            design,
            covariates=np.array([*(() if design.covariates is None else design.covariates), *covariates]),
            covariate_columns=design.covariate_columns + columns,
        )
    return float(RowCheck(pair, "curves").check(THE_PAIR).pvalue[0])


def row_pvalues_against(dataset: Dataset, xs: Ints, y: int, residual: Floats) -> Floats:
    """A quick look at many columns: each is checked against what a model leaves of y, and not adjusted."""
    part, count = part_of(dataset, np.append(xs, y)), len(xs)
    part.block.values[-1], part.block.categorical[-1], part.block.known_order = residual, False, None
    part.design = replace(part.design, covariates=None, covariate_columns=())
    return RowCheck(part, "curves").check(Tile(range(count), range(count, count + 1)).pairs()).pvalue


def _completed(dataset: Dataset, variable: int) -> list[tuple[Column, Floats]]:
    """Covariates can have no gaps. A gap becomes a level, or the median and an indicator."""
    column, values = dataset.columns[variable], dataset.block.values[variable]
    if not (missing := np.isnan(values)).any():
        return [(column, values)]
    if column.kind is Kind.CATEGORY:
        return [(column, levels_of(values) * 1.0)]
    filled = np.zeros(len(values))
    filled[~missing] = standardised(values[~missing])
    filled[missing] = np.median(filled[~missing])
    return [(column, filled), (Column(column.name, Kind.BOOLEAN), missing * 1.0)]
