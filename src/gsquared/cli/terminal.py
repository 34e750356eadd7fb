"""What the terminal shows: notes and tables. Users' text is never read as markup."""

import math
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from gsquared.cli.wording import as_flag
from gsquared.messages import Note, worded
from gsquared.tables.names import printable

if TYPE_CHECKING:
    import polars as pl

_PIPED_AT_ONCE = 100_000


def note(*notes: str | Note) -> None:
    for each in notes:
        print(printable(each if isinstance(each, str) else worded(each.parts, as_flag)), file=sys.stderr)


def shown(name: str, value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return (
            f"{value:.2g}"
            if name in ("pvalue", "plain_pvalue", "qvalue") or (0 < abs(value) < 1e-3 and name == "statistic")
            else f"{value:.3f}"
        )
    return printable(", ".join(value) if isinstance(value, list) else str(value))


def print_rows(header: Sequence[str], rows: Iterable[Sequence[Any]], wrapped: Sequence[str]) -> None:
    """Print a table. The columns named in `wrapped` hold text that may take several lines."""
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in header:
        if name in wrapped:
            grid.add_column(Text(name), overflow="fold")
        else:
            grid.add_column(Text(name), justify="right", no_wrap=True)
    for row in rows:
        grid.add_row(*(Text(shown(name, value)) for name, value in zip(header, row, strict=True)))
    Console().print(grid)


def pipe(frame: "pl.DataFrame") -> None:
    from gsquared.io.writing import csv_text

    for first in range(0, max(len(frame), 1), _PIPED_AT_ONCE):
        sys.stdout.buffer.write(csv_text(frame.slice(first, _PIPED_AT_ONCE), header=not first).encode())
    sys.stdout.flush()
