"""Table 2 of the G-squared supplement: the error of the estimates as n grows."""

import math
from dataclasses import replace
from functools import partial

import polars as pl

from gsquared.numerics.arrays import Floats
from gsquared.studies import figures
from gsquared.studies.engine import Case
from gsquared.studies.experiment import Experiment, Setup, forward, means

_MEAN_SIZE = math.sqrt(2 / math.pi)  # of a standard normal


def _error(case: Case, values: Floats) -> dict[str, float]:
    """The paper sums squared errors over 1,000 replications, so any other number is scaled to that."""
    unexplained = 1 - case.strength
    if case.relationship.fading_noise:  # G-squared takes the geometric mean of the noise's variance
        unexplained *= math.exp(-_MEAN_SIZE) / case.relationship.variances[1]
    truth = 1 - unexplained
    return {"true_g2": truth, "mean": values.mean(), "squared_error": 1000 * ((values - truth) ** 2).mean()}


def _run(setup: Setup) -> pl.DataFrame:
    cases = [Case(each, n, each.strength_at(1)) for each in setup.relationships for n in (100, 225, 400)]
    return replace(setup, measures=forward(setup.measures)).table(cases, _error)


EXPERIMENTS = [
    Experiment(
        name="consistency",
        run=_run,
        draw=partial(figures.lines, x="n", y="squared_error", log="xy"),
        summarise=means("squared_error", ["relationship", "n"]),
        measures=["g2t-paper", "g2m-paper", "g2"],
        relationships=[f"example {number}" for number in range(1, 9)],
        quick_replications=100,
    )
]
