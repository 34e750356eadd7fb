"""Checking a file to be written, before any work is spent on it."""

from collections.abc import Collection
from pathlib import Path


def check_destination(output: Path, suffixes: Collection[str], *inputs: str | None) -> None:
    from gsquared.tables.writing import check_output

    check_output(output, suffixes)
    for path in map(Path, filter(None, inputs)):
        if output.exists() and path.exists() and output.samefile(path):
            raise ValueError(f"{output} is the input, and would be overwritten. Choose another name.")
