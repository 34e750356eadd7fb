"""From the tables that a call names to its dataset. Python and the command line both come through here."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from gsquared.api.groups import read_groups
from gsquared.dataset.building import positions_of, table_dataset
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.options import On, RowOptions, Scope, names_in
from gsquared.io.reading import as_table, load_table
from gsquared.tables.choice import Missing, Names, Types, as_list
from gsquared.tables.table import Table

# How the table's cells are spelt holds for its metadata too. How they are laid out does not.
_SPELLING = "decimal", "date_order", "encoding"


@dataclass(frozen=True)
class ColumnOptions:
    columns: Names | None = None
    exclude: Names | None = None
    types: Types | None = None
    missing: Missing | None = None
    keep_codes: bool = False
    layer: str | None = None
    min_nonzero: int | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)  # options of `read_table`, for files

    def load(self, source: Any, keep: Names = (), keys: Names = (), aside: Names = ()) -> Table:
        read: Callable[..., Table] = partial(load_table, **self.reading) if self.reading else as_table
        return read(
            source,
            columns=self.columns,
            exclude=self.exclude,
            types=self.types,
            missing=self.missing,
            keep_codes=self.keep_codes,
            keep=keep,
            keys=keys,
            aside=aside,
            layer=self.layer,
        )

    def about(self, wanted: Callable[[Any], bool]) -> "ColumnOptions":
        """With only those types and codes whose columns are wanted. Codes for every column always stay."""
        types, missing = (
            {name: value for name, value in given.items() if name == "*" or wanted(name)}
            if isinstance(given, Mapping)
            else given
            for given in (self.types, self.missing)
        )
        return replace(self, types=types, missing=missing)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Sources:
    """Each table is a frame, a dict of columns, a dense or sparse array, AnnData or a path."""

    table: Any
    target: Any = None
    against: Any = None
    groups: Any = None
    metadata: Any = None
    missingness: bool = False

    @property
    def files(self) -> tuple[Any, ...]:
        return self.table, self.against, self.groups, self.metadata


def load_dataset(sources: Sources, rows: RowOptions, choice: ColumnOptions) -> Dataset:
    keys, metadata = _key_names(rows.on), None
    scored, labels = (
        [*names_in(sources.target), *names_in(rows.strata), *names_in(rows.given)],
        rows.label_columns,
    )
    other = replace(choice.about(lambda name: False), columns=None, exclude=None, types=None, layer=None)
    if sources.metadata is not None:
        spelling = {name: choice.reading[name] for name in _SPELLING if name in choice.reading}
        metadata = replace(other, reading=spelling).load(sources.metadata, keys=keys)
        in_metadata = partial(_has, [*metadata.names, *(name for name, _ in metadata.skipped)])
        named = [name for name in scored + labels if in_metadata(name)]
        own = replace(choice.about(in_metadata), columns=None, exclude=None, layer=None, reading=spelling)
        if metadata.skipped or own.types or own.missing != other.missing:
            metadata = own.load(
                sources.metadata, keep=[name for name in named if name not in keys], keys=keys
            )
        choice = choice.about(lambda name: not in_metadata(name))
        scored, labels = ([name for name in names if name not in named] for names in (scored, labels))
    table = choice.load(sources.table, scored, keys, labels)
    against = None if sources.against is None else other.load(sources.against, keys=keys)
    groups = read_groups(sources.groups) if isinstance(sources.groups, str | os.PathLike) else sources.groups
    scope = Scope(sources.target, against, groups, metadata, sources.missingness, choice.min_nonzero)
    return table_dataset(table, scope, rows)


def _key_names(on: On) -> list[str]:
    return [] if on in ("index", "position") else as_list(on)


def _has(names: list[str], name: Any) -> bool:
    with suppress(ValueError):
        return isinstance(name, str) and bool(positions_of([name], names))
    return False
