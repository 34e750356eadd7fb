"""`gsquared test`"""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import typer

from gsquared.cli.file_options import FileOptions
from gsquared.cli.option_groups import with_options
from gsquared.cli.shared_options import Source, Testing, mistakes_as_messages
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
    reading: FileOptions,
) -> None:
    """Test whether two columns, or two sets of columns, are independent."""
    from dataclasses import replace

    from gsquared.api.layout import remarks
    from gsquared.api.pairs import independence_test
    from gsquared.api.shapes import shape_of
    from gsquared.cli import terminal
    from gsquared.io.writing import check_output

    if plot:
        check_output(plot, (".png", ".svg", ".pdf"), source.path)
    given = [text for text in (x, y, testing.strata) if text is not None]
    table = replace(reading, columns=given).load(source.path, [CommaList(text) for text in given])
    terminal.note(*remarks(table))
    table = replace(table, notes=())
    xs, ys, *strata = (
        table.take([locate(name, table.names) for name in split_names(text, table.names) or [text]])
        for text in given
    )
    measures = testing.measures(len(xs.columns) + len(ys.columns) > 2)

    def facts_for(chosen: Any) -> dict[str, Any]:
        result = independence_test(
            xs,
            ys,
            chosen,
            n_resamples=testing.resamples,
            rng=testing.seed,
            strata=strata[0] if strata else None,
            block_size=testing.block_size,
        )
        if plot and chosen is measures[0]:
            from gsquared.plots.testing import save_test

            save_test(plot, xs, ys, chosen, result)
            terminal.note(f"Wrote {plot}.")
        shape = {"shape": found} if (found := shape_of(result)) else {}
        low, high = result.confidence_interval()
        named = {
            name: getattr(result, name) for name in ("measure", "n", "statistic", "pvalue", "pvalue_method")
        }
        spread = {"chance_level": result.chance_level, "confidence_low": low, "confidence_high": high}
        return {"x": x, "y": y} | named | spread | result.details | shape | {"note": result.note}

    with mistakes_as_messages():
        results = terminal.interruptibly(lambda: list(map(facts_for, measures)))
    if as_json:
        plain = [{name: _defined(value) for name, value in facts.items()} for facts in results]
        print(json.dumps(plain if len(plain) > 1 else plain[0]))
        return
    lines = {
        name: [terminal.shown(name, facts.get(name)) for facts in results]
        for each in results
        for name in each
    }
    notes = dict.fromkeys(filter(None, lines.pop("note")))
    for name, cells in lines.items():
        if any(cells):
            print(
                f"{name:<17}"
                + "".join(f"{cell:<16}" for cell in (cells[:1] if name in ("x", "y") else cells)).rstrip()
            )
    terminal.note(*(f"Note: {text}." for text in notes))


def _defined(value: Any) -> Any:
    """JSON has no NaN."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
