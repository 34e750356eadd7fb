"""`gsquared screen`"""

import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from gsquared.cli.file_options import FileOptions
from gsquared.cli.option_groups import with_options
from gsquared.cli.shared_options import Joining, RowFlags, Source, Testing, Workers
from gsquared.cli.wording import as_command, as_flag
from gsquared.messages import by_urgency
from gsquared.tables.names import printable

if TYPE_CHECKING:
    from gsquared.api.findings import Findings
    from gsquared.screening.result import ScreenResult
    from gsquared.screening.runner import Runner
    from gsquared.screening.selection import Selection

_REPORTED = 2000
# A summary holds a twentieth of the pairs until their q-values are known.
_MOST_SUMMARISED = 20_000_000


@dataclass(frozen=True)
class ScopeFlags:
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
    missingness: Annotated[
        bool, typer.Option("--missingness", help="Also screen whether each column is missing.")
    ] = False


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

    def selection(self) -> "Selection":
        from gsquared.measures.shapes import shape_names
        from gsquared.screening.selection import Selection

        shapes = shape_names(self.shape)
        return Selection(self.top, self.min_statistic, self.max_qvalue, shapes, self.sort, self.per_column)


@with_options
def screen(
    source: Source,
    *,
    scope: ScopeFlags,
    joining: Joining,
    keeping: Keeping,
    pvalues: Annotated[bool, typer.Option(help="Whether to test the pairs as well as score them.")] = True,
    correction: Annotated[
        Literal["bh", "by", "holm"], typer.Option(help="How the q-values are made.")
    ] = "bh",
    alpha: Annotated[float, typer.Option(metavar="Q", help="The largest q-value of a discovery.")] = 0.05,
    testing: Testing,
    rows: RowFlags,
    workers: Workers,
    reading: FileOptions,
) -> None:
    """Find the related pairs of columns in a table, strongest first."""
    from gsquared.api.digest import SHOWN_PAIRS
    from gsquared.api.findings import findings_of
    from gsquared.api.loading import Sources, load_dataset
    from gsquared.api.sections import Section, leading_sections, ranked_section
    from gsquared.cli import terminal
    from gsquared.inference.corrections import FamilyOptions
    from gsquared.io.writing import SUFFIXES, check_folder, check_output
    from gsquared.screening.options import Destinations, ScreenOptions
    from gsquared.screening.progress import shown_progress
    from gsquared.screening.runner import Runner
    from gsquared.screening.screen import run_screen

    sources = Sources(
        source.path, scope.target, scope.against, scope.groups, joining.metadata, scope.missingness
    )
    output, inputs = keeping.output, sources.files
    if output:
        check_output(output, SUFFIXES, *inputs)
    if keeping.report:
        check_output(keeping.report, (".html", ".htm"), *inputs)
    checkpoint = keeping.checkpoint and check_folder(keeping.checkpoint, "--checkpoint")
    selection = keeping.selection()
    with source.being_read():
        dataset = load_dataset(sources, rows.row_options(joining.on), reading.column_options())
    terminal.note(*by_urgency(dataset.notes))
    measures = testing.measures(dataset.block.has_sets, bool(rows.given))
    glance = sys.stdout.isatty() and not (keeping.top or output)
    chose = keeping.top or selection.shapes or selection.reorders
    # A summary changes what tiles keep, and a checkpoint must serve on a terminal and off one alike.
    summarised = sys.stdout.isatty() and not (chose or keeping.checkpoint) and measures[0].has_shapes
    options = ScreenOptions(
        measures,
        testing.null_options() if pvalues else None,
        FamilyOptions(correction, alpha),
        replace(selection, top=_REPORTED if keeping.report else SHOWN_PAIRS) if glance else selection,
        summarise=bool(keeping.report) or (summarised and dataset.whole.size <= _MOST_SUMMARISED),
    )
    destinations = Destinations(output, checkpoint)
    with workers.executor() as executor, shown_progress() as report:
        runner = Runner(executor, report)
        result = run_screen(dataset, options, runner, destinations)
        findings = findings_of(result, runner) if summarised and result.overview else None
        if keeping.report:
            _write_report(keeping.report, result, runner, source)
    frame = result.frame
    _print_notes(result, findings)
    if findings:
        terminal.print_sections(Section(findings.headline), *leading_sections(findings, result))
    if frame is not None and sys.stdout.isatty():
        shown = frame.head(SHOWN_PAIRS) if output or glance else frame
        terminal.print_sections(ranked_section(result, shown, findings))
        if glance and len(frame) >= SHOWN_PAIRS and result.totals.pairs > SHOWN_PAIRS:
            terminal.note("Use --top K for more pairs, or -o FILE for all.")
    if keeping.report:
        terminal.note(f"Wrote {keeping.report}.")
    if output:
        terminal.note(f"Wrote {output}" + (", unranked because of its size." if frame is None else "."))
    elif frame is not None and not sys.stdout.isatty():
        terminal.pipe(frame)
    if findings:
        print(f"\n{_next_step(result, scope, keeping)}")


def _print_notes(result: "ScreenResult", findings: "Findings | None") -> None:
    """Those that were not known before the screen ran."""
    from gsquared.cli import terminal

    dataset, totals, tested = result.dataset, result.totals, result.options.testing is not None
    terminal.note(
        f"Rows: {dataset.n_rows:,}. Variables: {len(dataset.names):,}. "
        + f"Pairs scored: {totals.scored:,} of {totals.pairs:,}."
        + (
            f" Related at q <= {result.options.family.alpha:g}: {totals.discoveries:,}."
            if tested and not findings
            else ""
        )
    )
    if tested:
        terminal.note(result.rows_note or "The rows are taken to be independent.")
    if findings:
        terminal.note(*(note for note in findings.notes if note not in (*dataset.notes, result.rows_note)))


def _next_step(result: "ScreenResult", scope: ScopeFlags, keeping: Keeping) -> str:
    """The same command with one more option, so that the file is read in the same way."""
    if not keeping.report:
        purpose, flag = "see each pair's picture", "--report report.html"
    elif not (scope.target or scope.against):
        purpose, flag = "ask what drives one column", "--target COL"
    elif result.dataset.design.covariates is None:
        purpose, flag = "see what is left given other columns", "--given COL,COL"
    else:
        return f"Next, open {printable(str(keeping.report))} in a browser."
    return f"Next, {purpose}:\n  {printable(as_command(sys.argv[1:]))} {flag}"


def _write_report(path: Any, result: "ScreenResult", runner: "Runner", source: Source) -> None:
    from gsquared.reporting.page import write_report

    name = "standard input" if source.path == "-" else Path(source.path).name
    command = shlex.join(["gsquared", *sys.argv[1:]])
    write_report(path, result, runner, title=f"Relationships in {name}", command=command, spelling=as_flag)
