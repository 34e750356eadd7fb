"""A table's values, as (columns, rows): one array, or columns that keep only their non-zero cells."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gsquared.messages import Option
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.tables.limits import check_memory

_VALUES_AT_ONCE = 1_000_000


class _Cells(NamedTuple):
    """One column's. They are replaced and never changed, so tables may share them."""

    rows: NDArray[np.integer] | slice
    values: NDArray[Any]

    @classmethod
    def of(cls, column: Floats) -> "_Cells":
        rows = np.flatnonzero(column != 0)
        if 2 * len(rows) > len(column):
            return cls(slice(None), column.copy())
        return cls(rows.astype(np.int32), column[rows])


class SparseColumns:
    """It is indexed like the array that it stands for, and gives dense copies of what was asked for."""

    def __init__(self, cells: list[_Cells], n_rows: int) -> None:
        self.cells, self.shape = cells, (len(cells), n_rows)

    @classmethod
    def zeros(cls, n_columns: int, n_rows: int) -> "SparseColumns":
        return cls([_Cells(slice(0), np.empty(0))] * n_columns, n_rows)

    @classmethod
    def of_matrix(cls, matrix: Any) -> "SparseColumns":
        """From SciPy's (rows, columns), which is left as it is."""
        matrix = matrix.tocsc(copy=True)
        matrix.sum_duplicates()
        spans = map(slice, matrix.indptr[:-1].tolist(), matrix.indptr[1:].tolist())
        return cls([_Cells(matrix.indices[span], matrix.data[span]) for span in spans], matrix.shape[0])

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[Floats]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> Floats:
        columns, rows = key if isinstance(key, tuple) else (key, None)
        if isinstance(columns, int | np.integer):
            column, cells = np.zeros(self.shape[1]), self.cells[columns]
            column[cells.rows] = cells.values
            return column if rows is None else column[rows]
        chosen = np.arange(len(self))[columns].tolist()
        shape = len(chosen), self.shape[1] if rows is None else len(np.arange(self.shape[1])[rows])
        check_dense(*shape)
        dense = np.zeros(shape)
        for into, position in zip(dense, chosen, strict=True):
            if rows is None:
                into[self.cells[position].rows] = self.cells[position].values
            else:
                into[:] = self[position, rows]
        return dense

    def __setitem__(self, position: int, column: Floats) -> None:
        self.cells[position] = _Cells.of(column)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self[:]

    def copy(self) -> "SparseColumns":
        return SparseColumns(list(self.cells), self.shape[1])


Values: TypeAlias = Floats | SparseColumns


def check_dense(n_columns: int, n_rows: int, bytes_each: int = 8) -> None:
    check_memory(
        bytes_each * n_columns * n_rows,
        f"A dense copy of {n_columns:,} columns and {n_rows:,} rows",
        "Keep fewer columns with ",
        Option("columns"),
        " or ",
        Option("min_nonzero"),
        ".",
    )


def take_columns(values: Values, positions: Sequence[int]) -> Values:
    if isinstance(values, SparseColumns):
        return SparseColumns([values.cells[position] for position in positions], values.shape[1])
    return values[list(positions)]


def take_rows(values: Values, rows: NDArray[Any]) -> Values:
    if isinstance(values, SparseColumns):
        return SparseColumns([_Cells.of(column.take(rows)) for column in values], len(rows))
    return values.take(rows, axis=1)


def stacked(parts: Sequence[Values]) -> Values:
    """Their columns end to end. The result is sparse if any part is."""
    n_rows = parts[0].shape[1]
    if not any(isinstance(part, SparseColumns) for part in parts):
        return np.concatenate(parts, out=np.empty((sum(map(len, parts)), n_rows)))
    cells = (part.cells if isinstance(part, SparseColumns) else map(_Cells.of, part) for part in parts)
    return SparseColumns([each for part in cells for each in part], n_rows)


def spans_of(values: Values) -> list[slice]:
    """Runs of columns that are small enough to hold densely."""
    size = max(_VALUES_AT_ONCE // max(values.shape[1], 1), 1)
    return [slice(first, first + size) for first in range(0, len(values), size)]


def extremes(values: Values) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, or NaN if it has none."""
    if not isinstance(values, SparseColumns):
        return np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    low, high = np.zeros((2, len(values)))
    for position, (_, own) in enumerate(values.cells):
        start = 0 if len(own) < values.shape[1] else own[0]
        low[position], high[position] = np.fmin.reduce(own, initial=start), np.fmax.reduce(own, initial=start)
    return low, high


def with_gaps(values: Values) -> Ints:
    """The columns that have a missing value."""
    if isinstance(values, SparseColumns):
        return np.flatnonzero([np.isnan(own).any() for _, own in values.cells])
    return np.flatnonzero(np.isnan(values).any(axis=1))


def missing_cells(values: Values, columns: Ints) -> Flags:
    """As (those columns, rows)."""
    missing = np.empty((len(columns), values.shape[1]), np.bool_)
    for span in spans_of(values):
        missing[span] = np.isnan(values[columns[span]])
    return missing


def nonzero_counts(values: Values) -> Ints:
    """A missing value does not count."""
    columns = (own for _, own in values.cells) if isinstance(values, SparseColumns) else values
    return np.array([np.count_nonzero((own != 0) & (own == own)) for own in columns], np.int64)
