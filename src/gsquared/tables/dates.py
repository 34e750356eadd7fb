"""Text as dates, times and durations."""

import datetime as dt
import re

import polars as pl

from gsquared.messages import InputError, Note, Topic
from gsquared.tables.conventions import MISSING_AMONG_NUMBERS, Conventions, WordsLeftOut, reading_option
from gsquared.tables.table import Kind

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBER = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, None)
}
_MONTH = "(?i:" + "|".join(_MONTH_NUMBER) + ")"
_DAY = (
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
    r"|[0-9]{1,2}(?:[-/]|\. ?)[0-9]{1,2}(?:[-/]|\. ?)[0-9]{4}"
    r"|[0-9]{1,2}[-/][0-9]{1,2}[-/][0-9]{2}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}"
    rf"|[0-9]{{1,4}}(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/., ]*[0-9]{{2,4}}"
    rf"|{_MONTH}[-/. ]+(?:[0-9]{{1,2}}(?:st|nd|rd|th)?[-/, ]+)?[0-9]{{4}}"
    r"|[12][0-9]{3}(?:[-/M](?:0[1-9]|1[0-2])|[- ]?Q[1-4])|[01]?[0-9]/[12][0-9]{3}"
)
_CLOCK = (
    r"(?:(?<days>[0-9]{1,5}) days?,? )?(?<hours>[0-9]{1,5})[:.](?<minutes>[0-5][0-9])"
    r"(?:[:.](?<seconds>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)?\s?(?<half>(?i:[ap])\.?(?i:m)\.?)?"
)
_ZONE = r" ?(?:Z|UTC|GMT|(?<east>[+-])(?<zone_hours>[0-9]{2}):?(?<zone_minutes>[0-9]{2})?)"
DATE_PATTERN = rf"^(?:{_DAY})(?:[T, ]+[0-9].*)?$"
TIME_PATTERN = (
    r"^(?:[0-9]+ days?,? )?[0-9]+(?::[0-9]{2}[0-9:.,]*|\.[0-9]{2}\.[0-9]{2})(?:\s?[AaPp]\.?[Mm]\.?)?$"
)
_ORDER_NAMES = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}
_NANOSECONDS_A_DAY = 86_400 * 10**9


def parse_moments(
    text: pl.Series, conventions: Conventions, notes: list[Note], declared: object = None
) -> pl.Series | None:
    """Return a stripped text column as dates, times or durations, or None if it holds none of them."""
    if declared in (None, Kind.DATE) and (quick := _read_iso(text)) is not None:
        return quick
    text = text.set(text.str.to_lowercase().is_in(MISSING_AMONG_NUMBERS).fill_null(False), None)
    clock = None if declared is Kind.DATE else _read_clock(text, declared is Kind.DURATION)
    remarks: list[Note] = []
    parsed = (
        None if declared in (Kind.TIME, Kind.DURATION) else _read_dates(text, conventions, remarks, declared)
    )
    # 10.03.04 is a date unless more of the column can be read as times.
    if parsed is None or (clock is not None and clock.count() > parsed.count()):
        parsed, remarks = clock, []
    if parsed is None or not parsed.count() or (not declared and parsed.count() < 0.75 * text.count()):
        return None
    notes += remarks
    if len(words := text.filter(parsed.is_null()).drop_nulls()):
        notes.append(
            WordsLeftOut(text.name, words.unique(maintain_order=True).to_list(), len(words), "dates or times")
        )
    return parsed.alias(text.name)


def _read_iso(text: pl.Series) -> pl.Series | None:
    """Read the commonest forms at Polars' own speed."""
    found = re.fullmatch(
        r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(\.\d{1,6})?)?", str(text.drop_nulls().first())
    )
    if not found:
        return None
    if found[1]:
        parsed = text.str.to_datetime(f"%Y-%m-%d{found[1]}%H:%M:%S{'%.f' if found[2] else ''}", strict=False)
    else:
        parsed = text.str.to_date("%Y-%m-%d", strict=False)
    return parsed if parsed.null_count() == text.null_count() else None


def _whole(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)


def _clock_nanoseconds() -> pl.Expr:
    afternoon = pl.col("half").str.to_lowercase().str.starts_with("p").cast(pl.Int64)
    hours = (_whole("hours") % 12 + 12 * afternoon).fill_null(_whole("hours")) + 24 * _whole("days")
    fraction = pl.col("fraction").str.pad_end(9, "0").str.head(9).cast(pl.Int64).fill_null(0)
    return ((hours * 60 + _whole("minutes")) * 60 + _whole("seconds")) * 10**9 + fraction


