"""From a file's bytes to a frame of typed columns."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gsquared.io.columnar import read_columnar
from gsquared.io.delimited import read_delimited
from gsquared.io.formats import Format, check_is_text, format_of
from gsquared.io.rows import is_value
from gsquared.io.sources import to_utf8
from gsquared.io.statistical import READERS, read_statistical
from gsquared.io.summaries import drop_summaries
from gsquared.io.tidying import filled_rows, name_columns, take_rows, text_columns
from gsquared.io.transposing import transpose_text
from gsquared.messages import InputError, Note
from gsquared.tables.cells import parse_columns
from gsquared.tables.choice import Choice, choose
from gsquared.tables.codes import code_numbers, find_codes, may_hold_codes
from gsquared.tables.context import most_telling
from gsquared.tables.conventions import Conventions, reading_option
from gsquared.tables.identifiers import names_an_id
from gsquared.tables.limits import check_shape
from gsquared.tables.table import Kind

_NUMERIC = {
    pl.Float64,
    pl.Float32,
    pl.Int64,
    pl.Int32,
    pl.Int16,
    pl.Int8,
    pl.UInt64,
    pl.UInt32,
    pl.UInt16,
    pl.UInt8,
}


@dataclass(frozen=True)
class Reading:
    """A file, and the options of `read_table` that say how it is written."""

    path: str | os.PathLike[str]
    transpose: bool = False
    names_from: str | None = None
    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        if self.skip_rows is not None and self.skip_rows < 0:
            raise ValueError(f"Cannot skip {self.skip_rows} rows. Give 0 or more.")
        if self.names_from is not None and not self.transpose:
            raise InputError(reading_option("names_from"), " needs ", reading_option("transpose", True), ".")


@dataclass(frozen=True)
class Loaded:
    # The wanted columns, and the most telling of the others.
    frame: pl.DataFrame
    choice: Choice
    # None unless the cells were text.
    conventions: Conventions | None
    notes: list[Note]


def load(data: bytes, reading: Reading, choices: dict[str, Any]) -> Loaded:
    notes: list[Note] = []
    declared = choices.get("types") or {}
    # Labels such as 01 and 1.10 must not pass through numbers.
    as_text = not isinstance(declared, dict) or any(kind != Kind.NUMBER for kind in declared.values())
    frame, conventions = read_cells(data, reading, notes, as_text=as_text, keep_codes=choices["keep_codes"])
    if not frame.height or not frame.width:
        raise ValueError("The file has no rows of data.")
    check_shape(*frame.shape)
    names = frame.columns
    choice = choose(names, **choices)
    wanted = [i for i, name in enumerate(names) if name in choice.wanted]
    context = _context(frame, choice) if len(wanted) < len(names) else []
    if conventions is not None:
        types = choice.types
        if reading.transpose and names_an_id(names[0]):
            # Samples called 1925.010 and 1925.01 keep their names.
            types = {names[0]: Kind.CATEGORY} | types
        frame = _parsed(frame, wanted, context, conventions, notes, types, choice.missing)
    frame = _without(frame, choice.missing)
    if not choice.keep_codes:
        frame = _without(frame, _codes(frame, choice, notes))
    return Loaded(
        frame if len(wanted) == len(names) else frame[:, sorted(wanted + context)], choice, conventions, notes
    )


def read_cells(
    data: bytes,
    reading: Reading,
    notes: list[Note],
    *,
    as_text: bool,
    keep_codes: bool = False,
    summaries: bool = True,
) -> tuple[pl.DataFrame, Conventions | None]:
    """Return the named columns, and how they are written if the file is text or a workbook."""
    conventions, kind, separator = (
        Conventions(reading.decimal, reading.date_order),
        format_of(data),
        reading.separator,
    )
    if reading.sheet is not None and kind is not Format.WORKBOOK:
        raise InputError(
            "The file is not a workbook, so it has no sheets. Leave out ", reading_option("sheet"), "."
        )
    if kind is Format.TEXT:
        check_is_text(data := to_utf8(data, reading.encoding, notes))
    elif kind is Format.WORKBOOK:
        from gsquared.io.workbook import sheet_as_csv

        data, separator = sheet_as_csv(data, reading.sheet, reading.transpose, notes), ","
    else:
        if kind in READERS:
            frame = read_statistical(
                data, kind, Path(reading.path).expanduser(), reading.encoding, keep_codes, notes
            )
        else:
            frame = read_columnar(data)
        if not reading.transpose:
            return frame, None
        data, separator = frame.write_csv().encode(), ","
    grid = read_delimited(
        data,
        conventions,
        notes,
        separator=separator,
        skip_rows=reading.skip_rows,
        header=None if reading.transpose else reading.header,
        transposed=reading.transpose,
        as_text=as_text,
        summaries=summaries,
    )
    names, frame = grid.header, grid.frame
    if reading.transpose:
        names, frame = transpose_text(frame, names or [], reading.header, reading.names_from, notes)
        kept, decimal = filled_rows(frame), reading.decimal or grid.conventions.usual_decimal or "."
        drop_summaries(frame, kept, decimal, notes, by_numbers=True)
        frame = take_rows(frame, kept)
    return name_columns(frame, names, notes), grid.conventions


def _context(frame: pl.DataFrame, choice: Choice) -> list[int]:
    names, first = frame.columns, frame.row(0)
    others = [i for i, name in enumerate(names) if name not in choice.wanted]
    cells = [str(first[i] or 0) for i in others]
    worded = [not is_value(cell) or cell.count("-") + cell.count("/") + cell.count(":") > 1 for cell in cells]
    whole = [cell.isdecimal() for cell in cells]
    return [others[i] for i in most_telling([names[i] for i in others], worded, whole, frame.height, choice)]


def _parsed(
    frame: pl.DataFrame,
    wanted: list[int],
    context: list[int],
    conventions: Conventions,
    notes: list[Note],
    types: Mapping[str, object],
    missing: Mapping[str, tuple[str, ...]],
) -> pl.DataFrame:
    is_text = set(text_columns(frame))
    text = sorted(is_text.intersection(wanted))
    parsed = dict(
        zip(
            text,
            parse_columns(list(map(frame.to_series, text)), conventions, notes, types, missing),
            strict=True,
        )
    )
    for i in (i for i in context if i in is_text):
        # What is not scored raises no error and gets no note.
        with suppress(ValueError):
            (parsed[i],) = parse_columns([frame.to_series(i)], conventions, [], types, missing)
    return _replaced(frame, parsed)


def _replaced(frame: pl.DataFrame, columns: dict[int, pl.Series]) -> pl.DataFrame:
    if len(columns) > 50:
        return pl.DataFrame([columns[i] if i in columns else frame.to_series(i) for i in range(frame.width)])
    for i, series in columns.items():
        frame.replace_column(i, series)
    return frame


def _codes(frame: pl.DataFrame, choice: Choice, notes: list[Note]) -> dict[str, tuple[str, ...]]:
    numeric = [i for i, dtype in enumerate(frame.dtypes) if type(dtype) in _NUMERIC]
    # One copy is quicker than a call for each of many short columns.
    if numeric and frame.height < 2000:
        part = frame if len(numeric) == frame.width else frame[:, numeric]
        block = part.to_numpy().astype(np.float64, copy=False)
        low, high = np.fmin.reduce(block), np.fmax.reduce(block)
    else:
        ends = [(series.min(), series.max()) for series in map(frame.to_series, numeric)]
        low, high = np.array(ends, np.float64).reshape(-1, 2).T
    suspects = (frame.to_series(numeric[i]) for i in may_hold_codes(low, high))
    columns = ((series.name, series.to_numpy().astype(np.float64)) for series in suspects)
    found, said = find_codes(columns, len(numeric), choice)
    notes += said
    return {name: tuple(map(repr, codes)) for name, codes in found.items()}


def _without(frame: pl.DataFrame, codes: Mapping[str, tuple[str, ...]]) -> pl.DataFrame:
    changed = {}
    for i, name in enumerate(frame.columns if codes else ()):
        if name not in codes:
            continue
        series = frame.to_series(i).alias("")
        if series.dtype.is_numeric():
            found = np.isin(series.cast(pl.Float64).to_numpy(), code_numbers(codes[name]))
        elif series.dtype in (pl.String, pl.Categorical, pl.Enum):
            found = series.cast(pl.String).is_in(list(codes[name])).fill_null(False).to_numpy()
        else:
            continue
        if found.any():
            changed[i] = pl.select(pl.when(pl.Series(~found)).then(series)).to_series().alias(name)
    return _replaced(frame, changed)
