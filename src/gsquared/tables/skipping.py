"""Columns that say nothing about the others, and what deserves a look in those that are kept."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace

import numpy as np

from gsquared.messages import Note, Topic
from gsquared.numerics.arrays import Flags
from gsquared.tables.choice import Choice
from gsquared.tables.conventions import WordsLeftOut
from gsquared.tables.identifiers import distinct_steps, names_a_time, role_of
from gsquared.tables.limits import MAX_LEVELS
from gsquared.tables.names import listing
from gsquared.tables.storage import extremes, nonzero_counts
from gsquared.tables.table import Column, Kind, Role, Table

# No remark is needed when these go up in ones.
_MEASUREMENT = re.compile(r"^[xy]$|age|dose", re.IGNORECASE)
_COLUMNS_COMPARED, _ROWS_COMPARED = 200, 5000


def review(table: Table, choice: Choice) -> tuple[Table, list[int]]:
    """Keep the wanted columns that are worth scoring. Also return where the others with any content are."""
    if not table.rows:
        raise ValueError("The table has no rows.")
    low, high = extremes(table.values)
    with np.errstate(invalid="ignore", over="ignore"):
        could_count = (high - low >= 0.9 * table.rows - 1) & (low == np.floor(low)) & (high == np.floor(high))
        from_start = ((low == 0) | (low == 1)) & (high - low == table.rows - 1) & (table.rows >= 10)
    kept, others, skipped, counting = [], [], [], []
    for i, (column, varies) in enumerate(zip(table.columns, (low < high).tolist(), strict=True)):
        if column.name not in choice.wanted:
            others += [i] * varies
        elif column.name in choice.named:
            check_levels(column)
            kept.append(i)
        elif not varies:
            skipped.append((column.name, "constant" if low[i] == high[i] else "no values"))
            # A box that is ticked or left empty says something by its gaps.
            others += [i] * bool(low[i] == high[i] and np.isnan(table.values[i]).any())
        elif (column.labels or could_count[i] or column.name[-2:].lower() == "id") and (
            reason := _why_skipped(table, i)
        ):
            skipped.append((column.name, reason))
            others.append(i)
        else:
            kept.append(i)
            if from_start[i] and column.kind is Kind.NUMBER and distinct_steps(table.values[i]) == (1, 1):
                counting.append(column.name)
    table = table.take(kept) if len(kept) < len(table.columns) else table
    notes = _lookalike_labels(table.columns) + _telling_words(table)
    if counting := [name for name in counting if not (_MEASUREMENT.search(name) or names_a_time(name))]:
        text = f"Kept {listing(counting)}, whose values go up in ones. Exclude any that only count rows."
        notes.append(Note(Topic.GUESSED, text))
    return replace(table, skipped=(*table.skipped, *skipped), notes=(*table.notes, *notes)), others


def is_rare(table: Table, least: int) -> Flags:
    """Which columns of numbers or booleans have fewer than this many rows that are not zero."""
    counted = [column.kind in (Kind.NUMBER, Kind.BOOLEAN) and not column.offset for column in table.columns]
    return (nonzero_counts(table.values) < least) & np.array(counted, np.bool_)


def check_levels(column: Column) -> None:
    if column.kind is Kind.CATEGORY and len(column.labels) > MAX_LEVELS:
        raise ValueError(
            f"{column.name!r} has {len(column.labels):,} levels, and the limit is {MAX_LEVELS:,}. "
            "Merge levels, or leave the column out."
        )


def _why_skipped(table: Table, position: int) -> str | None:
    column, role = table.columns[position], role_of(table, position)
    if column.kind is not Kind.CATEGORY:
        reasons = {
            Role.COUNTER: "row counter",
            Role.IDENTIFIER: "identifier: a different number in every row",
        }
        return reasons[role] if role else None
    levels = len(column.labels)
    if role:
        present = np.count_nonzero(~np.isnan(table.values[position]))
        return f"identifier: {levels:,} different labels in {present:,} rows"
    return f"{levels:,} levels, and the limit is {MAX_LEVELS:,}" if levels > MAX_LEVELS else None


def _lookalike_labels(columns: tuple[Column, ...]) -> list[Note]:
    notes = []
    for column in (column for column in columns if 0 < len(column.labels) <= 1000):
        spellings = defaultdict(list)
        for label in column.labels:
            spellings[unicodedata.normalize("NFKC", label).casefold().strip(" .")].append(label)
        if alike := next((labels for labels in spellings.values() if len(labels) > 1), None):
            text = f"In {column.name!r}, {listing(alike)} count as different labels. Check their spelling."
            notes.append(Note(Topic.DOUBT, text))
    return notes[:5]


def _telling_words(table: Table) -> list[Note]:
    """A word such as "Undetermined" may be the finding, which no pair shows once the word is missing."""
    worded = {note.column for note in table.notes if isinstance(note, WordsLeftOut)}
    rows, notes = slice(None, None, table.rows // _ROWS_COMPARED + 1), []
    for i in [i for i, name in enumerate(table.names) if name in worded] if worded else ():
        missing = np.isnan(table.values[i, rows])
        shares = [
            _share_explained(missing, other, column.kind is Kind.CATEGORY)
            for column, other in zip(table.columns, table.values[:_COLUMNS_COMPARED, rows], strict=False)
        ]
        if max(shares) >= 0.2:
            name, other = table.columns[i].name, table.columns[int(np.argmax(shares))].name
            text = (
                f"Whether {name!r} is missing depends strongly on {other!r}, which explains "
                f"{max(shares):.0%} of it. Scores of {name!r} use only its numbers, and do not show this."
            )
            notes.append(Note(Topic.DOUBT, text))
    return notes


def _share_explained(missing: np.ndarray, values: np.ndarray, is_category: bool) -> float:
    """The correlation ratio over levels or quartiles, or 0 if chance could well have given it."""
    present = np.isfinite(values)
    missing, values = missing[present], values[present]
    if min(missing.sum(), (~missing).sum()) < 5:
        return 0.0
    if not is_category:
        values = 4 * np.searchsorted(np.sort(values), values) // len(values)
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    share = (np.bincount(level, missing) / sizes)[level].var() / missing.var()
    return float(share) if share * len(values) > 20 + 2 * len(sizes) else 0.0
