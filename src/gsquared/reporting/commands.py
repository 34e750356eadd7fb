"""The command that made a report, without the folders of the person who ran it."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_FILES = "table", "against", "metadata", "groups", "output", "checkpoint"
_DATA = "table", "against", "metadata", "target", "strata", "given", "time", "subject", "client", "progress"
# One argument, as a POSIX shell or the Windows prompt would have it quoted.
_ARGUMENT = re.compile(r"""(?:'[^']*'|"[^"]*"|[^\s'"])+""")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_FLAG = re.compile(r"--[\w-]+=|-o(?=.)|")


def as_python_call(table: Any, options: Mapping[str, Any]) -> str:
    shown = [
        _argument(table, "table"),
        *(f"{name}={_argument(each, name)}" for name, each in options.items()),
    ]
    return f"gs.screen({', '.join(shown)})"


def without_folders(command: str) -> str:
    """A command line with each path cut to its file's name. A Python call has none left to cut."""
    return _ARGUMENT.sub(_without_folder, command) if command.startswith("gsquared ") else command


def _without_folder(argument: re.Match[str]) -> str:
    text = _QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or "", argument[0])
    path = _FLAG.sub("", text, count=1)
    folder, name = os.path.split(path.rstrip("/" + os.sep))
    # A column may be called mg/L, but then there is no such folder.
    if not (folder and os.path.isdir(os.path.expanduser(folder))):  # noqa: PTH111, PTH112  (these never raise)
        return argument[0]
    shown = text.removesuffix(path) + name
    return f'"{shown}"' if argument[0].startswith('"') else shlex.quote(shown)


def _argument(value: Any, name: str) -> str:
    """An argument as Python source if it is a setting, and by its name if it is data."""
    if isinstance(value, os.PathLike) or (name in _FILES and isinstance(value, str)):
        return repr(Path(value).name)
    return name if name in _DATA and not isinstance(value, str | int | None) else repr(value)
