"""Reading a file of any supported format."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gsquared.io.h5ad import SIGNATURE, is_hdf5_file, read_h5ad
from gsquared.io.sources import read_bytes
from gsquared.messages import InputError, Topic
from gsquared.system.forking import refuse_if_polars_would_hang
from gsquared.system.signals import let_ctrl_c_end_waits
from gsquared.tables.annotated import Annotated, refuse_layer
from gsquared.tables.choice import Missing, Names, Types, choose
from gsquared.tables.columns import indexed, refine
from gsquared.tables.conventions import Conventions, reading_option
from gsquared.tables.frames import convert_table, is_anndata
from gsquared.tables.table import Table

if TYPE_CHECKING:
    import polars as pl

    from gsquared.io.loading import Loaded


def read_table(
    path: str | os.PathLike[str],
    *,
    transpose: bool = False,
    names_from: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    skip_rows: int | None = None,
    header: bool | None = None,
    missing: Missing | None = None,
    keep_codes: bool = False,
) -> "pl.DataFrame":
    """Read delimited text, a workbook, Parquet, Arrow, or a Stata, SPSS or SAS file.

    The content decides the format, not the suffix. Each option overrides one guess.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed with gzip, bzip2, xz or Zstandard. "-" is standard input.
    transpose : bool
        The variables are in rows, with their names in the first column.
    names_from : str, optional
        With `transpose`, another column to take the variables' names from, such as one of gene symbols.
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
    keep_codes : bool
        Keep numbers such as -999 and 99 even where they look like codes for missing.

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
        If cells or rows of data were left out or changed, such as codes for missing or a row of totals.

    Examples
    --------
    >>> import gsquared as gs
    >>> gs.example().write_csv("weather.csv", separator=";")
    >>> gs.read_table("weather.csv").shape
    (1461, 5)
    """
    if isinstance(data := _opened(path), Path) or data.startswith(SIGNATURE):
        raise ValueError(
            "The file is HDF5, which is not read as a frame. If it is an .h5ad file, give its path to screen."
        )
    loaded = _load(
        path,
        data,
        {"missing": missing, "keep_codes": keep_codes},
        transpose=transpose,
        names_from=names_from,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        date_order=date_order,
        encoding=encoding,
        skip_rows=skip_rows,
        header=header,
    )
    for note in loaded.notes:
        if note.topic in (Topic.DOUBT, Topic.CHANGED):
            warnings.warn(str(note), stacklevel=2)
    return loaded.frame


def as_table(
    source: Any,
    *,
    keep: Names = (),
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types | None = None,
    missing: Missing | None = None,
    keys: Names | None = None,
    keep_codes: bool = False,
    aside: Names = (),
    layer: str | None = None,
) -> Table:
    """Convert a frame, a dict of columns, a dense or sparse array, AnnData or a path, ready for screening.

    Parameters
    ----------
    source : frame, dict, array, AnnData or path
    keep : names
        Columns that must be there, whatever the other options say.
    columns, exclude : names or patterns, optional
        The columns to use, and to leave out. One named exactly in `columns` or `types` is never skipped.
    types : dict, optional
        For a name or pattern, its kind, or its labels from lowest to highest.
    missing : list or dict, optional
        Codes that mean missing: in every column, or by name or pattern.
    keys : names, optional
        Columns that rows will be matched on. Those that exist go to the table's context, and are not scored.
    keep_codes : bool
        Keep numbers such as -999 and 99 even where they look like codes for missing.
    aside : names
        Columns that must be in the context, unless they are scored.
    layer : str, optional
        Of AnnData, the matrix to use in place of X.
    """
    choices: dict[str, Any] = {"keep": keep, "columns": columns, "exclude": exclude, "types": types}
    choices |= {"missing": missing, "keys": keys, "keep_codes": keep_codes, "aside": aside}
    if isinstance(source, str | os.PathLike):
        return load_table(source, layer=layer, **choices)
    if is_anndata(source):
        return _chosen(*Annotated.of(source, layer).as_table(), choices)
    refuse_layer(layer)
    return _chosen(indexed(convert_table(source), source), [], choices)


def _chosen(table: Table, annotations: list[str], choices: dict[str, Any]) -> Table:
    choice = choose(table.names + [name for name, _ in table.skipped], annotations=annotations, **choices)
    return refine(table, choice, Conventions(), read_text=True)


def load_table(
    path: str | os.PathLike[str],
    *,
    keep: Names = (),
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types | None = None,
    missing: Missing | None = None,
    keys: Names | None = None,
    keep_codes: bool = False,
    aside: Names = (),
    layer: str | None = None,
    **reading: Any,
) -> Table:
    """Read a file as `read_table` does and choose its columns as `as_table` does, keeping every note."""
    choices: dict[str, Any] = {"keep": keep, "columns": columns, "exclude": exclude, "types": types}
    choices |= {"missing": missing, "keys": keys, "keep_codes": keep_codes, "aside": aside}
    if isinstance(data := _opened(path), Path) or data.startswith(SIGNATURE):
        for name in (name for name, value in reading.items() if value is not None and value is not False):
            raise InputError(reading_option(name), " does not apply to an .h5ad file. Leave it out.")
        return _chosen(*read_h5ad(data, layer).as_table(), choices)
    refuse_layer(layer)
    loaded = _load(path, data, choices, **reading)
    table = convert_table(loaded.frame)
    table = replace(table, notes=(*loaded.notes, *table.notes))
    # Codes are gone already, on the evidence of all the file's columns.
    choice = replace(loaded.choice, keep_codes=True)
    return refine(table, choice, loaded.conventions or Conventions(), read_text=loaded.conventions is None)


def _opened(path: str | os.PathLike[str]) -> Path | bytes:
    """The file's bytes, or the path of an HDF5 file, of which only a part will be read."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"Expected the path of a file, not {type(path).__name__}.")
    refuse_if_polars_would_hang()
    let_ctrl_c_end_waits()
    return Path(path).expanduser() if is_hdf5_file(path) else read_bytes(path)


def _load(path: str | os.PathLike[str], data: bytes, choices: dict[str, Any], **reading: Any) -> "Loaded":
    from gsquared.io.loading import Reading, load

    return load(data, Reading(path, **reading), choices)
