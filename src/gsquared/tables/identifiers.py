"""Columns that say which row is which, judged by their names and values."""

import re

import numpy as np
from numpy.typing import NDArray

from gsquared.tables.table import Kind, Role, Table

# Text is an identifier when more than this share of its values are distinct.
_DISTINCT_SHARE = 0.9
# So are many names that seldom recur, which would seem to explain every other column.
_NAMES_SHARE, _FEWEST_NAMES = 2 / 3, 50

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_UNIT = "(record|case|subject|participant|respondent|patient|sample|item|user)"
_ROW = "(row|obs|observation|entry|line)"
_NUMBER = "(no|nr|num|number|index|idx|#)"
# These names mean the same thing in any table. ID1 and Id3 are genes.
_ID = re.compile(rf"(.* )?(id|uid|identifier|key|pk)( {_NUMBER})?|id \D.*|{_UNIT} ?(id|{_NUMBER})|seqn")
# These number the rows of one table only.
_ROW_NUMBER = re.compile(
    rf"{_ROW} ?(id|{_NUMBER})|unnamed( \d+)+|index|idx|index level \d+|level 0|row ?names?"
)
# Under these names, only consecutive whole numbers identify rows.
_COUNTER = re.compile(
    rf"({_UNIT}|{_ROW})s?|(.* )?counter|(serial|seq|sequence|sl|sr)( ?{_NUMBER})?|s ?no?|id \d+"
)
# And under these, only consecutive whole numbers from 0 or 1.
_COUNTER_FROM_START = re.compile(rf"{_NUMBER}|i|n|ix|rn|order|count|(row|line) count|")
_TIME = re.compile(
    r"^t$|\b(date|time|datetime|timestamp|year|yr|yy|quarter|month|week|day|hour|min|minute|sec|second"
    r"|period|wave|visit|session|trial)s?\b"
)


def words(name: str) -> str:
    """A name in lower case with its words split: "CountryID" is "country id"."""
    return " ".join(_WORD.findall(name)).lower()


def names_an_id(name: str) -> bool:
    split = words(name)
    return bool(_ID.fullmatch(split) or re.fullmatch(_UNIT, split)) and not _ROW_NUMBER.fullmatch(split)


def names_a_time(name: str) -> bool:
    return bool(_TIME.search(words(name)))


def role_of(table: Table, position: int) -> Role | None:
    """Whether a column only counts or identifies the rows."""
    column, values = table.columns[position], table.values[position]
    if column.kind is Kind.CATEGORY:
        levels, present = len(column.labels), np.count_nonzero(values == values)
        distinct = levels > _DISTINCT_SHARE * present or levels > max(_NAMES_SHARE * present, _FEWEST_NAMES)
        return Role.IDENTIFIER if distinct else None
    return _role_of_numbers(table, position) if column.kind is Kind.NUMBER else None


def _role_of_numbers(table: Table, position: int) -> Role | None:
    """Values alone cannot tell a counter from a day or a dose, so the name decides."""
    name, values = table.columns[position].name, table.values[position]
    split = words(name)
    # R calls its row names X, or ...1, when it reads them back.
    from_r = position == 0 and (
        name == "...1" or (name == "X" and len(table.columns) > 2 and "Y" not in table.names)
    )
    identifies, counts = _ID.fullmatch(split) or _ROW_NUMBER.fullmatch(split), _COUNTER.fullmatch(split)
    if not (identifies or counts or from_r or _COUNTER_FROM_START.fullmatch(split)):
        return None
    # A sample may be numbered 1925.017, but a bare Id with decimals is a current or a diameter.
    if (steps := distinct_steps(values, whole=not re.fullmatch(f"{_UNIT} ?id", split))) is None:
        return None
    first = np.nanmin(values)
    if split.startswith("unnamed") and steps[0] == steps[1] and (steps[0] > 1 or 1800 <= first <= 2100):
        # Times or years, under a table's empty corner cell.
        return None
    if steps == (1, 1):
        return Role.COUNTER if identifies or counts or first in (0, 1) else None
    return Role.IDENTIFIER if identifies else None


def distinct_steps(values: NDArray[np.float64], *, whole: bool = True) -> tuple[float, float] | None:
    """Return the least and greatest gap between the sorted values, if no two are equal."""
    present = values[np.isfinite(values)]
    if len(present) < max(2, 0.9 * len(values)) or (whole and (present != np.floor(present)).any()):
        return None
    with np.errstate(over="ignore"):
        gaps = np.diff(np.sort(present))
    return (gaps.min(), gaps.max()) if gaps.all() else None
