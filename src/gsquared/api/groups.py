"""Reading named groups of columns from a file."""

import os
from pathlib import Path

from gsquared.io.reading import read_table


def read_groups(path: str | os.PathLike[str]) -> dict[str, list[str]]:
    """Read groups for `screen`.

    A .gmt file has a line for each group: its name, a description and its members, divided by tabs.
    Any other file is a table with a header and two columns: the group, then one of its members.
    """
    groups: dict[str, list[str]] = {}
    if Path(path).suffix.lower() == ".gmt":
        for line in filter(str.strip, Path(path).read_text(encoding="utf-8-sig").splitlines()):
            name, *rest = map(str.strip, line.split("\t"))
            groups.setdefault(name, []).extend(filter(None, rest[1:]))
        return groups
    frame = read_table(path, header=True)
    if frame.width != 2:
        raise ValueError(f"A groups file has two columns, the group and a member. {path} has {frame.width}.")
    for group, member in frame.drop_nulls().iter_rows():
        groups.setdefault(str(group), []).append(str(member))
    return groups
