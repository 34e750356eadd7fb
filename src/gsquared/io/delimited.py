"""Delimited text as a frame. Plain numbers come out typed, and all else as text."""

import csv
import io
import re
from dataclasses import dataclass, replace

import polars as pl

from gsquared.io.dialect import (
    find_separator,
    first_lines,
    named_separator,
    outside_quotes,
    split_rows,
    squeeze_spaces,
)
from gsquared.io.header import Layout, Row, find_layout, is_comment, usual_width
from gsquared.tables.conventions import MISSING_WORDS, Conventions
from gsquared.tables.limits import check_shape
from gsquared.tables.names import listing

# Cells, one to a line, that only one decimal mark explains.
_NOT_THOUSANDS = (
    r"(?m)^[^\w\n]{{0,3}}(?:(?:0|\d{{4,}}|\d+(?:{1}\d{{3}})+){0}\d+|\d+{0}(?:\d\d?|\d{{4,}}))"
    r"(?:[eE][+-]?\d+)?[^\w\n]{{0,2}}$"
)
_SHOWS = {
    ".": re.compile(_NOT_THOUSANDS.format(r"\.", ",")),
    ",": re.compile(_NOT_THOUSANDS.format(",", r"\.")),
}
_COMMA_THEN_THREE = re.compile(r"\d,\d{3}")
_CELLS_SEEN = 20_000


@dataclass(frozen=True)
class Grid:
    """A table's cells under their header, which is None if the file has none."""

    header: Row | None
    frame: pl.DataFrame
    conventions: Conventions


@dataclass(frozen=True)
class _Body:
    """Where the data start, and how they are written."""

    data: bytes
    first_line: int
    offset: int
    separator: str
    width: int
    has_comments: bool


