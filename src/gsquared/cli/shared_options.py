"""Arguments and options that commands have in common."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from gsquared.cli.own_measures import Functions, loaded
from gsquared.data import EXAMPLE_PATH
from gsquared.system.waiting import said_if_slow
from gsquared.tables.names import CommaList

if TYPE_CHECKING:
    from gsquared.dataset.options import RowOptions
    from gsquared.inference.options import NullOptions
    from gsquared.measures.protocol import Measure
    from gsquared.screening.executors import Executor


@dataclass(frozen=True)
class Source:
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="FILE", help="A CSV, TSV, Excel, Parquet, Arrow or .h5ad file, or - for standard input."
        ),
    ] = None
    example: Annotated[
        bool, typer.Option("--example", help="Use the built-in table of Seattle's weather.")
    ] = False

    @property
    def path(self) -> str:
        if self.example == (self.file is not None):
            raise ValueError("Give either a file or --example.")
        return str(EXAMPLE_PATH) if self.file is None else self.file

    def being_read(self) -> AbstractContextManager[None]:
        return said_if_slow(
            "Waiting for the end of standard input." if self.path == "-" else "Reading the table."
        )


@dataclass(frozen=True)
class Testing:
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME,...", help="See `gsquared measures`. In a screen, the first tests and ranks."
        ),
    ] = None
    function: Functions = None
    option: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="An option of the measure, such as margins=raw. Repeat for more."
        ),
    ] = None
    direction: Annotated[
        Literal["both", "y|x", "x|y"] | None,
        typer.Option(help="For g2. 'y|x' scores how well x explains y, which is the target if there is one."),
    ] = None
    part: Annotated[
        Literal["both", "mean"] | None, typer.Option(help="For g2. 'mean' ignores changes in spread.")
    ] = None
    resamples: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Use exactly this many permutations for each pair.")
    ] = None
    block_size: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Permute runs of this many rows."),
    ] = None
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The seed of the permutations.")] = 0

    def null_options(self) -> "NullOptions":
        from gsquared.inference.options import NullOptions, root_seed

        return NullOptions(root_seed(self.seed), self.resamples, self.block_size)

    def measures(self, for_sets: bool, given: bool) -> "tuple[Measure, ...]":
        from gsquared.measures.registry import default_measure, get_measures

        own = list(map(loaded, self.function or ()))
        named = [name.strip() for name in self.measure.split(",")] if self.measure else []
        with mistakes_as_messages():
            options = dict(map(name_and_value, self.option or ()))
            options |= {name: value for name in ("direction", "part") if (value := getattr(self, name))}
            return get_measures([*named, *own] or [default_measure(for_sets, given)], **options)


@dataclass(frozen=True)
class Joining:
    metadata: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A table about the rows, whose columns other options can name."),
    ] = None
    on: Annotated[
        str | None, typer.Option(metavar="COL,...", help="What to match two files' rows by, or 'position'.")
    ] = None


@dataclass(frozen=True)
class SearchRowFlags:
    given: Annotated[
        str | None,
        typer.Option(metavar="COL,...", help="Score what is left given these columns. * is a wildcard."),
    ] = None
    time: Annotated[
        str | None,
        typer.Option(metavar="COL,...", help="When each row was taken. By default it is looked for."),
    ] = None
    subject: Annotated[
        str | None, typer.Option(metavar="COL,...", help="Whose each row is. By default it is looked for.")
    ] = None
    independent_rows: Annotated[
        bool, typer.Option("--independent-rows", help="The order and repeats of the rows mean nothing.")
    ] = False
    nan_policy: Annotated[
        Literal["omit", "raise"], typer.Option(help="Leave out rows with a missing value, or refuse them.")
    ] = "omit"

    def row_options(self, on: str | None = None) -> "RowOptions":
        from gsquared.dataset.options import RowOptions

        time, subject, given = (
            CommaList(text) if text else None for text in (self.time, self.subject, self.given)
        )
        keys = on.split(",") if on and "," in on else on
        return RowOptions(None, self.nan_policy, time, subject, self.independent_rows, None, given, keys)


@dataclass(frozen=True)
class RowFlags(SearchRowFlags):
    lags: Annotated[
        int | None, typer.Option(metavar="K", min=0, help="Find which series leads, by up to K steps.")
    ] = None
    strata: Annotated[
        str | None,
        typer.Option(metavar="COL,...", help="Score and test within the groups of these columns."),
    ] = None

    def row_options(self, on: str | None = None) -> "RowOptions":
        return replace(
            super().row_options(on), strata=CommaList(self.strata) if self.strata else None, lags=self.lags
        )


@dataclass(frozen=True)
class Workers:
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Threads to use; by default, every core.")] = (
        None
    )
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None

    @contextmanager
    def executor(self) -> Iterator["Executor"]:
        from gsquared.screening.cluster import connected
        from gsquared.screening.runner import make_executor

        with connected(self.scheduler) as client:
            yield make_executor(self.jobs, client)


@contextmanager
def mistakes_as_messages() -> Iterator[None]:
    """In Python, a measure or option that does not fit is a TypeError."""
    try:
        yield
    except TypeError as error:
        raise ValueError(error) from None


def name_and_value(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--option takes NAME=VALUE, as in --option margins=raw, not {text!r}.")
    try:
        return name.replace("-", "_"), json.loads(value.lower().replace("none", "null"))
    except json.JSONDecodeError:
        return name.replace("-", "_"), value
