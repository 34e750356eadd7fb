"""Parquet and Arrow files."""

import base64
import json
import re
from contextlib import suppress
from importlib.util import find_spec

import polars as pl

from gsquared.tables.frames import arrow_to_polars, without_extension
from gsquared.tables.limits import check_shape
from gsquared.tables.names import unique_names

_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def read_columnar(data: bytes) -> pl.DataFrame:
    """Polars is quicker to start, but knows fewer of Arrow's types than PyArrow, which is an extra."""
    has_pyarrow = find_spec("pyarrow") is not None
    try:
        if not data.startswith(b"PAR1"):
            if has_pyarrow:
                # Once pandas has taught PyArrow its types, they fail on what pd.cut wrote.
                with suppress(TypeError, *_FAULTS if b"pandas.interval" in data else ()):
                    return _with_pyarrow(data)
            return _with_polars(data)
        about = pl.read_parquet_metadata(data)
        # Polars panics at a time zone such as +05:30.
        if not (
            has_pyarrow and re.search(rb"[+-]\d\d:\d\d\0", base64.b64decode(about.get("ARROW:schema", "")))
        ):
            with suppress(*_FAULTS if has_pyarrow else ()):
                return _with_categories(_with_polars(data), about)
        return _with_categories(_with_pyarrow(data), about)
    except _FAULTS as error:
        reason = str(error).partition("\n")[0]
        other = "" if has_pyarrow else ', or holds a type that needs pip install "gsquared[arrow]"'
        raise ValueError(f"The Parquet or Arrow file is damaged or incomplete{other} ({reason}).") from None


def _with_polars(data: bytes) -> pl.DataFrame:
    if data.startswith(b"\xff"):
        frame = pl.read_ipc_stream(data)
    else:
        lazy = pl.scan_parquet(data) if data.startswith(b"PAR1") else pl.scan_ipc(data)
        check_shape(lazy.select(pl.len()).collect().item(), len(lazy.collect_schema()))
        frame = lazy.collect()
    for i, dtype in enumerate(frame.dtypes):
        if not dtype.is_numeric():
            frame.replace_column(i, without_extension(frame.to_series(i)))
    return frame


def _with_pyarrow(data: bytes) -> pl.DataFrame:
    import pyarrow as pa

    try:
        if data.startswith(b"PAR1"):
            from pyarrow.parquet import ParquetFile

            file = ParquetFile(pa.BufferReader(data))
            check_shape(file.metadata.num_rows, file.metadata.num_columns)
            table = file.read()
        else:
            batches, rows = [], 0
            reader = pa.ipc.open_stream(data) if data.startswith(b"\xff") else pa.ipc.open_file(data)
            for batch in (
                reader
                if data.startswith(b"\xff")
                else map(reader.get_batch, range(reader.num_record_batches))
            ):
                check_shape(rows := rows + len(batch), batch.num_columns)
                batches.append(batch)
            table = pa.Table.from_batches(batches, reader.schema)
        table.validate(full=True)
        names = unique_names(table.column_names)[0]
        return pl.DataFrame(
            [arrow_to_polars(column).alias(name) for name, column in zip(names, table, strict=True)]
        )
    except pa.ArrowException as error:
        raise OSError(error) from None


def _with_categories(frame: pl.DataFrame, about: dict[str, str]) -> pl.DataFrame:
    """Parquet stores a categorical of numbers as the numbers. Only pandas' own record tells them apart."""
    if '"categorical"' in about.get("pandas", ""):
        for column in json.loads(about["pandas"])["columns"]:
            name, unordered = column["field_name"], not (column["metadata"] or {}).get("ordered", True)
            if unordered and name in frame and frame[name].dtype.is_numeric():
                frame.replace_column(
                    frame.get_column_index(name), frame[name].cast(pl.String).cast(pl.Categorical)
                )
    return frame