def read_delimited(
    data: bytes,
    conventions: Conventions,
    notes: list[str],
    *,
    separator: str | None,
    skip_rows: int | None,
    header: bool | None,
    transposed: bool,
    as_text: bool,
) -> Grid:
    """Read UTF-8 text. With `as_text`, numbers are left as they were written too."""
    if b"\r" in data[:1_000_000].replace(b"\r\n", b"")[:-1]:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if skip_rows:
        # Blank lines stand in for those skipped, so that messages give the file's own line numbers.
        parts = data.split(b"\n", skip_rows)
        data = b"\n" * skip_rows + parts[-1] if len(parts) > skip_rows else b""
    lines = first_lines(data)
    separator = named_separator(separator) if separator is not None else find_separator(lines)
    if separator is None:
        # One column. A comma in it is a decimal comma, or part of a label.
        separator = "\x1f"
    elif separator == " ":
        data = outside_quotes(data, squeeze_spaces)
        lines = first_lines(data)
    elif any(f'{separator} "' in line for line in lines):
        data = outside_quotes(data, lambda text: re.sub(rb' +"', b'"', text))
        lines = first_lines(data)
    rows, starts = split_rows(lines, separator)
    if not any(map(any, rows)):
        raise ValueError("The file is empty" + (f" after line {skip_rows}." if skip_rows else "."))
    layout = find_layout(rows, header, at_top=skip_rows is not None, transposed=transposed)
    sample = rows[layout.first_data :]
    if not any(map(any, sample)):
        raise ValueError("The file has a header but no rows of data.")
    if skip_rows is None:
        notes += _layout_notes(rows, starts, layout, header)
    width = usual_width(sample)
    names = None if layout.header is None else _names(rows[layout.header], sample, width, separator, notes)
    comments = [row for row in sample if is_comment(row)]
    first_line = starts[layout.first_data]
    body = _Body(
        data,
        first_line,
        len("".join(lines[:first_line]).encode()),
        separator,
        max(map(len, sample)) if names is None else len(names),
        has_comments=bool(comments) and all(len(row) != width for row in comments),
    )
    if len(data) > 10**7:
        check_shape(len(data) * len(lines) // sum(map(len, lines)), body.width)
    cells = [cell for row in sample[: _CELLS_SEEN // width + 2] for cell in row]
    conventions = replace(conventions, usual_decimal=_usual_decimal("\n".join(cells), separator))
    if conventions.usual_decimal == "," and not conventions.decimal:
        notes.append("Read commas in numbers as decimal marks.")
    frame = None if as_text or transposed else _read_typed(body, conventions, set(cells))
    frame = _read_text(body) if frame is None else frame
    if frame.to_series(body.width - 1).has_nulls():
        _check_short_lines(body, frame.height, notes)
    return Grid(names, frame, conventions)


def _layout_notes(rows: list[Row], starts: list[int], layout: Layout, header: bool | None) -> list[str]:
    notes = []
    top = layout.first_data if layout.header is None else layout.header
    if any(map(any, rows[:top])):
        notes.append(f"The table starts on line {starts[top] + 1}. To change that, use --skip-rows.")
    if layout.header is None and header is None:
        notes.append(
            "The first row looks like data, so the columns are numbered. If it holds names, use --header."
        )
    for i in range(top + 1, layout.first_data):
        if any(rows[i]) and not is_comment(rows[i]):
            cells = listing([cell for cell in rows[i] if cell])
            notes.append(f"Left out line {starts[i] + 1}, which looks like units or more names: {cells}.")
    return notes


def _names(header: Row, sample: list[Row], width: int, separator: str, notes: list[str]) -> Row:
    names = list(header)
    if is_comment(names) and len(names) > width and names[0] == "#":
        del names[0]
    elif is_comment(names) and names[0] != "#" and not names[0].startswith("# of "):
        names[0] = names[0].lstrip("# ")
    whole = [row for row in sample if len(row) == width and any(row)]
    if (
        len(names) == width - 1
        and _fills_every_column(whole)
        and len({row[0] for row in whole}) == len(whole)
    ):
        notes.append("The header is one name short, so the first column was read as row names.")
        return ["", *names]
    return names


def _fills_every_column(rows: list[Row]) -> bool:
    """An empty column suggests a doubled or trailing separator, and no row names."""
    return all(map(any, zip(*rows, strict=True)))


def _usual_decimal(cells: str, separator: str) -> str | None:
    shown = [mark for mark, pattern in _SHOWS.items() if mark in cells and pattern.search(cells)]
    if shown:
        return shown[0]
    in_doubt = separator == ";" or (separator != "," and _COMMA_THEN_THREE.search(cells))
    return None if in_doubt else "."


def _read(body: _Body, **options: object) -> pl.DataFrame:
    return pl.read_csv(
        body.data,
        has_header=False,
        separator=body.separator,
        skip_lines=body.first_line,
        comment_prefix="#" if body.has_comments else None,
        **options,  # type: ignore[arg-type]
    )


def _read_typed(body: _Body, conventions: Conventions, cells: set[str]) -> pl.DataFrame | None:
    """Let Polars type the columns from their first rows. Return None if later rows prove it wrong."""
    decimal = conventions.decimal or conventions.usual_decimal
    null_values = (cells & MISSING_WORDS | {"NA"}) - {""}
    if any(len(cell) == 2 and cell.isupper() and cell != "NA" for cell in cells):
        null_values -= {"NA"}
    try:
        frame = _read(
            body,
            null_values=sorted(null_values) or None,
            decimal_comma=decimal == "," != body.separator,
            infer_schema_length=min(max(200_000 // body.width, 5), 1000),
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.width != body.width:
        return None
    if decimal != "." and body.data.find(b".", body.offset) >= 0:
        # Polars takes any point for a decimal point. Here it may separate thousands.
        in_text = sum(s.str.count_matches(".", literal=True).sum() for s in frame if s.dtype == pl.String)
        if in_text != body.data.count(b".", body.offset):
            return None
    return frame


def _read_text(body: _Body) -> pl.DataFrame:
    try:
        frame = _read(body, infer_schema=False)
        if frame.width == body.width:
            return frame
    except pl.exceptions.PolarsError:
        pass
    return _read(_evened(body), infer_schema=False)


def _evened(body: _Body) -> _Body:
    """Rewrite rows of uneven length or with stray quotation marks, or say which line is at fault."""
    lines = io.StringIO(body.data[body.offset :].decode(), newline="")
    reader = csv.reader(
        ("\n" if body.has_comments and line[0] == "#" else line for line in lines), delimiter=body.separator
    )
    evened = io.StringIO()
    writer = csv.writer(evened, delimiter=body.separator, lineterminator="\n")
    line = body.first_line + 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row[body.width :]):
                raise ValueError(
                    f"Line {line} has {len(row)} cells, but the table has {body.width} columns. "
                    f"Put quotation marks around any cell that holds {body.separator!r}, "
                    "or check --separator and --skip-rows."
                )
            if row and row[-1].endswith("\n") and not body.data.rstrip().endswith(b'"'):
                raise csv.Error
            if body.separator == " " and 0 < len(row) < body.width:
                raise _short_line_error(line)
            writer.writerow(row[: body.width] + [""] * (body.width - len(row)))
            line = body.first_line + reader.line_num + 1
    except csv.Error:
        raise ValueError(f"A quotation mark on line {line} is never closed. Close or remove it.") from None
    return replace(body, data=evened.getvalue().encode(), first_line=0, offset=0, has_comments=False)


def _short_line_error(line: int) -> ValueError:
    return ValueError(
        f"Line {line} has too few cells, and spaces do not show which are missing. "
        "Write NA in the gaps, or check --separator."
    )


def _check_short_lines(body: _Body, rows: int, notes: list[str]) -> None:
    separator = body.separator.encode()
    if body.data.count(separator, body.offset) == rows * (body.width - 1):
        return
    unquoted = b"q".join(body.data[body.offset :].split(b'"')[::2])
    short = [
        number
        for number, line in enumerate(unquoted.split(b"\n"), body.first_line + 1)
        if line.count(separator) < body.width - 1 and line.strip() and not line.startswith(b"#")
    ]
    if short and body.separator == " ":
        raise _short_line_error(short[0])
    if short:
        others = f" and {len(short) - 1:,} more" if len(short) > 1 else ""
        notes.append(
            f"There are too few cells on line {short[0]}{others}. The last columns are missing there."
        )
