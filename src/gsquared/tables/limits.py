"""How large a table may be."""

from gsquared.messages import InputError, Part
from gsquared.system.resources import available_memory

MAX_ROWS = 1_000_000_000
MAX_COLUMNS = 2_000_000
MAX_LEVELS = 1_000_000
MAX_UNPACKED_BYTES = 32 * 10**9

# Asking the system about memory costs more than a job this small.
_ALWAYS_FITS = 50 * 10**6


def check_memory(needed: float, job: str, *remedy: Part) -> None:
    if needed > _ALWAYS_FITS and needed > (available := available_memory()):
        raise InputError(
            f"{job} needs about {_amount(needed)} of memory, and {_amount(available)} is free. ",
            *(remedy or ["Use fewer rows or columns."]),
        )


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def how_many_fit(bytes_each: int, wanted: int) -> int:
    """How many of those wanted fit in half of the free memory. It may be none."""
    if bytes_each * wanted <= _ALWAYS_FITS:
        return wanted
    return min(available_memory() // (2 * bytes_each), wanted)


def bytes_to_spare(most: int, needed: int) -> int:
    """For a cache: at most half of the free memory, unless it will need very little."""
    return most if needed <= _ALWAYS_FITS else min(most, available_memory() // 2)


def check_shape(rows: int, columns: int, *, dense: bool = True) -> None:
    for count, limit, what in (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns"):
        if count > limit:
            raise ValueError(f"The table has {count:,} {what}, and the limit is {limit:,}. Use a part of it.")
    if dense and 8 * rows * columns > _ALWAYS_FITS:
        check_memory(8 * rows * columns, f"A table of {rows:,} rows and {columns:,} columns")


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"The file unpacks to at least {size / 1e9:,.1f} GB, and the limit is "
            f"{MAX_UNPACKED_BYTES / 1e9:,.0f} GB. Use a part of it."
        )
    check_memory(2 * size, "Reading the file")
