"""`gsquared measures`"""

import sys
from dataclasses import fields


def measures() -> None:
    """List the measures: each one's range, cost and use."""
    import polars as pl

    from gsquared.cli.terminal import print_rows
    from gsquared.measures.registry import get_measure, measure_names

    header = "name", "range", "cost", "sets", "good for", "options"
    rows = [
        (
            measure.name,
            "{:g} to {:g}".format(*measure.bounds),
            measure.cost,
            {"neither": "no", "x": "x only", "both": "yes"}[measure.takes_sets],
            measure.good_for,
            " ".join(field.name for field in fields(measure)),
        )
        for measure in map(get_measure, measure_names())
    ]
    if sys.stdout.isatty():
        print_rows(header, rows, words=("name", "cost", "good for", "options"))
    else:
        print(pl.DataFrame(rows, schema=header, orient="row").write_csv(), end="")
