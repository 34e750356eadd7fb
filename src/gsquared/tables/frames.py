"""Every column of an array, dict or data frame, converted and with nothing yet chosen."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gsquared.system.forking import refuse_if_polars_would_hang
from gsquared.tables.arrays import (
    EXACT_INTEGERS,
    Converted,
    UnusableColumnError,
    from_array,
    from_codes,
    from_present,
)
from gsquared.tables.limits import check_shape
from gsquared.tables.names import unique_names
from gsquared.tables.storage import SparseColumns
from gsquared.tables.table import Column, Kind, Table


def is_from(data: object, library: str, *classes: str) -> bool:
    """Test for a library's classes without importing it."""
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, name, ()) for name in classes))


def is_series(data: object) -> bool:
    return (
        is_from(data, "pandas", "Series", "Index", "Categorical")
        or is_from(data, "pandas.api.extensions", "ExtensionArray")
        or is_from(data, "polars", "Series")
        or is_from(data, "pyarrow", "Array", "ChunkedArray")
    )


def is_sparse(data: object) -> bool:
    return is_from(data, "scipy.sparse", "spmatrix", "sparray")


def is_anndata(data: object) -> bool:
    return is_from(data, "anndata", "AnnData")


def is_frame(data: object) -> bool:
    return (
        isinstance(data, Mapping)
        or is_from(data, "polars", "LazyFrame")
        or (hasattr(data, "__arrow_c_stream__") and not is_series(data))
        or is_from(data, "pandas", "DataFrame")
    )


def to_array(data: Any, name: str) -> NDArray[Any]:
    """Make an array of a list or the like, without letting NumPy turn its numbers into text."""
    if isinstance(data, np.ndarray):
        return data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    if hasattr(data, "toarray"):
        check_shape(data.shape[0], data.shape[-1])
        return data.toarray()
    try:
        array = np.asarray(data)
    except ValueError:
        raise ValueError(
            f"The rows of {name} differ in length. Give each the same number of values."
        ) from None
    if array.ndim == 0:
        raise TypeError(f"{name} must be a list, an array, a column or a frame, not {type(data).__name__}.")
    return np.array(data, object) if array.dtype.kind in "US" else array


def convert_column(data: Any, name: str) -> Converted:
    if is_from(data, "polars", "Series"):
        return _from_polars(data, name)
    if is_from(data, "pyarrow", "Array", "ChunkedArray"):
        return _from_polars(arrow_to_polars(data), name)
    if is_series(data):
        return _from_pandas(data, name)
    array = to_array(data, repr(name))
    if array.ndim != 1:
        raise ValueError(f"The column {name!r} has shape {array.shape}. Give it one value for each row.")
    return from_array(array, name)


def convert_table(source: Any, name: str = "the table") -> Table:
    """Convert every column. Those that cannot be used are listed as skipped."""
    if is_sparse(source) and source.ndim == 2:
        return _convert_sparse(source)
    if is_from(source, "pandas", "DataFrame"):
        if 2 * sum(is_from(dtype, "pandas", "SparseDtype") for dtype in source.dtypes) > source.shape[1]:
            return _assemble(list(source.columns), len(source), lambda i: source.iloc[:, i], sparse=True)
        plain = [i for i, dtype in enumerate(source.dtypes) if _is_plain(dtype)]
        block = source.iloc[:, plain].to_numpy(np.float64)
        return _assemble(list(source.columns), len(source), lambda i: source.iloc[:, i], plain, block)
    if is_from(source, "pyarrow", "Table", "RecordBatch"):
        return _assemble(source.column_names, len(source), source.column)
    if isinstance(source, Mapping):
        return _convert_mapping(source)
    if is_frame(source):
        return _convert_polars(source)
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        keys = dict.fromkeys(key for row in source for key in row)
        return _convert_mapping({key: [row.get(key) for row in source] for key in keys})
    array = to_array(source, name)
    if array.ndim == 1 and (fields := array.dtype.names):
        return _convert_mapping({field: array[field] for field in fields})
    if array.ndim != 2:
        raise ValueError(f"Expected rows and columns, but {name} has shape {array.shape}.")
    labels = list(range(array.shape[1]))
    if _is_plain(array.dtype) and not np.ma.isMaskedArray(array):
        return _assemble(labels, len(array), lambda i: array[:, i], labels, array)
    return _assemble(labels, len(array), lambda i: array[:, i])


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def _convert_sparse(matrix: Any) -> Table:
    check_shape(*matrix.shape, dense=False)
    if matrix.dtype.kind not in "fiub":
        raise TypeError(f"The sparse matrix holds values of type {matrix.dtype}. Pass numbers or booleans.")
    kind = Kind.BOOLEAN if matrix.dtype.kind == "b" else Kind.NUMBER
    return Table(tuple(Column(str(i), kind) for i in range(matrix.shape[1])), SparseColumns.of_matrix(matrix))


def _convert_mapping(source: Mapping[Any, Any]) -> Table:
    data = list(source.values())
    for key, column in source.items():
        if isinstance(column, str | Mapping) or not hasattr(column, "__len__"):
            raise TypeError(f"The column {key!r} must be a list or an array, not {type(column).__name__}.")
        if len(column) != len(data[0]):
            raise ValueError(
                f"The column {key!r} has {len(column):,} values and {next(iter(source))!r} has "
                f"{len(data[0]):,}. Give all columns the same length."
            )
    return _assemble(list(source), len(data[0]) if data else 0, data.__getitem__)


