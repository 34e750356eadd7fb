"""Numbers that stand for "missing": conventional values, piled up and cut off from the rest."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from gsquared.messages import InputError, Note, Option, Topic
from gsquared.tables.choice import Choice
from gsquared.tables.identifiers import names_an_id, words
from gsquared.tables.names import listing
from gsquared.tables.storage import extremes
from gsquared.tables.table import Kind, Table

Floats = NDArray[np.float64]

_NINES = [10.0**digits - 1 for digits in range(1, 11)]
_DECIMAL_NINES = [round(nines + rest, 3) for nines in _NINES[:6] for rest in (0.9, 0.99, 0.999)]
_FILL_VALUES = [32767, 65535, 2**31 - 1, 1e20, 1e30, 1e35, 1e36, 9.96921e36, 1e38, 3.4028235e38]
# Surveys count down from the nines, or repeat another digit, to give the reason.
_REASONS = [7, 8, *(nines - less for nines in _NINES[1:] for less in (1, 2, 3, 4))]
_REASONS += [nines / 9 * digit for nines in _NINES[1:] for digit in (6, 7, 8)]
_ONLY_NEGATIVE = [1, 2, 3, 4, 5, 6, 100, 200, 1000, 999.25, 6999, 7999, 2**15, 2**31]


def _with_float32(codes: list[float]) -> frozenset[float]:
    rounded = (float(np.float32(code)) for code in codes)
    return frozenset([*codes, *(code for code in rounded if code % 1 or code > 1e19)])


_PLAINEST = _with_float32([*_NINES, *_DECIMAL_NINES, *_FILL_VALUES, 999.25, 2**15, 2**31])
_HIGH = _with_float32([*_NINES, *_DECIMAL_NINES, *_FILL_VALUES, *_REASONS])
_LOW = frozenset(-code for code in _HIGH | _with_float32(_ONLY_NEGATIVE))
_BY_CHANCE = 0.01
_TWO_DIGIT_YEAR = re.compile(r"\b(year|yr|yy)$")


class _Evidence(IntEnum):
    """What a column alone shows."""

    SLIGHT = 1  # a code if other columns prove that it is one
    FAIR = 2  # a code if other columns suggest the same
    PUZZLING = 3  # as FAIR, but too much to pass over if they do not
    STRONG = 4


@dataclass(frozen=True)
class _Suspect:
    name: str
    codes: tuple[float, ...]
    evidence: _Evidence
    rows: NDArray[np.bool_]
    rest: tuple[float, float]

    @property
    def is_doubtful(self) -> bool:
        plainest = not _PLAINEST.isdisjoint(map(abs, self.codes))
        return self.evidence >= (_Evidence.FAIR if plainest else _Evidence.PUZZLING)


def may_hold_codes(low: Floats, high: Floats) -> list[int]:
    """The positions of the columns whose least or greatest value is conventional."""
    ends = zip(low.tolist(), high.tolist(), strict=True)
    return [i for i, (least, most) in enumerate(ends) if least in _LOW or most in _HIGH or most == np.inf]


def ends_in_a_code(values: Floats) -> bool:
    """The same for one column, in about a microsecond if it is short."""
    if not values.size:
        return False
    most = values.item(values.argmax())
    if most != most:
        return np.fmax.reduce(values) in _HIGH or np.fmin.reduce(values) in _LOW
    least = values.item(values.argmin())
    if most not in _HIGH and least not in _LOW:
        return False
    # Scales and counts often end in -1, 8 or 9, with no gap before it.
    seen = set(values[:100].tolist())
    high = most in _HIGH and not (most < 10 and seen.issuperset(range(6, int(most))))
    return high or (least in _LOW and not (least >= -2 and 0 in seen))


def drop_codes(table: Table, choice: Choice | None = None) -> Table:
    """Make the codes missing, in place. With no `choice`, the columns are a part of some unseen table."""
    numeric = [column.kind is Kind.NUMBER and not column.offset for column in table.columns]
    suspects = {table.columns[i].name: i for i in may_hold_codes(*extremes(table.values)) if numeric[i]}
    found, notes = find_codes(((name, table.values[i]) for name, i in suspects.items()), sum(numeric), choice)
    for name, codes in found.items():
        values = table.values[suspects[name]]
        table.values[suspects[name]] = np.where(np.isin(values, codes), np.nan, values)
    return replace(table, notes=(*table.notes, *notes)) if notes else table


def find_codes(
    columns: Iterable[tuple[str, Floats]], width: int, choice: Choice | None
) -> tuple[dict[str, list[float]], list[Note]]:
    """Return each column's codes, and notes. `columns` are those of `width` that may hold any.

    Columns that are not wanted count as evidence, but get no note and raise no error.
    """
    suspects = [suspect for name, values in columns for suspect in _suspects(name, values)]
    by_code = defaultdict(list)
    for suspect in suspects:
        for code in suspect.codes:
            by_code[code].append(suspect)
    proven = {code for code, alike in by_code.items() if _is_proven(alike, width)}
    found: dict[str, list[float]] = defaultdict(list)
    doubtful: list[_Suspect] = []
    uses_codes = sum(suspect.evidence is _Evidence.STRONG for suspect in suspects) > width * _BY_CHANCE
    # From the inside out: whatever lies beyond a code, found or declared, is one too.
    for suspect in reversed(suspects):
        if choice and choice.types.get(suspect.name, Kind.NUMBER) is not Kind.NUMBER:
            continue
        if (
            suspect.evidence is _Evidence.STRONG
            or (uses_codes and suspect.is_doubtful)
            or proven.intersection(suspect.codes)
            or any(suspect.codes[0] / code > 1 for code in found.get(suspect.name, ()))
            or (choice is not None and _declares(choice, suspect))
        ):
            found[suspect.name] += suspect.codes
        elif suspect.is_doubtful and (choice is None or suspect.name in choice.wanted):
            doubtful.insert(0, suspect)
    # Among hundreds of columns, a few will look odd by chance.
    doubtful = doubtful if len(doubtful) >= width * _BY_CHANCE else []
    puzzling = [suspect for suspect in doubtful if suspect.evidence is _Evidence.PUZZLING]
    if choice and puzzling:
        raise _question(puzzling[0])
    wanted = {
        name: codes for name, codes in reversed(found.items()) if choice is None or name in choice.wanted
    }
    return dict(found), _notes(wanted, doubtful if choice else puzzling, choice is not None)


def code_numbers(codes: Iterable[str]) -> list[float]:
    """Return those of the declared codes that are numbers."""
    return [
        float(code.replace(",", "."))
        for code in codes
        if re.fullmatch(r"[+-]?(\d+([.,]\d*)?([eE][+-]?\d+)?|inf)", code)
    ]


def _declares(choice: Choice, suspect: _Suspect) -> bool:
    declared = code_numbers(choice.missing.get(suspect.name, ()))
    return any(abs(code - other) <= 2 for code in suspect.codes for other in declared)


def _suspects(name: str, values: Floats) -> list[_Suspect]:
    """Peel groups of conventional values from each end of a column, for as long as they stand apart."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    found = []
    # Codes at one end can hide those at the other.
    for sign, conventional in (-1, _LOW), (1, _HIGH), (-1, _LOW):
        size = 1
        while size <= len(levels) - 2 and levels[::sign][-size] in conventional:
            outward, tally = sign * levels[::sign], counts[::sign]
            if evidence := _weigh(outward[:-size], tally[:-size], outward[-size:], tally[-size:], sign):
                codes = tuple(sorted(levels[::sign][-size:].tolist()))
                levels, counts = levels[::sign][:-size][::sign], tally[:-size][::sign]
                found.append(_Suspect(name, codes, evidence, np.isin(values, codes), (levels[0], levels[-1])))
                size = 0
            size += 1
    if found and (names_an_id(name) or _TWO_DIGIT_YEAR.search(words(name))):
        # Subject 99 and the year 99 are real.
        return [suspect for suspect in found if not 0 < suspect.codes[0] < 100]
    return found


