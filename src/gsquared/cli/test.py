"""`gsquared test`"""

import json
import math
from typing import Annotated, Any

import typer

from gsquared.cli.file_options import FileOptions
from gsquared.cli.option_groups import with_options
from gsquared.cli.shared_options import Source, Testing
from gsquared.tables.names import CommaList, locate, split_names


@with_options
def test(
    source: Source,
    *,
    x: Annotated[str, typer.Option("-x", metavar="COL,...", help="A column, or a set of columns.")],
    y: Annotated[str, typer.Option("-y", metavar="COL,...", help="A column, or a set of columns.")],
    measure: Annotated[str | None, typer.Option(metavar="NAME", help="See `gsquared measures`.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    testing: Testing,
    reading: FileOptions,
) -> None:
    """Test whether two columns, or two sets of columns, are independent."""
    from dataclasses import replace

    from gsquared.api.pairs import independence_test
    from gsquared.cli import terminal
    from gsquared.measures.registry import default_measure

    given = [text for text in (x, y, testing.strata) if text is not None]
    table = replace(reading, columns=given).load(source.path, [CommaList(text) for text in given])
    terminal.note_table(table)
    xs, ys, *strata = (
        table.take([locate(name, table.names) for name in split_names(text, table.names) or [text]])
        for text in given
    )
    chosen = testing.measure(measure or default_measure(len(xs.columns) + len(ys.columns) > 2))

    def work() -> dict[str, Any]:
        result = independence_test(
            xs,
            ys,
            chosen,
            n_resamples=testing.resamples,
            rng=testing.seed,
            strata=strata[0] if strata else None,
            block_size=testing.block_size,
        )
        low, high = result.confidence_interval()
        named = {
            name: getattr(result, name) for name in ("measure", "n", "statistic", "pvalue", "pvalue_method")
        }
        spread = {"chance_level": result.chance_level, "confidence_low": low, "confidence_high": high}
        return {"x": x, "y": y} | named | spread | result.details | {"note": result.note}

    facts = terminal.interruptibly(work)
    if as_json:
        undefined = [
            name for name, value in facts.items() if isinstance(value, float) and not math.isfinite(value)
        ]
        print(json.dumps(facts | dict.fromkeys(undefined)))
        return
    for name, value in facts.items():
        if text := terminal.shown(name, value):
            print(f"{name:<17}{text}")
