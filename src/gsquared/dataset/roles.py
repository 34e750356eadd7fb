"""Finding the columns that say when each row was taken, and from whom."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from gsquared.dataset.role_names import (
    ANY_TIME,
    DAY,
    names_a_role,
    names_births,
    names_identifiers,
    names_subjects,
    time_unit,
)
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.groups import codes_of
from gsquared.tables.table import Column, Kind

_TIME_KINDS = Kind.DATE, Kind.TIME, Kind.DURATION
_FEWEST_ROWS, _FEWEST_TIMES, _FEWEST_SUBJECTS = 8, 3, 5
_MOST_MISSING = 0.05
_KEYS_THE_ROWS = 0.98  # real panels have a few duplicates
_LEAST_FILL = 0.2  # of a panel's subjects by times. In a sparser one, any column could key the rows by luck
_REGULAR = 0.7  # the share of the gaps that are one step
_LONGEST_GAP = 1000  # steps
_MOST_TRIED = 200
_DAY_SECONDS = 86_400


class Labels(NamedTuple):
    """A column that may label the rows."""

    column: Column
    values: Floats


class Time(NamedTuple):
    names: tuple[str, ...]
    values: Floats  # in increasing order of time, with none missing
    dates: bool = False


def find_roles(
    columns: Sequence[Column], values_at: Callable[[int], Floats], time: Time | None, subject: Labels | None
) -> tuple[Time | None, Labels | None]:
    """Complete what the user has said, from a table's columns."""
    named = [
        Labels(c, values_at(i))
        for i, c in enumerate(columns)
        if c.kind in _TIME_KINDS or names_a_role(c.name)
    ]
    if not (named or time) or len(values_at(0)) < _FEWEST_ROWS:
        return time, subject
    subjects = [subject] if subject else _named_subjects(named)
    times = [time] if time else list(_times(named))
    for each in times:
        if codes_of(each.values).max() + 1 >= _KEYS_THE_ROWS * len(each.values):
            if time or _is_sorted(each.values) or _is_regular(each):
                return each, subject or next(iter(subjects), None)
        elif (keyed := _keyed_with(each, subjects, least_fill=0)) and (time or _orders_subjects(each, keyed)):
            return each, keyed
    for each in times if not subject else ():
        if _is_shared(each) and (keyed := _keyed_with(each, _discrete(columns, values_at), _LEAST_FILL)):
            return each, keyed
    if subjects:
        return time, subjects[0]
    for each in times:
        ordered, regular = _is_sorted(each.values), _is_regular(each)
        if time or ((ordered or regular) if each.dates else (ordered and regular)):
            return each, None
    return None, None


def as_time(parts: Sequence[Labels]) -> Time:
    """One time from a column, or from several that go from coarse to fine, such as a year and a month."""
    names, filled = tuple(part.column.name for part in parts), [_filled(part.values) for part in parts]
    kinds = [part.column.kind for part in parts]
    if len(parts) == 1 or kinds == [Kind.DATE, Kind.TIME]:
        return Time(
            names, np.sum(filled, axis=0) + parts[0].column.offset % (7 * _DAY_SECONDS), kinds[0] is Kind.DATE
        )
    return Time(names, codes_of(*filled).astype(np.float64))


def time_steps(time: Time) -> Ints:
    """Each row's time in steps from the first. Times at no regular steps count as one step apart."""
    distinct, codes = np.unique(time.values, return_inverse=True)
    gaps = _gaps_in_steps(distinct, time.dates)
    if not _fill_their_steps(gaps):
        return codes
    steps = np.append(0, gaps.round().clip(1, _LONGEST_GAP).cumsum()).astype(np.int64)
    return codes if steps[-1] > 4 * len(distinct) + _LONGEST_GAP else steps[codes]


def _times(named: list[Labels]) -> Iterator[Time]:
    """The candidates, likeliest first: each clock column with those finer ones that split its times."""
    units = [(unit, each) for each in named if (unit := _unit(each)) is not None]
    units.sort(key=lambda found: (found[0], found[1].column.kind not in _TIME_KINDS))
    units = units[:8]
    for unit, first in sorted(units, key=lambda found: found[1].column.kind is not Kind.DATE):
        parts, count = [first], len(np.unique(_filled(first.values)))
        for finer_unit, finer in units:
            if finer_unit > unit and count < len(first.values) and finer.column.kind is not Kind.DATE:
                split = len(np.unique(as_time([*parts, finer]).values))
                # A column of measured times would split anything, and only once.
                if split >= 1.5 * count and len(np.unique(finer.values)) <= 0.7 * split:
                    parts, count = [*parts, finer], split
        for length in range(len(parts), 0, -1):
            time = as_time(parts[:length])
            usable = length == 1 or _is_sorted(time.values) or _is_complete_calendar(parts[:length], time)
            if usable and len(np.unique(time.values)) >= _FEWEST_TIMES - 1:
                yield time


