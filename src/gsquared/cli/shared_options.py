"""Arguments and options that `screen` and `test` have in common."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from gsquared.data import EXAMPLE_PATH


@dataclass(frozen=True)
class Source:
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="FILE", help="A CSV, TSV, Excel, Parquet or Arrow file, or - for standard input."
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


@dataclass(frozen=True)
class Testing:
    option: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="An option of the measure, such as margins=raw. Repeat for more."
        ),
    ] = None
    resamples: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Use exactly this many permutations for each pair.")
    ] = None
    strata: Annotated[
        str | None,
        typer.Option(metavar="COL,...", help="Permute rows only within the groups of these columns."),
    ] = None
    block_size: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Permute runs of this many rows, for a time series."),
    ] = None
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The seed of the permutations.")] = 0

    def measure(self, name: str) -> Any:
        from gsquared.measures.registry import get_measure

        try:
            return get_measure(name, **dict(map(_name_and_value, self.option or ())))
        except TypeError as error:
            raise ValueError(error) from None


def _name_and_value(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--option takes NAME=VALUE, as in --option margins=raw, not {text!r}.")
    try:
        return name.replace("-", "_"), json.loads(value.lower().replace("none", "null"))
    except json.JSONDecodeError:
        return name.replace("-", "_"), value
