"""How a file writes its values."""

import re
from dataclasses import dataclass

from gsquared.messages import Note, Option, Topic
from gsquared.tables.censoring import LIMIT_WORDS, Limit
from gsquared.tables.names import listing

# Missing in any column of a file, as spelt here.
MISSING_WORDS = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?"}
    | {"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# Missing among numbers and dates, in any case. Among labels they may be levels.
MISSING_AMONG_NUMBERS = frozenset(
    {word.lower() for word in MISSING_WORDS}
    | {"none", "nil", "missing", "unknown", "n.a.", "n.a", "n/d", "-nan", "(blank)", "(null)"}
    | {".", "..", "...", ":", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "\N{HORIZONTAL ELLIPSIS}"}
)
# A reason for having no number, in lower case. It may also be a mark with a flag, as in ".a" and ": c".
_REASON = (
    r"refus(?:ed|al)|declined|skipped|do(?:n.?t| not) know|dk|not sure|no (?:answer|response|data|opinion)"
    r"|not (?:applicable|available|asked|answered|stated|reported|recorded|measured|known|ascertained)"
    r"|inapplicable|prefer not to (?:say|answer)|suppressed|withheld|(?:system )?missing(?: [a-z]+){0,3}"
)
NO_ANSWER = rf"(?:{_REASON})(?: ?(?:/|,| or) ?(?:{_REASON}|n/?a))*|[:.]+ ?[a-z_]{{1,3}}|\((?:[a-z]|na)\)"
# "T" is trace among numbers, but above them it is a name.
_NO_NUMBER = re.compile("|".join([NO_ANSWER, *(LIMIT_WORDS[of] for of in LIMIT_WORDS if of != Limit.TRACE)]))


@dataclass(frozen=True)
class Conventions:
    """What is known before the cells are read. None leaves it to the cells to show."""

    decimal: str | None = None
    date_order: str | None = None
    # The decimal mark to assume if no cell settles it.
    usual_decimal: str | None = "."

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise ValueError(f"The date order must be 'dmy', 'mdy' or 'ymd', not {self.date_order!r}.")


# Looks like a number, a date or a time. Loose on purpose: it only tells values from words.
VALUE_PATTERN = (
    r"^(?:\W{0,4}|[A-Z]{1,3}[$ ]-?)\d[\d\W]*(?:[eET][\d\W]+)?(?:[^\d_]{1,8})?$"
    r"|^(?:\d\d?\w{0,2}\W+)?[A-Za-z]{3,9}\W+\d\d?(?:\W+\d\d|\W*\d{2})(?:[\d\W]|[AaPp][Mm])*$"
    r"|^\d\d?\W[A-Za-z]{3}\W\d\d$|^[+-]?(?:inf|Inf|Infinity)$"
)


def is_missing(cell: str) -> bool:
    """Whether a cell is one that stands in for a number."""
    lowered = cell.lower()
    # "(S)" is a suppressed value among numbers, but above them it is a unit.
    return lowered in MISSING_AMONG_NUMBERS or (cell[0] != "(" and bool(_NO_NUMBER.fullmatch(lowered)))


def reading_option(name: str, value: object = None) -> Option:
    return Option(name, value, function="read_table")


class WordsLeftOut(Note):
    """The note that words among a column's values were read as missing."""

    column: str

    def __init__(self, name: str, words: list[str], count: int, what: str) -> None:
        super().__init__(
            Topic.CHANGED,
            f"{name!r} holds {what}, so {count:,} other {'cell was' if count == 1 else 'cells were'} read as "
            f"missing: {listing(words)}. To keep them, make the column a category.",
        )
        object.__setattr__(self, "column", name)
