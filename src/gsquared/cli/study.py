"""`gsquared study` and `gsquared plan`"""

import sys
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from gsquared.cli.option_groups import with_options
from gsquared.cli.own_measures import Functions, loaded
from gsquared.cli.shared_options import Workers, mistakes_as_messages, name_and_value
from gsquared.studies.catalogue import STUDIES


@dataclass(frozen=True)
class Simulating:
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME,...", help="See `gsquared measures`. Options follow colons: heller:size=3."
        ),
    ] = None
    function: Functions = None
    replications: Annotated[int | None, typer.Option(metavar="N", help="Data sets for each point.")] = None
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The seed of the simulation.")] = 0

    def measures(self) -> tuple[dict[str, Any] | None, dict[str, Any]]:
        """By label: those named, if any, and the user's own."""
        from gsquared.studies.experiment import as_measure

        places, named = self.function or [], {}
        names = [place.rpartition(":")[2] for place in places]
        with mistakes_as_messages():
            own = {
                name if names.count(name) == 1 else place: as_measure(loaded(place))
                for name, place in zip(names, places, strict=True)
            }
            for label in [] if self.measure is None else map(str.strip, self.measure.split(",")):
                name, *options = label.split(":")
                if not all("=" in option for option in options):
                    raise ValueError(
                        f"Write options as in heller:size=3, not {label!r}. Your own code needs --function."
                    )
                named[label] = as_measure(name, **dict(map(name_and_value, options)))
        return named or None, own


def _list_choices(asked: bool) -> None:
    if not asked:
        return
    from gsquared.studies.experiment import PRESETS
    from gsquared.studies.relationships import relationship_names

    print("Studies:", *(f"  {name:<14}{about}" for name, about in STUDIES.items()), sep="\n")
    print("Measures, besides those of `gsquared measures`:")
    for label, (name, options) in PRESETS.items():
        print(f"  {label:<14}{name}", *(f"{option}={value}" for option, value in options.items()), sep=":")
    print("Relationships:", *relationship_names(), sep="\n  ")
    raise typer.Exit


@with_options
def study(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of {', '.join(STUDIES)}.")],
    *,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="FOLDER", help="Where to write the tables and figures.")
    ] = "studies",
    quick: Annotated[bool, typer.Option("--quick", help="Use few replications and coarse grids.")] = False,
    relationship: Annotated[
        str | None,
        typer.Option(metavar="NAME,...", help="Relationships or families, in place of the study's."),
    ] = None,
    simulating: Simulating,
    workers: Workers,
    listed: Annotated[
        bool,
        typer.Option(
            "--list", help="List the studies and relationships.", callback=_list_choices, is_eager=True
        ),
    ] = False,
) -> None:
    """Rerun a simulation study of the papers, and write its tables and figures."""
    from gsquared.cli import terminal
    from gsquared.io.writing import check_folder, check_output, csv_text
    from gsquared.screening.cluster import connected
    from gsquared.studies.running import experiments, run_study

    # A quick look must not replace hours of work.
    folder = check_folder(output, "--output") / ("quick" if quick else "")
    parts, (measures, added) = experiments(name), simulating.measures()
    folder.mkdir(parents=True, exist_ok=True)
    for part in parts:
        for suffix in ".csv", ".png":
            check_output(folder / f"{part}{suffix}", [suffix])
    with connected(workers.scheduler) as client:
        result = run_study(
            name,
            measures=measures,
            add=added,
            relationships=None if relationship is None else map(str.strip, relationship.split(",")),
            replications=simulating.replications,
            quick=quick,
            rng=simulating.seed,
            n_jobs=workers.jobs,
            client=client,
            progress=True,
        )
    written = result.save(folder)
    for place, (part, summary) in enumerate(result.summaries().items()):
        print("\n" * bool(place), end="", flush=True)
        terminal.note(part)
        if sys.stdout.isatty():
            rows = ([_brief(cell) for cell in row] for row in summary.iter_rows())
            header = [name.replace("-", "-\n") for name in summary.columns]  # to fit many measures
            terminal.print_rows(header, rows, words=header)
        else:
            print(csv_text(summary), end="", flush=True)
    terminal.note(
        *(f"Left out {part}: it needs a measure for sets." for part in parts if part not in result.tables)
    )
    terminal.note(f"Wrote {', '.join(map(str, written))}.")


def _brief(cell: Any) -> Any:
    if isinstance(cell, float) and 0 < abs(cell) < 1e-3:
        return f"{cell:.2g}"
    return cell.rpartition("/")[2] if isinstance(cell, str) else cell


@with_options
def plan(
    relationship: Annotated[str, typer.Argument(metavar="SHAPE", help="See `gsquared study --list`.")],
    *,
    strength: Annotated[
        float, typer.Option(metavar="R2", help="The share of y's variance that it explains.")
    ],
    n: Annotated[
        int | None, typer.Option("-n", metavar="ROWS", help="Find the power with these rows.")
    ] = None,
    power: Annotated[
        float | None, typer.Option(metavar="P", help="Find the rows for this power; by default 0.8.")
    ] = None,
    level: Annotated[
        float, typer.Option(metavar="P", help="The largest p-value that counts as found.")
    ] = 0.05,
    simulating: Simulating,
    workers: Workers,
) -> None:
    """Find the rows needed to detect a relationship, or the power with the rows that you have."""
    from gsquared.screening.cluster import connected
    from gsquared.studies import planning
    from gsquared.tables.names import printable

    if n is not None and power is not None:
        raise ValueError("Give either -n or --power.")
    named, own = simulating.measures()
    measures = (named or {}) | own or {"g2": "g2"}
    options: dict[str, Any] = {
        "level": level,
        "rng": simulating.seed,
        "n_jobs": workers.jobs,
        "progress": True,
    }
    if simulating.replications is not None:
        options["replications"] = simulating.replications
    wanted = 0.8 if power is None else power

    def answer(measure: Any) -> str:
        if n is None:
            rows = planning.sample_size(relationship, strength, wanted, measure, **options)
            return f"{rows} rows for a power of {wanted:g}"
        return f"power {planning.power(relationship, strength, n, measure, **options):.2f} with {n} rows"

    with connected(workers.scheduler) as options["client"]:
        for label, measure in measures.items():
            print(f"{printable(label)}: {answer(measure)}", flush=True)
