"""The first lines of a text file, and how their cells are divided."""

import csv
import re
import statistics
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gsquared.messages import InputError
from gsquared.tables.conventions import reading_option

_SEPARATORS = "\t;|, "
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_NOT_MARKS = bytes(set(range(256)) - set(f"{_SEPARATORS}\n".encode()))
_QUOTED = re.compile(r'"[^"]*"')
# A one-word name over numbers with decimal commas.
_ONE_COLUMN = re.compile(r"\w+\r?(\n-?\d+(,\d+)?\r?)+\s*")
_SPACED_NUMBERS = re.compile(r"-?\d+,\d+( +-?\d+(,\d+)?)* +-?\d+,\d+")
# A line that starts with one of these may belong to a preamble.
_MARKS = "#!^%@"
_BLOCK = 100_000
_SAMPLE_LINES = 200
_SAMPLE_BYTES = 500_000


def first_lines(data: bytes) -> list[str]:
    """Return enough lines to judge the file by, with their ends. Comments and blank lines do not count."""
    lines: list[str] = []
    start = counted = 0
    while start < len(data) and counted < (_SAMPLE_LINES if start < _SAMPLE_BYTES else 12):
        end = data.find(b"\n", start) + 1 or len(data)
        lines.append(data[start:end].decode())
        counted += len(lines) > 100 * _SAMPLE_LINES or (
            lines[-1][0] not in _MARKS and not lines[-1].isspace()
        )
        start = end
    return lines


def named_separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError(f"The separator must be one character, 'tab' or 'space', not {given!r}.")
    return separator


def find_separator(lines: list[str]) -> str | None:
    """Ask the standard library's sniffer about the typical lines. Titles and notes would mislead it."""
    unquoted = _QUOTED.sub("q", "".join(line for line in lines if line[0] not in _MARKS) or "".join(lines))
    filled = [line.strip(" \r") for line in unquoted.split("\n") if line.strip()]
    if not filled or _ONE_COLUMN.fullmatch(unquoted):
        return None
    if _SPACED_NUMBERS.fullmatch(filled[-1]):
        return " "
    # Only the marks matter, and a run of spaces is one of them.
    marks = re.sub("  +", " ", "\n".join(filled)).encode().translate(None, _NOT_MARKS).decode().split("\n")
    counts = [len(line.replace(" ", "")) for line in marks]
    counts = counts if _typical(counts) else list(map(len, marks))
    usual = _typical(counts)
    alike = [line for line, count in zip(marks, counts, strict=True) if count == usual]
    # A mark that the line above does not share is part of the cells, like a decimal comma.
    above = marks[max(counts.index(usual) - 1, 0)]
    shared = "".join(
        mark for mark in _SEPARATORS.strip(" ") if above.count(mark) == alike[-1].count(mark) > 0
    )
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff("\n".join(alike[-10:]), shared or _SEPARATORS).delimiter
    except csv.Error:
        return None


def _typical(counts: list[int]) -> int:
    return statistics.median_high(counts[len(counts) // 2 :])


def outside_quotes(data: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """Apply `change` to all but the quoted text, which it sees as a lone quotation mark."""
    if b'"' not in data:
        return change(data)
    parts = data.split(b'"')
    parts[::2] = change(b'"'.join(parts[::2])).split(b'"')
    return b'"'.join(parts)


def squeeze_spaces(data: bytes) -> bytes:
    """Leave one space between cells and none around a line."""
    data = data.replace(b"\t", b" ")
    codes = np.frombuffer(data, np.uint8)
    if not any(_has_spare_space(codes[start : start + _BLOCK + 1]) for start in range(0, len(data), _BLOCK)):
        return data.strip(b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b" \r", b"\r").replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")


def _has_spare_space(codes: NDArray[np.uint8]) -> bool:
    """Look for a space beside another or a line end, far faster than a search for each pair."""
    space, blank = codes == ord(" "), codes <= ord(" ")
    return bool((space[1:] & blank[:-1]).any() or (space[:-1] & blank[1:]).any())


def count_marks(data: bytes, mark: bytes, start: int) -> int:
    """Several times faster than bytes.count."""
    codes = np.frombuffer(data, np.uint8)
    return sum(
        int(np.count_nonzero(codes[i : i + _BLOCK] == mark[0])) for i in range(start, len(data), _BLOCK)
    )


def split_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the stripped cells of each row, and the line on which each row and the next would start."""
    # A quotation mark in a comment opens nothing.
    reader = csv.reader(
        (line.replace('"', "") if line[0] == "#" and line.count('"') % 2 else line for line in lines),
        delimiter=separator,
        skipinitialspace=True,
    )
    rows, starts = [], [0]
    try:
        for row in reader:
            rows.append(list(map(str.strip, row)))
            starts.append(reader.line_num)
    except csv.Error as error:
        raise InputError(
            f"Cannot divide line {starts[-1] + 1} into cells ({error}). Look for an unclosed quotation mark, "
            "or give ",
            reading_option("separator"),
            ".",
        ) from None
    return rows, starts
