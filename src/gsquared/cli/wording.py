"""Options in messages, as the command line spells them."""

import shlex
import sys
from collections.abc import Mapping, Sequence

from gsquared.messages import Option

_FLAGS = {"n_resamples": "resamples", "n_jobs": "jobs", "rng": "seed", "types": "type", "client": "scheduler"}


def as_flag(option: Option) -> str:
    name = _FLAGS.get(option.name, option.name).replace("_", "-")
    if option.value is None or isinstance(option.value, bool):
        return f"--no-{name}" if option.value is False else f"--{name}"
    if isinstance(option.value, Mapping):
        each = option.name == "missing"
        values = [
            f"{column}={one}"
            for column, value in option.value.items()
            for one in (value if each else [_joined(value, "<")])
        ]
    elif option.name == "missing" and isinstance(option.value, list):
        values = list(map(str, option.value))
    else:
        values = [_joined(option.value, ",")]
    # After a space, a value such as -200 would be taken for a flag.
    return " ".join(f"--{name}{'=' if text.startswith('-') else ' '}{_quoted(text)}" for text in values)


def as_command(arguments: Sequence[str]) -> str:
    return " ".join(["gsquared", *map(_quoted, arguments)])


def _quoted(text: str) -> str:
    """The Windows command prompt knows only double quotes."""
    quoted = shlex.quote(text)
    return '"{}"'.format(text.replace('"', '""')) if sys.platform == "win32" and quoted != text else quoted


def _joined(value: object, separator: str) -> str:
    return separator.join(map(str, value)) if isinstance(value, list | tuple) else str(value)
