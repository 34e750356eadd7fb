"""Figure 3 of the CDC paper: what the measures give for independent uniform variables."""

from functools import partial

from gsquared.studies import figures
from gsquared.studies.curves import POWER_CURVES
from gsquared.studies.experiment import Experiment, spread
from gsquared.studies.relationships import Relationship

_UNIFORM = Relationship("independent uniforms", POWER_CURVES["linear"], uniform_noise=True)

EXPERIMENTS = [
    Experiment(
        name="cdc-null",
        run=lambda setup: setup.table(setup.cases([200], [0.0]), spread),
        draw=partial(figures.dots, category="measure", value="mean", by="relationship"),
        summarise=lambda table: table.select("relationship", "measure", "mean", "variance"),
        measures=["cdc", "ace", "rdc"],
        relationships=[_UNIFORM],
        replications=500,
        quick_replications=100,
    )
]
