"""`gsquared screen`"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gsquared.cli.file_options import FileOptions
from gsquared.cli.option_groups import with_options
from gsquared.cli.shared_options import Source, Testing, Workers
from gsquared.tables.names import CommaList, split_names

if TYPE_CHECKING:
    import polars as pl

    from gsquared.api.layout import Layout

_SHOWN, _PIPED_AT_ONCE = 20, 100_000


@dataclass(frozen=True)
class Scope:
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="Score every column against this one.")
    ] = None
    against: Annotated[
        str | None, typer.Option(metavar="FILE", help="Score every column against those of a second file.")
    ] = None
    groups: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Score sets of columns: a group,member table or a .gmt file."),
    ] = None


@dataclass(frozen=True)
class Keeping:
    top: Annotated[int | None, typer.Option(metavar="K", min=1, help="Keep only the first K pairs.")] = None
    min_statistic: Annotated[float | None, typer.Option(metavar="S", help="Keep only pairs this strong.")] = (
        None
    )
    max_qvalue: Annotated[
        float | None, typer.Option(metavar="Q", help="Keep only pairs with q at most Q.")
    ] = None
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT", help="Write a .csv, .tsv, .parquet or .json file."),
    ] = None
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep finished work here, and continue from it.")
    ] = None


@with_options
def screen(
    source: Source,
    *,
    scope: Scope,
    measure: Annotated[
        str | None,
        typer.Option(metavar="NAME,...", help="See `gsquared measures`. The first tests and ranks."),
    ] = None,
    keeping: Keeping,
    pvalues: Annotated[bool, typer.Option(help="Whether to test the pairs as well as score them.")] = True,
    correction: Annotated[
        Literal["bh", "by", "holm"], typer.Option(help="How the q-values are made.")
    ] = "bh",
    testing: Testing,
    workers: Workers,
    reading: FileOptions,
) -> None:
    """Find the related pairs of columns in a table, strongest first."""
    from gsquared.api.request import Request
    from gsquared.cli import terminal
    from gsquared.inference.scheme import Scheme, root_seed
    from gsquared.measures.registry import default_measure
    from gsquared.screening.progress import shown_progress
    from gsquared.screening.runner import Runner
    from gsquared.screening.selection import Keep

    output = keeping.output
    if output:
        _check_output(output, source.path, scope.against, scope.groups)
    layout = _load(source, scope, testing, reading)
    terminal.note(*layout.remarks)
    top = _SHOWN if sys.stdout.isatty() and not (keeping.top or output) else keeping.top
    with workers.executor() as executor, shown_progress() as report:
        request = Request(
            layout,
            testing.measures(measure or default_measure(layout.block.has_sets)),
            Scheme(root_seed(testing.seed), testing.resamples, testing.block_size, layout.strata)
            if pvalues
            else None,
            Runner(executor, report),
            correction,
            Keep(top, keeping.min_statistic, keeping.max_qvalue),
            keeping.checkpoint,
            output,
        )
        frame, totals = terminal.interruptibly(request.run)
    terminal.note(
        f"Rows: {layout.block.rows:,}. Variables: {len(layout.names):,}. "
        + f"Pairs scored: {totals.scored:,} of {totals.pairs:,}."
        + (f" Related at q <= 0.05: {totals.discoveries:,}." if pvalues else "")
    )
    if frame is not None and sys.stdout.isatty():
        _show(frame.head(_SHOWN) if output else frame)
        if len(frame) == top != keeping.top and totals.pairs > _SHOWN:
            terminal.note(f"These are the first {_SHOWN}. Use --top K for more, or -o FILE for all.")
    if output:
        terminal.note(f"Wrote {output}" + (", unranked because of its size." if frame is None else "."))
    elif frame is not None and not sys.stdout.isatty():
        _pipe(frame)


def _load(source: Source, scope: Scope, testing: Testing, reading: FileOptions) -> "Layout":
    from gsquared.api.groups import read_groups
    from gsquared.api.layout import ColumnNames, lay_out

    keep = [name for name in (scope.target, testing.strata and CommaList(testing.strata)) if name]
    table = reading.load(source.path, keep)
    second = _for_second_file(reading).load(scope.against) if scope.against else None
    strata = ColumnNames(split_names(testing.strata, table.names)) if testing.strata else None
    return lay_out(table, scope.target, second, strata, read_groups(scope.groups) if scope.groups else None)


def _pipe(frame: "pl.DataFrame") -> None:
    from gsquared.tables.writing import csv_text

    for first in range(0, max(len(frame), 1), _PIPED_AT_ONCE):
        sys.stdout.buffer.write(csv_text(frame.slice(first, _PIPED_AT_ONCE), header=not first).encode())
    sys.stdout.flush()


def _for_second_file(reading: FileOptions) -> FileOptions:
    """The same options, less those that name the first file's columns."""
    everywhere = [code for code in reading.missing or () if "=" not in code]
    return replace(reading, columns=None, exclude=None, types=None, missing=everywhere)


def _check_output(output: Path, *inputs: str | None) -> None:
    from gsquared.tables.writing import check_output

    check_output(output)
    for path in map(Path, filter(None, inputs)):
        if output.exists() and path.exists() and output.samefile(path):
            raise ValueError(f"{output} is the input, and would be overwritten. Choose another name.")


def _show(frame: "pl.DataFrame") -> None:
    from gsquared.cli import terminal

    notes = frame["note"].drop_nulls().unique(maintain_order=True).to_list()
    marks = {text: str(number) for number, text in enumerate(notes, 1)}
    frame = frame.with_columns(frame["note"].replace(marks))
    frame = frame.drop(
        "pvalue_method", "direction", "nonlinearity", *([] if notes else ["note"]), strict=False
    )
    frame = frame.select(sorted(frame.columns, key=lambda name: name == "note"))
    terminal.print_rows(frame.columns, frame.iter_rows(), wrapped=("x", "y"))
    for text, mark in marks.items():
        terminal.note(f"Note {mark}: {text}.")
