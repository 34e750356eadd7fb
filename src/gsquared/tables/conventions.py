"""How a file writes its values."""

from dataclasses import dataclass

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
    return cell.lower() in MISSING_AMONG_NUMBERS


class Loss(str):
    """A note that something in the file was left out."""


def stray_note(name: str, words: list[str], count: int, what: str) -> Loss:
    return Loss(
        f"{name!r} holds {what}, so {count:,} other {'cell was' if count == 1 else 'cells were'} read as "
        f"missing: {listing(words)}. To keep them, make the column a category."
    )
