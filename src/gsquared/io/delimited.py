"""Delimited text as a frame. Plain numbers come out typed, and all else as text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, product
from string import ascii_uppercase

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gsquared.io.dialect import (
    count_marks,
    find_separator,
    first_lines,
    named_separator,
    outside_quotes,
    split_rows,
    squeeze_spaces,
)
from gsquared.io.header import Layout, find_layout
from gsquared.io.rows import Row, is_comment, is_value
from gsquared.io.summaries import drop_summaries
from gsquared.io.tidying import drop_repeated_headers, filled_rows, next_table, take_rows, text_columns
from gsquared.messages import InputError, Note, Topic
from gsquared.tables.conventions import MISSING_WORDS, Conventions, reading_option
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
_TWO_LETTER_CODES = frozenset(map("".join, product(ascii_uppercase, repeat=2))) - {"NA"}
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

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each row of the frame, slowly, with the number of the line that it starts on."""
        lines = io.StringIO(self.data[self.offset :].decode(), newline="\n")
        reader = csv.reader(
            ("#" if self.has_comments and line[0] == "#" else line for line in lines),
            delimiter=self.separator,
        )
        line = self.first_line + 1
        try:
            for row in reader:
                if row and row[-1].endswith("\n") and not self.data.rstrip().endswith(b'"'):
                    raise csv.Error
                if not (self.has_comments and row == ["#"]):
                    yield line, row
                line = self.first_line + reader.line_num + 1
        except csv.Error:
            raise _quote_error(line) from None

    def line_of(self, row: int) -> int:
        with suppress(ValueError, StopIteration):
            return next(islice(self.rows(), row, None))[0]
        return self.first_line + row + 1


