"""Reading a file of any supported format."""

import os
import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gsquared.io.sources import check_archive, check_is_delimited, read_bytes, to_utf8
from gsquared.io.workbook import sheet_as_csv
from gsquared.tables.choice import Choice, Missing, Names, Types, choose
from gsquared.tables.columns import refine
from gsquared.tables.conventions import Conventions, Loss
from gsquared.tables.frames import convert_table
from gsquared.tables.limits import check_shape
from gsquared.tables.retyping import code_numbers
from gsquared.tables.table import Kind, Table

if TYPE_CHECKING:
    import polars as pl

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True, kw_only=True)
class _Options:
    transpose: bool = False
    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    header: bool | None = None


def read_table(
    path: str | os.PathLike[str],
    *,
    transpose: bool = False,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    skip_rows: int | None = None,
    header: bool | None = None,
    missing: Missing | None = None,
) -> "pl.DataFrame":
    """Read delimited text, a workbook, Parquet or Arrow, working out how it is written.

    The content decides the format, not the suffix. Each option overrides one guess.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed with gzip, bzip2 or xz. "-" is standard input.
    transpose : bool
        The variables are in rows, with their names in the first column.
    sheet : str or int, optional
        A sheet's name, or its number from 1. By default, the one with the most numbers.
    separator : str, optional
        One character, "tab" or "space".
    decimal : {".", ","}, optional
        The decimal mark.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read a date such as 01/02/03.
    encoding : str, optional
        Any encoding that Python knows.
    skip_rows : int, optional
        How many lines stand above the table.
    header : bool, optional
        Whether the table starts with the names.
    missing : list or dict, optional
        More values that mean missing: in every column, or by column name or pattern.

    Returns
    -------
    polars.DataFrame
        Every column, identifiers and constants included.

    Raises
    ------
    ValueError
        If the file cannot be read, or can be read in two ways. The message names the option that settles it.

    Warns
    -----
    UserWarning
        If cells or rows of data were left out, such as a word among numbers or a row of totals.
    """
    import polars as pl

    options = _Options(
        transpose=transpose,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        date_order=date_order,
        encoding=encoding,
        skip_rows=skip_rows,
        header=header,
    )
    frame, choice, _, notes = _read(path, options, {"missing": missing})
    for note in notes:
        if isinstance(note, Loss):
            warnings.warn(note, stacklevel=2)
    if not choice.missing:
        return frame
    return pl.DataFrame(
        _without_codes(series.alias(""), choice.missing.get(series.name, ())).alias(series.name)
        for series in frame
    )


def as_table(
    source: Any,
    *,
    keep: Names = (),
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types | None = None,
    missing: Missing | None = None,
) -> Table:
    """Convert a frame, a dict of columns, a two-dimensional array or a path, ready for screening.

    Parameters
    ----------
    source : frame, dict, array or path
    keep : names
        Columns that must be there, whatever the other options say.
    columns, exclude : names or patterns, optional
        The columns to use, and to leave out. One named exactly in `columns` or `types` is never skipped.
    types : dict, optional
        For a name or pattern, its kind, or its labels from lowest to highest.
    missing : list or dict, optional
        Codes that mean missing: in every column, or by name or pattern.
    """
    if isinstance(source, str | os.PathLike):
        return load_table(source, keep=keep, columns=columns, exclude=exclude, types=types, missing=missing)
    table = convert_table(source)
    choice = choose(table.names + [name for name, _ in table.skipped], keep, columns, exclude, types, missing)
    return refine(table, choice, Conventions(), read_text=True)


def load_table(
    path: str | os.PathLike[str],
    *,
    keep: Names = (),
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types | None = None,
    missing: Missing | None = None,
    **reading: Any,
) -> Table:
    """Read a file as `read_table` does and choose its columns as `as_table` does, keeping every note."""
    choices = {"keep": keep, "columns": columns, "exclude": exclude, "types": types, "missing": missing}
    frame, choice, conventions, notes = _read(path, _Options(**reading), choices)
    table = convert_table(frame)
    table = replace(table, notes=(*notes, *table.notes))
    return refine(table, choice, conventions or Conventions(), read_text=conventions is None)


