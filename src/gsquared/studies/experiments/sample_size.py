"""Figure 9 of the G-squared supplement: power, averaged over strengths, against n."""

import polars as pl

from gsquared.studies import figures
from gsquared.studies.experiment import Experiment, Setup, means
from gsquared.studies.experiments.power import FIRST_EIGHT, STRENGTHS


def _run(setup: Setup) -> pl.DataFrame:
    # The middle of each run of five strengths gives nearly the average of all fifty.
    return setup.power_table(setup.cases([50, 100, 225, 500], setup.steps(STRENGTHS[2::5])))


EXPERIMENTS = [
    Experiment(
        name="sample-size",
        run=_run,
        draw=lambda table: figures.lines(
            table.group_by("relationship", "measure", "n", maintain_order=True).agg(
                mean_power=pl.mean("power")
            ),
            "n",
            "mean_power",
            log="x",
        ),
        summarise=means("power", "measure", "n"),
        measures=["g2t-paper", "g2m-paper", "g2", "pearson", "dcor", "heller-paper", "tic"],
        relationships=FIRST_EIGHT,
    )
]
