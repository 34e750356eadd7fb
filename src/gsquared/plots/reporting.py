"""A screen as one HTML page that needs nothing else."""

import math
import os
from collections.abc import Iterator
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gsquared import __version__
from gsquared.api import summary
from gsquared.api.screens import PathLike, screen
from gsquared.io.writing import atomic_path, check_output
from gsquared.measures.shapes import SHAPES
from gsquared.messages import Spelling, in_python, worded
from gsquared.plots.panels import can_draw, heat_cells, pair_picture
from gsquared.plots.style import shortened
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.result import ScreenResult
from gsquared.screening.runner import Runner
from gsquared.screening.selection import Selection

HEAD_ROWS = 2000
_MOST_TABLE_ROWS = 9000  # with the leaders of each shape
_LEADING, _OF_EACH_SHAPE = 8, 4
_LONGEST_NAME, _LONGEST_REMARK, _MOST_REMARKS = 200, 2000, 100
_NAME_CHARACTERS = 300_000  # in the table, all together
_MEANINGS = {
    "U or hump": "The trend turns once.",
    "oscillating": "The trend turns twice or more.",
    "spread only": "The average stays level while the spread changes.",
    "by group": "The values differ between the levels of a category.",
    "increasing": "One rises with the other, not always in a straight line.",
    "decreasing": "One falls as the other rises, not always in a straight line.",
    "near-duplicate": "Each all but fixes the other. Often they are one quantity, recorded twice.",
}


def report(
    table: Any, path: PathLike, target: Any = None, *, title: str | None = None, **options: Any
) -> Any:
    """Run a screen, and write what it found as one self-contained HTML file.

    Parameters
    ----------
    table : frame, dict of columns, two-dimensional array, sparse matrix, AnnData or path
    path : path
        The file to write, ending in .html.
    target : name or column, optional
    title : str, optional
        By default, the name of the table's file.
    **options
        Any other argument of `screen`. Those that keep only some pairs narrow the page's table. Its summary
        and pictures always cover the whole screen.

    Returns
    -------
    frame
        What `screen` returns.
    """
    check_output(path, (".html", ".htm"), table, *map(options.get, ("against", "groups", "metadata")))
    shown = [_argument(table, "table")]
    shown += [f"{name}={_argument(value, name)}" for name, value in ({"target": target} | options).items()]
    command = f"gs.screen({', '.join(text for text in shown if text != 'target=None')})"
    named = Path(table).name if isinstance(table, str | os.PathLike) else "a table"
    write = partial(
        write_report, path, title=str(title or "") or f"Relationships in {named}", command=command
    )
    return screen(table, target, _on_summary=write, **options)


def write_report(
    path: PathLike,
    result: ScreenResult,
    runner: Runner,
    *,
    title: str,
    command: str,
    spelling: Spelling = in_python,
) -> None:
    dataset, totals, overview = result.dataset, result.totals, result.overview
    sections = list(_sections(result))
    drawn = cache(partial(pair_picture, result))
    for section in sections:
        section["panels"] = [
            row | {"picture": drawn(row["x"], row["y"], row["lag"])} for row in section["pairs"]
        ]
    favoured = [row[side] for section in sections for row in section["pairs"] for side in "xy"]
    if overview:
        strongest = overview.examples(None, 200)
        favoured += np.column_stack([strongest.x, strongest.y]).ravel().tolist()
    table = _table(result)
    pages = Environment(loader=PackageLoader("gsquared.plots"), autoescape=True, undefined=StrictUndefined)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    pages.filters |= {"short": partial(shortened, most=_LONGEST_NAME), "counted": summary.counted}
    pages.filters |= {"label": partial(shortened, most=76), "breakable": _breakable}
    page = pages.get_template("report.html").render(
        title=title,
        rows=dataset.block.n_rows,
        variables=len(dataset.names),
        target=None if dataset.target is None else dataset.names[dataset.target],
        totals=totals,
        related=summary.related(totals) if overview else None,
        family_wise=result.options.family.correction == "holm",
        missed=overview and summary.missed(overview),
        counts=overview.counts if overview else {},
        rows_note=result.rows_note and worded(result.rows_note.parts, spelling),
        sections=sections,
        heat=heat_cells(result, runner, favoured or _table_variables(result)),
        table=table,
        measure=result.options.measure,
        statistic="G²" if "r2" in result.options.measure.details else result.options.measure.name,
        remarks=[
            shortened(worded(remark.parts, spelling), _LONGEST_REMARK)
            for remark in dataset.notes[:_MOST_REMARKS]
        ],
        more_remarks=max(len(dataset.notes) - _MOST_REMARKS, 0),
        unscored=overview.unscored if overview else {},
        command=shortened(command, 10 * _LONGEST_REMARK),
        settings=_settings(result),
    )
    with atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace")


def _breakable(name: str) -> Markup:
    """A name as HTML that may wrap after its underscores."""
    return Markup("_<wbr>").join(shortened(name, _LONGEST_NAME).split("_"))