def _read_clock(text: pl.Series, is_duration: bool) -> pl.Series:
    # A stopwatch shows minutes, seconds and a fraction.
    stopwatch = r"^([0-5]?[0-9]:[0-5][0-9][.,][0-9]+)$"
    if text.str.contains(stopwatch).any():
        text = text.str.replace(r"^([0-9]:[0-9]{2}[.,0-9]*)$", "0${1}").str.replace(
            r"^([0-9]{2}:[.,0-9]+)$", "0:${1}"
        )
        is_duration = True
    parts = text.str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    ticks = parts.select(pl.when(pl.col("hours").is_not_null()).then(_clock_nanoseconds())).to_series()
    is_duration = is_duration or parts["days"].count() > 0 or (ticks >= _NANOSECONDS_A_DAY).any()
    return ticks.cast(pl.Duration("ns") if is_duration else pl.Time)


def _read_dates(
    text: pl.Series, conventions: Conventions, notes: list[Note], declared: object
) -> pl.Series | None:
    day = _DAY + "|[0-9]{8}|[0-9]{4}" * bool(declared)
    parts = text.str.extract_groups(f"^(?<day>{day})(?:[T, ]+{_CLOCK}(?:{_ZONE})?)?$").struct.unnest()
    written = parts["day"].drop_nulls().unique().sort().to_list()
    if not written:
        return None
    days = parts["day"].replace_strict(
        written, _read_days(written, text.name, conventions, notes), return_dtype=pl.Date
    )
    if not parts["hours"].count():
        return days
    ahead = (_whole("zone_hours") * 60 + _whole("zone_minutes")) * pl.when(pl.col("east") == "-").then(
        -1
    ).otherwise(1)
    ticks = parts.select(_clock_nanoseconds() - ahead * 60 * 10**9).to_series()
    # Nanoseconds reach only some 290 years from 1970.
    if (ticks % 1000 != 0).any() and days.dt.year().is_between(1678, 2260).all():
        return days.cast(pl.Datetime("ns")) + ticks.cast(pl.Duration("ns"))
    return days.cast(pl.Datetime("us")) + (ticks // 1000).cast(pl.Duration("us"))


def _read_days(
    written: list[str], name: str, conventions: Conventions, notes: list[Note]
) -> list[dt.date | None]:
    """Read each distinct date in the one order of day, month and year that suits most of them."""
    if conventions.date_order:
        return [_read_day(day, conventions.date_order) for day in written]
    open_to_doubt = [day for day in written if re.fullmatch(r"\d\d?\W+\d\d?\W+\d+", day)]
    orders = ["dmy", "mdy"]
    if all(re.fullmatch(r"\d\d-\d\d-\d\d", day) for day in open_to_doubt):
        orders.append("ymd")
    readings = {
        order: [_read_day(day, order) for day in written]
        for order in orders
        if open_to_doubt or order == "dmy"
    }
    fewest = min(days.count(None) for days in readings.values())
    best, *others = (order for order, days in readings.items() if days.count(None) == fewest)
    # Where dates are written with points, the day comes first.
    if not all("." in day for day in open_to_doubt):
        for other in others:
            for day, one, another in zip(written, readings[best], readings[other], strict=True):
                if one != another:
                    raise InputError(
                        f"In the column {name!r}, the date {day!r} could be {one} or {another}. "
                        "Say which with ",
                        reading_option("date_order", best),
                        " or ",
                        reading_option("date_order", other),
                        ".",
                    )
    if open_to_doubt:
        notes.append(Note(Topic.GUESSED, f"Read the dates in {name!r} as {_ORDER_NAMES[best]}."))
    return readings[best]


def _read_day(written: str, order: str) -> dt.date | None:
    numbers = re.findall(r"\d+", written)
    named = [_MONTH_NUMBER[word] for word in re.findall("[a-z]+", written.lower()) if word in _MONTH_NUMBER]
    if len(numbers[0]) == 8:
        numbers = [written[:4], written[4:6], written[6:]]
    if "Q" in written:
        numbers[1] = str(3 * int(numbers[1]) - 2)
    if len(numbers[0]) == 4:
        order = "ymd"
    elif named or len(numbers) == 2:
        order = "my" if not named else "dmy"
    fields = dict(zip(order.replace("m", "") if named else order, numbers, strict=False))
    year = int(fields["y"])
    if len(fields["y"]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        return dt.date(year, named[0] if named else int(fields.get("m", 1)), int(fields.get("d", 1)))
    except ValueError:
        return None
