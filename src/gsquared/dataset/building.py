"""From typed tables and options to a dataset."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from gsquared.dataset.dataset import ONE_PAIR, Dataset
from gsquared.dataset.designing import Roles, with_design
from gsquared.dataset.options import RowOptions, Scope, names_in
from gsquared.dataset.tile import Tile
from gsquared.dataset.variables import as_block, variable, with_standard_codes
from gsquared.messages import InputError, Note, Topic
from gsquared.tables.choice import as_list
from gsquared.tables.names import CommaList, listing, matching, split_names
from gsquared.tables.table import Table


def table_dataset(table: Table, scope: Scope, rows: RowOptions) -> Dataset:
    """A table's columns, or groups of them, followed by the target or the second table's columns."""
    notes = table_notes(table) + (() if scope.against is None else table_notes(scope.against))
    table = with_standard_codes(table)
    ys = _role(scope.target, "target", table) if scope.against is None else with_standard_codes(scope.against)
    taken = set(_positions([*names_in(scope.target), *names_in(rows.strata), *names_in(rows.given)], table))
    xs = table.take([i for i in range(len(table.columns)) if i not in taken]) if taken else table
    set_names: tuple[str, ...] = ()
    widths = [1] * len(xs.columns)
    if scope.groups is not None:
        members, remarks = _group_members(xs, scope.groups)
        xs = xs.take([position for group in members.values() for position in group])
        set_names, widths, notes = tuple(members), list(map(len, members.values())), notes + remarks
    first = second = range(len(widths))
    if ys is not None:
        _require_same_rows(
            table, ys, "The table", "the target" if scope.against is None else "the second table"
        )
        second, widths = range(len(first), len(first) + len(ys.columns)), widths + [1] * len(ys.columns)
    if not (whole := Tile(first, second)).size:
        raise InputError(
            "There is no pair of columns to score.", *(p for n in notes for p in (" ", *n.parts))
        )
    sides = (xs,) if ys is None else (xs, ys)
    columns = tuple(column for side in sides for column in side.columns)
    dataset = Dataset(
        columns,
        as_block(sides, np.cumsum([0, *widths])),
        whole,
        notes=notes,
        given_names=set_names,
        context=getattr(table, "context", None),
    )
    return _with_roles(dataset, table, rows, "The table")


def pair_dataset(x: Any, y: Any, rows: RowOptions, table: Table | None = None) -> Dataset:
    """Two columns or sets. `table` is where any columns that `rows` names are found."""
    xs, ys = variable(x, "x"), variable(y, "y")
    _require_same_rows(xs, ys, "x", "y")
    columns = xs.columns + ys.columns
    block = as_block((xs, ys), np.array([0, len(xs.columns), len(columns)]))
    dataset = Dataset(
        columns, block, ONE_PAIR, notes=_as_notes(xs.notes + ys.notes), context=getattr(xs, "context", None)
    )
    return _with_roles(dataset, table, rows, "x")


def table_notes(table: Table) -> tuple[Note, ...]:
    """What the user should hear about a table: what was guessed, and each column skipped, by reason."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.skipped:
        by_reason.setdefault(reason, []).append(repr(name))
    skipped = (Note(Topic.SKIPPED, f"Skipped {', '.join(names)}: {why}.") for why, names in by_reason.items())
    return (*_as_notes(table.notes), *skipped)


def _as_notes(notes: tuple[Any, ...]) -> tuple[Note, ...]:
    return notes and tuple(note if isinstance(note, Note) else Note(Topic.GUESSED, note) for note in notes)


def _with_roles(dataset: Dataset, table: Table | None, rows: RowOptions, name: str) -> Dataset:
    roles = Roles(
        *map(partial(_role, table=table), (rows.strata, rows.time, rows.subject, rows.given), Roles._fields)
    )
    for role, columns in zip(Roles._fields, roles, strict=True):
        if columns:
            _require_same_rows(Table(dataset.columns, dataset.block.values), columns, name, role)
    return with_design(dataset, roles, rows)


def _role(argument: Any, role: str, table: Table | None) -> Table | None:
    """The columns that an option names or holds."""
    if argument is None:
        return None
    if not (names := names_in(argument)):
        return variable(argument, role)
    if table is None:
        raise ValueError(f"{role} has a name, but there is no table to find it in. Give its values.")
    return table.take(_positions(names, table))


def _positions(names: Sequence[Any], table: Table) -> list[int]:
    known = table.names if names else []
    split = (split_names(name, known) if isinstance(name, CommaList) else [name] for name in names)
    return list(dict.fromkeys(at for listed in split for name in listed for at in matching(name, known)))


def _require_same_rows(first: Table, second: Table, first_name: str, second_name: str) -> None:
    if first.rows != second.rows:
        raise ValueError(
            f"{first_name} has {first.rows:,} rows and {second_name} has {second.rows:,}. "
            "Rows are matched by position, so the lengths must be equal."
        )


def _group_members(
    table: Table, groups: Mapping[str, Sequence[str]]
) -> tuple[dict[str, list[int]], tuple[Note, ...]]:
    """The positions of each group's columns, and notes on what is absent."""
    position = {name: index for index, name in enumerate(table.names)}
    listed = {str(group): list(dict.fromkeys(map(str, as_list(names)))) for group, names in groups.items()}
    found = {group: [position[name] for name in names if name in position] for group, names in listed.items()}
    texts = []
    # Published gene sets always name some genes that a study did not measure.
    if absent := list(dict.fromkeys(n for names in listed.values() for n in names if n not in position)):
        texts.append(
            f"Left out of their groups, as not among the table's usable columns: {listing(absent, 10)}."
        )
    if empty := [group for group, members in found.items() if not members]:
        texts.append(f"Skipped groups with no usable column: {listing(empty, 10)}.")
    usable = {group: members for group, members in found.items() if members}
    return usable, tuple(Note(Topic.SKIPPED, text) for text in texts)
