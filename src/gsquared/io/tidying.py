"""From a file's grid of cells to named columns, without empty rows or a footer."""

import re

import numpy as np
import polars as pl

from gsquared.io.header import Row
from gsquared.tables.cells import PADDING
from gsquared.tables.conventions import Loss
from gsquared.tables.limits import check_shape
from gsquared.tables.names import listing, unique_names

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|median)\W*", re.IGNORECASE)
_REMARK = re.compile(r"^[#*`]|[^\W\d].*[ :]")
_FOOTER_ROWS = 20


def tidy(frame: pl.DataFrame, header: Row | None, notes: list[str]) -> pl.DataFrame:
    """Name the columns, and drop what is not data."""
    frame = drop_empty_rows(frame)
    if header is not None:
        frame = _drop_repeated_headers(frame, header, notes)
    frame = drop_footer(frame, notes)
    names, repeats = unique_names(header or [f"column_{i}" for i in range(1, frame.width + 1)])
    notes += repeats
    frame.columns = names
    unnamed = [name for i, name in enumerate(names) if header is None or not header[i]]
    empty = [
        name for name in unnamed if _is_blank(frame[name].head(1)).all() and _is_blank(frame[name]).all()
    ]
    return frame.drop(empty) if empty else frame


def _is_blank(series: pl.Series) -> pl.Series:
    return (
        series.str.strip_chars(PADDING).fill_null("") == "" if series.dtype == pl.String else series.is_null()
    )


def drop_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    empty = np.arange(frame.height)
    for series in frame:
        empty = empty[_is_blank(series.gather(empty) if len(empty) < frame.height else series).to_numpy()]
        if not empty.size:
            return frame
    kept = np.ones(frame.height, bool)
    kept[empty] = False
    return frame.head(int(empty[0])) if not kept[empty[0] :].any() else frame.filter(kept)


def _drop_repeated_headers(frame: pl.DataFrame, header: Row, notes: list[str]) -> pl.DataFrame:
    """Files that were joined end to end repeat their header."""
    if frame.width < 2 or any(series.dtype != pl.String for series in frame):
        return frame
    first = (pl.nth(i).str.strip_chars(PADDING).fill_null("") == name for i, name in enumerate(header[:5]))
    kept = frame.filter(~pl.all_horizontal(first))
    if kept.height < frame.height:
        notes.append(f"Left out {frame.height - kept.height:,} more copies of the header.")
    return kept


def drop_footer(frame: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop remarks and totals from the end. A total would be an outlier in every column."""
    dropped: list[str] = []
    while frame.height > 1 and frame.width > 1 and len(dropped) < _FOOTER_ROWS:
        cells = {i: cell for i, cell in enumerate(frame.row(-1)) if cell is not None and str(cell).strip()}
        words = {i: cell.strip() for i, cell in cells.items() if isinstance(cell, str)}
        found = [i for i, word in words.items() if _SUMMARY.fullmatch(word)]
        if len(cells) == 1 and 0 in words and _REMARK.search(words[0]):
            found = [0]
        # A label that other rows share is a level.
        if not found or (frame.to_series(found[0]).head(-1) == cells[found[0]]).any():
            break
        dropped.insert(0, words[found[0]])
        frame = frame.head(-1)
    if dropped:
        notes.append(Loss(f"Left out the totals or remarks below the table: {listing(dropped)}."))
    return frame


def transpose_text(
    frame: pl.DataFrame, first_row: Row, named: bool | None
) -> tuple[Row | None, list[pl.Series]]:
    """Turn rows of text into columns. Return the names from the first column, and the columns."""
    cells = [
        pl.concat([pl.Series([top or None], dtype=pl.String), series])
        for top, series in zip(first_row, frame, strict=True)
        if top or not _is_blank(series).all()
    ]
    if named is None and cells:
        # Genes may be named by whole numbers, but nothing is named 0.25.
        numbers = cells[0].cast(pl.Float64, strict=False)
        named = numbers.has_nulls() or (numbers % 1 == 0).all()
    names = [(name or "").strip(PADDING) for name in cells.pop(0)] if named else None
    if not cells:
        raise ValueError("The file has names but no values. Check --separator and --transpose.")
    rows, columns = len(cells), len(cells[0])
    check_shape(rows, columns)
    turned = pl.concat(cells).rechunk().gather(np.arange(rows * columns).reshape(rows, columns).T.ravel())
    return names, [turned.slice(i * rows, rows).alias(str(i)) for i in range(columns)]
