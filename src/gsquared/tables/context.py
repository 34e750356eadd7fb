"""Columns that are not scored, but may say what the rows are: IDs, subjects, times and sort keys."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gsquared.tables.arrays import Converted
from gsquared.tables.choice import Choice, choose
from gsquared.tables.conventions import Conventions
from gsquared.tables.frames import convert_column
from gsquared.tables.identifiers import names_a_time, names_an_id, role_of
from gsquared.tables.retyping import retype
from gsquared.tables.table import Column, Kind, Role, Table

_MOST_COLUMNS, _FEWEST_COLUMNS, _MOST_CELLS = 64, 8, 10**7
# Spares most names of a wide table the slower tests.
_HINT = re.compile(r"id|key|pk|time|date|^\D+$").search


def most_telling(
    names: Sequence[str], worded: Sequence[bool], whole: Sequence[bool], rows: int, choice: Choice
) -> list[int]:
    """Choose among columns that are not scored. `worded` ones hold text or dates."""
    most = min(_MOST_COLUMNS, max(_MOST_CELLS // rows, _FEWEST_COLUMNS))

    def rank(i: int) -> tuple[bool, ...]:
        telling = bool(_HINT(names[i].lower())) and (names_an_id(names[i]) or names_a_time(names[i]))
        return names[i] not in choice.keys, not telling, not worded[i], not whole[i]

    return sorted(sorted(range(len(names)), key=rank)[:most])


def context_of(
    table: Table, unscored: list[int], choice: Choice, conventions: Conventions, *, read_text: bool
) -> Table | None:
    """The table's own context, which is its pandas index, and the most telling of the unscored columns."""
    found = _columns(table.context)
    columns, head = [table.columns[i] for i in unscored], table.values[unscored, :20]
    worded = [column.kind is not Kind.NUMBER for column in columns]
    whole = [not count for count in (head > np.floor(head)).sum(axis=1).tolist()]
    for chosen in most_telling([column.name for column in columns], worded, whole, table.rows, choice):
        i = unscored[chosen]
        column, values = table.columns[i], table.values[i]
        if column.name not in choice.wanted:
            column, values = _retyped((column, values), choice, conventions, read_text)
        source, position = (table, i) if column is table.columns[i] else (Table((column,), values[None]), 0)
        found.append((replace(column, role=role_of(source, position)), values))
    return _stacked(found)


def with_index(table: Table, index: Any) -> Table:
    """Attach a pandas index. It is context too, unless it only numbers the rows."""
    says_something = index.nlevels > 1 or index.name is not None or index.dtype.kind not in "iu"
    return replace(table, index=index, context=_stacked(index_levels(index)) if says_something else None)


def index_levels(index: Any) -> list[Converted]:
    levels = []
    for i, given in enumerate(index.names):
        name = str(given) if given is not None else "index" if index.nlevels == 1 else f"level_{i}"
        level = index.get_level_values(i)
        with suppress(TypeError, ValueError):
            if level.inferred_type == "string" and level.is_unique and not level.hasnans:
                # Sorting a million labels would take longer than scoring them.
                column = Column(name, Kind.CATEGORY, tuple(level.to_numpy().tolist()), from_text=True)
                converted = column, np.arange(len(level), dtype=np.float64)
            else:
                converted = convert_column(level, name)
            column, values = _retyped(converted, choose([name]), Conventions(), converted[0].from_text)
            levels.append((replace(column, role=Role.INDEX), values))
    return levels


def _retyped(converted: Converted, choice: Choice, conventions: Conventions, read_text: bool) -> Converted:
    """A column that cannot be read, such as ambiguous dates, stays text."""
    column, values = converted
    with suppress(ValueError):
        choice = replace(choice, wanted=frozenset([column.name]))
        return _columns(retype(Table((column,), values[None]), choice, conventions, read_text=read_text))[0]
    return converted


def _columns(table: Table | None) -> list[Converted]:
    return [] if table is None else list(zip(table.columns, table.values, strict=True))


def _stacked(found: list[Converted]) -> Table | None:
    if not found:
        return None
    return Table(tuple(column for column, _ in found), np.array([values for _, values in found]))