def _without_codes(series: "pl.Series", codes: tuple[str, ...]) -> "pl.Series":
    import polars as pl

    if series.dtype.is_numeric():
        found = series.cast(pl.Float64).is_in(code_numbers(codes))
    elif series.dtype in (pl.String, pl.Categorical, pl.Enum):
        found = series.cast(pl.String).is_in(list(codes))
    else:
        return series
    return pl.select(pl.when(~found).then(series)).to_series()


def _read(
    path: str | os.PathLike[str], options: _Options, choices: dict[str, Any]
) -> tuple["pl.DataFrame", Choice, Conventions | None, list[str]]:
    """Return the wanted columns, the choice, the notes, and the conventions if the cells were text."""
    import polars as pl

    from gsquared.tables.cells import parse_columns

    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"Expected the path of a file, not {type(path).__name__}.")
    if options.skip_rows is not None and options.skip_rows < 0:
        raise ValueError(f"Cannot skip {options.skip_rows} rows. Give 0 or more.")
    notes: list[str] = []
    declared = choices.get("types") or {}
    # Labels such as 01 and 1.10 must not pass through numbers.
    as_text = not isinstance(declared, dict) or any(kind != Kind.NUMBER for kind in declared.values())
    frame, conventions = _read_cells(read_bytes(path), options, notes, as_text)
    if not frame.height:
        raise ValueError("The file has no rows of data.")
    check_shape(*frame.shape)
    choice = choose(frame.columns, **choices)
    if len(choice.wanted) < frame.width:
        frame = pl.DataFrame([series for series in frame if series.name in choice.wanted])
    if conventions is not None:
        series = frame.get_columns()
        text = [i for i, dtype in enumerate(frame.dtypes) if dtype == pl.String]
        parsed = parse_columns([series[i] for i in text], conventions, notes, choice.types, choice.missing)
        for i, column in zip(text, parsed, strict=True):
            series[i] = column
        frame = pl.DataFrame(series) if text else frame
    return frame, choice, conventions, notes


def _read_cells(
    data: bytes, options: _Options, notes: list[str], as_text: bool
) -> tuple["pl.DataFrame", Conventions | None]:
    import polars as pl

    from gsquared.io.delimited import read_delimited
    from gsquared.io.tidying import drop_empty_rows, drop_footer, tidy, transpose_text

    conventions = Conventions(options.decimal, options.date_order)
    separator = options.separator
    if options.sheet is not None and not data.startswith(_WORKBOOKS):
        raise ValueError("The file is not a workbook, so it has no sheets. Leave out --sheet.")
    if data.startswith((b"PAR1\x15", b"ARROW1", b"\xff\xff\xff\xff")):
        frame = _read_binary(data)
        if not options.transpose:
            return frame, None
        data, separator = frame.write_csv().encode(), ","
    elif data.startswith(_WORKBOOKS):
        if data.startswith(b"PK"):
            check_archive(data)
        data, separator = sheet_as_csv(data, options.sheet, notes), ","
    else:
        data = to_utf8(data, options.encoding, notes)
        check_is_delimited(data)
    grid = read_delimited(
        data,
        conventions,
        notes,
        separator=separator,
        skip_rows=options.skip_rows,
        header=None if options.transpose else options.header,
        transposed=options.transpose,
        as_text=as_text,
    )
    if not options.transpose:
        return tidy(grid.frame, grid.header, notes), grid.conventions
    frame = drop_footer(drop_empty_rows(grid.frame), notes)
    names, columns = transpose_text(frame, grid.header or [], options.header)
    return tidy(pl.DataFrame(columns), names, notes), grid.conventions


def _read_binary(data: bytes) -> "pl.DataFrame":
    import polars as pl

    try:
        if data.startswith(b"\xff"):
            return pl.read_ipc_stream(data)
        lazy = pl.scan_parquet(data) if data.startswith(b"PAR1") else pl.scan_ipc(data)
        check_shape(lazy.select(pl.len()).collect().item(), len(lazy.collect_schema()))
        return lazy.collect()
    except (pl.exceptions.PolarsError, OSError) as error:
        raise ValueError(f"The Parquet or Arrow file is damaged or incomplete ({error}).") from None
