"""Finding the column names and the first row of data among a table's first rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from gsquared.tables.conventions import VALUE_PATTERN, is_missing

Row = list[str]

_is_value = re.compile(VALUE_PATTERN).match
_has_letters = re.compile(r"(?![+-]?(?i:inf))(?:.*[^\W\d_eE])").match
_is_year = re.compile(r"(19|20)\d\d").fullmatch
# Enough columns to judge a row by.
_COLUMNS_SEEN = 100


@dataclass(frozen=True)
class Layout:
    """Positions among the rows."""

    header: int | None
    first_data: int


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith("#") and not is_missing(row[0])


def usual_width(rows: list[Row]) -> int:
    filled = [row for row in rows if any(row)]
    widths = [len(row) for row in filled if not is_comment(row)] or [len(row) for row in filled]
    return max(Counter(widths[len(widths) // 2 :]).items(), key=lambda item: item[::-1])[0]


def find_layout(rows: list[Row], header: bool | None, *, at_top: bool, transposed: bool) -> Layout:
    """Find the header. With `at_top`, the user has said that the table starts at the first row with cells."""
    width = usual_width(rows)
    cells = {i: row[:_COLUMNS_SEEN] for i, row in enumerate(rows) if any(row)}
    uncommented = [i for i in cells if not is_comment(cells[i])]
    table = _Body([cells[i] for i in _later_half(uncommented or list(cells))])

    def fits(i: int) -> bool:
        return len(rows[i]) in (width, width - 1)

    # A first column of values such as #1 or #ff0000 is not a run of comments.
    later = _later_half(list(cells))
    hashes_are_data = 2 * sum(is_comment(cells[i]) and len(rows[i]) == width for i in later) > len(later)
    candidates = list(cells) if hashes_are_data or at_top else uncommented or list(cells)
    full = candidates if at_top else [i for i in candidates if table.is_full(cells[i])] or candidates
    start = full[0]
    if not at_top and not transposed:
        start = _after_details(full, cells, table)
    if transposed or (header and at_top):
        return Layout(start, start + 1)
    if header is False:
        return Layout(None, start)

    if not table.is_wordy(cells[start]):
        above = max((i for i in cells if i < start), default=None)
        if (
            above is not None
            and table.is_wordy(cells[above])
            and _is_loose_header(rows[above], width, above == start - 1)
        ):
            return Layout(above, start)
        following = [cells[i] for i in candidates if i > start]
        if header or len(rows[start]) == width - 1 or table.could_name(cells[start], following):
            return Layout(start, start + 1)
        return Layout(None, start)

    # Group names may stand above the names, and units below them.
    block = [start]
    for i in (i for i in candidates if i > start):
        if len(block) == 4 or not table.is_wordy(cells[i]) or table.repeats_labels(cells[i]):
            break
        block.append(i)
    names = max(block, key=lambda i: (fits(i), len(set(cells[i]) - {""}) + (not cells[i][0])))
    return Layout(names, block[-1] + 1)


def _is_loose_header(row: Row, width: int, adjacent: bool) -> bool:
    """Whether a row holds names behind a comment mark, or names for only some of the columns."""
    if is_comment(row):
        return len(row) in (width, width + (row[0] == "#"))
    return adjacent and len(row) <= width and sum(map(bool, row)) > 1


def _later_half(positions: list[int]) -> list[int]:
    return positions[len(positions) // 2 :]


def _after_details(full: list[int], cells: dict[int, Row], table: "_Body") -> int:
    """Pass over details such as "Exported,2024-01-31", which are as wide as a narrow table."""
    data_rows = 0
    for before, i in pairwise(full):
        data_rows += table.is_data(cells[before])
        if data_rows > 2 or i > full[0] + 30:
            break
        above = [cells[j] for j in full if j < i]
        pairs_above = all(row[0] and not any(row[2:]) for row in above) and (
            any(cells[i][2:]) or not any(table.is_data(row) or table.is_wordy(row) for row in above)
        )
        if (i - 1 not in cells or pairs_above) and table.is_wordy(cells[i]) and cells[i] != cells[full[0]]:
            return i
    return full[0]


class _Body:
    """What the rows of data look like."""

    def __init__(self, rows: list[Row]) -> None:
        columns: dict[int, list[str]] = {}
        for row in rows:
            for position, cell in enumerate(row):
                if cell:
                    columns.setdefault(position, []).append(cell)
        self.used = len(columns)
        self.words = {
            (i, cell) for i, column in columns.items() for cell in set(column) if not is_missing(cell)
        }
        self.numeric: list[int] = []
        self.lettered: set[int] = set()
        self.labels: dict[int, Counter[str]] = {}
        for position, column in sorted(columns.items()):
            present = [cell for cell in column if not is_missing(cell)]
            if 2 * sum(bool(_is_value(cell)) for cell in present) > len(present):
                self.numeric.append(position)
                if any(_has_letters(cell) and _is_value(cell) for cell in present):
                    self.lettered.add(position)
            elif present:
                self.labels[position] = Counter(present)

    def _among_numbers(self, row: Row) -> list[str]:
        return [row[i] for i in self.numeric if i < len(row) and not is_missing(row[i])]

    def _words_among_numbers(self, row: Row) -> list[bool]:
        """Above plain numbers, even "10 mg" is a word."""
        return [
            not _is_value(row[i]) or (i not in self.lettered and bool(_has_letters(row[i])))
            for i in self.numeric
            if i < len(row) and not is_missing(row[i])
        ]

    def is_full(self, row: Row) -> bool:
        filled = sum(map(bool, row))
        if row[0].endswith(":") and filled == 2:
            return False
        return (
            filled > 0.6 * self.used or (filled == 1 and self.used == 2 and not row[0]) or self.is_data(row)
        )

    def is_data(self, row: Row) -> bool:
        words = self._words_among_numbers(row)
        enough = 2 * len(words) >= len(self.numeric) and sum(map(bool, row)) > min(2, self.used - 1)
        return bool(words) and enough and not any(words)

    def is_wordy(self, row: Row) -> bool:
        """Whether the row has words where the data have values."""
        words = self._words_among_numbers(row)
        return 2 * sum(words) > len(words)

    def repeats_labels(self, row: Row) -> bool:
        return any(cell in self.words and not _is_value(cell[1]) for cell in enumerate(row))

    def could_name(self, row: Row, following: list[Row]) -> bool:
        """Whether a row of mostly values, such as years or wavelengths, is a header all the same."""
        cells = self._among_numbers(row)
        if not self.numeric:
            return not all(
                any(other[i : i + 1] == [cell] for other in following) for i, cell in enumerate(row)
            )
        if any(self._words_among_numbers(row)) or (not row[0] and all(other[0] for other in following)):
            return True
        for i, seen in self.labels.items():
            if i < len(row) and row[i] and seen.total() >= 2 * len(seen):
                # Among labels that recur, one that never does is a name.
                return not any(other[i : i + 1] == [row[i]] for other in following)
        if not cells:
            return any(cell.isalpha() and not is_missing(cell) for cell in row)
        shapes = {_shape(cell) for other in following for cell in self._among_numbers(other)}
        # pandas numbers unnamed columns from 0.
        if cells == [str(i) for i in range(len(cells))] and "0" not in shapes:
            return True
        if (
            len(cells) > 1
            and len(set(cells)) == len(cells)
            and self.labels
            and not shapes & set(map(_shape, cells))
        ):
            return True
        below = [cell for other in following for cell in self._among_numbers(other)]
        if (
            len(cells) > 1
            and all(map(_is_year, cells))
            and 2 * sum(map(bool, map(_is_year, below))) < len(below)
        ):
            return True
        alike = sum(_rises(self._among_numbers(other)) for other in following)
        return _rises(cells) and (len(cells) > 5 or bool(self.labels)) and 2 * alike < len(following)


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell.lstrip("-"))


def _rises(cells: list[str]) -> bool:
    try:
        return len(cells) > 2 and all(a < b for a, b in pairwise(map(float, cells)))
    except ValueError:
        return False
