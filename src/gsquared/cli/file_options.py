"""The options that say how to read a file and which of its columns to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gsquared.tables.names import CommaList

if TYPE_CHECKING:
    from gsquared.api.loading import ColumnOptions


def _reading(flag: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(
        flag, help=text, metavar=metavar, show_default=False, rich_help_panel="Reading the file"
    )


def _choosing(flag: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(
        flag, help=text, metavar=metavar, show_default=False, rich_help_panel="Choosing columns"
    )


@dataclass(frozen=True)
class FileOptions:
    columns: Annotated[
        list[str] | None, _choosing("--columns", "Use only these columns. * and ? are wildcards.", "COL,...")
    ] = None
    exclude: Annotated[list[str] | None, _choosing("--exclude", "Leave these columns out.", "COL,...")] = None
    types: Annotated[
        list[str] | None,
        _choosing(
            "--type",
            "Read a column as number, category, boolean, date, time or duration, or in an order such as "
            "low<mid<high. Repeat for more.",
            "COL=KIND",
        ),
    ] = None
    missing: Annotated[
        list[str] | None,
        _choosing(
            "--missing", "A value that means missing, or COL=CODE for one column. Repeat for more.", "CODE"
        ),
    ] = None
    keep_codes: Annotated[
        bool, _choosing("--keep-codes", "Keep numbers such as -999 that look like codes for missing.")
    ] = False
    min_nonzero: Annotated[
        int | None, _choosing("--min-nonzero", "Skip columns with fewer non-zero rows than this.", "N")
    ] = None
    layer: Annotated[
        str | None, _reading("--layer", "Of an .h5ad file: the layer to use in place of X, or raw.", "NAME")
    ] = None
    transpose: Annotated[bool, _reading("--transpose", "The variables are in rows.")] = False
    names_from: Annotated[
        str | None, _reading("--names-from", "With --transpose, the column that names the variables.", "COL")
    ] = None
    sheet: Annotated[str | None, _reading("--sheet", "The workbook's sheet, by name or number.", "SHEET")] = (
        None
    )
    separator: Annotated[
        str | None, _reading("--separator", "What divides the cells: a character, tab or space.", "CHAR")
    ] = None
    decimal: Annotated[str | None, _reading("--decimal", "The decimal mark: '.' or ','.", "MARK")] = None
    date_order: Annotated[
        str | None, _reading("--date-order", "How to read 01/02/03: dmy, mdy or ymd.", "ORDER")
    ] = None
    encoding: Annotated[str | None, _reading("--encoding", "The text encoding, such as cp1250.", "NAME")] = (
        None
    )
    skip_rows: Annotated[
        int | None, _reading("--skip-rows", "How many lines stand above the table.", "N")
    ] = None
    header: Annotated[
        bool | None, _reading("--header/--no-header", "Whether the table starts with the names.")
    ] = None

    def column_options(self) -> "ColumnOptions":
        from gsquared.api.loading import ColumnOptions

        return ColumnOptions(
            columns=[CommaList(text) for text in self.columns] if self.columns else None,
            exclude=[CommaList(text) for text in self.exclude or ()],
            types=dict(map(_column_and_kind, self.types or ())),
            missing=_codes_by_column(self.missing or ()),
            keep_codes=self.keep_codes,
            layer=self.layer,
            min_nonzero=self.min_nonzero,
            reading={
                "transpose": self.transpose,
                "names_from": self.names_from,
                "sheet": self.sheet,
                "separator": self.separator,
                "decimal": self.decimal,
                "date_order": self.date_order,
                "encoding": self.encoding,
                "skip_rows": self.skip_rows,
                "header": self.header,
            },
        )


def _column_and_kind(text: str) -> tuple[CommaList, str | list[str]]:
    column, _, kind = text.rpartition("=")
    if not column:
        raise ValueError(f"--type takes COL=KIND, as in --type site=category, not {text!r}.")
    return CommaList(column), [label.strip() for label in kind.split("<")] if "<" in kind else kind.strip()


def _codes_by_column(given: Sequence[str]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for text in given:
        column, _, code = text.rpartition("=")
        codes.setdefault(CommaList(column or "*"), []).append(code)
    return codes