def _sections(result: ScreenResult) -> Iterator[dict[str, Any]]:
    overview = result.overview

    def section(heading: str, text: str, scores: PairScores, anchor: str) -> Iterator[dict[str, Any]]:
        if pairs := [row for row in _records(scores) if can_draw(result, row["x"], row["y"])]:
            yield {"heading": heading, "text": text, "pairs": pairs, "anchor": anchor}

    if overview and result.options.measure.has_shapes and result.totals.discoveries:
        if overview.misses_much:
            heading, leading = "What a correlation matrix would miss", overview.missed(_LEADING)
        else:
            heading, leading = "The strongest pairs", overview.examples(None, _LEADING)
        yield from section(heading, "", leading, "leading")
        for shape, meaning in _MEANINGS.items():
            text = f"{summary.counted(overview.counts[shape], 'pair')}. {meaning}"
            examples = overview.examples(shape, _OF_EACH_SHAPE, leading)
            yield from section(shape[0].upper() + shape[1:], text, examples, shape.replace(" ", "-"))
    elif overview and result.totals.discoveries:
        yield from section(
            "The strongest pairs", "", overview.examples(None, 3 * _OF_EACH_SHAPE), "strongest"
        )
    elif result.scores is not None:
        scored = np.flatnonzero(result.scores.scored)[:_LEADING]
        text = "These may be no more than chance."
        yield from section("The highest scores", text, result.scores.take(scored), "highest")


def _records(scores: PairScores) -> Iterator[dict[str, Any]]:
    for row in range(len(scores)):
        record = {name: getattr(scores, name)[row].item() for name in ("x", "y", "n", "statistic", "lag")}
        r2 = scores.details["r2"][row] if "r2" in scores.details else math.nan
        yield record | {
            "r2": None if math.isnan(r2) else r2,
            "qvalue": None if math.isnan(scores.qvalue[row]) else scores.qvalue[row],
            "shape": SHAPES[scores.details["shape"][row]] if "shape" in scores.details else None,
        }


def _table_variables(result: ScreenResult) -> list[int]:
    head = result.scores
    return [] if head is None else np.column_stack([head.x[:HEAD_ROWS], head.y[:HEAD_ROWS]]).ravel().tolist()


def _table(result: ScreenResult) -> dict[str, Any]:
    """The head of the result, and the leaders of each shape unless the user chose the pairs."""
    chose = result.options.selection not in (Selection(), Selection(HEAD_ROWS))
    parts = [] if result.scores is None else [result.scores.take(slice(HEAD_ROWS))]
    if result.overview and not (chose and parts):
        both = PairScores.joined([*parts, result.overview.held])
        both = both.take(np.unique(both.identities, return_index=True)[1])
        parts = [both.take(result.options.ranking.order(both, _MOST_TABLE_ROWS))]
    if not parts:
        return {
            "columns": [],
            "numeric": [],
            "rows": [],
            "texts": [],
            "chosen": chose,
            "level": result.options.family.alpha,
        }
    frame = result.frame_of(parts[0])
    first = ["x", "y", "shape", "lag", "n", "statistic", "r2", "nonlinearity", "pvalue", "qvalue"]
    names = [name for name in first if name in frame.columns] + frame.columns[
        frame.width + 1 - len(result.options.measures) :
    ]
    series = [frame.get_column(name) for name in [*names, "note"]]
    numeric = [column.dtype.is_numeric() for column in series]
    texts: dict[str, int] = {}

    def cell(value: Any, is_number: bool) -> Any:
        if value is None or (is_number and not math.isfinite(value)):
            return None
        if is_number:
            return float(f"{value:.4g}") if isinstance(value, float) else value
        return texts.setdefault(value, len(texts))

    columns = [
        [cell(value, kind) for value in column.to_list()]
        for column, kind in zip(series, numeric, strict=True)
    ]
    longest = _LONGEST_NAME
    while longest > 20 and sum(min(len(text), longest) for text in texts) > _NAME_CHARACTERS:
        longest -= 10
    return {
        "columns": [*names, "note"],
        "numeric": numeric,
        "rows": list(zip(*columns, strict=True)),
        "texts": [shortened(text, longest) for text in texts],
        "chosen": chose,
        "level": result.options.family.alpha,
    }


def _settings(result: ScreenResult) -> dict[str, str]:
    testing = result.options.testing
    settings = {"Measure": "; ".join(f"{each.name}: {each!r}" for each in result.options.measures)}
    if testing:
        settings |= {
            "Correction": result.options.family.correction,
            "Permutations": str(testing.n_resamples or "as many as needed"),
            "Rows permuted": (
                "within strata" if result.dataset.design.strata is not None else "across the whole table"
            )
            + (f", in runs of {testing.block_size}" if testing.block_size else ""),
        }
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "polars"))
    return settings | {"Version": f"gsquared {__version__}, with {libraries}"}


def _argument(value: Any, name: str) -> str:
    """An argument as Python source if it is a setting, and by its name if it is data."""
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    data = name in (
        "table",
        "against",
        "metadata",
        "target",
        "strata",
        "given",
        "time",
        "subject",
        "client",
        "progress",
    )
    return name if data and not isinstance(value, str | int | None) else repr(value)
