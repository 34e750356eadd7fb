"""`gsquared test`"""

import json
import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from gsquared.cli.file_options import FileOptions
from gsquared.cli.option_groups import with_options
from gsquared.cli.shared_options import RowFlags, Source, Testing, mistakes_as_messages
from gsquared.tables.names import CommaList, locate, split_names


@with_options
def test(
    source: Source,
    *,
    x: Annotated[str, typer.Option("-x", metavar="COL,...", help="A column, or a set of columns.")],
    y: Annotated[str, typer.Option("-y", metavar="COL,...", help="A column, or a set of columns.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw the fit and the test, as .png, .svg or .pdf.")
    ] = None,
    testing: Testing,
    rows: RowFlags,
    reading: FileOptions,
) -> None:
    """Test whether two columns, or two sets of columns, are independent."""
    from dataclasses import replace

    from gsquared.api.pairs import tested_pair
    from gsquared.api.text_tables import shown
    from gsquared.cli import terminal
    from gsquared.dataset.building import pair_dataset, table_notes
    from gsquared.io.writing import check_output
    from gsquared.screening.forecast import work_of_intervals
    from gsquared.screening.runner import make_executor, single_stage

    if plot:
        check_output(plot, (".png", ".svg", ".pdf"), source.path)
    row_options = rows.row_options()
    named = [CommaList(text) for text in (x, y, rows.strata, rows.given) if text]
    with source.being_read():
        table = replace(reading.column_options(), columns=named).load(
            source.path, named, aside=row_options.label_columns
        )
    terminal.note(*table_notes(table))
    table = replace(table, notes=())
    xs, ys = (
        table.take([locate(name, table.names) for name in split_names(text, table.names) or [text]])
        for text in (x, y)
    )
    pair = pair_dataset(xs, ys, row_options, table)
    terminal.note(*pair.notes)
    measures = testing.measures(pair.block.has_sets, bool(rows.given))

    def facts_for(chosen: Any) -> dict[str, Any]:
        result = tested_pair(pair, chosen, testing.null_options(), make_executor(None))
        if plot and chosen is measures[0]:
            from gsquared.plots.testing import save_test

            save_test(plot, xs, ys, chosen, result)
            terminal.note(f"Wrote {plot}.")
        low, high = result.confidence_interval()
        named = {
            name: getattr(result, name) for name in ("measure", "n", "statistic", "pvalue", "pvalue_method")
        }
        named |= {"rows": result.rows} | ({} if result.lag is None else {"lag": result.lag})
        named |= {} if result.rows == "independent" else {"plain_pvalue": result.plain_pvalue}
        spread = {"chance_level": result.chance_level, "confidence_low": low, "confidence_high": high}
        return (
            {"x": x, "y": y} | named | spread | result.details | result.explanations | {"note": result.note}
        )

    results = []
    for each in measures:
        intervals = partial(work_of_intervals, each, pair.block, testing.null_options())
        with mistakes_as_messages(), single_stage(True, f"Testing with {each.name}", intervals):
            results.append(facts_for(each))
    if as_json:
        plain = [{name: _defined(value) for name, value in facts.items()} for facts in results]
        print(json.dumps(plain if len(plain) > 1 else plain[0]))
        return
    lines = {name: [shown(name, facts.get(name)) for facts in results] for each in results for name in each}
    notes = dict.fromkeys(filter(None, lines.pop("note")))
    for name, cells in lines.items():
        if any(cells):
            print(
                f"{name:<17}"
                + "".join(
                    f"{cell:<16}" for cell in (cells[:1] if name in ("x", "y", "rows") else cells)
                ).rstrip()
            )
    terminal.note(*(f"Note: {text}." for text in notes))


def _defined(value: Any) -> Any:
    """JSON has no NaN."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