def _convert_polars(source: Any) -> Table:
    import polars as pl

    frame = source.collect() if isinstance(source, pl.LazyFrame) else source
    frame = frame if isinstance(frame, pl.DataFrame) else pl.DataFrame(frame)
    check_shape(*frame.shape)
    series = frame.get_columns()
    kinds = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt32, pl.UInt16, pl.UInt8}
    plain = [i for i, dtype in enumerate(frame.dtypes) if type(dtype) in kinds]
    # The frame's own to_numpy uses Polars' thread pool, which hangs in a forked process.
    block = np.array([series[i].to_numpy() for i in plain], np.float64).T
    return _assemble(frame.columns, frame.height, series.__getitem__, plain, block)


def _assemble(
    given: list[Any],
    rows: int,
    column_at: Callable[[int], Any],
    plain: list[int] | None = None,
    block: NDArray[Any] | None = None,
    *,
    sparse: bool = False,
) -> Table:
    """Copy the plainly numeric columns as one `block` of rows by columns, and convert the rest one by one."""
    check_shape(rows, len(given), dense=not sparse)
    names, notes = unique_names(given)
    values: Any = SparseColumns.zeros(len(names), rows) if sparse else np.empty((len(names), rows))
    pending = np.ones(len(names), bool)
    if plain and block is not None and rows:
        values[plain if len(plain) < len(names) else slice(None)] = block.T
        # A huge value may be an integer that the copy has rounded.
        pending[plain] = (
            (np.fmax.reduce(block, axis=0) >= float(EXACT_INTEGERS))
            | (np.fmin.reduce(block, axis=0) <= -float(EXACT_INTEGERS))
            if block.itemsize == 8
            else False
        )
    columns = [Column(name) for name in names]
    unusable = {}
    for i in np.flatnonzero(pending).tolist():
        try:
            columns[i], values[i] = convert_column(column_at(i), names[i])
        except UnusableColumnError as error:
            unusable[names[i]] = error.reason
    table = Table(tuple(columns), values, skipped=tuple(unusable.items()), notes=tuple(notes))
    return table.take([i for i, name in enumerate(names) if name not in unusable]) if unusable else table


def _from_pandas(data: Any, name: str) -> Converted:
    import pandas as pd

    if isinstance(data.dtype, np.dtype):
        return from_array(data.to_numpy(), name)
    array = getattr(data, "array", data)
    if isinstance(array.dtype, pd.CategoricalDtype):
        return from_codes(
            array.codes, [str(label) for label in array.categories], name, ordered=array.ordered
        )
    if isinstance(array.dtype, pd.ArrowDtype):
        return convert_column(array.__arrow_array__(), name)
    if isinstance(array.dtype, pd.StringDtype):
        codes, labels = array.factorize()
        return from_codes(codes, labels.tolist(), name, from_text=True)
    if isinstance(array.dtype, pd.PeriodDtype):
        return from_array(array.to_timestamp().to_numpy(), name)
    if isinstance(array.dtype, pd.DatetimeTZDtype):
        return from_array(array.tz_convert(None).to_numpy(), name)
    present = ~np.asarray(array.isna())
    return from_present(np.asarray(array[present]), present, name)


def arrow_to_polars(data: Any) -> Any:
    """Convert an Arrow column, with the types that Polars refuses or forgets."""
    import polars as pl
    import pyarrow as pa

    if pa.types.is_timestamp(data.type) and (data.type.tz or "").startswith(("+", "-")):
        return pl.Series(data.cast(pa.timestamp(data.type.unit, "UTC")))
    if pa.types.is_decimal256(data.type):
        return pl.Series(data.cast(pa.float64()))
    if not pa.types.is_dictionary(data.type):
        return without_extension(pl.Series(data))
    whole = data.combine_chunks() if hasattr(data, "chunks") else data
    levels = arrow_to_polars(whole.dictionary)
    if not (levels.dtype.is_nested() or levels.dtype == pl.Binary or levels.dtype == pl.Duration):
        levels = levels.cast(pl.String)
        levels = levels.cast(
            pl.Enum(levels.drop_nulls().unique(maintain_order=True)) if data.type.ordered else pl.Categorical
        )
    return levels.gather(pl.Series(whole.indices))


def without_extension(series: Any) -> Any:
    """Unwrap the types that pandas adds to Arrow. Intervals become ordered labels."""
    import polars as pl

    if type(series.dtype).__name__ == "Extension":
        series = series.ext.storage()
    if series.dtype != pl.Struct or series.struct.fields != ["left", "right"]:
        return series
    labels = series.struct.unnest().select(pl.format("{} to {}", "left", "right")).to_series()
    order = labels.gather(series.arg_sort()).drop_nulls().unique(maintain_order=True)
    return labels.cast(pl.Enum(order)).alias(series.name)


def _from_polars(series: Any, name: str) -> Converted:
    import polars as pl

    # Polars would take a name such as ^a$ for a pattern.
    series = without_extension(series.alias(""))
    dtype = series.dtype
    if dtype.is_float() or dtype.is_decimal() or dtype == pl.Null:
        return from_array(series.cast(pl.Float64).to_numpy(), name)
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        refuse_if_polars_would_hang()
        ordered = dtype == pl.Enum
        labels = dtype.categories if ordered else series.drop_nulls().unique().cast(pl.String).sort()
        codes = series.cast(pl.String).cast(pl.Enum(labels)).to_physical().cast(pl.Int64).fill_null(-1)
        return from_codes(
            codes.to_numpy(), labels.to_list(), name, ordered=ordered, from_text=dtype == pl.String
        )
    if dtype == pl.Time:
        return Column(name, Kind.TIME), series.to_physical().to_numpy() / 1e9
    if dtype.is_nested():
        raise UnusableColumnError(name, "several values in a cell")
    if dtype == pl.Object or str(dtype).endswith("Int128"):
        return from_array(np.fromiter(series.to_list(), object, len(series)), name)
    return from_present(series.drop_nulls().to_numpy(), series.is_not_null().to_numpy(), name)
