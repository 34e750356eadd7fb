"""The Python function that writes a report."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from gsquared.api.screens import PathLike, screen
from gsquared.io.writing import check_output
from gsquared.reporting.commands import as_python_call
from gsquared.reporting.page import write_report


def report(
    table: Any, path: PathLike, target: Any = None, *, title: str | None = None, **options: Any
) -> Any:
    """Run a screen, and write what it found as one self-contained HTML file.

    Parameters
    ----------
    table : frame, dict of columns, two-dimensional array, sparse matrix, AnnData or path
    path : path
        The file to write, ending in .html.
    target : name or column, optional
    title : str, optional
        By default, the name of the table's file.
    **options
        Any other argument of `screen`. Those that keep only some pairs narrow the page's table at first.
        Its summary, and the pairs that a reader can look up, always cover the whole screen.

    Returns
    -------
    frame
        What `screen` returns.

    Examples
    --------
    >>> import gsquared as gs
    >>> found = gs.report(gs.example(), "report.html", title="Seattle weather")
    >>> found.select("x", "y").row(0)
    ('temp_max', 'temp_min')
    """
    check_output(path, (".html", ".htm"), table, *map(options.get, ("against", "groups", "metadata")))
    command = as_python_call(table, options if target is None else {"target": target} | options)
    named = Path(table).name if isinstance(table, str | os.PathLike) else "a table"
    write = partial(
        write_report, path, title=str(title or "") or f"Relationships in {named}", command=command
    )
    return screen(table, target, _on_summary=write, **options)
