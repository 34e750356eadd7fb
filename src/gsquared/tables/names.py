"""Finding, matching and showing the names of columns."""

import difflib
import fnmatch
import numbers
import re
from collections.abc import Collection, Iterable, Sequence

from gsquared.messages import Note, Topic

# Control characters, line separators, the marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal shows them instead of obeying them."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def listing(items: Sequence[str], most: int = 4) -> str:
    """Quote the first few items for a message, and count the rest."""
    shown = ", ".join(repr(item if len(item) <= 60 else item[:57] + "...") for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def nearest(name: str, names: Sequence[str]) -> str | None:
    """Return the name that was most likely meant, if any is close."""
    folded = {candidate.casefold(): candidate for candidate in reversed(names)}
    wanted = name.casefold()
    near = difflib.get_close_matches(wanted, folded, n=1) or [key for key in folded if wanted in key][-1:]
    return folded[near[0]] if near else None


def advice(name: str, names: Sequence[str], what: str, most: int = 12) -> str:
    """What to tell someone who gave a name that is not among these."""
    near = nearest(name, names)
    return f"Did you mean {near!r}?" if near else f"The {what}s are {listing(names, most)}."


def locate(name: str | int, names: Sequence[str], *, what: str = "column") -> int:
    """Return the position of `name`, or raise a ValueError that offers the nearest match.

    An integer is the column of that name if there is one, and otherwise a position from 0.
    """
    if str(name) in names:
        return names.index(str(name))
    if isinstance(name, numbers.Integral):
        if -len(names) <= int(name) < len(names):
            return int(name) % len(names)
        raise ValueError(f"There is no {what} {name}: positions run from 0 to {len(names) - 1}.")
    raise ValueError(f"There is no {what} named {name!r}. {advice(str(name), names, what)}")


def matching(pattern: str | int, names: Sequence[str]) -> list[int]:
    """Return the positions that a name, or failing that a pattern with * and ?, stands for."""
    if not isinstance(pattern, str) or pattern in names or not {"*", "?"} & set(pattern):
        return [locate(pattern, names)]
    # Brackets are common in names, as in "mass [kg]", so they stand for themselves.
    matches = re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match
    if found := [position for position, name in enumerate(names) if matches(name)]:
        return found
    raise ValueError(f"No column matches {pattern!r}. The columns are {listing(names, 12)}.")


def unique_names(given: Iterable[object]) -> tuple[list[str], list[Note]]:
    """Name blank columns by position and number the repeats. Return the names, and notes on the repeats."""
    names = [str(name) if str(name).strip() else f"unnamed_{i}" for i, name in enumerate(given, 1)]
    taken = set(names)
    if len(taken) == len(names):
        return names, []
    copies: dict[str, int] = {}
    for position, name in enumerate(names):
        copies[name] = copies.get(name, 0) + 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            names[position] = f"{name}_{copies[name]}"
            taken.add(names[position])
    repeated = [name for name, count in copies.items() if count > 1]
    text = f"Repeated column names got the endings _2, _3 and so on: {listing(repeated)}."
    return names, [Note(Topic.GUESSED, text)]


class CommaList(str):
    """Names typed with commas between them, to be split once the table's own names are known."""


def split_names(text: str, names: Collection[str]) -> list[str]:
    """Split at commas, except those that are part of a column's name."""
    parts, found = text.split(","), []
    while parts:
        length = next((n for n in range(len(parts), 1, -1) if ",".join(parts[:n]).strip() in names), 1)
        name = ",".join(parts[:length])
        found.append(name if name in names else name.strip())
        del parts[:length]
    return [name for name in found if name]
