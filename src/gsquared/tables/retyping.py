"""Applying declared kinds and missing codes, and reading text that spells numbers or dates."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gsquared.messages import InputError, Option
from gsquared.tables.arrays import Converted, from_codes
from gsquared.tables.choice import Choice
from gsquared.tables.codes import code_numbers
from gsquared.tables.conventions import Conventions, is_missing
from gsquared.tables.frames import convert_column
from gsquared.tables.names import listing
from gsquared.tables.table import Column, Kind, Table

_LABELLED = (Kind.CATEGORY, Kind.ORDERED)
_SPELLS_A_VALUE = re.compile(r"\W{0,3}\d|[A-Za-z]{3,9}\.? \d")
# Up to this many whole numbers held as text are taken for labels: that is why people make them text.
_MOST_NUMBERED_LEVELS = 50


def retype(table: Table, choice: Choice, conventions: Conventions, *, read_text: bool) -> Table:
    """Apply the user's kinds and codes to the wanted columns. The values are changed in place."""
    columns, values, notes = list(table.columns), table.values, list(table.notes)
    to_parse = []
    for i, column in enumerate(columns):
        if column.name not in choice.wanted:
            continue
        if codes := choice.missing.get(column.name):
            columns[i], values[i] = _without_codes(column, values[i], codes)
        kind = choice.types.get(column.name)
        if kind is None:
            if read_text and column.from_text and may_spell_values(columns[i]):
                to_parse.append(i)
        elif isinstance(kind, tuple) or kind in _LABELLED:
            columns[i], values[i] = _as_levels(columns[i], values[i], kind)
        elif column.kind in _LABELLED or (kind is Kind.DATE and column.kind is Kind.NUMBER):
            columns[i], values[i] = _as_levels(columns[i], values[i], Kind.CATEGORY)
            to_parse.append(i)
        else:
            columns[i] = _as_measure(column, values[i], kind)
    if to_parse:
        import polars as pl

        from gsquared.tables.cells import parse_columns

        text = [
            pl.Series(columns[i].labels, dtype=pl.String)
            .gather(pl.Series(values[i], nan_to_null=True).cast(pl.UInt32))
            .alias(columns[i].name)
            for i in to_parse
        ]
        parsed = parse_columns(text, conventions, notes, choice.types)
        for i, series in zip(to_parse, parsed, strict=True):
            if series.dtype != pl.String:
                columns[i], values[i] = convert_column(series, series.name)
    for i in range(len(columns) if choice.missing else 0):
        # "-999.0" in text equals the code -999 only once it is a number.
        if table.columns[i].kind is not columns[i].kind is Kind.NUMBER:
            values[i] = _without_codes(columns[i], values[i], choice.missing.get(columns[i].name, ()))[1]
    return replace(table, columns=tuple(columns), notes=tuple(notes))


def may_spell_values(column: Column) -> bool:
    """Judge cheaply whether text is worth parsing as numbers or dates."""
    labels = column.labels
    if len(labels) <= _MOST_NUMBERED_LEVELS and all(label.lstrip("-").isdecimal() for label in labels):
        return False
    sample = [label for label in labels[:: len(labels) // 200 + 1] if not is_missing(label)]
    return 2 * sum(bool(_SPELLS_A_VALUE.match(label)) for label in sample) > len(sample)


def _indices(values: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.nan_to_num(values, nan=-1).astype(np.intp)


def _without_codes(column: Column, values: NDArray[np.float64], codes: tuple[str, ...]) -> Converted:
    if column.kind in _LABELLED:
        labels = ["" if label.strip() in codes else label for label in column.labels]
        return from_codes(_indices(values), labels, column.name, ordered=column.kind is Kind.ORDERED)
    if column.kind is Kind.NUMBER:
        for number in code_numbers(codes):
            # A code such as -99.9 may have passed through a float32.
            rounded = float(np.float32(number)) if abs(number) < 1e38 and number % 1 else number
            values[(values == number - column.offset) | (values == rounded - column.offset)] = np.nan
    return column, values


def _as_levels(column: Column, values: NDArray[np.float64], kind: Kind | tuple[str, ...]) -> Converted:
    if column.kind in _LABELLED:
        labels, codes = list(column.labels), _indices(values)
    else:
        levels = np.unique(values[values == values])
        codes = np.where(values == values, np.searchsorted(levels, values), -1)
        labels = [
            str((int(level) if level.is_integer() else level) + column.offset) for level in levels.tolist()
        ]
    if isinstance(kind, tuple):
        rank = {label: position for position, label in enumerate(kind)}
        if absent := [label for label in labels if label not in rank]:
            raise ValueError(
                f"The order given for {column.name!r} lacks {listing(absent)}. List every label."
            )
        return from_codes(np.array([*map(rank.get, labels), -1])[codes], kind, column.name, ordered=True)
    if kind is Kind.ORDERED and column.kind is Kind.CATEGORY:
        if len(code_numbers(column.labels)) == len(labels):
            return _as_levels(column, values, tuple(sorted(labels, key=lambda label: code_numbers((label,)))))
        raise InputError(
            f"The labels of {column.name!r} have no order of their own. "
            "List them from lowest to highest, as in ",
            Option("types", {column.name: ["low", "mid", "high"]}),
            ".",
        )
    return from_codes(codes, labels, column.name, ordered=kind is Kind.ORDERED)


def _as_measure(column: Column, values: NDArray[np.float64], kind: Kind) -> Column:
    if kind is Kind.BOOLEAN and not np.isin(values[values == values], (0, 1)).all():
        raise ValueError(f"{column.name!r} holds values other than 0 and 1. Make it a category instead.")
    return replace(column, kind=kind)
