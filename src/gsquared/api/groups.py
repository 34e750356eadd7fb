"""Reading named groups of columns from a file."""

import os
from pathlib import Path

from gsquared.io.sources import read_bytes, to_utf8


def read_groups(path: str | os.PathLike[str]) -> dict[str, list[str]]:
    """Read groups for `screen`. The file may be compressed, and names are taken exactly as written.

    A .gmt file has a line for each group: its name, a description and its members, divided by tabs.
    Any other file is a table with a header and two columns: the group, then one of its members.

    Examples
    --------
    >>> import gsquared as gs
    >>> from pathlib import Path
    >>> _ = Path("groups.csv").write_text("group,member\\nheat,temp_max\\nheat,temp_min\\nair,wind\\n")
    >>> gs.read_groups("groups.csv")
    {'heat': ['temp_max', 'temp_min'], 'air': ['wind']}
    """
    from gsquared.io.loading import Reading, read_cells

    groups: dict[str, list[str]] = {}
    if ".gmt" in map(str.lower, Path(path).suffixes[-2:]):
        for line in filter(str.strip, to_utf8(read_bytes(path), None, []).decode().splitlines()):
            name, *rest = map(str.strip, line.split("\t"))
            groups.setdefault(name, []).extend(filter(None, rest[1:]))
        return groups
    frame, _ = read_cells(read_bytes(path), Reading(path, header=True), [], as_text=True, summaries=False)
    if frame.width != 2:
        raise ValueError(f"A groups file has two columns, the group and a member. {path} has {frame.width}.")
    for row in frame.drop_nulls().iter_rows():
        group, member = (str(cell).strip() for cell in row)
        if group and member:
            groups.setdefault(group, []).append(member)
    return groups
