"""Finding the table, its column names and its first row of data among a file's first rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from gsquared.io.rows import Row, are_units, is_comment, is_value, is_word, opens_table
from gsquared.tables.conventions import is_missing

_has_letters = re.compile(r"(?![+-]?(?i:inf))(?:.*[^\W\d_eE])").match
_is_year = re.compile(r"(19|20)\d\d").fullmatch
# Enough columns and rows to judge a row by.
_COLUMNS_SEEN, _ROWS_SEEN = 100, 50
_MOST_HEADER_ROWS = 6


@dataclass(frozen=True)
class Layout:
    """Positions among the rows."""

    # The rows that give the names, and the names. Empty if there is no header.
    header: list[int]
    names: Row
    first_data: int
    # Where another table starts, or the rows end.
    end: int
    width: int


def find_layout(rows: list[Row], header: bool | None, *, at_top: bool, transposed: bool) -> Layout:
    """Find the header. With `at_top`, the user has said that the table starts at the first row with cells."""
    seen = [row[:_COLUMNS_SEEN] for row in rows]
    section = _main_section(seen, at_top)
    filled = [i for i in section if any(rows[i])]
    # A first column of values such as #1 or #ff0000 is not a run of comments.
    plain = [i for i in filled if not is_comment(rows[i])] or filled
    width = max(Counter(len(rows[i]) for i in _later_half(plain)).items(), key=lambda item: item[::-1])[0]
    later = _later_half(filled)
    if at_top or 2 * sum(is_comment(rows[i]) and len(rows[i]) == width for i in later) > len(later):
        plain = filled
    body = _Body([seen[i] for i in _later_half(plain)[:_ROWS_SEEN]])
    start = plain[0] if at_top else next((i for i in plain if body.is_full(seen[i])), plain[0])
    below = [i for i in plain if i > start]
    if not (at_top or transposed) and below and _is_detail(seen[start], seen[below[0]], body):
        start = below.pop(0)

    block = [start] if body.is_wordy(seen[start]) else []
    # Units may stand below the names.
    for i in below[: _MOST_HEADER_ROWS - 1] if block and not (transposed or (header and at_top)) else ():
        if not body.is_wordy(seen[i]) or body.repeats_labels(seen[i]):
            break
        block.append(i)
    if header is False:
        return Layout([], [], start, section.stop, width)
    following = [seen[i] for i in below]
    # Names may stand behind a comment mark, or leave many columns unnamed.
    top = start
    while not at_top and len(block) < _MOST_HEADER_ROWS:
        above = next((i for i in reversed(range(top)) if any(rows[i])), None)
        if above is None or not _extends([rows[i] for i in block], rows[above], above == top - 1, width):
            break
        row = _uncommented(rows[above], width)[:_COLUMNS_SEEN]
        unopposed = not block and (_is_marked(rows[above]) or not body.could_name(seen[start], following))
        if not (body.is_wordy(row) or (unopposed and body.could_name(row, following))):
            break
        block.insert(0, top := above)
    if not block and (
        header or transposed or len(rows[start]) == width - 1 or body.could_name(seen[start], following)
    ):
        block = [start]
    if not block:
        return Layout([], [], start, section.stop, width)
    # A row with no numbers, and a word wherever a name is lacking, gives the rest of the names.
    lacking = [
        j for j in range(min(width, _COLUMNS_SEEN)) if not any(rows[i][j : j + 1] != [""] for i in block)
    ]
    for i in [i for i in plain if i > block[-1]][
        : bool(lacking and body.numeric and not transposed and not at_top)
    ]:
        cells = seen[i] + [""] * width
        if all(is_word(cells[j]) for j in lacking) and not any(cells[j] for j in body.numeric):
            block.append(i)
    first_data = start + (start in block) if transposed else max(block[-1] + 1, start)
    used, names = _names({i: _uncommented(rows[i], width) for i in block}, width)
    return Layout(used, names, first_data, section.stop, width)


def _main_section(rows: list[Row], at_top: bool) -> range:
    """Divide the rows where a table opens, and return the part with the most values."""
    starts, names = [0], next((row for row in rows if any(row)), [])
    short = [len(row) - row.count("") <= 2 for row in rows]
    for i in range(1, len(rows)):
        if (
            (short[i - 1] or short[i - 2])
            and opens_table(rows, i, names)
            and any(map(any, rows[starts[-1] : i]))
        ):
            starts.append(i)
            names = rows[i]
    sections = [range(*ends) for ends in pairwise([*starts, len(rows)])]
    if at_top or len(sections) == 1:
        return sections[0]
    return max(
        sections,
        key=lambda section: sum(
            is_value(cell) for i in section for cell in rows[i] if not rows[i][0].startswith(("#", "!"))
        ),
    )


def _later_half(positions: list[int]) -> list[int]:
    return positions[len(positions) // 2 :]


def _is_detail(row: Row, below: Row, body: "_Body") -> bool:
    """Whether a row such as "Exported,2024-01-31" stands above the names of a table as narrow as itself."""
    return not (any(row[2:]) or body.is_wordy(row) or body.is_data(row)) and body.is_wordy(below)


def _is_marked(row: Row) -> bool:
    """A mark against the first name, as in #CHROM. Prose has a space there."""
    return bool(re.match(r"#+[^#\s]", row[0]))


