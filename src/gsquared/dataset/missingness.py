"""Whether each value is missing, as columns of their own."""

from dataclasses import replace

import numpy as np

from gsquared.dataset.aligning import side_by_side
from gsquared.messages import Note, Option, Topic
from gsquared.tables.names import listing
from gsquared.tables.storage import missing_cells, stacked, with_gaps
from gsquared.tables.table import Column, Kind, Table

SUFFIX = " is missing"
_FEWEST_ROWS = 10
_BY_LUCK = 1e-6
_MOST_CLASS_COLUMNS, _MOST_NOTES = 50, 5


def with_indicators(table: Table) -> Table:
    """Followed by an indicator for each column with gaps, even one that was skipped for being constant."""
    sources = _with_constants(table)
    missing = missing_cells(sources.values, gappy := with_gaps(sources.values))
    gappy, missing = gappy[partly := ~missing.all(axis=1)], missing[partly]
    columns = tuple(Column(sources.columns[i].name + SUFFIX, Kind.BOOLEAN) for i in gappy)
    return replace(
        table, columns=table.columns + columns, values=stacked([table.values, missing.astype(np.float64)])
    )


def one_class_notes(table: Table, target: Table | None) -> tuple[Note, ...]:
    """Columns that are filled in for one class alone give it away, yet have no score against it."""
    classes = target or table
    labelled = [
        i
        for i, column in enumerate(classes.columns)
        if target or column.labels or column.kind is Kind.BOOLEAN
    ]
    table = _with_constants(table) if labelled else table
    if not labelled or not len(gappy := with_gaps(table.values)):
        return ()
    present, notes = ~missing_cells(table.values, gappy), []
    for position in labelled[:_MOST_CLASS_COLUMNS]:
        column, values = classes.columns[position], classes.values[position]
        known = present & ~np.isnan(values)
        first = values[known.argmax(axis=1)]
        alone = ~(known & (values != first[:, None])).any(axis=1) & (known.sum(axis=1) >= _FEWEST_ROWS)
        for value in np.unique(first[alone]):
            share = np.count_nonzero(values == value) / np.count_nonzero(values == values)
            found = gappy[alone & (first == value) & (share ** known.sum(axis=1) < _BY_LUCK)]
            if len(found):
                names = listing([table.columns[i].name for i in found])
                label = column.labels[int(value)] if column.labels else f"{value + column.offset:g}"
                label = str(bool(value)).lower() if column.kind is Kind.BOOLEAN else label
                verb = "is" if len(found) == 1 else "are"
                text = f"{names} {verb} filled in only where {column.name!r} is {label}"
                notes.append(
                    Note(
                        Topic.DOUBT,
                        f"{text}, which gives that away. ",
                        Option("missingness", True),
                        " scores this.",
                    )
                )
    return tuple(notes[:_MOST_NOTES])


def _with_constants(table: Table) -> Table:
    if not (constant := {name for name, reason in table.skipped if reason == "constant"}):
        return table
    context = table.context and table.context.take(
        [i for i, name in enumerate(table.context.names) if name in constant]
    )
    return side_by_side(table, context) or table
