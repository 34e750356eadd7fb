"""Columns that say nothing about the others, and values that look like codes for missing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gsquared.tables.limits import MAX_LEVELS
from gsquared.tables.names import listing
from gsquared.tables.table import Column, Kind, Table

# Text is an identifier when more than this share of its values are distinct.
_DISTINCT_SHARE = 0.9
# So are many names that seldom recur, which would seem to explain every other column.
_NAMES_SHARE, _FEWEST_NAMES = 2 / 3, 50

# Names are matched in lower case, with their words split: "CountryID" is "country id".
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_THING = (
    "(row|obs|observation|record|case|subject|participant|respondent|patient|sample|item|entry|line|user)"
)
_NUMBER = "(no|nr|num|number|index|idx|#)"
# Distinct whole numbers under these names identify rows.
_IDENTIFIER = re.compile(
    rf"(.* )?(id|uid|identifier|key|pk)|id .*|{_THING} ?(id|{_NUMBER})|unnamed( \d+)+"
    r"|index|idx|index level \d+|level 0|row ?names?|seqn"
)
# Under these names, only consecutive whole numbers do.
_COUNTER = re.compile(rf"{_THING}s?|(.* )?counter|(serial|seq|sequence|sl|sr)( ?{_NUMBER})?|s ?no?")
# And under these, only consecutive whole numbers from 0 or 1.
_COUNTER_FROM_START = re.compile(rf"{_NUMBER}|i|n|ix|rn|order|count|(row|line) count|")

# No remark is needed when these go up in ones.
_MEASUREMENT = re.compile(r"^[xyt]$|time|sec|min|hour|day|week|month|year|age|dose", re.IGNORECASE)

_NINES = [10.0**digits - 1 for digits in range(2, 10)]
_HIGH_CODES = [*_NINES, 99.9, 99.99, 999.9, 999.99, 9999.9, 888, 8888, 32767, 65535]
_LOW_CODES = [-code for code in (*_HIGH_CODES, 9, 9.99, 77, 88, 100, 200, 777, 1000, 32768)]


def review(table: Table, named: Collection[str]) -> Table:
    """Skip the empty, constant and identifying columns that are not `named`, and note what looks odd."""
    if not table.rows:
        raise ValueError("The table has no rows.")
    low, high = np.fmin.reduce(table.values, axis=1), np.fmax.reduce(table.values, axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        wide_enough = (high - low >= 0.9 * table.rows - 1) & (low == np.floor(low)) & (high == np.floor(high))
    kept, skipped, counting = [], [], []
    for i, (column, varies, could_count) in enumerate(
        zip(table.columns, (low < high).tolist(), wide_enough.tolist(), strict=True)
    ):
        reason = None
        if column.name in named:
            check_levels(column)
        elif not varies:
            reason = "constant" if low[i] == high[i] else "no values"
        elif column.kind is Kind.CATEGORY:
            reason = _why_not_a_category(column, table.values[i])
        elif column.kind is Kind.NUMBER and could_count:
            reason = _why_not_a_number(table, i)
            if (
                not reason
                and low[i] in (0, 1)
                and high[i] - low[i] == table.rows - 1
                and _steps(table.values[i]) == (1, 1)
            ):
                counting.append(column.name)
        if reason:
            skipped.append((column.name, reason))
        else:
            kept.append(i)
    notes = _suspect_codes(table, low, high, set(kept)) + _lookalike_labels([table.columns[i] for i in kept])
    counting = [name for name in counting if not _MEASUREMENT.search(name)]
    if counting and table.rows >= 10:
        notes.append(
            f"Kept {listing(counting)}, whose values go up in ones. Exclude any that only count rows."
        )
    table = table.take(kept) if skipped else table
    return replace(table, skipped=(*table.skipped, *skipped), notes=(*table.notes, *notes))


def check_levels(column: Column) -> None:
    if column.kind is Kind.CATEGORY and len(column.labels) > MAX_LEVELS:
        raise ValueError(
            f"{column.name!r} has {len(column.labels):,} levels, and the limit is {MAX_LEVELS:,}. "
            "Merge levels, or leave the column out."
        )


def _why_not_a_category(column: Column, codes: NDArray[np.float64]) -> str | None:
    levels, present = len(column.labels), np.count_nonzero(codes == codes)
    if levels > _DISTINCT_SHARE * present or levels > max(_NAMES_SHARE * present, _FEWEST_NAMES):
        return f"identifier: {levels:,} different labels in {present:,} rows"
    return f"{levels:,} levels, and the limit is {MAX_LEVELS:,}" if levels > MAX_LEVELS else None


def _why_not_a_number(table: Table, position: int) -> str | None:
    """Values alone cannot tell a counter from a day or a dose, so the name decides."""
    name, values = table.columns[position].name, table.values[position]
    words = " ".join(_WORD.findall(name)).lower()
    # R calls its row names X, or ...1, when it reads them back.
    from_r = position == 0 and (
        name == "...1" or (name == "X" and len(table.columns) > 2 and "Y" not in table.names)
    )
    identifies, counts = _IDENTIFIER.fullmatch(words), _COUNTER.fullmatch(words)
    counts_from_start = from_r or _COUNTER_FROM_START.fullmatch(words)
    if not (identifies or counts or counts_from_start) or (steps := _steps(values)) is None:
        return None
    first = np.nanmin(values)
    if words.startswith("unnamed") and steps[0] == steps[1] and (steps[0] > 1 or 1800 <= first <= 2100):
        # Times or years, under a table's empty corner cell.
        return None
    if steps == (1, 1):
        return "row counter" if identifies or counts or first in (0, 1) else None
    return "identifier: a different whole number in every row" if identifies else None


def _steps(values: NDArray[np.float64]) -> tuple[float, float] | None:
    """Return the least and greatest gap between the sorted values, if they are distinct whole numbers."""
    present = values[np.isfinite(values)]
    if len(present) < max(2, 0.9 * len(values)) or (present != np.floor(present)).any():
        return None
    gaps = np.diff(np.sort(present))
    return (gaps.min(), gaps.max()) if gaps.all() else None


def _suspect_codes(
    table: Table, low: NDArray[np.float64], high: NDArray[np.float64], kept: set[int]
) -> list[str]:
    found = defaultdict(list)
    for extreme, codes in (low, _LOW_CODES), (high, _HIGH_CODES):
        for i in np.flatnonzero((extreme[:, None] == codes).any(axis=1)).tolist():
            if (
                i in kept
                and table.columns[i].kind is Kind.NUMBER
                and _stands_apart(table.values[i], extreme[i])
            ):
                found[float(extreme[i])].append(table.columns[i].name)
    return [
        f"{code:.10g} looks like a code for missing in {listing(names)}, and was read as a number. "
        f"If it is one, use --missing={code:.10g} (missing=[{code:.10g}] in Python)."
        for code, names in found.items()
    ]


def _stands_apart(values: NDArray[np.float64], code: float) -> bool:
    rest = values[np.isfinite(values) & (values != code)]
    if not rest.size or (spread := np.ptp(rest)) == 0:
        return False
    gap = np.abs(rest - code).min()
    recurs = np.count_nonzero(values == code) > 1
    return bool(
        (gap > spread and (recurs or abs(code) > 900))
        or (code < 0 <= rest.min() and (recurs or gap > spread))
    )


def _lookalike_labels(columns: list[Column]) -> list[str]:
    notes = []
    for column in (column for column in columns if 0 < len(column.labels) <= 1000):
        spellings = defaultdict(list)
        for label in column.labels:
            spellings[unicodedata.normalize("NFKC", label).casefold().strip(" .")].append(label)
        if alike := next((labels for labels in spellings.values() if len(labels) > 1), None):
            notes.append(
                f"In {column.name!r}, {listing(alike)} count as different labels. Check their spelling."
            )
    return notes[:5]
