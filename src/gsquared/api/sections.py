"""Findings and ranked pairs as headed tables, for a terminal or a notebook."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import polars as pl

from gsquared.api import summary
from gsquared.api.findings import Findings
from gsquared.api.notebook import html_table
from gsquared.api.text_tables import shown, text_table, wrapped
from gsquared.measures.protocol import ONE_WAY
from gsquared.score_tests.terms import SMALLEST_PVALUE
from gsquared.screening.result import ScreenResult
from gsquared.tables.names import listing, printable

_LEADING, _CLUSTERS = 8, 5
_WORDS = "x", "y", "column", "shape", "x_columns", "y_columns"
_HIDDEN = "mean_part", "spread_part", "pvalue_method", "plain_pvalue", "direction", "classes", "given"
_HEADINGS = dict(zip(ONE_WAY, ("explains\ntarget", "target\nexplains"), strict=True))
_PLACES = {"x": 0, "y": 0, "column": 0, "shape": 1, "lag": 1, "pvalue": 3, "qvalue": 3}
_BACKWARDS = "it runs mostly the other way: the target explains this column, which says little of the target"
_OF_LINKS = "Each statistic here is what is left of the pair, given the columns nearest to it."
_LEGEND = (
    "The statistic is the share of one column that the other explains, from 0 to 1. The qvalue is the "
    "p-value corrected for all the pairs, and < marks a bound."
)


@dataclass(frozen=True)
class Section:
    heading: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    remarks: Sequence[str] = ()  # after the table

    def body(self, width: int) -> list[str]:
        table = text_table(self.header, self.rows, _WORDS, width) if self.rows else []
        return table + [line for text in self.remarks for line in wrapped(printable(text), width, "  ")]

    def html(self) -> str:
        table = html_table("", self.header, self.rows) if self.rows else ""
        return f"<h4>{escape(self.heading)}</h4>{table}" + "".join(
            f"<p>{escape(t)}</p>" for t in self.remarks
        )


def leading_sections(findings: Findings, result: ScreenResult) -> list[Section]:
    """What comes before the ranked pairs."""
    sections = []
    if findings.target is not None and findings.drivers and findings.drivers.drivers:
        sections.append(drivers_section(findings.target, findings.drivers.frame.drop("pvalue")))
    if findings.duplicates and findings.target is None:
        sections.append(_duplicates_section(findings.duplicates))
    if findings.network and len(links := findings.network.frame):
        heading = "The strongest direct links, which no other columns explain away:"
        sections.append(pairs_section(heading, links.head(_LEADING), remarks=[_OF_LINKS]))
    if findings.missed_text and findings.target is None and result.overview and result.overview.misses_much:
        frame = result.frame_of(findings.missed).drop("r2", "nonlinearity", "pairwise", strict=False)
        sections.append(pairs_section(findings.missed_text, frame))
    return sections


def ranked_section(result: ScreenResult, frame: pl.DataFrame, findings: Findings | None = None) -> Section:
    """The first rows of a screen's frame. After `findings`, their near-duplicates are not listed again."""
    dataset, overview, selection = result.dataset, result.overview, result.options.selection
    target = None if dataset.target is None else dataset.names[dataset.target]
    heading = "Pair by pair" if target is None else f"Each column with {target}"
    narrowed = selection.filters or selection.reorders
    if findings and findings.duplicates and overview and target is None and not narrowed:
        others = overview.strongest_distinct(_LEADING)
        if result.totals.pairs > len(frame) and len(others):
            heading, frame = "Pair by pair, apart from near-duplicates", result.frame_of(others)
    linear = selection.sort == "statistic"
    heading += f", the {'strongest' if linear else 'least linear'} first:"
    remarks = [_LEGEND] if result.options.measure.has_shapes and result.options.testing else []
    if shapes := overview and summary.by_shape(overview):
        remarks.append(f"The related pairs by shape: {shapes}.")
    return pairs_section(heading, frame.drop("r2", *["nonlinearity"] * linear, strict=False), target, remarks)


def pairs_section(
    heading: str, frame: pl.DataFrame, target: str | None = None, remarks: Sequence[str] = ()
) -> Section:
    records = [_pair_cells(row, target) for row in frame.iter_rows(named=True)]
    marks: dict[str, int] = {}
    for cells in records:
        for text in cells.pop("note").splitlines():
            cells["y" if target is None else "column"] += f" [{marks.setdefault(text, len(marks) + 1)}]"
    # The shape takes the p-value's room. The q-value is the one to read.
    hidden = {*_HIDDEN, "pvalue" if "shape" in frame.columns else ""}
    names = [name for name in (records[0] if records else ()) if name not in hidden]
    names = sorted((n for n in names if any(each[n] for each in records)), key=lambda n: _PLACES.get(n, 2))
    footnotes = [f"[{mark}] {text}." for text, mark in marks.items()]
    rows = [[cells[name] for name in names] for cells in records]
    return Section(heading, [_HEADINGS.get(name, name) for name in names], rows, [*footnotes, *remarks])


def drivers_section(target: str, frame: pl.DataFrame) -> Section:
    """Lists of names would crowd the table, so they follow it."""
    header = [
        name for name in ("column", "shape", "gain", "total", "alone", "pvalue") if name in frame.columns
    ]
    records = frame.to_dicts()
    rows = [[_cells(record)[name] for name in header] for record in records]
    remarks = [
        sentence.format(record["column"], record[field])
        for field, sentence in (
            ("interacts_with", "The effect of {} changes with {}."),
            ("stand_ins", "In place of {}, you could use {}."),
        )
        for record in records[:_LEADING]
        if record[field]
    ]
    return Section(f"What drives {target}: each column adds to those above it.", header, rows, remarks)


def _duplicates_section(clusters: list[list[str]]) -> Section:
    lines = [f"- {listing(names, 3)}" for names in clusters[:_CLUSTERS]]
    if (more := len(clusters) - _CLUSTERS) > 0:
        lines.append(f"- and {summary.counted(more, 'smaller group')}")
    count = summary.counted(len(clusters), "group")
    return Section(f"Near-duplicates: {count} of columns that say much the same.", remarks=lines)


def _cells(record: dict[str, Any]) -> dict[str, str]:
    cells = {name: shown(name, value) for name, value in record.items()}
    if cells.get("classes"):
        cells["shape"] += f" ({cells['classes']})"
    return cells


def _bound(value: float) -> str:
    return f"<1e{math.ceil(math.log10(max(value, SMALLEST_PVALUE)) - 1e-9)}"


def _pair_cells(record: dict[str, Any], target: str | None) -> dict[str, str]:
    cells = _cells(record)
    notes = [cells["note"]] if cells.get("note") else []
    if record.get("pvalue_method") == "extrapolated" or record.get("pvalue") in (0, SMALLEST_PVALUE):
        cells |= {name: _bound(record[name]) for name in ("pvalue", "qvalue") if record[name] < 0.001}
    if target is not None:
        ways = [name for name in ONE_WAY if name in record]
        if record["y"] != target:
            cells |= dict(zip(["x", *ways], [cells[name] for name in ("y", *ways[::-1])], strict=True))
        cells = {"column": cells.pop("x"), **{name: cell for name, cell in cells.items() if name != "y"}}
        if ways and cells[ways[0]] and 4 * float(cells[ways[0]]) < float(cells[ways[1]]) >= 0.1:
            notes.append(_BACKWARDS)
    return cells | {"note": "\n".join(notes)}
