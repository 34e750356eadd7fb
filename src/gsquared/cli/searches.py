"""`gsquared drivers` and `gsquared network`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gsquared.cli.file_options import FileOptions
from gsquared.cli.option_groups import with_options
from gsquared.cli.shared_options import Joining, SearchRowFlags, Source
from gsquared.messages import by_urgency

if TYPE_CHECKING:
    from gsquared.dataset.dataset import Dataset

_SHOWN = 20
_PICTURES = ".png", ".svg", ".pdf"

Jobs = Annotated[int | None, typer.Option(metavar="N", help="Threads to use; by default, every core.")]
MaxValues = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, help="Search at most this many rows times columns; by default 12 million."
    ),
]


@with_options
def drivers(
    source: Source,
    *,
    target: Annotated[str, typer.Option(metavar="COL", help="The column to explain.")],
    top: Annotated[
        int | None, typer.Option(metavar="K", min=1, help="List K columns. By default it stops by itself.")
    ] = None,
    alpha: Annotated[
        float, typer.Option(metavar="P", help="The chance of listing a column that adds nothing.")
    ] = 0.05,
    min_gain: Annotated[
        float | None,
        typer.Option(
            metavar="S",
            help="The least share of all that is explained for a driver to add; by default 0.005.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT", help="Write a .csv, .tsv, .parquet or .json file."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw each driver's effect, as .png, .svg or .pdf.")
    ] = None,
    joining: Joining,
    rows: SearchRowFlags,
    max_values: MaxValues = None,
    jobs: Jobs = None,
    reading: FileOptions,
) -> None:
    """Choose a short list of columns that explain a target, none of them redundant."""
    from gsquared.api.sections import drivers_section
    from gsquared.cli import terminal
    from gsquared.io.writing import SUFFIXES, write_table
    from gsquared.screening.progress import shown_progress
    from gsquared.screening.runner import Runner, make_executor
    from gsquared.search.drivers import find_drivers
    from gsquared.search.options import DriverOptions

    options, executor = (
        DriverOptions(top, alpha, **_given(min_gain=min_gain, max_values=max_values)),
        make_executor(jobs),
    )
    dataset = _loaded(source, target, joining, rows, reading, (output, SUFFIXES), (plot, _PICTURES))
    with shown_progress() as report:
        result = find_drivers(dataset, options, Runner(executor, report))
    name, found = dataset.names[result.target], result.drivers
    outcome = (
        f"Drivers of {name!r}: {len(found)}, which explain {found[-1].total:.0%} of it."
        if found
        else f"No column drives {name!r} beyond chance."
    )
    terminal.note(
        *by_urgency(result.notes), f"Rows: {len(result.rows):,}. Other columns: {result.target:,}. {outcome}"
    )
    if output:
        write_table(result.frame, output)
        terminal.note(f"Wrote {output}.")
    if sys.stdout.isatty():
        if found:
            terminal.print_sections(drivers_section(name, result.frame))
    elif not output:
        terminal.pipe(result.frame)
    if plot and found:
        from gsquared.plots.effects import save_effects

        save_effects(plot, result)
    if plot:
        terminal.note(f"Wrote {plot}." if found else "There is nothing to plot.")


@with_options
def network(
    source: Source,
    *,
    alpha: Annotated[float, typer.Option(metavar="Q", help="The largest q-value of a link.")] = 0.05,
    max_qvalue: Annotated[
        float | None, typer.Option(metavar="Q", help="Keep the pairs with q at most Q. 1 ranks every pair.")
    ] = None,
    min_statistic: Annotated[
        float | None, typer.Option(metavar="S", help="Keep only links this strong.")
    ] = None,
    top: Annotated[int | None, typer.Option(metavar="K", min=1, help="Keep only the first K links.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="OUT", help="Write a .graphml, .csv, .tsv, .parquet or .json file."
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw the strongest links, as .png, .svg or .pdf.")
    ] = None,
    joining: Joining,
    rows: SearchRowFlags,
    max_values: MaxValues = None,
    jobs: Jobs = None,
    reading: FileOptions,
) -> None:
    """Find the direct links: the related pairs of columns that no other columns explain away."""
    from gsquared.api.sections import pairs_section
    from gsquared.cli import terminal
    from gsquared.io.graphs import LINK_SUFFIXES, write_links
    from gsquared.screening.progress import shown_progress
    from gsquared.screening.runner import Runner, make_executor
    from gsquared.search.network import find_network
    from gsquared.search.options import NetworkOptions

    options = NetworkOptions(alpha, max_qvalue, min_statistic, top, **_given(max_values=max_values))
    executor = make_executor(jobs)
    dataset = _loaded(source, None, joining, rows, reading, (output, LINK_SUFFIXES), (plot, _PICTURES))
    with shown_progress() as report:
        result = find_network(dataset, options, Runner(executor, report))
    frame = result.frame
    counts = f"Rows: {dataset.n_rows:,}. Columns: {len(result.variables):,}."
    terminal.note(*result.notes, f"{counts} Direct links at q <= {alpha:g}: {result.discoveries:,}.")
    if output:
        write_links(frame, result.names, output)
        terminal.note(f"Wrote {output}.")
    if not sys.stdout.isatty() and not output:
        terminal.pipe(frame)
    elif sys.stdout.isatty() and len(frame):
        shown = frame.head(top or _SHOWN)
        terminal.print_sections(pairs_section("Direct links, the strongest first:", shown))
        if len(shown) < len(frame):
            terminal.note(f"These are the first {_SHOWN}. Use --top K for more, or -o FILE for all.")
    if plot and len(frame):
        from gsquared.plots.graphs import save_network

        save_network(plot, frame)
    if plot:
        terminal.note(f"Wrote {plot}." if len(frame) else "There is nothing to plot.")


def _given(**options: Any) -> dict[str, Any]:
    """The others keep their defaults, which it would slow `--help` to import."""
    return {name: value for name, value in options.items() if value is not None}


def _loaded(
    source: Source,
    target: str | None,
    joining: Joining,
    rows: SearchRowFlags,
    reading: FileOptions,
    *outputs: tuple[Path | None, tuple[str, ...]],
) -> "Dataset":
    """Once each output is known to be writable, with one of its suffixes."""
    from gsquared.api.loading import Sources, load_dataset
    from gsquared.cli import terminal
    from gsquared.io.writing import check_output

    sources = Sources(source.path, target, metadata=joining.metadata)
    for path, suffixes in outputs:
        if path:
            check_output(path, suffixes, *sources.files)
    with source.being_read():
        dataset = load_dataset(sources, rows.row_options(joining.on), reading.column_options())
    terminal.note(*by_urgency(dataset.notes))
    return dataset
