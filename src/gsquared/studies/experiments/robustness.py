"""Our own study: what skew, heavy tails, outliers, counts and zeros do to each measure."""

from typing import TYPE_CHECKING

import polars as pl

from gsquared.studies import figures
from gsquared.studies.experiment import Experiment, Setup, means, spread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_VALUES = ["mean_if_independent", "power"]


def _run(setup: Setup) -> pl.DataFrame:
    independent = setup.table(setup.cases([225], [0.0]), spread)
    return setup.power_table(setup.cases([225], [0.1])).with_columns(mean_if_independent=independent["mean"])


def _long(table: pl.DataFrame) -> pl.DataFrame:
    return table.unpivot(_VALUES, index=["relationship", "measure"], variable_name="result")


def _draw(table: pl.DataFrame) -> "Figure":
    figure = figures.dots(_long(table), "relationship", "value", "result")
    figure.set_size_inches(8.5, 1 + 0.6 * table["relationship"].n_unique())
    return figure


EXPERIMENTS = [
    Experiment(
        name="robustness",
        run=_run,
        draw=_draw,
        summarise=lambda table: means("value", ["result", "relationship"])(_long(table)),
        measures=["g2t-paper", "g2", "pearson", "spearman", "dcor", "heller", "mic", "cdc"],
        relationships=["distorted"],
        quick_replications=100,
    )
]
