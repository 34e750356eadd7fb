"""What the terminal shows: notes and tables. Users' text is never read as markup."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import typer

from gsquared.api.text_tables import shown, text_table, wrapped
from gsquared.cli.wording import as_flag
from gsquared.messages import Note, Topic, worded
from gsquared.tables.names import printable

if TYPE_CHECKING:
    import polars as pl

    from gsquared.api.sections import Section

_PIPED_AT_ONCE = 100_000


def note(*notes: str | Note) -> None:
    for each in notes:
        text = printable(each if isinstance(each, str) else worded(each.parts, as_flag))
        if isinstance(each, Note) and each.topic is Topic.DOUBT:
            text = f"Check: {text}"
        if sys.stderr.isatty():
            # Only at spaces, so that an option can be copied.
            text = textwrap.fill(
                text, _width(), subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
            )
        typer.secho(text, err=True, bold=text.startswith("Check: "))


def print_sections(*sections: "Section") -> None:
    for section in sections:
        print()
        typer.secho("\n".join(wrapped(printable(section.heading), _width())), bold=True)
        print("".join(f"{line}\n" for line in section.body(_width())), end="", flush=True)


def print_rows(header: Sequence[str], rows: Iterable[Sequence[Any]], words: Sequence[str]) -> None:
    """The columns named in `words` hold text that may take several lines."""
    cells = [list(map(shown, header, row)) for row in rows]
    print(*text_table(header, cells, words, _width()), sep="\n")


def pipe(frame: "pl.DataFrame") -> None:
    from gsquared.io.writing import csv_text

    for first in range(0, max(len(frame), 1), _PIPED_AT_ONCE):
        sys.stdout.buffer.write(csv_text(frame.slice(first, _PIPED_AT_ONCE), header=not first).encode())
    sys.stdout.flush()


def _width() -> int:
    return shutil.get_terminal_size().columns
