"""Whatever the user passed, as a Table."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from gsquared.tables.arrays import from_array
from gsquared.tables.choice import Choice, choose
from gsquared.tables.codes import drop_codes, ends_in_a_code
from gsquared.tables.context import context_of, with_index
from gsquared.tables.conventions import Conventions
from gsquared.tables.frames import (
    convert_column,
    convert_table,
    is_frame,
    is_from,
    is_series,
    is_sparse,
    to_array,
)
from gsquared.tables.retyping import retype
from gsquared.tables.skipping import check_levels, review
from gsquared.tables.table import Column, Table

# Making a column takes as long as looking through a short array for codes.
_number_column = lru_cache(64)(Column)


def as_variable(data: Any, name: str, *, copy: bool = True, keep_codes: bool = False) -> Table:
    """Convert one argument of a single-pair function: a column, or a set of columns. Nothing is skipped.

    Codes for missing are dropped where these columns alone prove them, and otherwise at most noted.
    A caller that copies the values anyway may accept a view of `data` instead.
    """
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.kind in "fiub":
        if data.dtype.kind == "f":
            column, values = _number_column(name), data.astype(np.float64, copy=copy)
        else:
            column, values = from_array(data, name)
        if keep_codes or not ends_in_a_code(values):
            return Table((column,), values[None])
        return drop_codes(Table((column,), values[None].copy()))
    if is_series(data):
        own_name = getattr(data, "name", None)
        table = _one_column(data, name if own_name is None or not str(own_name) else str(own_name))
    elif is_frame(data):
        table = convert_table(data, name)
    elif (
        array := data if is_sparse(data) and data.ndim == 2 else to_array(data, name)
    ).ndim == 1 and not array.dtype.names:
        table = _one_column(array, name)
    else:
        table = convert_table(array, name)
        if array.ndim == 2:
            names = [name] if array.shape[1] == 1 else [f"{name}[{column}]" for column in table.names]
            renamed = (replace(column, name=new) for column, new in zip(table.columns, names, strict=False))
            table = replace(table, columns=tuple(renamed))
    for unusable, reason in table.skipped:
        raise TypeError(f"The column {unusable!r} of {name} {reason}. Leave it out.")
    if not table.columns:
        raise ValueError(f"{name} has no columns.")
    if any(column.from_text for column in table.columns):
        table = retype(table, choose(table.names), Conventions(), read_text=True)
    for column in table.columns:
        check_levels(column)
    if not keep_codes and any(map(ends_in_a_code, table.values)):
        table = drop_codes(table)
    return indexed(table, data)


def indexed(table: Table, source: Any) -> Table:
    return with_index(table, source.index) if is_from(source, "pandas", "Series", "DataFrame") else table


def _one_column(data: Any, name: str) -> Table:
    column, values = convert_column(data, name)
    return Table((column,), values[None])


def refine(table: Table, choice: Choice, conventions: Conventions, *, read_text: bool) -> Table:
    """Narrow a freshly converted table to the columns worth scoring, with the others as its context."""
    skipped = tuple((name, reason) for name, reason in table.skipped if name in choice.wanted)
    for name, reason in skipped:
        if name in choice.named:
            raise TypeError(f"The column {name!r} {reason}, so it cannot be scored.")
    table = retype(replace(table, skipped=skipped), choice, conventions, read_text=read_text)
    if not choice.keep_codes and table.rows:
        table = drop_codes(table, choice)
    scored, unscored = review(table, choice)
    return replace(scored, context=context_of(table, unscored, choice, conventions, read_text=read_text))