def _uncommented(row: Row, width: int) -> Row:
    if row[0] in ("#", "%", "//") and len(row) > width:
        return row[1:]
    if is_comment(row) and row[0] != "#" and not row[0].startswith("# of "):
        return [row[0].lstrip("# "), *row[1:]]
    return row


def _extends(block: list[Row], above: Row, adjacent: bool, width: int) -> bool:
    """Whether the header found so far leaves a need that the row above it can meet."""
    if is_comment(above):
        both_marked = bool(block) and is_comment(block[0]) and _is_marked(above)
        return len(_uncommented(above, width)) == width and (not block or both_marked or are_units(block[0]))
    if not adjacent or len(above) > width or not any(above[1:]):
        return False
    return not block or (any(above[2:]) and not any(_is_complete(row, [above, *block]) for row in block))


def _is_complete(row: Row, block: list[Row]) -> bool:
    """Whether a row has its own name for each column that any row names. The top may lack a corner."""
    named = {i for other in block for i, cell in enumerate(other) if cell and i < len(row)}
    return len(set(row) - {""}) >= len(named) - (row is block[0] and not row[0] and 0 in named)


def _names(block: dict[int, Row], width: int) -> tuple[list[int], Row]:
    """Take the first row that names every column. Failing that, join each heading to the name below it."""
    block = {i: row for i, row in block.items() if len(row) in (width, width - 1)} or block
    rows = list(block.values())
    for i, row in block.items():
        if len(block) == 1 or (_is_complete(row, rows) and not (row is not rows[0] and are_units(row))):
            return [i], row
    joined = {(i, j): _joined(block[i], block[j]) for i, j in pairwise(block)}
    used = max(joined, key=lambda pair: len(set(joined[pair]) - {""}))
    return list(used), [name or "".join(rows[-1][i : i + 1]) for i, name in enumerate(joined[used])]


def _joined(upper: Row, lower: Row) -> Row:
    """A heading spans the blanks to its right. It needs the name below only if it is shared."""
    headings: Row = []
    for heading, name in zip_longest(upper, lower, fillvalue=""):
        headings.append(heading or (headings[-1] if headings and name else ""))
    copies = Counter(headings)
    return [
        heading
        if heading and copies[heading] == 1
        else ": ".join(filter(None, dict.fromkeys([heading, name])))
        for heading, name in zip_longest(headings, lower, fillvalue="")
    ]


class _Body:
    """What the rows of data look like."""

    def __init__(self, rows: list[Row]) -> None:
        columns: dict[int, list[str]] = {}
        for row in rows:
            for position, cell in enumerate(row):
                if cell:
                    columns.setdefault(position, []).append(cell)
        self.used = len(columns)
        self.words: set[tuple[int, str]] = set()
        self.numeric: list[int] = []
        self.lettered: set[int] = set()
        self.labels: dict[int, Counter[str]] = {}
        for position, column in sorted(columns.items()):
            values = [cell for cell in column if is_value(cell)]
            words = [cell for cell in column if is_word(cell)] if len(values) < len(column) else []
            self.words.update((position, word) for word in words)
            if len(values) > len(words):
                self.numeric.append(position)
                if any(map(_has_letters, values)):
                    self.lettered.add(position)
            elif words:
                self.labels[position] = Counter(values + words)

    def _among_numbers(self, row: Row) -> list[str]:
        return [row[i] for i in self.numeric if i < len(row) and not is_missing(row[i])]

    def _words_among_numbers(self, row: Row) -> list[bool]:
        """Above plain numbers, even "10 mg" is a word."""
        return [
            not is_value(row[i]) or (i not in self.lettered and bool(_has_letters(row[i])))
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
        return any(cell in self.words for cell in enumerate(row))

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
        below = [cell for other in following for cell in self._among_numbers(other)]
        shapes = set(map(_shape, below))
        # pandas numbers unnamed columns from 0.
        if cells == [str(i) for i in range(len(cells))] and "0" not in shapes:
            return True
        if len(set(cells)) == len(cells) > 1 and self.labels and not shapes & set(map(_shape, cells)):
            return True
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
