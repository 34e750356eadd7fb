"""The options that say which pairs to score, and what the rows are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

from gsquared.measures.options import require_choice, require_count
from gsquared.messages import InputError, Option
from gsquared.tables.choice import as_list
from gsquared.tables.table import Table

NanPolicy = Literal["omit", "raise"]
On = str | Sequence[str] | None

_DATE = re.compile(r"\d+[-/.:]\d+")


@dataclass(frozen=True)
class Scope:
    """By default, every pair of the table's columns."""

    target: Any = None  # a column's name, or its values
    against: Table | None = None
    groups: Mapping[str, Sequence[str]] | None = None
    metadata: Table | None = None
    missingness: bool = False
    min_nonzero: int | None = None

    def __post_init__(self) -> None:
        require_count("min_nonzero", self.min_nonzero, 0, optional=True)
        if self.target is not None and self.against is not None:
            raise ValueError("Give a target or a second table, not both.")
        if self.groups is not None and not hasattr(self.groups, "items"):
            raise TypeError(
                f"groups must be a dict of names and their columns, or a path, not {self.groups!r:.60}."
            )


@dataclass(frozen=True)
class RowOptions:
    """Each role is the name of a column, a list of names, or the values."""

    strata: Any = None
    nan_policy: NanPolicy = "omit"
    time: Any = None
    subject: Any = None
    independent_rows: bool = False
    lags: int | None = None
    given: Any = None
    on: On = None
    keep_codes: bool = False  # in the roles that hold values, and in a single pair

    def __post_init__(self) -> None:
        require_choice("nan_policy", self.nan_policy, ("omit", "raise"))
        require_count("lags", self.lags, 0, optional=True)
        for name in ("time", "subject", "lags") if self.independent_rows else ():
            if getattr(self, name) is not None:
                raise InputError(
                    Option(name), " contradicts ", Option("independent_rows", True), ". Give one of them."
                )

    @property
    def has_roles(self) -> bool:
        return not (self.strata is None and self.time is None and self.subject is None and self.given is None)

    @property
    def label_columns(self) -> list[Any]:
        """Those named as the time or the subject. They are screened only if they would have been anyway."""
        return [*names_in(self.time), *names_in(self.subject)]


def names_in(argument: Any) -> list[Any]:
    """The columns that an argument names; none if it holds values.

    A list of strings that never repeat holds names, since as labels they would tell nothing. Dates aside.
    """
    if isinstance(argument, str | Integral):
        return [argument]
    listed = as_list(argument) if isinstance(argument, list | tuple) else []
    return (
        listed
        if all(isinstance(name, str) and not _DATE.match(name) for name in listed)
        and len(set(listed)) == len(listed)
        else []
    )
