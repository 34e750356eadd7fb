"""The one form that every input takes before it is scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray


class Kind(StrEnum):
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"  # seconds since 1970-01-01
    TIME = "time"  # seconds since midnight
    DURATION = "duration"  # seconds
    ORDERED = "ordered"  # index into `labels`
    CATEGORY = "category"  # index into `labels`; the order means nothing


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


@dataclass(frozen=True)
class Table:
    """Typed columns of equal length."""

    columns: tuple[Column, ...]
    # Shape (columns, rows), C-contiguous, writable and never the caller's own array. NaN is missing.
    values: NDArray[np.float64]
    # (name, reason) for each column of the input that was left out.
    skipped: tuple[tuple[str, str], ...] = field(default=(), kw_only=True)
    # What was guessed or noticed on the way in, as sentences for the user.
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> int:
        return self.values.shape[1]

    def take(self, indices: Sequence[int]) -> "Table":
        return replace(
            self, columns=tuple(self.columns[i] for i in indices), values=self.values[list(indices)]
        )
