"""What a row of text cells is: a comment, units, or the names of a table."""

import re

from gsquared.tables.conventions import VALUE_PATTERN, is_missing

Row = list[str]

_VALUE = re.compile(VALUE_PATTERN)
_UNIT = re.compile(
    r"[(\[].*[)\]]|[^\s/(]{0,5}/\S{1,6}|[%°].?|deg\w?|[kMhcdmµun]?(?:[gmlLsVAW]|Pa|Hz|mol|bar)|pp[mb]|yr|hr|min|sec"
)
_LONGEST_VALUE = 80
# How many rows `opens_table` looks at on each side.
ABOVE, BELOW = 3, 4


def is_value(cell: str) -> bool:
    return cell.replace(".", "", 1).isdecimal() or (len(cell) <= _LONGEST_VALUE and bool(_VALUE.match(cell)))


def is_word(cell: str) -> bool:
    return not is_value(cell) and not is_missing(cell)


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith("#") and not is_missing(row[0])


def are_units(row: Row) -> bool:
    cells = [cell.lstrip("#") for cell in row if cell.strip("#")]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)


def opens_table(rows: list[Row], i: int, names: Row) -> bool:
    """Whether row `i` has new names above values, after a gap or a title. `names` are the last table's."""
    row, filled = rows[i], _filled(rows[i])
    above = [_filled(other) for other in rows[max(i - ABOVE, 0) : i]]
    breaks = [count for count in above if count <= min(2, filled - 1)]
    if not breaks or not (above[-1] in breaks or 0 in above[-2:]) or is_comment(row):
        return False
    # Files that were joined end to end repeat their names, but have no title between them.
    if len(set(row) - {""}) < filled or (row == names and not any(breaks)) or are_units(row):
        return False
    below = max(rows[i + 1 : i + 1 + BELOW], key=lambda other: sum(map(is_value, other)), default=[])
    tops = [row[j] if j < len(row) else "" for j, cell in enumerate(below) if is_value(cell)]
    words = sum(map(is_word, tops))
    # One word among numbers may be a remark, unless there is no data above it.
    enough = 1 if not any(is_value(cell) for other in rows[max(i - ABOVE, 0) : i] for cell in other) else 2
    return 2 * words > len(tops) and words >= enough and len(below) - len(row) in (0, 1)


def _filled(row: Row) -> int:
    return len(row) - row.count("")
