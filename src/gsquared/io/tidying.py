"""From a file's grid of cells to named columns, with only the rows of one table's data."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gsquared.io.rows import ABOVE, BELOW, Row, is_value, opens_table
from gsquared.messages import Note, Topic
from gsquared.tables.cells import PADDING
from gsquared.tables.names import unique_names

_MOST_CHECKED = 200


def name_columns(frame: pl.DataFrame, header: Row | None, notes: list[Note]) -> pl.DataFrame:
    """Name the columns, and drop those with neither a name nor a value."""
    names, repeats = unique_names(header or [f"column_{i}" for i in range(1, frame.width + 1)])
    notes += repeats
    frame.columns = names
    unnamed = [i for i in range(frame.width) if header is None or not header[i]]
    first = frame.row(0) if unnamed and frame.height else [None] * frame.width
    unfilled = (i for i in unnamed if first[i] is None or not str(first[i]).strip(PADDING))
    empty = {i for i in unfilled if is_blank(frame.to_series(i)).all()}
    return frame[:, [i for i in range(frame.width) if i not in empty]] if empty else frame


def text_columns(frame: pl.DataFrame) -> list[int]:
    return [i for i, dtype in enumerate(frame.dtypes) if type(dtype) is pl.String]


def is_blank(series: pl.Series) -> pl.Series:
    if series.dtype != pl.String:
        return series.is_null()
    return series.alias("").str.strip_chars(PADDING).fill_null("") == ""


def filled_rows(frame: pl.DataFrame) -> NDArray[np.bool_]:
    if any(
        one.dtype != pl.String and not one.has_nulls() for one in map(frame.to_series, range(frame.width)[:5])
    ):
        return np.ones(frame.height, bool)
    empty = np.arange(frame.height)
    for i in range(frame.width):
        series = frame.to_series(i)
        empty = empty[is_blank(series.gather(empty) if len(empty) < frame.height else series).to_numpy()]
        if not empty.size:
            break
    kept = np.ones(frame.height, bool)
    kept[empty] = False
    return kept


def take_rows(frame: pl.DataFrame, kept: NDArray[np.bool_]) -> pl.DataFrame:
    count = int(kept.sum())
    return frame if count == frame.height else frame.head(count) if kept[:count].all() else frame.filter(kept)


def next_table(frame: pl.DataFrame, header: Row, gaps: bool) -> int | None:
    """The row that holds the names of a second table, if any does. With `gaps`, some rows are empty."""
    rows = _wordy_rows(frame, gaps)
    for i in rows[:_MOST_CHECKED]:
        first = max(i - ABOVE, 0)
        near = [_cells(frame, j) for j in range(first, min(i + BELOW + 1, frame.height))]
        row, names = near[i - first], header[: len(near[0])]
        # Joined files need no gap between them, and their columns may differ.
        if (i and opens_table(near, i - first, names)) or (
            row != names and len(set(row) & set(names) - {""}) > 1
        ):
            return i
    return None


def _wordy_rows(frame: pl.DataFrame, gaps: bool) -> list[int]:
    """Rows with a word in one of the first two columns of values, which Polars will have read as text."""
    found: set[int] = set()
    seen = 0
    for i, dtype in enumerate(frame.dtypes[:100]):
        if dtype == pl.String:
            series = frame.to_series(i)
            head = [cell.strip() for cell in series.head(20).drop_nulls()]
            if 2 * sum(map(is_value, head)) <= len(head):
                continue
            words = series.str.contains(r"^\W*\p{L}").arg_true()
            # A word that recurs is a remark, or the header again.
            found.update(
                words.filter(series.gather(words).is_first_distinct() | gaps & (len(words) < 50)).to_list()
            )
        elif not dtype.is_numeric():
            continue
        if (seen := seen + 1) == 2:
            break
    return sorted(found)


def _cells(frame: pl.DataFrame, row: int) -> Row:
    return ["" if cell is None else str(cell).strip(PADDING) for cell in frame.row(row)[:100]]


def drop_repeated_headers(
    frame: pl.DataFrame, kept: NDArray[np.bool_], header: Row, notes: list[Note]
) -> None:
    """Files that were joined end to end repeat their header."""
    first = sorted(range(min(len(header), 5)), key=lambda i: frame.to_series(i).dtype != pl.String)
    if len(first) < 2 or (series := frame.to_series(first[0]).alias("")).dtype != pl.String:
        return
    rows = series.fill_null("").str.contains(header[first[0]], literal=True).arg_true().to_numpy()
    rows = rows[kept[rows]]
    for i in first:
        cells = frame.to_series(i).alias("").gather(rows).cast(pl.String).fill_null("")
        same = cells.str.strip_chars(PADDING + "#").str.strip_suffix(".0") == header[i].strip(
            "#"
        ).removesuffix(".0")
        if not (rows := rows[same.to_numpy()]).size:
            return
    kept[rows] = False
    notes.append(Note(Topic.GUESSED, f"Left out {len(rows):,} more copies of the header."))
