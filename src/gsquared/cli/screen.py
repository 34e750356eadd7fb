"""`gsquared screen`"""

import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from gsquared.cli.file_options import FileOptions
from gsquared.cli.option_groups import with_options
from gsquared.cli.shared_options import Source, Testing, Workers, mistakes_as_messages
from gsquared.tables.names import CommaList, split_names

if TYPE_CHECKING:
    import polars as pl

    from gsquared.api.layout import Layout
    from gsquared.api.request import Outcome, Request

_SHOWN, _PIPED_AT_ONCE = 20, 100_000
# A summary holds a twentieth of the pairs until their q-values are known.
_MOST_SUMMARISED = 20_000_000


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
    shape: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME,...",
            help="Keep only these shapes: near-duplicate, increasing, decreasing, u-or-hump, oscillating, "
            "spread-only, by-group, none.",
        ),
    ] = None
    sort: Annotated[Literal["statistic", "nonlinearity"], typer.Option(help="What to rank the pairs by.")] = (
        "statistic"
    )
    per_column: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Let no column appear in more than N pairs.")
    ] = None
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a report with pictures, as one file.")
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
    from gsquared.api.request import HEAD_ROWS, Request
    from gsquared.cli import overview, terminal
    from gsquared.inference.scheme import Scheme, root_seed
    from gsquared.io.writing import SUFFIXES, check_output
    from gsquared.measures.shapes import shape_names
    from gsquared.screening.progress import shown_progress
    from gsquared.screening.runner import Runner
    from gsquared.screening.selection import Keep
    from gsquared.screening.views import View

    output, inputs = keeping.output, (source.path, scope.against, scope.groups)
    if output:
        check_output(output, SUFFIXES, *inputs)
    if keeping.report:
        check_output(keeping.report, (".html", ".htm"), *inputs)
    view = View(shape_names(keeping.shape), keeping.sort, keeping.per_column)
    layout = _load(source, scope, testing, reading)
    terminal.note(*layout.remarks)
    measures = testing.measures(layout.block.has_sets)
    glance = sys.stdout.isatty() and not (keeping.top or output)
    top = (HEAD_ROWS if keeping.report else _SHOWN) if glance else keeping.top
    chose = keeping.top or view != View()
    # A summary changes what tiles keep, and a checkpoint must serve on a terminal and off one alike.
    summarised = sys.stdout.isatty() and not (chose or keeping.checkpoint) and measures[0].has_shapes
    with workers.executor() as executor, shown_progress() as report:
        with mistakes_as_messages():
            request = Request(
                layout,
                measures,
                Scheme(root_seed(testing.seed), testing.resamples, testing.block_size, layout.strata)
                if pvalues
                else None,
                Runner(executor, report),
                correction,
                Keep(top, keeping.min_statistic, keeping.max_qvalue),
                keeping.checkpoint,
                output,
                view,
                summarise=bool(keeping.report) or (summarised and layout.whole.size <= _MOST_SUMMARISED),
            )
        outcome = terminal.interruptibly(request.run)
        if keeping.report:
            terminal.interruptibly(lambda: _write_report(keeping.report, request, outcome, source))
    frame, totals = outcome.frame, outcome.totals
    terminal.note(
        f"Rows: {layout.block.rows:,}. Variables: {len(layout.names):,}. "
        + f"Pairs scored: {totals.scored:,} of {totals.pairs:,}."
        + (f" Related at q <= 0.05: {totals.discoveries:,}." if pvalues else "")
    )
    if summarised and outcome.overview:
        overview.print_summary(request, outcome.overview)
    if frame is not None and sys.stdout.isatty():
        overview.print_pairs(frame.head(_SHOWN) if output or glance else frame, view.sort)
        if glance and len(frame) >= _SHOWN and totals.pairs > _SHOWN:
            terminal.note(f"These are the first {_SHOWN}. Use --top K for more, or -o FILE for all.")
    if keeping.report:
        terminal.note(f"Wrote {keeping.report}.")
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
    from gsquared.io.writing import csv_text

    for first in range(0, max(len(frame), 1), _PIPED_AT_ONCE):
        sys.stdout.buffer.write(csv_text(frame.slice(first, _PIPED_AT_ONCE), header=not first).encode())
    sys.stdout.flush()


def _for_second_file(reading: FileOptions) -> FileOptions:
    """The same options, less those that name the first file's columns."""
    everywhere = [code for code in reading.missing or () if "=" not in code]
    return replace(reading, columns=None, exclude=None, types=None, missing=everywhere)


def _write_report(path: Any, request: "Request", outcome: "Outcome", source: Source) -> None:
    from gsquared.plots.reporting import write_report

    name = "standard input" if source.path == "-" else Path(source.path).name
    write_report(path, request, outcome, f"Relationships in {name}", shlex.join(["gsquared", *sys.argv[1:]]))
