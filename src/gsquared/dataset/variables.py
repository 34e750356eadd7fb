"""From typed columns to the block of variables that is scored."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gsquared.measures.block import Block
from gsquared.numerics.arrays import Ints
from gsquared.tables.columns import as_variable
from gsquared.tables.storage import SparseColumns, stacked
from gsquared.tables.table import Column, Kind, Table


def variable(data: Any, name: str, keep_codes: bool = False) -> Table:
    """Its values are dense, and may be a view of the caller's until they are joined to others in a block."""
    table = data if isinstance(data, Table) else as_variable(data, name, copy=False, keep_codes=keep_codes)
    if isinstance(table.values, SparseColumns):
        table = replace(table, values=np.asarray(table.values))
    return with_standard_codes(table)


def as_block(tables: Sequence[Table], starts: Ints | None = None) -> Block:
    """The tables' columns end to end, each its own variable unless `starts` groups them. NaN may remain."""
    kinds = [column.kind is Kind.CATEGORY for table in tables for column in table.columns]
    values = stacked([table.values for table in tables]) if len(tables) > 1 else tables[0].values
    return Block.holding(
        values, np.arange(len(values) + 1) if starts is None else starts, np.array(kinds, np.bool_)
    )


def named_class(column: Column) -> str | None:
    """The class that a direction refers to: in an `increasing` pair it goes with the other's high values.

    It is the later of two labels in natural order, such as Yes, true or M. A category with more levels
    has a direction only in a pair whose rows hold just its first two, and then it refers to the second.
    Numbers and longer ordered scales speak for themselves, and give None.
    """
    if column.kind is Kind.BOOLEAN:
        return "true"
    two_classes = len(column.labels) == 2 or (column.kind is Kind.CATEGORY and len(column.labels) > 2)
    return column.labels[1] if two_classes else None


def with_standard_codes(table: Table, *, by_size_only: bool = False) -> Table:
    """Number each category's levels by size, then by first row, so that no p-value depends on the labels.

    Two levels are numbered in the natural order of their labels instead, which gives a sign its meaning.
    """
    categories = [i for i, column in enumerate(table.columns) if column.kind is Kind.CATEGORY]
    if not categories:
        return table
    columns, values = list(table.columns), table.values.copy()
    for index in categories:
        present = ~np.isnan(codes := values[index])
        used, first, level, sizes = np.unique(codes[present], True, True, True)
        order = np.lexsort((first, -sizes))
        labels = [columns[index].labels[int(code)] for code in used]
        if len(labels) == 2 and not by_size_only:
            order = np.array([0, 1] if _natural_key(labels[0]) < _natural_key(labels[1]) else [1, 0])
        codes[present] = order.argsort()[level]
        values[index] = codes
        columns[index] = replace(columns[index], labels=tuple(labels[place] for place in order))
    return replace(table, columns=tuple(columns), values=values)


def _natural_key(label: str) -> tuple[list[str | float], str]:
    """Case is ignored, and numbers compare by value: week 9 comes before Week 10."""
    parts = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", label.strip().casefold())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)], label


def combined_codes(table: Table) -> Ints:
    """One code for each combination of the columns' values, and -1 where any is missing."""
    values = np.asarray(with_standard_codes(table, by_size_only=True).values)
    present = ~np.isnan(values).any(axis=0)
    codes = np.full(table.rows, -1)
    codes[present] = np.unique(values[:, present], axis=1, return_inverse=True)[1].ravel()
    return codes
