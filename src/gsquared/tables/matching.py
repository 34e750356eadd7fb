"""Which rows of two tables belong together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from gsquared.messages import InputError, Note, Option, Topic
from gsquared.tables.arrays import Converted
from gsquared.tables.choice import as_list
from gsquared.tables.context import index_levels
from gsquared.tables.identifiers import names_a_time, names_an_id, words
from gsquared.tables.names import advice, listing
from gsquared.tables.table import Kind, Role, Table

Rows = NDArray[np.intp]
# One column from each table.
_Pair = tuple[Converted, Converted]

_NEXT_TO_NONE = 0.1
_MOST_COMPARED = 8
_BY_POSITION = (" To pair the rows as they stand, use ", Option("on", "position"), ".")


@dataclass(frozen=True)
class Match:
    """Row `first_rows[i]` goes with row `second_rows[i]`. Both are None if the rows pair up as they stand."""

    first_rows: Rows | None = None
    second_rows: Rows | None = None
    # The columns that were matched on. They must not be scored.
    first_keys: tuple[str, ...] = ()
    second_keys: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()

    def apply(self, first: Table, second: Table) -> tuple[Table, Table]:
        """Return the tables row for row, with the columns that were matched on moved to their contexts."""
        return (
            _aligned(first, self.first_rows, self.first_keys),
            _aligned(second, self.second_rows, self.second_keys),
        )


_AS_THEY_STAND = Match()


def match_rows(
    first: Table,
    second: Table,
    on: str | Sequence[str] | None,
    first_name: str,
    second_name: str,
    *,
    many_to_one: bool = False,
) -> Match:
    """Pair the rows by a shared ID or by text labels in the index, and otherwise by position.

    Parameters
    ----------
    on : str or list of str, optional
        A column, several columns, "index" or "position". By default it is found from the tables.
    first_name, second_name : str
        What messages call the tables, in mid-sentence.
    many_to_one : bool
        Several rows of the first table may share a row of the second, as visits share a subject.
    """
    names = first_name, second_name
    key = None
    if on is None and not _plainly_aligned(first, second):
        key = _find_key(first, second, names, many_to_one)
    elif on is not None and on != "position":
        key = _Key(_named_pairs(first, second, [str(name) for name in as_list(on)], names))
    if key is not None:
        return _join(key, names, many_to_one, chosen=on is not None)
    if first.rows != second.rows:
        theirs = set(_by_name(second))
        shared = [name for name in _by_name(first) if name in theirs]
        example = "index" if first.index is not None and second.index is not None else "COLUMN"
        raise InputError(
            f"Cannot pair the rows by position: {first_name} has {first.rows:,} rows and {second_name} has "
            f"{second.rows:,}. Make the lengths equal, or say what to match them by with ",
            Option("on", shared[0] if shared else example),
            ".",
        )
    return _AS_THEY_STAND


class _Key:
    """Columns of both tables, with their values numbered alike. A row with a missing value gets -1."""

    def __init__(self, pairs: list[_Pair]) -> None:
        self.pairs = pairs
        codes = np.array([_common_codes(*pair) for pair in pairs])
        joint = codes[0] if len(pairs) == 1 else np.unique(codes, axis=1, return_inverse=True)[1].ravel()
        joint = np.where((codes < 0).any(axis=0), -1, joint)
        self.codes = np.split(joint, [len(pairs[0][0][1])])
        self.counts = [np.bincount(side + 1, minlength=joint.max(initial=0) + 2)[1:] for side in self.codes]
        self.shared = (self.counts[0] > 0) & (self.counts[1] > 0)
        self.identical = np.array_equal(self.codes[0], self.codes[1])
        self.permuted = np.array_equal(self.counts[0], self.counts[1]) and not self.identical
        self.is_text = any(one.labels and other.labels for (one, _), (other, _) in pairs)

    @cached_property
    def overlap(self) -> float:
        """The share of the smaller table's values that the other has too."""
        return int(self.shared.sum()) / max(min(int((counts > 0).sum()) for counts in self.counts), 1)

    def repeating_side(self, many_to_one: bool) -> int | None:
        sides = (1,) if many_to_one else (0, 1)
        return next((side for side in sides if (self.counts[side][self.shared] > 1).any()), None)

    def names(self, side: int) -> tuple[str, ...]:
        return tuple(pair[side][0].name for pair in self.pairs if pair[side][0].role is not Role.INDEX)

    def __str__(self) -> str:
        shown = [listing(names) if names else "the index" for names in (self.names(0), self.names(1))]
        return " and ".join(dict.fromkeys(shown))

    def value(self, side: int, row: int) -> str:
        return ", ".join(_shown(pair[side], row) for pair in self.pairs)


def _plainly_aligned(first: Table, second: Table) -> bool:
    """Spare the search for two arrays, and for two parts of one table."""
    if first.context is None and second.context is None and 1 in (len(first.columns), len(second.columns)):
        return first.index is None or second.index is None or first.index.equals(second.index)
    if first.context is None or second.context is None:
        return False
    labelled = first.context.columns[0].role is Role.INDEX and second.index is not None
    return first.context is second.context or (labelled and first.index.equals(second.index))


