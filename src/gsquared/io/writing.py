"""Writing tables whole or not at all, and safe to open in a spreadsheet."""

import os
import secrets
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gsquared.system.forking import refuse_if_polars_would_hang
from gsquared.system.signals import tidied
from gsquared.tables.names import unique_names

if TYPE_CHECKING:
    import polars as pl

SUFFIXES = (".csv", ".tsv", ".parquet", ".json")
_WRITTEN_ON_THREADS = (".csv", ".tsv", ".parquet")
_PAUSES = 0.05, 0.25, 1.0
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def check_output(path: str | os.PathLike[str], suffixes: Collection[str] = SUFFIXES, *inputs: object) -> None:
    """Refuse a path that could not be written, or is one of the inputs, before any work is spent."""
    target = _as_path(path, "The output")
    if (existing := _status(target)) and stat.S_ISDIR(existing.st_mode):
        raise ValueError(f"{target} is a folder. Give the name of a file.")
    if target.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot tell what to write to {target}. End the name with {', '.join(suffixes)}.")
    if target.suffix.lower() in _WRITTEN_ON_THREADS:
        refuse_if_polars_would_hang()
    if existing and not stat.S_ISREG(existing.st_mode):
        return
    if existing and any(_is_same_file(source, existing) for source in inputs):
        raise ValueError(f"{target} is the input, and would be overwritten. Choose another name.")
    if not (folder := target.resolve().parent).is_dir():
        raise ValueError(f"The folder {folder} does not exist. Create it first.")
    # Only trying tells: Windows locks a file that a program has open, and ignores folders' modes.
    try:
        with _temporary_file(folder) as trial:
            trial.touch()
        if existing:
            target.open("ab").close()
    except OSError as error:
        held = " Close it if a program has it open." * (bool(existing) and isinstance(error, PermissionError))
        raise ValueError(f"Cannot write {target}: {error.strerror}.{held}") from None


def check_folder(path: str | os.PathLike[str], role: str) -> Path:
    """The path of a folder that exists or may be made."""
    folder = _as_path(path, role)
    if (existing := _status(folder)) and not stat.S_ISDIR(existing.st_mode):
        raise ValueError(f"{role} must be a folder, and {folder} is a file. Choose another name.")
    return folder


def _as_path(given: object, role: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"{role} must be a path, not {given!r}.")
    return Path(given).expanduser()


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None
    except OSError as error:  # such as a loop of links, or a name too long
        raise ValueError(f"Cannot write {path}: {error.strerror}.") from None


def _is_same_file(source: object, existing: os.stat_result) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    try:
        found = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat()
    except (OSError, ValueError):  # reading it will say what is wrong
        return False
    return os.path.samestat(found, existing)


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    with _failures_naming(path):
        if target.exists() and not target.is_file():
            # A pipe or a device must be written to, not replaced.
            yield target
            return
        with _temporary_file(target.parent, Path(path).suffix) as temporary:
            temporary.touch(0o600 if target.exists() else 0o666)
            yield temporary
            if target.exists():
                shutil.copymode(target, temporary)
            _replace(target, temporary)


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="gsquared-", dir=parent))
    with tidied(partial(shutil.rmtree, folder, ignore_errors=True)):
        yield folder


@contextmanager
def _temporary_file(folder: Path, suffix: str = "") -> Iterator[Path]:
    path = folder / f".gsquared-{secrets.token_hex(6)}{suffix}"
    with tidied(lambda: _patiently(path.unlink) if path.exists() else None):
        yield path


def _replace(target: Path, finished: Path) -> None:
    try:
        _patiently(partial(finished.replace, target))
    except PermissionError:
        # Someone has opened it since the start. The work must not be lost for that.
        spare = finished.replace(target.with_stem(f"{target.stem}-{secrets.token_hex(3)}"))
        raise PermissionError(f"another program may have it open. The result is in {spare}") from None


def _patiently(action: Callable[[], object]) -> None:
    """Windows refuses to move or remove a file while anything has it open, if only a virus scanner."""
    for seconds in _PAUSES:
        with suppress(PermissionError):
            action()
            return
        time.sleep(seconds)
    action()


@contextmanager
def _failures_naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Polars reports a full disk as an error of its own, in some formats.
        if not isinstance(error, OSError) and "(os error " not in str(error):
            raise
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].split(" (os error ")[0]
        failure = (type(error) if isinstance(error, OSError) else OSError)(
            f"Cannot write {path}: {cause.rpartition('error: ')[2]}."
        )
        failure.errno = getattr(error, "errno", None)
        raise failure from None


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