def _is_complete_calendar(parts: list[Labels], time: Time) -> bool:
    """Whether every time has equally many rows, as chance would not arrange."""
    sizes = np.unique(time.values, return_counts=True)[1]
    cells = np.prod([len(np.unique(part.values)) for part in parts], dtype=float)
    return bool(np.mean(sizes == np.median(sizes)) >= 0.9 and len(sizes) >= cells / 2)


def _unit(labels: Labels) -> int | None:
    column = labels.column
    if column.kind in (Kind.CATEGORY, Kind.BOOLEAN) or names_births(column.name):
        return None
    unit = {Kind.DATE: DAY, Kind.TIME: ANY_TIME}.get(column.kind, time_unit(column.name))
    return unit if unit is not None and np.mean(~np.isfinite(labels.values)) <= _MOST_MISSING else None


def _named_subjects(named: list[Labels]) -> list[Labels]:
    """Columns that are called like subjects or identifiers, and repeat."""
    found = [each for each in named if names_subjects(each.column.name)]
    found += [
        each for each in named if names_identifiers(each.column.name) and not names_subjects(each.column.name)
    ]

    def repeats(labels: Labels) -> bool:
        present = labels.values[~np.isnan(labels.values)]
        levels = np.unique(present)
        whole = bool((levels == levels.round()).all())
        # A count of children or students is no label: its commonest value fills much of the table.
        even = len(levels) and np.unique(present, return_counts=True)[1].max() <= max(0.3 * len(present), 2)
        return bool(whole and even and _FEWEST_SUBJECTS <= len(levels) <= 0.95 * len(present))

    return list(filter(repeats, found))


def _discrete(columns: Sequence[Column], values_at: Callable[[int], Floats]) -> Iterator[Labels]:
    """Text first, since a panel's subjects are likelier to be named than numbered."""
    by_kind = sorted(range(len(columns)), key=lambda i: columns[i].kind is Kind.NUMBER)
    candidates = (Labels(columns[i], values_at(i)) for i in by_kind if columns[i].kind not in _TIME_KINDS)
    return (
        each
        for each in islice(candidates, _MOST_TRIED)
        if (each.values[:100] == each.values[:100].round()).all() and time_unit(each.column.name) is None
    )


def _keyed_with(time: Time, candidates: Iterable[Labels], least_fill: float) -> Labels | None:
    """The candidate with the fewest levels that, together with the time, tells the rows apart."""
    when, best, fewest = codes_of(time.values), None, np.inf
    n_rows, n_times = len(when), int(when.max()) + 1
    for each in candidates:
        who = codes_of(each.values)
        levels = int(who.max()) + 1
        possible = _KEYS_THE_ROWS * n_rows <= levels * n_times and levels * n_times * least_fill <= n_rows
        if possible and 1 < levels < fewest and (not least_fill or levels <= 0.55 * n_rows):
            distinct = len(np.unique(who * n_times + when))
            if distinct >= _KEYS_THE_ROWS * n_rows:
                best, fewest = each, levels
    return best


def _is_shared(time: Time) -> bool:
    return len(np.unique(time.values)) <= 0.55 * len(time.values)


def _orders_subjects(time: Time, subject: Labels) -> bool:
    """A response time also differs between a subject's rows, but it is neither shared nor in order."""
    order = subject.values.argsort(kind="stable")
    same = np.diff(subject.values[order]) == 0
    return time.dates or _is_shared(time) or bool(np.mean(np.diff(time.values[order])[same] > 0) > 0.9)


def _filled(values: Floats) -> Floats:
    """A row with no time takes that of the row above."""
    known = np.isfinite(values)
    if known.all():
        return values
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))]


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_regular(time: Time) -> bool:
    distinct = np.unique(time.values)
    return len(distinct) >= _FEWEST_TIMES and _fill_their_steps(_gaps_in_steps(distinct, time.dates))


def _gaps_in_steps(distinct: Floats, dates: bool) -> Floats:
    gaps = np.diff(distinct)
    if dates and len(gaps) > 10 and np.median(gaps) == _DAY_SECONDS:
        days = (distinct // _DAY_SECONDS).astype("datetime64[D]")
        if np.is_busday(days).all():
            return np.busday_count(days[:-1], days[1:]).astype(np.float64)
    return gaps / np.median(gaps) if len(gaps) else gaps


def _fill_their_steps(gaps: Floats) -> bool:
    """Months differ in length, and rounded times in their last digit, so a step may be off by an eighth."""
    return bool(len(gaps) and np.mean(np.abs(gaps - 1) <= 0.125) >= _REGULAR)
