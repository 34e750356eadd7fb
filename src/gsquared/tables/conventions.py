"""How a file writes its values."""

from dataclasses import dataclass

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
