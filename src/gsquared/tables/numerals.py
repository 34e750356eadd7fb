"""Text as numbers, however people write them.

The columns are stacked into one long series, so that 20,000 short ones cost no more than one long one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gsquared.messages import InputError, Note, Topic
from gsquared.tables.arrays import EXACT_INTEGERS
from gsquared.tables.censoring import LIMIT_WORDS, Limit, implausible_limits, is_measurement, place_at_limits
from gsquared.tables.conventions import (
    MISSING_AMONG_NUMBERS,
    NO_ANSWER,
    Conventions,
    WordsLeftOut,
    reading_option,
)
from gsquared.tables.names import listing

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?) )"
_UNIT = r" ?[%‰\p{Sc}]| ?°\p{L}?| \p{L}[\p{L}/.23]{0,7}|\p{L}[\p{L}/]{1,5}|[A-Za-z]"
_PARTS = (
    r"^(?:(?<below><=?|≤|(?i:less than|below|under))|(?<above>>=?|≥|(?i:more than|above|over)))? ?"
    rf"(?<open>\()?(?<sign>[+-])? ?(?<currency>{_CURRENCY})? ?(?<inner>[(-])?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][+-]?[0-9]+)?)"
    rf"(?<after>[+-])?(?<unit>{_UNIT})?(?<close>\))?$"
)
# Footnote marks say nothing about the value. Superscript digits would otherwise join it.
_FOOTNOTE = r"([0-9%\p{L}]) ?(?:[*†‡§#]+|\([A-Za-z]{1,2}\)|\[[A-Za-z0-9 ]{1,8}\])$|([0-9]) ?[¹²³⁴-⁹]+$"
# Letters after a number are a flag, unless they may be its unit or its scale.
_FLAG = re.compile(
    r"(?!(?:[kKMBmgh]|[kKMGTcdmunp](?:[gmlLMsWVAB]|Hz|Pa)|pp[mbt]|lbs?|oz|ft|in|mi[lno]?|[mb]n|sec|hrs?|mos?"
    r"|wks?|yrs?|[CD][Rr])$)[A-Za-z]{1,3}$"
).match
# A thousand and something, or one and a bit.
_EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


_BATCH_CELLS = 500_000


@dataclass
class _Readings:
    """Each cell's value under either decimal mark, NaN where it has none. Shapes are (columns, rows)."""

    units: list[str]
    point: NDArray[np.float64]
    comma: NDArray[np.float64]
    blank: NDArray[np.bool_]
    # Indices into `units`, where 0 is none.
    unit: NDArray[np.uint32]
    # The unit has no space before it.
    attached: NDArray[np.bool_]
    limit: NDArray[np.uint8]
    no_answer: NDArray[np.bool_]

    def numbers(self, column: int) -> NDArray[np.float64]:
        """Under either mark."""
        return np.where(np.isnan(self.point[column]), self.comma[column], self.point[column])

    def erase(self, column: int, rows: NDArray[np.bool_]) -> None:
        self.point[column, rows] = self.comma[column, rows] = np.nan
        self.limit[column, rows] = Limit.NONE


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
    columns: list[pl.Series], conventions: Conventions, notes: list[Note], declared: Collection[str]
) -> dict[str, pl.Series]:
    """Return, by name, those of the stripped text columns that hold numbers."""
    read = _read_cells(pl.concat(columns), len(columns), conventions)
    remarks: dict[str, list[str]] = defaultdict(list)
    units = {i: _keep_one_unit(read, i) for i in np.flatnonzero(read.unit.any(axis=1)).tolist()}
    for i in np.flatnonzero(read.limit.any(axis=1)).tolist():
        unmeant = np.isin(read.limit[i], implausible_limits(read.numbers(i), read.limit[i]))
        # Among other lone letters, T is a letter too.
        if columns[i].filter(columns[i].str.contains("^[A-Z]$")).n_unique() > 3:
            unmeant |= read.limit[i] == Limit.TRACE
        read.no_answer[i] |= unmeant & (read.limit[i] == Limit.ND)
        read.erase(i, unmeant)
    no_point, no_comma = np.isnan(read.point), np.isnan(read.comma)
    stray = no_point & no_comma & ~read.blank & (read.limit == Limit.NONE)
    numeric = np.ones(len(columns), bool)
    strays: list[Note] = []
    for i in np.flatnonzero(stray.any(axis=1)).tolist():
        name, words = columns[i].name, columns[i].filter(stray[i])
        numbers = read.numbers(i)[~stray[i] & ~read.blank[i]]
        distinct = words.unique(maintain_order=True).to_list()
        unexplained = columns[i].filter(stray[i] & ~read.no_answer[i])
        numeric[i] = len(numbers) > 0 and (
            name in declared or _mostly_numbers(numbers, len(unexplained), unexplained.n_unique())
        )
        if numeric[i]:
            strays.append(WordsLeftOut(name, distinct, len(words), "numbers"))
        elif len(numbers) >= len(words):
            text = (
                f"{name!r} mixes numbers with {listing(distinct)}, and was read as a category. "
                "To use its numbers alone, make it a number."
            )
            strays.append(Note(Topic.GUESSED, text))
    notes += strays[:10]
    if len(strays) > 10:
        notes.append(Note(Topic.CHANGED, f"{len(strays) - 10:,} more columns mix numbers with words."))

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
            raise InputError(
                f"In the column {columns[i].name!r}, {example!r} could have a decimal mark or a thousands "
                "separator. Say which is the decimal mark with ",
                reading_option("decimal", "."),
                " or ",
                reading_option("decimal", ","),
                " for this file.",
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
            remarks[f"Dropped {unit} from the numbers"].append(columns[i].name)
    notes += [Note(Topic.GUESSED, f"{remark} in {listing(names)}.") for remark, names in remarks.items()]
    if limited := np.flatnonzero(read.limit.any(axis=1) & numeric).tolist():
        for i in limited:
            place_at_limits(values[i], read.limit[i])
        examples = list(dict.fromkeys(columns[i][int(read.limit[i].argmax())] for i in limited[:3]))
        text = (
            f"Ranked the cells at a limit, such as {listing(examples)}, beyond the measured values of "
            f"{listing([columns[i].name for i in limited])}."
        )
        notes.append(Note(Topic.CHANGED, text))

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
    attached, no_answer, limit = (np.zeros(len(cells), dtype) for dtype in (bool, bool, np.uint8))
    dotted = cells.str.contains(".", literal=True).fill_null(False).to_numpy() & ~np.isnan(point)
    rest = np.flatnonzero(np.isnan(point) & ~blank)
    if rest.size:
        unusual = cells.gather(rest)
        distinct = unusual.unique()
        index = unusual.cast(pl.Enum(distinct)).to_physical().to_numpy()
        parsed = _read_unusual(distinct)
        units += parsed["unit"].filter(parsed["unit"] != "").unique().sort().to_list()
        point[rest], comma[rest] = parsed["point"].to_numpy()[index], parsed["comma"].to_numpy()[index]
        for name, found in {
            "blank": blank,
            "attached": attached,
            "limit": limit,
            "no_answer": no_answer,
        }.items():
            found[rest] = parsed[name].to_numpy()[index]
        unit[rest] = parsed["unit"].cast(pl.Enum(units)).to_physical().to_numpy()[index]
    comma[dotted] = np.nan
    if (conventions.decimal or conventions.usual_decimal) != "." or (
        np.isnan(point) & ~np.isnan(comma)
    ).any():
        either = dotted & cells.str.contains(_EITHER).fill_null(False).to_numpy()
        comma[either] = np.round(point[either] * 1000)
    parts: list[NDArray] = [point, comma, blank, unit, attached, limit, no_answer]
    return _Readings(units, *(part.reshape(columns, -1) for part in parts))


def _read_unusual(cells: pl.Series) -> pl.DataFrame:
    text = pl.col("text").str.replace(_FOOTNOTE, "${1}${2}").str.normalize("NFKC")
    lowered = pl.col("text").str.to_lowercase()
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

    limits = [
        *(pl.when(lowered.str.contains(f"^(?:{words})$")).then(int(of)) for of, words in LIMIT_WORDS.items()),
        pl.when(pl.col("below") != "").then(int(Limit.BELOW)),
        pl.when(pl.col("above") != "").then(int(Limit.ABOVE)),
        pl.when(pl.col("after") == "+").then(int(Limit.OR_MORE)),
    ]
    return (
        cells.to_frame("text")
        .with_columns(parts=text.str.replace_many(plain_marks).str.extract_groups(_PARTS))
        .unnest("parts")
        .fill_null("")
        .select(
            point=value(".", ","),
            comma=value(",", "."),
            blank=lowered.is_in(MISSING_AMONG_NUMBERS),
            unit=(pl.col("currency") + pl.col("unit")).str.strip_chars(),
            attached=pl.col("unit").str.contains("^[A-Za-z]"),
            limit=pl.coalesce(*limits, int(Limit.NONE)),
            no_answer=lowered.str.contains(f"^(?:{NO_ANSWER})$"),
        )
    )


def _keep_one_unit(read: _Readings, column: int) -> str:
    """Return the flags or the unit. Cells in another unit, as grams among kilograms, lose their values."""
    unit, numbers = read.unit[column], read.numbers(column)
    counts = Counter(unit[numbers == numbers].tolist())
    flags = [code for code in sorted(counts) if _FLAG(read.units[code])]
    # With no bare number beside them, only small letters that vary are flags: 12.5 N and 3.1 S are not.
    varied = len(flags) > 1 and all(read.units[code].islower() for code in flags)
    prevail = 2 * sum(counts[code] for code in (0, *flags)) > counts.total()
    # Against whole numbers, letters make labels: family 136A is not family 136.
    labelled = read.attached[column].any() and not (numbers > np.floor(numbers)).any()
    if (
        flags
        and prevail
        and (0 in counts or varied)
        and not labelled
        and is_measurement(numbers[numbers == numbers])
    ):
        read.erase(column, (unit != 0) & ~np.isin(unit, flags))
        return listing([read.units[code] for code in flags])
    # A lone letter against the digits, as in 3B, is more often a label than a unit.
    lone = [code for code in counts if len(read.units[code]) == 1 and read.units[code] not in "gms"]
    read.erase(column, lettered := read.attached[column] & np.isin(unit, lone))
    counts = Counter(unit[(numbers == numbers) & ~lettered].tolist())
    usual = max(sorted(counts), key=counts.__getitem__, default=0)
    if usual == 0:
        # A sign on a few cells, as atop an account, changes no value. A word, as in 5 million, may.
        usual = next((code for code, _ in counts.most_common() if code and not read.units[code].isalpha()), 0)
        usual = usual if len(read.units[usual]) == 1 else 0
    read.erase(column, (unit != usual) & (unit != 0))
    return repr(read.units[usual]) if usual else ""
