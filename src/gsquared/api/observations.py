"""The two arguments of a single-pair function, checked and without their incomplete rows."""

import warnings
from typing import Any, Literal, NamedTuple

import numpy as np

from gsquared.measures.block import Block
from gsquared.measures.options import require_choice
from gsquared.measures.protocol import Measure
from gsquared.measures.usability import CONSTANT, check_sets, objections, size_objection
from gsquared.numerics.arrays import Ints
from gsquared.screening.variables import as_block, stratum_codes, with_standard_codes
from gsquared.tables.columns import as_variable
from gsquared.tables.names import listing
from gsquared.tables.table import Column, Table

NanPolicy = Literal["omit", "raise"]


class TableWarning(UserWarning):
    """Columns were skipped, or something in the data deserves a look."""


class Observations(NamedTuple):
    block: Block  # variable 0 is x, and variable 1 is y
    columns: tuple[tuple[Column, ...], tuple[Column, ...]]
    strata: Ints | None

    def name(self, variable: int) -> str:
        names = [column.name for column in self.columns[variable]]
        return names[0] if len(names) == 1 else f"The set {listing(names)}"

    def undefined(self, measure: Measure) -> str | None:
        """Why the statistic is NaN, if it is. Raises for input that the measure cannot use at all."""
        check_sets(measure, len(self.columns[0]) > 1, len(self.columns[1]) > 1)
        if reason := size_objection(measure, self.block.rows):
            raise ValueError(f"{self.block.rows:,} is {reason}.")
        found = objections(measure, self.block)
        for variable, reason in found.items():
            if reason != CONSTANT:
                raise ValueError(f"{self.name(variable)} {reason}.")
        return f"{self.name(min(found))} {CONSTANT}" if found else None


def observe(x: Any, y: Any, nan_policy: NanPolicy = "omit", strata: Any = None) -> Observations:
    require_choice("nan_policy", nan_policy, ("omit", "raise"))
    tables = variable(x, "x"), variable(y, "y")
    require_same_rows(*tables, "x", "y")
    if notes := tables[0].notes + tables[1].notes:
        warnings.warn("\n".join(notes), TableWarning, stacklevel=3)
    width = len(tables[0].columns)
    block = as_block(tables, np.array([0, width, width + len(tables[1].columns)]))
    codes = None
    if strata is not None:
        require_same_rows(tables[0], strata := variable(strata, "strata"), "x", "strata")
        codes = stratum_codes(strata)
    if nan_policy == "raise":
        refuse_missing(*tables, *([] if strata is None else [strata]))
    missing = np.isnan(block.values)
    if codes is not None or np.count_nonzero(missing):
        kept = ~missing.any(axis=0) & (True if codes is None else codes >= 0)
        block.values, codes = block.values.compress(kept, axis=1), None if codes is None else codes[kept]
    return Observations(block, (tables[0].columns, tables[1].columns), codes)


def variable(data: Any, name: str) -> Table:
    """Its values may be a view of the caller's, until they are joined to another variable's in a block."""
    return with_standard_codes(data if isinstance(data, Table) else as_variable(data, name, copy=False))


def require_same_rows(first: Table, second: Table, first_name: str, second_name: str) -> None:
    if first.rows != second.rows:
        raise ValueError(
            f"{first_name} has {first.rows:,} rows and {second_name} has {second.rows:,}. "
            "Rows are matched by position, so the lengths must be equal."
        )


def refuse_missing(*tables: Table) -> None:
    for table in tables:
        for column in np.flatnonzero(np.isnan(table.values).any(axis=1)):
            name = table.columns[column].name
            raise ValueError(f"{name} has missing values. nan_policy='omit' leaves those rows out.")
