"""Measures from the user's own files and modules."""

import runpy
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

Functions = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE.py:NAME", help="Your own function of x and y, or Measure; or a module's. Repeatable."
    ),
]


def loaded(place: str) -> Any:
    source, _, name = place.rpartition(":")
    if not source:
        raise ValueError(f"--function takes FILE.py:NAME or MODULE:NAME, not {place!r}.")
    try:
        if source.endswith(".py"):
            path = Path(source).expanduser().resolve()
            sys.path.append(str(path.parent))  # for the modules that lie beside it
            found = runpy.run_path(str(path)).get(name)
        else:
            found = resolve_name(place)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise ValueError(f"Cannot load {place}: {error}.") from None
    if not callable(found) and not hasattr(found, "evaluate"):
        raise ValueError(f"{source} has no function called {name!r}.")
    return found