def _find_key(first: Table, second: Table, names: tuple[str, str], many_to_one: bool) -> _Key | None:
    """Return the key to join on, or to complain of. None means that position serves."""
    index = _index_pairs(first, second)
    by_index = _Key(index) if index else None
    ids, times, numbers, unlike = _candidates(first, second)
    sure = [_Key([pair]) for pair in ids]
    if by_index and (by_index.is_text or (not by_index.permuted and _is_id_index(index))):
        sure.insert(0, by_index)
    # These count only if they work.
    possible = [_Key([pair]) for pair in unlike + [pair for pair in times if pair[0][0].kind is Kind.DATE]]
    if len(ids + times) > 1:
        possible += [_Key(pairs) for pairs in ([[ids[0], pair] for pair in ids[1:] + times] if ids else [])]
        possible.append(_Key(ids + times))
    for keys, least in (sure, _NEXT_TO_NONE), (possible, 0.5):
        if usable := [
            key for key in keys if key.overlap >= least and key.repeating_side(many_to_one) is None
        ]:
            best = max(usable, key=lambda key: (key.overlap, key.is_text, not key.identical))
            return None if best.identical else best
    if sure:
        return next((key for key in sure if not key.identical), None)
    for key in [by_index] * bool(by_index) + [_Key([pair]) for pair in times + numbers]:
        if key and key.permuted and (key is by_index or key.repeating_side(False) is None):
            raise InputError(
                f"In {names[0]} and {names[1]}, {key} has the same values in another order. "
                "To match the rows by them, use ",
                Option("on", "index" if key is by_index else key.pairs[0][0][0].name),
                ".",
                *_BY_POSITION,
            )
    return None


def _is_id_index(index: list[_Pair]) -> bool:
    return all(names_an_id(column.name) for column, _ in index[0])


def _candidates(first: Table, second: Table) -> tuple[list[_Pair], list[_Pair], list[_Pair], list[_Pair]]:
    """Columns of one name that are IDs, times or row numbers, and text IDs under different names."""
    ours, theirs = _by_name(first), _by_name(second)
    alike = {words(name) or name: name for name in theirs}
    ids, times, numbers = [], [], []
    for name in ours:
        if (other := name if name in theirs else alike.get(words(name))) is None:
            continue
        pair = ours[name], theirs[other]
        if pair[0][0].role is pair[1][0].role is Role.INDEX:
            continue
        if names_an_id(name) or any(map(_is_text_id, pair)):
            ids.append(pair)
        elif pair[0][0].kind is Kind.DATE or names_a_time(name):
            times.append(pair)
        elif pair[0][0].role and pair[1][0].role and not pair[0][0].labels:
            numbers.append(pair)
    text = [
        [one for one in found.values() if _is_text_id(one) or (one[0].labels and names_an_id(one[0].name))][
            :3
        ]
        for found in (ours, theirs)
    ]
    unlike = [(one, other) for one, other in product(*text) if one[0].name != other[0].name]
    return ids[:_MOST_COMPARED], times[:_MOST_COMPARED], numbers[:_MOST_COMPARED], unlike


def _is_text_id(converted: Converted) -> bool:
    return 3 * len(converted[0].labels) > 2 * len(converted[1])


@dataclass(frozen=True)
class _ColumnsByName(Mapping[str, Converted]):
    """Values are fetched when they are wanted, since a sparse table's are then made dense."""

    places: dict[str, tuple[Table, int]]

    def __getitem__(self, name: str) -> Converted:
        table, position = self.places[name]
        return table.columns[position], table.values[position]

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


def _by_name(table: Table, *, every: bool = False) -> Mapping[str, Converted]:
    """The context, and the scored columns that might be keys. A table's only column is its data."""
    found = {}
    if table.context is not None:
        found = {name: (table.context, i) for i, name in enumerate(table.context.names)}
    if every or len(table.columns) > 1:
        head = table.values[:, :20]
        for i in range(len(head)) if every else np.flatnonzero(~(head > np.floor(head)).any(axis=1)).tolist():
            found[table.columns[i].name] = table, i
    return _ColumnsByName(found)


def _index_pairs(first: Table, second: Table) -> list[_Pair]:
    if first.index is None or second.index is None or first.index.nlevels != second.index.nlevels:
        return []
    ours, theirs = index_levels(first.index), index_levels(second.index)
    by_name = {level[0].name: level for level in theirs}
    if len(by_name) == len(theirs) and set(by_name) == {column.name for column, _ in ours}:
        theirs = [by_name[column.name] for column, _ in ours]
    return list(zip(ours, theirs, strict=True)) if len(ours) == len(theirs) else []


