"""Which pairs a screen covers: its tables, groups, target and strata, arranged as one block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from gsquared.api.observations import require_same_rows, variable
from gsquared.measures.block import Block
from gsquared.numerics.arrays import Ints
from gsquared.screening.tiles import Tile
from gsquared.screening.variables import as_block, stratum_codes, with_standard_codes
from gsquared.tables.choice import as_list
from gsquared.tables.names import listing, locate
from gsquared.tables.table import Table


@dataclass(frozen=True)
class Layout:
    tables: tuple[Table, ...]  # whose columns, end to end, are the block's
    block: Block
    names: list[str]  # of the block's variables
    whole: Tile
    strata: Ints | None
    remarks: list[str]

    @property
    def members(self) -> list[list[str]]:
        """The names of each variable's columns, if any variable is a set."""
        names = [name for table in self.tables for name in table.names] if self.block.has_sets else []
        return [names[first:last] for first, last in pairwise(self.block.starts)] if names else []


class ColumnNames(tuple[str, ...]):
    """Names of columns, where a plain list would be taken for the values of one."""


def remarks(table: Table) -> list[str]:
    """What the user should hear about a table: what was guessed, and each column skipped, by reason."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.skipped:
        by_reason.setdefault(reason, []).append(repr(name))
    return [*table.notes, *(f"Skipped {', '.join(names)}: {reason}." for reason, names in by_reason.items())]


def named_columns(*arguments: Any) -> list[Any]:
    """The columns that arguments such as `target` name, rather than hold."""
    return [name for given in arguments if _is_names(given) for name in as_list(given)]


def lay_out(
    table: Table,
    target: Any = None,
    against: Table | None = None,
    strata: Any = None,
    groups: Mapping[str, Sequence[str]] | None = None,
) -> Layout:
    """`target` and `strata` are each the name of a column of `table`, `ColumnNames`, or the values."""
    if target is not None and against is not None:
        raise ValueError("Give a target or a second table, not both.")
    said = remarks(table) + ([] if against is None else remarks(against))
    table = with_standard_codes(table)
    ys = with_standard_codes(against) if against is not None else _column_or_values(target, table, "target")
    taken = {locate(name, table.names) for name in named_columns(target, strata)}
    xs = table.take([i for i in range(len(table.columns)) if i not in taken]) if taken else table
    names, widths = xs.names, [1] * len(xs.columns)
    if groups is not None:
        xs, names, widths = _grouped(xs, groups, said)
    first = range(len(names))
    if ys is not None:
        require_same_rows(table, ys, "The table", "the target" if against is None else "the second table")
        names, widths = names + ys.names, widths + [1] * len(ys.columns)
    whole = Tile(first, first if ys is None else range(len(first), len(names)))
    if not whole.size:
        raise ValueError(" ".join(["There is no pair of columns to score.", *said]))
    tables = (xs,) if ys is None else (xs, ys)
    block, codes = as_block(tables, np.cumsum([0, *widths])), None
    if (batches := _column_or_values(strata, table, "strata")) is not None:
        require_same_rows(table, batches, "The table", "strata")
        if ((codes := stratum_codes(batches)) < 0).all():
            raise ValueError("strata is missing in every row. Give each row its group.")
        block.values, codes = block.values.compress(codes >= 0, axis=1), codes[codes >= 0]
    return Layout(tables, block, names, whole, codes, said)


def _is_names(argument: Any) -> bool:
    return isinstance(argument, str | Integral | ColumnNames)


def _column_or_values(argument: Any, table: Table, role: str) -> Table | None:
    if _is_names(argument):
        return table.take([locate(name, table.names) for name in named_columns(argument)])
    return None if argument is None else variable(argument, role)


def _grouped(
    table: Table, groups: Mapping[str, Sequence[str]], said: list[str]
) -> tuple[Table, list[str], list[int]]:
    """The groups' columns end to end, with the groups' names and sizes. Adds to `said` what is absent."""
    position = {name: index for index, name in enumerate(table.names)}
    listed = {
        str(group): list(dict.fromkeys(map(str, as_list(members)))) for group, members in groups.items()
    }
    found = {group: [position[name] for name in names if name in position] for group, names in listed.items()}
    # Published gene sets always name some genes that a study did not measure.
    if absent := list(
        dict.fromkeys(name for names in listed.values() for name in names if name not in position)
    ):
        said.append(
            f"Left out of their groups, as not among the table's usable columns: {listing(absent, 10)}."
        )
    if empty := [group for group, members in found.items() if not members]:
        said.append(f"Skipped groups with no usable column: {listing(empty, 10)}.")
    found = {group: members for group, members in found.items() if members}
    columns = [index for members in found.values() for index in members]
    return table.take(columns), list(found), list(map(len, found.values()))
