"""Text as numbers, however people write them.

The columns are stacked into one long series, so that 20,000 short ones cost no more than one long one.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gsquared.tables.arrays import EXACT_INTEGERS
from gsquared.tables.conventions import MISSING_AMONG_NUMBERS, Conventions, stray_note
from gsquared.tables.names import listing

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?) )"
# A lone letter against the digits, as in 3B, is more often a label than a unit.
_UNIT = r" ?[%‰\p{Sc}]| ?°\p{L}?| \p{L}[\p{L}/.23]{0,7}|\p{L}[\p{L}/]{1,5}|[gms]"
_PARTS = (
    rf"^(?<open>\()?(?<sign>[+-])? ?(?<currency>{_CURRENCY})? ?(?<inner>[(-])?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][+-]?[0-9]+)?)"
    rf"(?<after>-)?(?<unit>{_UNIT})?(?<close>\))?$"
)
# A thousand and something, or one and a bit.
_EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


_BATCH_CELLS = 500_000


@dataclass
class _Readings:
    """Each cell's value under either decimal mark, NaN where it has none. Shapes are (columns, rows)."""

    point: NDArray[np.float64]
    comma: NDArray[np.float64]
    blank: NDArray[np.bool_]
    # Indices into `units`, where 0 is none.
    unit: NDArray[np.uint32]
    units: list[str]


def parse_plain(columns: list[pl.Series]) -> dict[str, pl.Series]:
    """Return, by name, the text columns that hold only numbers with decimal points, and words for missing."""
    parsed: dict[str, pl.Series] = {}
    step = _BATCH_CELLS // len(columns[0]) + 1
    for start in range(0, len(columns), step):
        batch = columns[start : start + step]
        if (
            len(batch) == 1
            and not batch[0].head(1000).str.strip_chars().cast(pl.Float64, strict=False).count()
        ):
            continue
        cells = pl.concat(batch).str.strip_chars()
        numbers = cells.cast(pl.Float64, strict=False)
        failed = (numbers.is_null() & cells.is_not_null()).arg_true()
        words = cells.gather(failed).str.to_lowercase()
        unusual = failed.filter(~words.is_in(MISSING_AMONG_NUMBERS)).to_numpy() // len(batch[0])
        plain = np.flatnonzero(np.bincount(unusual, minlength=len(batch)) == 0)
        parsed |= _as_series(batch, numbers.to_numpy().reshape(len(batch), -1), plain)
    return parsed


def parse_numbers(
    columns: list[pl.Series], conventions: Conventions, notes: list[str], declared: Collection[str]
) -> dict[str, pl.Series]:
    """Return, by name, those of the stripped text columns that hold numbers."""
    read = _read_cells(pl.concat(columns), len(columns), conventions)
    remarks: dict[str, list[str]] = defaultdict(list)
    units = {i: _keep_one_unit(read, i) for i in np.flatnonzero(read.unit.any(axis=1)).tolist()}
    no_point, no_comma = np.isnan(read.point), np.isnan(read.comma)
    stray = no_point & no_comma & ~read.blank
    numeric = np.ones(len(columns), bool)
    strays: list[str] = []
    for i in np.flatnonzero(stray.any(axis=1)).tolist():
        name, words = columns[i].name, columns[i].filter(stray[i])
        numbers = np.fmax(read.point[i], read.comma[i])[~stray[i] & ~read.blank[i]]
        distinct = words.unique(maintain_order=True).to_list()
        numeric[i] = len(numbers) > 0 and (
            name in declared or _mostly_numbers(numbers, len(words), len(distinct))
        )
        if numeric[i]:
            strays.append(stray_note(name, distinct, len(words), "numbers"))
        elif len(numbers) >= len(words):
            strays.append(
                f"{name!r} mixes numbers with {listing(distinct)}, and was read as a category. "
                "To use its numbers alone, make it a number."
            )
    notes += strays[:10] + [f"{len(strays) - 10:,} more columns mix numbers with words."] * (len(strays) > 10)

    shows = {
        ".": (no_comma & ~no_point).any(axis=1) & numeric,
        ",": (no_point & ~no_comma).any(axis=1) & numeric,
    }
    either = (read.point != read.comma) & ~no_point & ~no_comma
    values = np.where(no_point, read.comma, read.point)
    in_file = [mark for mark in shows if shows[mark].any()]
    for i in np.flatnonzero(either.any(axis=1) & numeric).tolist():
        example = columns[i][int(either[i].argmax())]
        own = [mark for mark in shows if shows[mark][i]]
        marks: Sequence[str | None] = (
            [conventions.decimal] if conventions.decimal else own or in_file or [conventions.usual_decimal]
        )
        if len(marks) > 1 or marks[0] is None:
            raise ValueError(
                f"In the column {columns[i].name!r}, {example!r} could have a decimal mark or a thousands "
                "separator. Say which is the decimal mark with --decimal . or --decimal , "
                "(decimal= in read_table)."
            )
        if marks[0] == ",":
            values[i, either[i]] = read.comma[i, either[i]]
        if marks[0] not in example and not conventions.decimal:
            remarks[f"Took {',' if marks[0] == '.' else '.'!r} for a thousands separator"].append(
                columns[i].name
            )
    if "," in in_file and not conventions.decimal and conventions.usual_decimal != ",":
        remarks["Read decimal commas"] = [columns[i].name for i in np.flatnonzero(shows[","]).tolist()]
    for i, unit in units.items():
        if unit and numeric[i]:
            remarks[f"Dropped {unit!r} from the numbers"].append(columns[i].name)
    notes += [f"{remark} in {listing(names)}." for remark, names in remarks.items()]

    return _as_series(columns, values, np.flatnonzero(numeric))


