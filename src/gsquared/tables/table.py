"""The one form that every input takes before it is scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gsquared.messages import Note
from gsquared.tables.storage import Values, take_columns, take_rows


class Kind(StrEnum):
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"  # seconds since 1970-01-01
    TIME = "time"  # seconds since midnight
    DURATION = "duration"  # seconds
    ORDERED = "ordered"  # index into `labels`
    CATEGORY = "category"  # index into `labels`; the order means nothing


class Role(StrEnum):
    """What a column of a table's context was found to be."""

    COUNTER = "counter"  # consecutive whole numbers, under a name such as "row" or "id"
    IDENTIFIER = "identifier"  # different in nearly every row
    INDEX = "index"  # a level of a pandas index


@dataclass(frozen=True, slots=True)
class Column:
    """What a row of `Table.values` stands for."""

    name: str
    kind: Kind = Kind.NUMBER
    labels: tuple[str, ...] = ()
    # Subtracted from values too large for a float64 to tell apart, such as nanosecond timestamps.
    offset: float = 0
    # True for a category that arrived as plain text, which may yet turn out to spell numbers or dates.
    from_text: bool = field(default=False, compare=False, repr=False)
    role: Role | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Table:
    """Typed columns of equal length."""

    columns: tuple[Column, ...]
    # Shape (columns, rows), C-contiguous, writable and never the caller's own array. NaN is missing.
    values: Values
    # (name, reason) for each column of the input that was left out.
    skipped: tuple[tuple[str, str], ...] = field(default=(), kw_only=True)
    # What was guessed or noticed on the way in.
    notes: tuple[Note, ...] = field(default=(), kw_only=True)
    # Columns of the input that are not scored, but may say what the rows are.
    context: "Table | None" = field(default=None, kw_only=True)
    # The index of a pandas input, even one that only numbers the rows: another input may have it reordered.
    index: Any = field(default=None, kw_only=True, compare=False, repr=False)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> int:
        return self.values.shape[1]

    def take(self, indices: Sequence[int]) -> "Table":
        return replace(
            self, columns=tuple(self.columns[i] for i in indices), values=take_columns(self.values, indices)
        )

    def take_rows(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Table":
        """Keep the rows with these numbers, or under this mask, in the context too."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(
            self,
            values=take_rows(self.values, rows),
            context=None if self.context is None else self.context.take_rows(rows),
            index=None if self.index is None else self.index.take(rows),
        )
