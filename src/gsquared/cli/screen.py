"""`gsquared screen`"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gsquared.cli.file_options import FileOptions
from gsquared.cli.option_groups import with_options
from gsquared.cli.shared_options import Source, Testing
from gsquared.tables.names import CommaList, split_names

if TYPE_CHECKING:
    import polars as pl

_SHOWN = 20


@with_options
def screen(
    source: Source,
    *,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="Score every column against this one.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="FILE", help="Score every column against those of a second file.")
    ] = None,
    measure: Annotated[str, typer.Option(metavar="NAME", help="See `gsquared measures`.")] = "g2",
    top: Annotated[int | None, typer.Option(metavar="K", min=1, help="Keep only the first K pairs.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT", help="Write a .csv, .tsv, .parquet or .json file."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Threads to use; by default, every core.")
    ] = None,
    pvalues: Annotated[bool, typer.Option(help="Whether to test the pairs as well as score them.")] = True,
    correction: Annotated[
        Literal["bh", "by", "holm"], typer.Option(help="How the q-values are made.")
    ] = "bh",
    testing: Testing,
    reading: FileOptions,
) -> None:
    """Find the related pairs of columns in a table, strongest first."""
    from gsquared.api.layout import Names, lay_out
    from gsquared.api.screens import screen_layout
    from gsquared.cli import terminal
    from gsquared.inference.scheme import Scheme, root_seed
    from gsquared.screening.driver import Runner
    from gsquared.screening.threads import thread_count
    from gsquared.tables.writing import check_output, csv_text, write_table

    chosen, threads = testing.measure(measure), thread_count(jobs)
    if output:
        check_output(output)
        _refuse_overwriting(output, source.path, against)
    keep = [name for name in (target, testing.strata and CommaList(testing.strata)) if name]
    table = reading.load(source.path, keep)
    second = _for_second_file(reading).load(against) if against else None
    for loaded in filter(None, (table, second)):
        terminal.note_table(loaded)
    strata = Names(split_names(testing.strata, table.names)) if testing.strata else None
    layout = lay_out(table, target, second, strata)
    scheme = Scheme(root_seed(testing.seed), testing.resamples, testing.block_size, layout.strata)
    to_screen = sys.stdout.isatty()
    kept = _SHOWN if to_screen and not (top or output) else top
    with terminal.progress() as report:
        frame, totals = terminal.interruptibly(
            lambda: screen_layout(
                layout, chosen, scheme if pvalues else None, correction, kept, Runner(threads, report)
            )
        )
    terminal.note(
        f"{table.rows:,} rows, {len(layout.names):,} columns, {totals.pairs:,} pairs: "
        + f"{totals.scored:,} scored"
        + (f", {totals.discoveries:,} related at q <= 0.05." if pvalues else ".")
    )
    if output:
        write_table(frame, output)
        terminal.note(f"Wrote {len(frame):,} pairs to {output}.")
    if to_screen:
        _show(frame.head(_SHOWN) if output else frame)
        if totals.pairs > len(frame) and not top:
            terminal.note(f"These are the first {len(frame)}. Use --top K for more, or -o FILE for all.")
    elif not output:
        for index, part in enumerate(frame.iter_slices(100_000)):
            sys.stdout.buffer.write(csv_text(part, header=index == 0).encode())
        sys.stdout.flush()


def _for_second_file(reading: FileOptions) -> FileOptions:
    """The same options, less those that name the first file's columns."""
    everywhere = [code for code in reading.missing or () if "=" not in code]
    return replace(reading, columns=None, exclude=None, types=None, missing=everywhere)


def _refuse_overwriting(output: Path, *inputs: str | None) -> None:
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