def _mostly_numbers(numbers: NDArray[np.float64], words: int, distinct_words: int) -> bool:
    share = words / (words + len(numbers))
    if len(np.unique(numbers)) > 10:
        # A measurement, with remarks or with a word such as "below limit" however often.
        return share <= 0.25 or distinct_words <= 3
    # Few numbers and a recurring word are the levels of a category: 0, 1, 2, "3+".
    return share <= 0.02 or (words <= 2 and share <= 0.25)


def _as_series(
    text: list[pl.Series], values: NDArray[np.float64], chosen: NDArray[np.intp]
) -> dict[str, pl.Series]:
    """Return the chosen rows of `values` by name, as integers where they are whole."""
    fractional = np.fmax.reduce(np.abs(values - np.rint(np.clip(values, -1e300, 1e300))), axis=1) > 0
    huge = np.fmax.reduce(np.abs(values), axis=1) >= EXACT_INTEGERS
    stacked, rows = pl.Series(values.ravel(), nan_to_null=True), values.shape[1]
    as_integers = stacked if fractional.all() else stacked.cast(pl.Int64, strict=False)
    parsed = {}
    for i in chosen.tolist():
        series = (stacked if fractional[i] or huge[i] else as_integers).slice(i * rows, rows)
        if huge[i] and not fractional[i]:
            exact = text[i].str.strip_chars().cast(pl.Int128, strict=False)
            series = exact if exact.null_count() == series.null_count() else series
        parsed[text[i].name] = series.alias(text[i].name)
    return parsed


def _read_cells(cells: pl.Series, columns: int, conventions: Conventions) -> _Readings:
    plain = cells.cast(pl.Float64, strict=False)
    point = plain.to_numpy(writable=True)
    comma = point.copy()
    blank = (cells.is_null() | plain.is_nan().fill_null(False)).to_numpy(writable=True)
    unit, units = np.zeros(len(cells), np.uint32), [""]
    dotted = cells.str.contains(".", literal=True).fill_null(False).to_numpy() & ~np.isnan(point)
    rest = np.flatnonzero(np.isnan(point) & ~blank)
    if rest.size:
        unusual = cells.gather(rest)
        distinct = unusual.unique()
        index = unusual.cast(pl.Enum(distinct)).to_physical().to_numpy()
        parsed = _read_unusual(distinct)
        units += parsed["unit"].filter(parsed["unit"] != "").unique().sort().to_list()
        point[rest], comma[rest] = parsed["point"].to_numpy()[index], parsed["comma"].to_numpy()[index]
        blank[rest] = parsed["blank"].to_numpy()[index]
        unit[rest] = parsed["unit"].cast(pl.Enum(units)).to_physical().to_numpy()[index]
    comma[dotted] = np.nan
    if (conventions.decimal or conventions.usual_decimal) != "." or (
        np.isnan(point) & ~np.isnan(comma)
    ).any():
        either = dotted & cells.str.contains(_EITHER).fill_null(False).to_numpy()
        comma[either] = np.round(point[either] * 1000)
    shape = columns, -1
    return _Readings(
        point.reshape(shape), comma.reshape(shape), blank.reshape(shape), unit.reshape(shape), units
    )


def _read_unusual(cells: pl.Series) -> pl.DataFrame:
    text = pl.col("text").str.normalize("NFKC")
    plain_marks = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
    digits = pl.col("digits")
    opened = (pl.col("open") == "(") | (pl.col("inner") == "(")
    negative = opened | pl.any_horizontal(pl.col("sign", "inner", "after") == "-")

    def value(mark: str, other: str) -> pl.Expr:
        # Groups of three, or India's groups of two before the last.
        grouped = rf"[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+{other}[0-9]{{3}}"
        valid = digits.str.contains(rf"^(?:{grouped}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE].*)?$")
        number = digits.str.replace_many([other, "'", " ", mark], ["", "", "", "."]).cast(
            pl.Float64, strict=False
        )
        signed = number * pl.when(negative).then(-1.0).otherwise(1.0)
        return pl.when(valid & (opened == (pl.col("close") == ")"))).then(signed)

    return (
        cells.to_frame("text")
        .with_columns(parts=text.str.replace_many(plain_marks).str.extract_groups(_PARTS))
        .unnest("parts")
        .fill_null("")
        .select(
            point=value(".", ","),
            comma=value(",", "."),
            blank=pl.col("text").str.to_lowercase().is_in(MISSING_AMONG_NUMBERS),
            unit=(pl.col("currency") + pl.col("unit")).str.strip_chars(),
        )
    )


def _keep_one_unit(read: _Readings, column: int) -> str:
    """Return the column's unit. Cells in any other, such as grams among kilograms, lose their values."""
    unit = read.unit[column]
    numbers = ~(np.isnan(read.point[column]) & np.isnan(read.comma[column]))
    counts = Counter(unit[numbers].tolist())
    usual = max(sorted(counts), key=counts.__getitem__, default=0)
    if usual == 0:
        # A sign on a few cells, as atop an account, changes no value. A word, as in 5 million, may.
        usual = next((code for code, _ in counts.most_common() if code and not read.units[code].isalpha()), 0)
        usual = usual if len(read.units[usual]) == 1 else 0
    other = (unit != usual) & (unit != 0)
    read.point[column, other] = read.comma[column, other] = np.nan
    return read.units[usual]
