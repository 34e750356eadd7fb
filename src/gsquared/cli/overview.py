"""A screen on a terminal: what a correlation matrix would miss, and then the ranked pairs."""

import polars as pl
from rich.console import Console
from rich.text import Text

from gsquared.api import summary
from gsquared.cli import terminal
from gsquared.screening.overview import Overview
from gsquared.screening.result import ScreenResult

_MISSED = 8


def print_summary(result: ScreenResult, overview: Overview) -> None:
    if not (shapes := summary.by_shape(overview)):
        return
    console = Console()
    if missed := summary.missed(overview):
        console.print(Text(f"\n{missed}\n", "bold"))
        frame = result.frame_of(overview.missed(_MISSED))
        _print(frame.select("x", "y", "shape", "n", "statistic", "r2", "qvalue"))
    console.print(Text(f"\nBy shape: {shapes}."))
    console.print(Text("\nThe strongest pairs:\n", "bold"))


def print_pairs(frame: pl.DataFrame, sort: str) -> None:
    notes = frame["note"].drop_nulls().unique(maintain_order=True).to_list()
    marks = {text: str(number) for number, text in enumerate(notes, 1)}
    frame = frame.with_columns(frame["note"].replace(marks))
    hidden = {
        "mean_part",
        "spread_part",
        "pvalue_method",
        "plain_pvalue",
        "direction",
        "r2" if sort == "nonlinearity" else "nonlinearity",
    }
    # The shape takes the p-value's room. The q-value is the one to read.
    hidden |= ({"pvalue"} if "shape" in frame.columns else set()) | (set() if notes else {"note"})
    names = [name for name in frame.columns if name not in hidden]
    places = {"x": 0, "y": 0, "shape": 1, "lag": 1, "pvalue": 3, "qvalue": 3, "note": 4}
    _print(frame.select(sorted(names, key=lambda name: places.get(name, 2))))
    for text, mark in marks.items():
        terminal.note(f"Note {mark}: {text}.")


def _print(frame: pl.DataFrame) -> None:
    terminal.print_rows(frame.columns, frame.iter_rows(), wrapped=("x", "y"))
