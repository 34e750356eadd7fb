"""Which columns the user asked for, and what they said about them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gsquared.tables.names import CommaList, locate, matching, split_names
from gsquared.tables.table import Kind

Names = str | int | Iterable[str | int]
# A kind, or the labels of an ordered category from lowest to highest.
Types = Mapping[Any, str | Sequence[object]]
# Codes for every column, or codes by column.
Missing = str | float | Iterable[str | float] | Mapping[Any, Any]


@dataclass(frozen=True)
class Choice:
    """The column options, with every pattern resolved to names."""

    wanted: frozenset[str]
    # Asked for by exact name, and so never skipped.
    named: frozenset[str]
    types: dict[str, Kind | tuple[str, ...]]
    missing: dict[str, tuple[str, ...]]
    # Needed in the context, if they are not scored.
    keys: frozenset[str]
    keep_codes: bool


def as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def choose(
    names: Sequence[str],
    keep: Names = (),
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types | None = None,
    missing: Missing | None = None,
    keys: Names | None = None,
    keep_codes: bool = False,
    aside: Names = (),
    annotations: Collection[str] = (),
) -> Choice:
    """`annotations` are wanted only if `keep` asks for them, or `columns` does by their exact names."""
    known = frozenset(names)

    def split(patterns: Any) -> list[Any]:
        lists = (split_names(p, known) if isinstance(p, CommaList) else [p] for p in as_list(patterns))
        return [pattern for listed in lists for pattern in listed]

    def expand(patterns: Any) -> list[str]:
        found = []
        for pattern in split(patterns):
            found += [str(pattern)] if str(pattern) in known else [names[i] for i in matching(pattern, names)]
        return found

    def exact(patterns: Any) -> set[str]:
        given = [p for p in split(patterns) if str(p) in known or not isinstance(p, str)]
        return set(expand(given))

    if types is not None and not isinstance(types, Mapping):
        raise TypeError("types must map column names to kinds, as in {'site': 'category'}.")
    kept = set(expand(keep))
    held = known.intersection(map(str, split(keys))) - kept
    wanted = (known if columns is None else frozenset(expand(columns))).difference(
        expand(exclude), held, set(annotations) - exact(columns)
    ) | kept
    kinds = {name: _kind(kind) for pattern, kind in (types or {}).items() for name in expand([pattern])}
    codes: dict[str, tuple[str, ...]] = {}
    if missing is not None:
        for pattern, given in (missing if isinstance(missing, Mapping) else {"*": missing}).items():
            words = tuple(str(code).strip() for code in as_list(given))
            for name in expand([pattern]):
                codes[name] = codes.get(name, ()) + words
    named = frozenset(kept | exact(columns) | exact(list(types or ())))
    return Choice(wanted, named, kinds, codes, held.union(expand(aside)), keep_codes)


def _kind(given: str | Sequence[object]) -> Kind | tuple[str, ...]:
    if isinstance(given, str):
        kinds = list(Kind)
        return kinds[locate(given, [kind.value for kind in kinds], what="kind")]
    if not isinstance(given, Sequence):
        raise TypeError(
            f"A column's type must be one of {', '.join(Kind)}, or a list of labels, not {given!r}."
        )
    return tuple(dict.fromkeys(str(label) for label in given))
