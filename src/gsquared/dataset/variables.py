"""From typed columns to the block of variables that is scored."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gsquared.measures.block import Block
from gsquared.numerics.arrays import Ints
from gsquared.tables.columns import as_variable
from gsquared.tables.table import Kind, Table


def variable(data: Any, name: str) -> Table:
    """Its values may be a view of the caller's, until they are joined to another variable's in a block."""
    return with_standard_codes(data if isinstance(data, Table) else as_variable(data, name, copy=False))


def as_block(tables: Sequence[Table], starts: Ints | None = None) -> Block:
    """The tables' columns end to end, each its own variable unless `starts` groups them. NaN may remain."""
    kinds = [column.kind is Kind.CATEGORY for table in tables for column in table.columns]
    values = tables[0].values
    if len(tables) > 1:
        values = np.concatenate(
            [table.values for table in tables], out=np.empty((len(kinds), values.shape[1]))
        )
    return Block(values, np.arange(len(values) + 1) if starts is None else starts, np.array(kinds, np.bool_))


def with_standard_codes(table: Table) -> Table:
    """Number each category's levels by size, then by first row, so that no p-value depends on the labels."""
    categories = [i for i, column in enumerate(table.columns) if column.kind is Kind.CATEGORY]
    if not categories:
        return table
    columns, values = list(table.columns), table.values.copy()
    for index in categories:
        present = ~np.isnan(values[index])
        used, first, level, sizes = np.unique(values[index, present], True, True, True)
        order = np.lexsort((first, -sizes))
        values[index, present] = order.argsort()[level]
        labels = tuple(columns[index].labels[int(code)] for code in used[order])
        columns[index] = replace(columns[index], labels=labels)
    return replace(table, columns=tuple(columns), values=values)


def combined_codes(table: Table) -> Ints:
    """One code for each combination of the columns' values, and -1 where any is missing."""
    values = with_standard_codes(table).values
    present = ~np.isnan(values).any(axis=0)
    codes = np.full(table.rows, -1)
    codes[present] = np.unique(values[:, present], axis=1, return_inverse=True)[1].ravel()
    return codes
