"""Figure 2 of the G-squared paper: power against strength."""

from functools import partial

import numpy as np

from gsquared.studies import figures
from gsquared.studies.curves import POWER_CURVES
from gsquared.studies.experiment import Experiment, means

STRENGTHS = np.arange(1, 51) / 250
FIRST_EIGHT = list(POWER_CURVES)[:8]

EXPERIMENTS = [
    Experiment(
        name="power",
        run=lambda setup: setup.power_table(setup.cases([225], setup.steps(STRENGTHS))),
        draw=partial(figures.lines, x="strength", y="power"),
        summarise=means("power", "relationship", overall=True),
        measures=[
            "g2t-paper",
            "g2m-paper",
            "g2",
            "pearson",
            "dcor",
            "heller-paper",
            "heller",
            "tic-fine",
            "tic",
        ],
        relationships=FIRST_EIGHT,
        quick_replications=50,
    )
]