def _weigh(rest: Floats, rest_counts: NDArray, codes: Floats, counts: NDArray, sign: int) -> _Evidence | None:
    """Judge `codes`, which lie above `rest`. Both are sorted, and were multiplied by `sign`."""
    with np.errstate(over="ignore"):
        gap, spread, widest = (
            float(codes[0] - rest[-1]),
            float(rest[-1] - rest[0]),
            float(np.diff(rest).max()),
        )
    pile, others = int(counts.max()), int(rest_counts.sum())
    wrong_sign = sign < 0 and rest[-1] <= 0
    apart = gap > 1.5 * widest and (sign < 0 or codes[0] > 1.05 * rest[-1])
    far = gap > spread and codes[0] > max(1.5 * rest[-1], 9)
    if not (apart or (wrong_sign and len(rest) > 5)):
        return None
    plainest = codes[-1] in _PLAINEST
    # In a long tail, such as that of counts, a far value is no surprise.
    long_tail = 2 * rest_counts[rest > rest[0] + spread / 10].sum() < others and len(rest) > 2
    mostly_zero = 2 * rest_counts[rest == 0].sum() > others
    if wrong_sign and not apart and codes[0] < 7 and pile < 5 + 3 * rest_counts[-3:].max():
        # -1 and -2 may just as well be the tail of the values.
        return _Evidence.SLIGHT
    if (
        wrong_sign
        and codes[-1] >= 9
        and pile >= (1 if plainest and codes[-1] >= 999 else 3 if codes[0] > 9 else 5)
    ):
        return _Evidence.STRONG
    if (
        wrong_sign
        and gap > 3 * widest
        and len(rest) > 10
        and pile >= (1 if plainest and codes[-1] >= 99 else 3)
    ):
        return _Evidence.STRONG
    if far and pile >= (5 if long_tail or mostly_zero else 2 if plainest else 3) and others >= 5:
        return _Evidence.STRONG
    if far and plainest and codes[-1] >= 999 and gap > 3 * spread and others >= 10:
        return _Evidence.STRONG if codes[-1] > 1e6 or not (long_tail or mostly_zero) else _Evidence.SLIGHT
    if pile < (3 if gap > 2.5 * widest else 6):
        return _Evidence.SLIGHT if far or wrong_sign or gap > 2.5 * widest else None
    # Engines have 4, 6 or 8 cylinders, so a 7 or an 8 alone raises no question.
    odd = apart and (plainest or (wrong_sign and rest[-1] < 0 and len(rest) > 3))
    return (
        _Evidence.PUZZLING
        if odd and pile >= max(5 if gap > 2.5 * widest else 10, others / 100) and len(rest) > 2
        else _Evidence.FAIR
    )