def read_delimited(
    data: bytes,
    conventions: Conventions,
    notes: list[Note],
    *,
    separator: str | None,
    skip_rows: int | None,
    header: bool | None,
    transposed: bool,
    as_text: bool,
    summaries: bool = True,
) -> Grid:
    """Read UTF-8 text. With `as_text`, numbers are left as they were written too.

    Without `summaries`, no row is taken for a total or a remark.
    """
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
    sample, width = rows[layout.first_data : layout.end], layout.width
    if not any(map(any, sample)):
        raise ValueError("The file has a header but no rows of data.")
    if skip_rows is None:
        notes += _layout_notes(rows, starts, layout, header)
    names = _with_row_names(layout.names, sample, width, notes) if layout.header else None
    comments = [row for row in sample if is_comment(row)]
    first_line = starts[layout.first_data]
    body = _Body(
        data,
        first_line,
        len("".join(lines[:first_line]).encode()),
        separator,
        max(
            len(row)
            for row in sample
            if not is_comment(row) or len(comments) == len(sample) or len(row) == width
        )
        if names is None
        else len(names),
        has_comments=bool(comments) and all(len(row) != width for row in comments),
    )
    if body.width > 100:
        # Short lines are filled out, so a small file can make a vast table.
        check_shape(count_marks(data, b"\n", body.offset), body.width)
    elif len(data) > 10**7:
        check_shape(len(data) * len(lines) // sum(map(len, lines)), body.width)
    cells = list(chain.from_iterable(sample[: _CELLS_SEEN // width + 2]))
    conventions = replace(conventions, usual_decimal=_usual_decimal("\n".join(cells), separator))
    if conventions.usual_decimal == "," and not conventions.decimal:
        notes.append(Note(Topic.GUESSED, "Read commas in numbers as decimal marks."))
    frame = None if as_text or transposed else _read_typed(body, conventions, set(cells))
    frame, too_long = _read_text(body) if frame is None else (frame, [])
    _check_quotes(body, frame)
    kept = filled_rows(frame)
    if (end := next_table(frame, names or [], gaps=not kept.all())) is not None:
        _leave_out_table(body, kept, end, skip_rows is not None, notes)
    drop_repeated_headers(frame, kept, names or [], notes)
    if summaries:
        decimal = conventions.decimal or conventions.usual_decimal or "."
        drop_summaries(frame, kept, decimal, notes, by_numbers=not transposed)
    _check_lengths(body, frame, kept, too_long, notes)
    return Grid(names, take_rows(frame, kept), conventions)


def _layout_notes(rows: list[Row], starts: list[int], layout: Layout, header: bool | None) -> list[Note]:
    notes = []
    top = layout.header[0] if layout.header else layout.first_data
    if above := [row for row in rows[:top] if any(row)]:
        text, topic = f"The table starts on line {starts[top] + 1}.", Topic.GUESSED
        if sum(row[0][:1] not in ("#", "!") and sum(map(is_value, row[:20])) > 1 for row in above) > 2:
            text, topic = text + " Left out another table above it.", Topic.DOUBT
        notes.append(Note(topic, f"{text} To change that, use ", reading_option("skip_rows"), "."))
    if not layout.header and header is None:
        text = "The first row looks like data, so the columns are numbered. If it holds names, use "
        notes.append(Note(Topic.GUESSED, text, reading_option("header", True), "."))
    for i in range(top + 1, layout.first_data):
        if (
            any(rows[i])
            and i not in layout.header
            and (not is_comment(rows[i]) or len(rows[i]) == layout.width)
        ):
            cells = listing([cell for cell in rows[i] if cell])
            text = f"Left out line {starts[i] + 1}, which looks like units or more names: {cells}."
            notes.append(Note(Topic.GUESSED, text))
    return notes


def _leave_out_table(body: _Body, kept: NDArray[np.bool_], end: int, chosen: bool, notes: list[Note]) -> None:
    line, option = body.line_of(end), reading_option("skip_rows", body.line_of(end) - 1)
    if kept[end + 1 :].sum() > kept[:end].sum() and not chosen:
        raise InputError(
            f"The file holds more than one table: another starts on line {line}. To read that one, use ",
            option,
            ". To read both, give them the same header and no titles.",
        )
    text = f"Left out a second table, in the {kept[end:].sum():,} rows from line {line}. To read it, use "
    notes.append(Note(Topic.DOUBT, text, option, "."))
    # Its title lies between the first table's last gap and its names.
    gaps = np.flatnonzero(~kept[max(end - 3, 0) : end])
    kept[
        max(end - 3, 0) + gaps[0] if gaps.size and gaps[0] < end - 1 and kept[: end - 3].all() else end :
    ] = False


def _with_row_names(names: Row, sample: list[Row], width: int, notes: list[Note]) -> Row:
    whole = [row for row in sample if len(row) == width and any(row)]
    if (
        len(names) == width - 1
        and _fills_every_column(whole)
        and len({row[0] for row in whole}) == len(whole)
    ):
        text = "The header is one name short, so the first column was read as row names."
        notes.append(Note(Topic.GUESSED, text))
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
    if not _TWO_LETTER_CODES.isdisjoint(cells):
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
        text = map(frame.to_series, text_columns(frame))
        in_text = sum(series.str.count_matches(".", literal=True).sum() for series in text)
        if in_text != count_marks(body.data, b".", body.offset):
            return None
    return frame


def _read_text(body: _Body) -> tuple[pl.DataFrame, list[int]]:
    """Return the cells, and the rows that had too many."""
    try:
        frame = _read(body, infer_schema=False)
        if frame.width == body.width:
            return frame, []
    except pl.exceptions.PolarsError:
        pass
    # Rewrite rows of uneven length, or with stray quotation marks.
    evened, too_long = io.StringIO(), []
    writer = csv.writer(evened, delimiter=body.separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for i, (_, row) in enumerate(body.rows()):
        too_long += [i] * any(cell.strip() for cell in row[body.width :])
        writer.writerow(row[: body.width] + [""] * (body.width - len(row)))
        if not i % 2**14:
            check_shape(i, body.width)
    if not evened.tell():
        raise ValueError("The file has no rows of data.")
    body = replace(body, data=evened.getvalue().encode(), first_line=0, has_comments=False)
    return _read(body, infer_schema=False, null_values=""), too_long


def _quote_error(line: int) -> ValueError:
    return ValueError(f"A quotation mark on line {line} is never closed. Close or remove it.")


def _check_quotes(body: _Body, frame: pl.DataFrame) -> None:
    """Two stray quotation marks make one cell of all the rows between them."""
    if body.width < 2 or body.data.find(b'"', body.offset) < 0 or not (text := text_columns(frame)):
        return
    cells = pl.concat([frame.to_series(i) for i in text])
    positions = cells.str.contains("\n", literal=True).arg_true()
    for position, cell in zip(positions, cells.gather(positions), strict=True):
        column, lines = (
            text[position // frame.height],
            [line.split(body.separator) for line in cell.split("\n")],
        )
        fits = list(map(len, lines)) == [body.width - column, *[body.width] * (len(lines) - 2), column + 1]
        if fits and (len(lines) > 3 or any(is_value(piece.strip()) for line in lines for piece in line)):
            raise _quote_error(body.line_of(position % frame.height))


def _check_lengths(
    body: _Body, frame: pl.DataFrame, kept: NDArray[np.bool_], too_long: list[int], notes: list[Note]
) -> None:
    separator, skip_rows = reading_option("separator"), reading_option("skip_rows")
    for i in (i for i in too_long if kept[i]):
        line, row = next(islice(body.rows(), i, None))
        raise InputError(
            f"Line {line} has {len(row)} cells, but the table has {body.width} columns. "
            f"Put quotation marks around any cell that holds {body.separator!r}, or check ",
            *(separator, " and ", skip_rows, "."),
        )
    last = frame.to_series(body.width - 1)
    if not last.has_nulls() or not (last.is_null().to_numpy() & kept).any():
        return
    mark = body.separator.encode()
    if not too_long and count_marks(body.data, mark, body.offset) == frame.height * (body.width - 1):
        return
    lines = b"q".join(body.data[body.offset :].split(b'"')[::2]).split(b"\n")
    lines = [line for line in lines if not line.startswith(b"#")] if body.has_comments else lines
    short = [i for i, line in enumerate(lines[: len(kept)]) if line.count(mark) < body.width - 1 and kept[i]]
    if short and body.separator == " ":
        raise InputError(
            f"Line {body.line_of(short[0])} has too few cells, and spaces do not show which are missing. "
            "Write NA in the gaps, or check ",
            *(separator, "."),
        )
    if short:
        others = f" and {len(short) - 1:,} more" if len(short) > 1 else ""
        where = f"line {body.line_of(short[0])}{others}"
        text = f"There are too few cells on {where}. The last columns are missing there."
        notes.append(Note(Topic.GUESSED, text))
