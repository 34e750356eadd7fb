"""Which pairs a screen covers: its tables, target and strata, arranged as one block."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from gsquared.api.observations import require_same_rows, variable
from gsquared.measures.block import Block
from gsquared.numerics.arrays import Ints
from gsquared.screening.tiles import Tile
from gsquared.screening.variables import as_block, stratum_codes, with_standard_codes
from gsquared.tables.names import locate
from gsquared.tables.table import Table


@dataclass(frozen=True)
class Layout:
    tables: tuple[Table, ...]  # one, or the xs and the ys
    block: Block
    names: list[str]  # of the block's variables
    whole: Tile
    strata: Ints | None


def remarks(table: Table) -> list[str]:
    """What the user should hear about a table: what was guessed, and each column skipped, by reason."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.skipped:
        by_reason.setdefault(reason, []).append(repr(name))
    return [*table.notes, *(f"Skipped {', '.join(names)}: {reason}." for reason, names in by_reason.items())]


def named_columns(*arguments: Any) -> list[Any]:
    """The columns that arguments such as `target` name, rather than hold."""
    return [name for argument in arguments for name in _as_names(argument)]


def lay_out(table: Table, target: Any = None, against: Table | None = None, strata: Any = None) -> Layout:
    """`target` and `strata` are each the name of a column of `table`, `Names`, or the values."""
    if target is not None and against is not None:
        raise ValueError("Give a target or a second table, not both.")
    table = with_standard_codes(table)
    ys = with_standard_codes(against) if against is not None else _column_or_values(target, table, "target")
    groups = _column_or_values(strata, table, "strata")
    taken = {locate(name, table.names) for name in named_columns(target, strata)}
    xs = table.take([i for i in range(len(table.columns)) if i not in taken]) if taken else table
    if ys is not None:
        require_same_rows(table, ys, "The table", "the target" if against is None else "the second table")
    tables = (xs,) if ys is None else (xs, ys)
    block, codes = as_block(tables), None
    if groups is not None:
        require_same_rows(table, groups, "The table", "strata")
        codes = stratum_codes(groups)
        block.values, codes = block.values.compress(codes >= 0, axis=1), codes[codes >= 0]
    first = range(len(xs.columns))
    whole = Tile(first, first if ys is None else range(len(first), block.size))
    if not whole.size:
        left_out = "".join(f" Skipped {name!r}: {why}." for part in tables for name, why in part.skipped[:5])
        raise ValueError(f"There is no pair of columns to score.{left_out}")
    return Layout(tables, block, [name for part in tables for name in part.names], whole, codes)


def _as_names(argument: Any) -> list[Any]:
    if isinstance(argument, str | Integral):
        return [argument]
    return list(argument) if isinstance(argument, Names) else []


class Names(tuple[str, ...]):
    """Names of columns, where a plain list would be taken for the values of one."""


def _column_or_values(argument: Any, table: Table, role: str) -> Table | None:
    if names := _as_names(argument):
        return table.take([locate(name, table.names) for name in names])
    return None if argument is None else variable(argument, role)
