"""Bringing the tables of one call onto the same rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gsquared.dataset.options import On
from gsquared.messages import Note
from gsquared.tables.matching import Match, match_rows
from gsquared.tables.storage import stacked
from gsquared.tables.table import Table


class Other(NamedTuple):
    table: Table
    name: str  # in mid-sentence
    keyed: bool = False  # it may hold the columns that `on` names
    many_to_one: bool = False


def aligned(
    first: Table, name: str, others: list[Other], on: On
) -> tuple[Table, list[Table], tuple[Note, ...]]:
    """Each other table is matched to the first as it was given. Rows that any of them lacks are left out."""
    matches = [_match(first, name, other, on) for other in others]
    notes = tuple(dict.fromkeys(note for match in matches for note in match.notes))
    if all(match.first_rows is None and not match.first_keys + match.second_keys for match in matches):
        return first, [other.table for other in others], notes
    partners = np.tile(np.arange(first.rows), (len(others), 1))
    for partner, match in zip(partners, matches, strict=True):
        if match.first_rows is not None:
            partner[:] = -1
            partner[match.first_rows] = match.second_rows
    rows, keys = (
        np.flatnonzero(partners.min(axis=0) >= 0),
        tuple(key for match in matches for key in match.first_keys),
    )
    if not len(rows):
        raise ValueError(
            f"No row of {name} has a match in all of {', '.join(other.name for other in others)}."
        )
    joined = [
        replace(match, first_rows=rows, second_rows=partner[rows], first_keys=keys).apply(first, other.table)
        for match, partner, other in zip(matches, partners, others, strict=True)
    ]
    tables = [
        _unskipped(second, match.second_keys) for (_, second), match in zip(joined, matches, strict=True)
    ]
    return _unskipped(joined[0][0], keys), tables, notes


def _unskipped(table: Table, keys: tuple[str, ...]) -> Table:
    """An ID that rows were matched on was not skipped."""
    return replace(table, skipped=tuple(entry for entry in table.skipped if entry[0] not in keys))


def side_by_side(*tables: Table | None) -> Table | None:
    """The columns of tables that have the same rows."""
    present = [table for table in tables if table is not None and table.columns]
    if len(present) < 2:
        return present[0] if present else None
    columns = tuple(column for table in present for column in table.columns)
    return Table(columns, stacked([table.values for table in present]))


def _match(first: Table, name: str, other: Other, on: On) -> Match:
    if not other.keyed and on != "position" and (on != "index" or other.table.index is None):
        on = None
    return match_rows(first, other.table, on, name, other.name, many_to_one=other.many_to_one)
