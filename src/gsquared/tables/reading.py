"""Reading a file as a table."""

import os
from typing import TYPE_CHECKING, Any

from gsquared.tables.columns import as_table
from gsquared.tables.table import Table

if TYPE_CHECKING:
    import polars as pl


def read_table(path: str | os.PathLike[str], **options: Any) -> "pl.DataFrame":
    import polars as pl

    return pl.read_csv(path, null_values=["NA", "?"], infer_schema_length=None)


def load_table(path: str | os.PathLike[str], **options: Any) -> Table:
    chosen = {
        key: options.pop(key) for key in ("keep", "columns", "exclude", "types", "missing") if key in options
    }
    return as_table(read_table(path, **options), **chosen)
