"""Screens that could score no pair, refused before any work."""

from gsquared.measures.block import Block
from gsquared.measures.protocol import Measure
from gsquared.measures.usability import size_objection
from gsquared.messages import InputError, Option, Part


def check_rows(measure: Measure, block: Block) -> None:
    rows, columns = block.n_rows, block.n_columns
    if rows < measure.min_rows:
        remedy: tuple[Part, ...] = ()
        if columns >= measure.min_rows:
            turn = Option("transpose", True, function="read_table")
            remedy = f" If its {columns:,} columns are the observations, use ", turn, "."
        counted = f"{rows:,} row{'s' * (rows != 1)}"
        raise InputError(f"The table has {counted}, and {measure.name} needs {measure.min_rows}.", *remedy)
    # With values missing, some pairs may have few enough rows.
    if rows > measure.max_rows and block.present is None:
        raise ValueError(f"{rows:,} is {size_objection(measure, rows)}.")
