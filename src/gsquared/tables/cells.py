"""Deciding what kind of value each column of text spells."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gsquared.messages import Note, Option, Topic
from gsquared.system.forking import refuse_if_polars_would_hang
from gsquared.tables.censoring import LIMIT_WORDS
from gsquared.tables.conventions import MISSING_AMONG_NUMBERS, MISSING_WORDS, VALUE_PATTERN, Conventions
from gsquared.tables.dates import DATE_PATTERN, TIME_PATTERN, parse_moments
from gsquared.tables.names import listing
from gsquared.tables.numerals import parse_numbers, parse_plain
from gsquared.tables.table import Kind

PADDING = (
    " \t\r\n\0\x1a\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"
)
_SAMPLE_ROWS = 1000
_AT_A_LIMIT = f"^(?:{'|'.join(LIMIT_WORDS.values())})$"
_TRUTH = {"true": True, "false": False}
_DECLARED_TRUTH = _TRUTH | {"t": True, "f": False, "yes": True, "no": False, "y": True, "n": False}


def parse_columns(
    columns: list[pl.Series],
    conventions: Conventions,
    notes: list[Note],
    types: Mapping[str, object],
    missing: Mapping[str, tuple[str, ...]] | None = None,
) -> list[pl.Series]:
    """Return each text column as numbers, dates, times, booleans or tidy labels, and add to `notes`."""
    if not columns or not len(columns[0]):
        return columns
    refuse_if_polars_would_hang()
    names = [column.name for column in columns]
    columns = [column.alias(_literal(column.name)) for column in columns]
    types = {_literal(name): kind for name, kind in types.items()}
    missing = {_literal(name): codes for name, codes in (missing or {}).items()}
    plain = {}
    if (conventions.decimal or conventions.usual_decimal) == ".":
        # Numeric codes for missing are matched later, by value.
        undeclared = [column for column in columns if types.get(column.name, Kind.NUMBER) is Kind.NUMBER]
        plain = parse_plain(undeclared) if undeclared else {}
    others = [column for column in columns if column.name not in plain]
    parsed = iter(_parse_others(others, conventions, notes, types, missing) if others else ())
    result = (plain[column.name] if column.name in plain else next(parsed) for column in columns)
    return [series.alias(name) for series, name in zip(result, names, strict=True)]


def _literal(name: str) -> str:
    """Polars takes a name such as ^a$ for a pattern, even in the methods of a series."""
    return name + " " if name.startswith("^") and name.endswith("$") else name


def _parse_others(
    columns: list[pl.Series],
    conventions: Conventions,
    notes: list[Note],
    types: Mapping[str, object],
    missing: Mapping[str, tuple[str, ...]],
) -> list[pl.Series]:
    rows = len(columns[0])
    cells = pl.concat(columns).rechunk().str.strip_chars(PADDING)
    columns = [cells.slice(i * rows, rows).alias(column.name) for i, column in enumerate(columns)]
    for i, column in enumerate(columns):
        if codes := missing.get(column.name):
            columns[i] = column.replace(list(codes), None)

    # A sample spread over the rows says which parser is worth running. That parser then sees every cell.
    picked = np.arange(rows) if rows <= _SAMPLE_ROWS else np.random.default_rng(0).choice(rows, _SAMPLE_ROWS)
    sample = cells.gather((rows * np.arange(len(columns))[:, None] + picked).ravel())
    lowered = sample.str.to_lowercase()

    def count(found: pl.Series) -> NDArray[np.intp]:
        return found.fill_null(False).to_numpy().reshape(len(columns), -1).sum(axis=1)

    present = count(~lowered.is_in(MISSING_AMONG_NUMBERS))
    values = count(sample.str.contains(VALUE_PATTERN))
    at_limits = 2 * count(lowered.str.contains(_AT_A_LIMIT)) > present
    moments = 2 * count(sample.str.contains(f"{DATE_PATTERN}|{TIME_PATTERN}")) > present
    truths = 2 * count(lowered.is_in(list(_TRUTH))) > present
    codes_of_two = 2 * count(sample.str.contains("^[A-Z]{2}$") & (sample != "NA")) > present

    parsed: dict[str, pl.Series | None] = {}
    numeric = []
    for i, column in enumerate(columns):
        kind = types.get(column.name)
        if kind is Kind.BOOLEAN or (kind is None and truths[i]):
            parsed[column.name] = _parse_booleans(column, _DECLARED_TRUTH if kind else _TRUTH)
        elif kind in (Kind.DATE, Kind.TIME, Kind.DURATION) or (kind is None and moments[i]):
            parsed[column.name] = parse_moments(column, conventions, notes, kind)
        elif kind is Kind.NUMBER or (kind is None and (20 * values[i] >= present[i] or at_limits[i])):
            numeric.append(column)
    if numeric:
        parsed |= parse_numbers(numeric, conventions, notes, types)

    result, kept_na = [], []
    for column, two_letters in zip(columns, codes_of_two.tolist(), strict=True):
        if (series := parsed.get(column.name)) is None:
            if (kind := types.get(column.name)) in set(Kind) - {Kind.CATEGORY, Kind.ORDERED}:
                examples = listing(column.drop_nulls().unique(maintain_order=True).to_list())
                raise ValueError(f"Cannot read {column.name!r} as a {kind}: it holds {examples}.")
            # Beside EU and AS, NA is North America or Namibia.
            if two_letters and "NA" in column:
                kept_na.append(column.name)
            series = _tidy_labels(column, MISSING_WORDS - {"NA"} if two_letters else MISSING_WORDS)
        result.append(series)
    if kept_na:
        text = f"Kept NA as a label among the two-letter codes in {listing(kept_na)}. If it is missing, use "
        notes.append(Note(Topic.GUESSED, text, Option("missing", ["NA"]), "."))
    return result


def _parse_booleans(text: pl.Series, truth: dict[str, bool]) -> pl.Series | None:
    lowered = text.str.to_lowercase()
    if not lowered.is_in([*truth, *MISSING_AMONG_NUMBERS]).all():
        return None
    return lowered.replace_strict(truth, default=None, return_dtype=pl.Boolean)


def _tidy_labels(text: pl.Series, missing: frozenset[str]) -> pl.Series:
    """Blank the missing words, and give an accented letter one spelling."""
    labels = text.drop_nulls().unique()
    if labels.str.contains(r"[^\x00-\x7f]").any():
        text = text.str.normalize("NFC")
    return text.replace(found, None) if (found := labels.filter(labels.is_in(missing)).to_list()) else text
