"""From typed tables and options to a dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gsquared.dataset.aligning import Other, aligned, side_by_side
from gsquared.dataset.dataset import ONE_PAIR, Dataset
from gsquared.dataset.designing import Roles, with_design
from gsquared.dataset.missingness import one_class_notes, with_indicators
from gsquared.dataset.options import RowOptions, Scope, names_in
from gsquared.dataset.tile import Tile
from gsquared.dataset.variables import as_block, variable, with_standard_codes
from gsquared.messages import InputError, Note, Topic
from gsquared.tables.choice import as_list
from gsquared.tables.names import CommaList, listing, matching, split_names
from gsquared.tables.skipping import is_rare
from gsquared.tables.table import Table

_NO_ROLES = Roles(None, None, None, None)
_MOST_LISTED = 50


def table_dataset(table: Table, scope: Scope, rows: RowOptions) -> Dataset:
    """A table's columns, or groups of them, followed by the target or the second table's columns."""
    given = {
        "target": scope.target,
        "strata": rows.strata,
        "time": rows.time,
        "subject": rows.subject,
        "given": rows.given,
    }
    others = _held_values(given, rows.keep_codes)
    if scope.against is not None:
        others["target"] = Other(scope.against, "the second table", keyed=True)
    if scope.metadata is not None:
        others["metadata"] = Other(scope.metadata, "the metadata", keyed=True, many_to_one=True)
    table, tables, matched = aligned(table, "the table", list(others.values()), rows.on)
    table, found = (
        with_standard_codes(table),
        dict(zip(others, map(with_standard_codes, tables), strict=True)),
    )
    metadata, notes = found.pop("metadata", None), table_notes(table)
    notes += () if scope.against is None else table_notes(found["target"])
    notes = tuple(dict.fromkeys(notes + (metadata.notes if metadata else ()) + matched))
    aside = side_by_side(metadata, metadata and metadata.context, table.context)
    taken = _take_named(given, found, table, aside)
    xs, ys = (
        table.take([i for i in range(len(table.columns)) if i not in taken]) if taken else table,
        found.get("target"),
    )
    if scope.min_nonzero:
        xs, notes = _without_rare(xs, scope.min_nonzero, notes)
        if ys is not None and scope.against is not None:
            ys, notes = _without_rare(ys, scope.min_nonzero, notes)
    if scope.missingness:
        xs = with_indicators(xs)
    elif scope.against is None:
        notes += one_class_notes(xs, ys)
    set_names: tuple[str, ...] = ()
    widths = [1] * len(xs.columns)
    if scope.groups is not None:
        members, remarks = _group_members(xs, scope.groups)
        xs = xs.take([position for group in members.values() for position in group])
        set_names, widths, notes = tuple(members), list(map(len, members.values())), notes + remarks
    first = second = range(len(widths))
    if ys is not None:
        second, widths = range(len(first), len(first) + len(ys.columns)), widths + [1] * len(ys.columns)
    if not (whole := Tile(first, second)).size:
        raise InputError(
            "There is no pair of columns to score.", *(p for n in notes for p in (" ", *n.parts))
        )
    sides = (xs,) if ys is None else (xs, ys)
    columns = tuple(column for side in sides for column in side.columns)
    context = side_by_side(aside, None if scope.against is None or ys is None else ys.context)
    dataset = Dataset(
        columns,
        as_block(sides, np.cumsum([0, *widths])),
        whole,
        notes=notes,
        given_names=set_names,
        context=context,
    )
    return with_design(dataset, Roles(*map(found.get, Roles._fields)), rows)


def pair_dataset(x: Any, y: Any, rows: RowOptions, table: Table | None = None) -> Dataset:
    """Two columns or sets. `table` is where any columns that `rows` names are found."""
    xs, ys = variable(x, "x", rows.keep_codes), variable(y, "y", rows.keep_codes)
    notes, found = xs.notes + ys.notes, {}
    if rows.has_roles or xs.rows != ys.rows or xs.index is not None or xs.context or rows.on:
        given = {"strata": rows.strata, "time": rows.time, "subject": rows.subject, "given": rows.given}
        others = {"y": Other(ys, "y", keyed=True)} | _held_values(given, rows.keep_codes)
        xs, tables, matched = aligned(xs, "x", list(others.values()), rows.on)
        found, notes = dict(zip(others, map(with_standard_codes, tables), strict=True)), notes + matched
        xs, ys = with_standard_codes(xs), found.pop("y")
        _take_named(given, found, table, table and table.context)
    columns = xs.columns + ys.columns
    block = as_block((xs, ys), np.array([0, len(xs.columns), len(columns)]))
    dataset = Dataset(columns, block, ONE_PAIR, notes=notes, context=xs.context)
    return with_design(dataset, Roles(*map(found.get, Roles._fields)) if found else _NO_ROLES, rows)


def table_notes(table: Table) -> tuple[Note, ...]:
    """What the user should hear about a table: what was guessed, and each column skipped, by reason."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.skipped:
        by_reason.setdefault(reason, []).append(name)
    return (*table.notes, *(_skipped(names, reason) for reason, names in by_reason.items()))


def _skipped(names: list[str], reason: str) -> Note:
    # Thousands of genes are never seen in a typical matrix of counts.
    return Note(
        Topic.SKIPPED,
        f"Skipped {listing(names, _MOST_LISTED if len(names) <= _MOST_LISTED else 5)}: {reason}.",
    )


def _without_rare(table: Table, least: int, notes: tuple[Note, ...]) -> tuple[Table, tuple[Note, ...]]:
    if not (rare := is_rare(table, least)).any():
        return table, notes
    names = [table.columns[position].name for position in np.flatnonzero(rare)]
    note = _skipped(names, f"fewer than {least:,} non-zero rows")
    return table.take(np.flatnonzero(~rare).tolist()), (*notes, note)


def positions_of(names: Sequence[Any], known: list[str]) -> list[int]:
    """Of the columns that these names, patterns or lists with commas stand for."""
    split = (split_names(name, known) if isinstance(name, CommaList) else [name] for name in names)
    return list(dict.fromkeys(at for listed in split for name in listed for at in matching(name, known)))


def _held_values(given: dict[str, Any], keep_codes: bool) -> dict[str, Other]:
    """The roles that were given by their values, and not by name."""
    held = {role: value for role, value in given.items() if value is not None and not names_in(value)}
    return {
        role: Other(variable(value, role, keep_codes), "the target" if role == "target" else role)
        for role, value in held.items()
    }


def _take_named(
    given: dict[str, Any], found: dict[str, Table], table: Table | None, aside: Table | None
) -> set[int]:
    """Add to `found` the roles that name columns. Return the table's columns that are then not screened."""
    taken: set[int] = set()
    for role, names in ((role, names_in(value)) for role, value in given.items()):
        if not names:
            continue
        if table is None:
            raise ValueError(f"{role} has a name, but there is no table to find it in. Give its values.")
        width, every = len(table.columns), table.columns + (aside.columns if aside else ())
        by_position = all(not isinstance(name, str) for name in names)
        chosen = positions_of(names, table.names if by_position else [column.name for column in every])
        values = [
            table.values[at] if at < width or aside is None else aside.values[at - width] for at in chosen
        ]
        found[role] = with_standard_codes(Table(tuple(every[at] for at in chosen), np.array(values)))
        taken |= set(chosen) if role not in ("time", "subject") else set()
    return taken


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