def _is_proven(alike: list[_Suspect], width: int) -> bool:
    """Whether the columns that hold a value show between them that it is a code."""
    fair = [suspect for suspect in alike if suspect.evidence >= _Evidence.FAIR]
    if len(fair) < width * _BY_CHANCE:
        return False
    if len(fair) >= 3 or any(suspect.evidence is _Evidence.STRONG for suspect in fair):
        return True
    return len(fair) == 2 and (
        _Evidence.PUZZLING in (fair[0].evidence, fair[1].evidence)
        or np.corrcoef(fair[0].rows, fair[1].rows)[0, 1] > 0.5
    )


def _spelt(codes: Iterable[float]) -> str:
    return ", ".join(f"{code:.7g}" if code % 1 or abs(code) > 1e19 else f"{code:.0f}" for code in codes)


def _declaration(suspect: _Suspect) -> Option:
    code = max(suspect.codes, key=abs)
    return Option("missing", {suspect.name: [code if code % 1 else int(code)]})


def _question(suspect: _Suspect) -> InputError:
    return InputError(
        f"{suspect.name!r} runs from {suspect.rest[0]:.6g} to {suspect.rest[1]:.6g}, but holds "
        f"{_spelt(suspect.codes)} in {suspect.rows.sum():,} rows. If that means missing, use ",
        _declaration(suspect),
        ". If it is a real value, use ",
        Option("keep_codes", True),
        ".",
    )


def _notes(found: Mapping[str, list[float]], doubtful: list[_Suspect], can_declare: bool) -> list[Note]:
    notes = []
    if found:
        names = defaultdict(list)
        for name, codes in found.items():
            names[_spelt(sorted(codes))].append(name)
        said = [f"{codes} in {listing(alike)}" for codes, alike in names.items()]
        more = f"; and {len(said) - 6:,} more sets of codes" * (len(said) > 6)
        text = f"Took for missing: {'; '.join(said[:6])}{more}. To keep such codes, use "
        notes.append(Note(Topic.CHANGED, text, Option("keep_codes", True), "."))
    for suspect in doubtful[:3]:
        text = f"Kept {_spelt(suspect.codes)} in {suspect.name!r}. If it is a code for missing, "
        remedy = ("use ", _declaration(suspect)) if can_declare else ("replace it with NaN",)
        notes.append(Note(Topic.DOUBT, text, *remedy, "."))
    return notes
