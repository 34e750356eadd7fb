"""Writing tables whole or not at all, and safe to open in a spreadsheet."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gsquared.tables.names import unique_names

if TYPE_CHECKING:
    import polars as pl

SUFFIXES = (".csv", ".tsv", ".parquet", ".json")
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def check_output(path: str | os.PathLike[str], suffixes: Collection[str] = SUFFIXES, *inputs: object) -> None:
    """Refuse a path that could not be written, or is one of the inputs, before any work is spent."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise ValueError(f"{target} is a folder. Give the name of a file.")
    if target.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot tell what to write to {target}. End the name with {', '.join(suffixes)}.")
    folder = target.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"The folder {folder} does not exist. Create it first.")
    if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise ValueError(f"There is no permission to write {target}. Choose another place.")
    for source in (Path(each).expanduser() for each in inputs if isinstance(each, str | os.PathLike)):
        if target.exists() and source.exists() and target.samefile(source):
            raise ValueError(f"{target} is the input, and would be overwritten. Choose another name.")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        # A pipe or a device must be written to, not replaced.
        yield target
        return
    temporary = target.with_name(f".gsquared-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        if target.exists():
            temporary.touch(0o600)
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_table(frame: "pl.DataFrame", path: str | os.PathLike[str]) -> None:
    """Write a frame in the format that the suffix names."""
    check_output(path)
    suffix = Path(path).suffix.lower()
    with atomic_path(path) as temporary:
        if suffix == ".parquet":
            frame.write_parquet(temporary)
        elif suffix == ".json":
            frame.write_json(temporary)
        else:
            as_spreadsheet_text(frame).write_csv(temporary, separator="\t" if suffix == ".tsv" else ",")


def csv_text(frame: "pl.DataFrame", *, header: bool = True) -> str:
    """Return a frame as CSV, for a pipe."""
    return as_spreadsheet_text(frame).write_csv(include_header=header)


def as_spreadsheet_text(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Put an apostrophe before each header and text cell that a spreadsheet would run as a formula."""
    import polars as pl

    def guard(text: pl.Series) -> pl.Series:
        risky = text.str.contains(_FORMULA)
        return text.zip_with(~risky.fill_null(False), "'" + text) if risky.any() else text

    names, _ = unique_names(guard(pl.Series(frame.columns, dtype=pl.String)))
    textual = (pl.String, pl.Categorical, pl.Enum)
    return pl.DataFrame(
        (guard(series.alias("").cast(pl.String)) if series.dtype in textual else series).alias(
            name if series.name else ""
        )
        for series, name in zip(frame, names, strict=True)
    )
