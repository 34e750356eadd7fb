"""Columns that say nothing about the others, and values that look like codes for missing."""

import re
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

# Names are matched in lower case, with their words split: "CountryID" is "country id".
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
# Distinct whole numbers under these names identify rows.
_IDENTIFIER = re.compile(
    r"(.* )?(id|uid|identifier|key|pk)|id .*|(row|record|subject|patient|sample|user|customer|case)id"
    r"|unnamed( \d+)+|index|idx|index level \d+|level 0|row ?names?|seqn"
)
# Under these names, only consecutive whole numbers do.
_COUNTER = re.compile(
    r"(.* )?(row|rows|rownum|rowno|rownumber|index|idx|counter|no|nr|num|number|serial|seq|sequence|#)"
    r"|(row|obs|observation|record|case|subject|participant|respondent|patient|sample|item|entry|line)( .*)?"
    r"|i|n|sn|s n|sno|ix|rn|order|count|"
)

_NINES = [10.0**digits - 1 for digits in range(2, 10)]
_HIGH_CODES = [*_NINES, 99.9, 99.99, 999.9, 999.99, 9999.9, 888, 8888, 32767, 65535]
_LOW_CODES = [-code for code in (*_HIGH_CODES, 9, 9.99, 77, 88, 100, 200, 777, 1000, 32768)]


def review(table: Table, named: Collection[str]) -> Table:
    """Skip the empty, constant and identifying columns that are not `named`, and note what looks odd."""
    if not table.rows:
        raise ValueError("The table has no rows.")
    low, high = np.fmin.reduce(table.values, axis=1), np.fmax.reduce(table.values, axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        wide_enough = (high - low >= table.rows - 1) & (low == np.floor(low)) & (high == np.floor(high))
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
            consecutive = high[i] - low[i] == table.rows - 1
            reason = _why_not_a_number(table, i, consecutive)
            if not reason and consecutive and low[i] in (0, 1) and _distinct_whole(table.values[i]):
                counting.append(column.name)
        if reason:
            skipped.append((column.name, reason))
        else:
            kept.append(i)
    notes = _suspect_codes(table, low, high, set(kept))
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
    if levels > _DISTINCT_SHARE * present:
        return f"identifier: {levels:,} different labels in {present:,} rows"
    return f"{levels:,} levels, and the limit is {MAX_LEVELS:,}" if levels > MAX_LEVELS else None


def _why_not_a_number(table: Table, position: int, consecutive: bool) -> str | None:
    """Values alone cannot tell a counter from a day or a dose, so the name decides."""
    name = table.columns[position].name
    words = " ".join(_WORD.findall(name)).lower()
    # R calls its row names X, or ...1, when it reads them back.
    from_r = position == 0 and (
        name == "...1" or (name == "X" and len(table.columns) > 2 and "Y" not in table.names)
    )
    suspect = _IDENTIFIER.fullmatch(words) or (consecutive and (from_r or _COUNTER.fullmatch(words)))
    if suspect and _distinct_whole(table.values[position]):
        return "row counter" if consecutive else "identifier: a different whole number in every row"
    return None


def _distinct_whole(values: NDArray[np.float64]) -> bool:
    return bool((values == np.floor(values)).all() and np.diff(np.sort(values)).all())


def _suspect_codes(
    table: Table, low: NDArray[np.float64], high: NDArray[np.float64], kept: set[int]
) -> list[str]:
    found = defaultdict(list)
    for extreme, codes in (low, _LOW_CODES), (high, _HIGH_CODES):
        for i in np.flatnonzero(np.isin(extreme, codes)).tolist():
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
    return bool(gap > spread or (code < 0 <= rest.min() and np.count_nonzero(values == code) > 1))
