"""A table whose variables are in rows."""

import re

import numpy as np
import polars as pl

from gsquared.io.rows import Row, is_value, is_word
from gsquared.io.tidying import is_blank
from gsquared.messages import InputError, Note, Topic
from gsquared.tables.cells import PADDING
from gsquared.tables.conventions import reading_option
from gsquared.tables.identifiers import words
from gsquared.tables.limits import check_shape
from gsquared.tables.names import listing, locate

# Numbers that describe a gene or a peak, and were not measured on a sample.
_DESCRIBES = re.compile(
    r"(.* )?(id|start|end|stop|length|pos|position|chr|chrom|chromosome|strand|m z|mz|rt|retention time)"
    r"|entrez.*|gweight"
).fullmatch
_ROWS_SEEN = 50


def transpose_text(
    frame: pl.DataFrame, top: Row, named: bool | None, names_from: str | None, notes: list[Note]
) -> tuple[Row | None, pl.DataFrame]:
    """Turn rows of text into columns. Return the variables' names, and the columns."""
    cells = [
        pl.concat([pl.Series([name or None], dtype=pl.String), series])
        for name, series in zip(top, frame, strict=True)
        if name or not is_blank(series).all()
    ]
    top = [series[0] or "" for series in cells]
    if named is None and cells:
        # Genes may be named by whole numbers, but nothing is named 0.25.
        numbers = cells[0].cast(pl.Float64, strict=False)
        named = numbers.has_nulls() or (numbers % 1 == 0).all()
    naming = {0} if named else set()
    names = cells[0] if named else None
    if names_from is not None:
        chosen = locate(names_from, top)
        # A variable with no name there keeps the one in the first column, as does the top row.
        names = (
            cells[chosen].scatter(0, top[0] if named else None).replace(["", "---"], None).fill_null(cells[0])
        )
        naming.add(chosen)
    if about := [i for i in _annotations(cells, top) if i not in naming]:
        parts = f"Left out {listing([top[i] for i in about])}: annotation, and no sample."
        advice = " To name the variables by it, use ", reading_option("names_from", top[about[0]]), "."
        notes.append(Note(Topic.SKIPPED, parts, *(advice if names_from is None else ())))
    naming.update(about)
    if not (cells := [series for i, series in enumerate(cells) if i not in naming]):
        separator, transpose = reading_option("separator"), reading_option("transpose")
        raise InputError("The file has names but no values. Check ", separator, " and ", transpose, ".")
    rows, columns = len(cells), len(cells[0])
    check_shape(rows, columns)
    turned = pl.concat(cells).rechunk().gather(np.arange(rows * columns).reshape(rows, columns).T.ravel())
    frame = pl.DataFrame([turned.slice(i * rows, rows).alias(str(i)) for i in range(columns)])
    return None if names is None else [(name or "").strip(PADDING) for name in names], frame


def _annotations(cells: list[pl.Series], top: Row) -> list[int]:
    """Columns with words where the other columns have numbers, or with a name such as Length."""
    rows = np.arange(1, len(cells[0]), len(cells[0]) // _ROWS_SEEN + 1)
    # Annotations stand at either end.
    edges = sorted({*range(len(cells))[:30], *range(len(cells))[-30:]})
    sample = [[(cell or "").strip() for cell in cells[i].gather(rows)] for i in edges]
    values, worded = (
        np.array([list(map(test, column)) for column in sample], bool) for test in (is_value, is_word)
    )
    numeric = values.sum(axis=0) > 1
    text = worded[:, numeric].sum(axis=1) > values[:, numeric].sum(axis=1)
    described = [i for i in edges if _DESCRIBES(words(top[i]))]
    described = described if 2 * len(described) <= len(cells) else []
    return sorted({*described, *(i for i, found in zip(edges, text, strict=True) if found)})