def _named_pairs(first: Table, second: Table, on: list[str], names: tuple[str, str]) -> list[_Pair]:
    found = _by_name(first, every=True), _by_name(second, every=True)
    if on == ["index"] and (pairs := _index_pairs(first, second)):
        return pairs
    if not on or (on == ["index"] and not all("index" in columns for columns in found)):
        raise InputError(
            f"There is no index that {names[0]} and {names[1]} share. Name a column with ",
            Option("on", "COLUMN"),
            ".",
        )

    def column(side: int, name: str) -> Converted:
        if name in found[side]:
            return found[side][name]
        if len(on) == 1 and name in found[1 - side]:
            # The same IDs may be an index, or stand under a table's corner cell.
            index = (first, second)[side].index
            labels = [one for one in found[side].values() if one[0].role]
            for one in labels + (index_levels(index) if index is not None and not labels else []):
                if one[0].role is not Role.COUNTER and _Key([(one, found[1 - side][name])]).overlap >= 0.5:
                    return one
        raise ValueError(
            f"There is no column {name!r} in {names[side]} to match the rows by. "
            + advice(name, list(found[side]), "column")
        )

    return [(column(0, name), column(1, name)) for name in on]


def _common_codes(first: Converted, second: Converted) -> Rows:
    """Number the values of both columns alike, end to end. Beside numbers, the label "007" is 7."""
    as_numbers = not (first[0].labels and second[0].labels)
    code_of: dict[object, int] = {}
    sides = []
    for column, values in first, second:
        levels, level_of = np.unique(values, return_inverse=True)
        present = levels[levels == levels].tolist()
        if column.labels:
            labels = [column.labels[int(level)].strip() for level in present]
            keys = list(map(_as_number, labels)) if as_numbers else labels
        else:
            keys = [(int(level) if level.is_integer() else level) + column.offset for level in present]
        sides.append(np.array([*(code_of.setdefault(key, len(code_of)) for key in keys), -1])[level_of])
    return np.concatenate(sides)


def _as_number(label: str) -> object:
    with suppress(ValueError):
        return int(label) if label.isdecimal() else float(label)
    return label


def _shown(converted: Converted, row: int) -> str:
    column, value = converted[0], converted[1][row]
    if value == value and column.labels:
        return column.labels[int(value)]
    if value == value and column.kind is Kind.DATE:
        return str(np.datetime64(int(value + column.offset), "s")).removesuffix("T00:00:00")
    return str(int(value) + column.offset if value.is_integer() else value)


def _join(key: _Key, names: tuple[str, str], many_to_one: bool, *, chosen: bool) -> Match:
    keys = {"first_keys": key.names(0), "second_keys": key.names(1)}
    if key.identical:
        return replace(_AS_THEY_STAND, **keys)  # type: ignore[arg-type]
    remedy = (" Name the columns to match by with ", Option("on", "COLUMN"), ".", *_BY_POSITION)
    if not key.overlap or (key.overlap < _NEXT_TO_NONE and not chosen):
        ours, theirs = (
            listing([key.value(side, row) for row in range(min(2, len(key.codes[side])))]) for side in (0, 1)
        )
        raise InputError(
            f"Cannot match the rows by {key}: {np.count_nonzero(key.shared):,} of the values are in both. "
            f"They start {ours} in {names[0]}, and {theirs} in {names[1]}.",
            *remedy,
        )
    if (side := key.repeating_side(many_to_one)) is not None:
        code = (key.counts[side] * key.shared).argmax()
        value = key.value(side, int((key.codes[side] == code).argmax()))
        raise InputError(
            f"Cannot match the rows by {key}: {value!r} is in {key.counts[side][code]:,} rows "
            f"of {names[side]}.",
            *remedy,
        )
    row_of = np.full(len(key.shared) + 1, -1)
    row_of[key.codes[1]] = np.arange(len(key.codes[1]))
    row_of[-1] = -1
    partners = row_of[key.codes[0]]
    rows = np.flatnonzero(partners >= 0)
    unmatched = len(partners) - len(rows), len(key.codes[1]) - np.count_nonzero(key.shared)
    text = f"Matched {len(rows):,} rows of {names[0]} to {names[1]} by {key}."
    if lost := [f"{count:,} of {name}" for count, name in zip(unmatched, names, strict=True) if count]:
        text += f" Left out the rows with no match: {' and '.join(lost)}."
    note = Note(Topic.DOUBT if key.overlap < 0.5 else Topic.CHANGED, text)
    return Match(rows, partners[rows], **keys, notes=(note,))


def _aligned(table: Table, rows: Rows | None, keys: tuple[str, ...]) -> Table:
    if keys and (scored := [i for i, name in enumerate(table.names) if name in keys]):
        moved = Table(tuple(table.columns[i] for i in scored), table.values[scored])
        if table.context is not None:
            moved = Table(
                table.context.columns + moved.columns, np.vstack([table.context.values, moved.values])
            )
        table = replace(table.take([i for i in range(len(table.columns)) if i not in scored]), context=moved)
    return table if rows is None or np.array_equal(rows, np.arange(table.rows)) else table.take_rows(rows)
