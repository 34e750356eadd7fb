"""The G-squared paper on its penalty: fixed against automatic, and Theorem 2."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from gsquared.measures.block import Pairs
from gsquared.measures.g2.engine import AUTO_PENALTIES, Engine
from gsquared.measures.g2.measure import G2
from gsquared.numerics.arrays import Floats, Rows
from gsquared.studies import figures
from gsquared.studies.experiment import Experiment, Setup, as_measure, forward, means, spread

_STRENGTHS = 0.5, 0.01
_EXAMPLES = ["example 9", "example 10"]
_PANELS = ["relationship", "strength"]


@dataclass(frozen=True, kw_only=True)
class _ChosenPenalty(G2):
    """Its statistic is the penalty that "auto" picks for y on x."""

    def evaluate(self, prepared: Engine, pairs: Pairs, orders: Rows | None) -> Floats:
        return prepared.automatic_penalty(pairs, orders)


def _estimates(setup: Setup) -> pl.DataFrame:
    """A measure that has no penalty is shown once."""
    tables = []
    for penalty in 0.5, 1.5, 2.5, 3.5, "auto", None:
        measures = {
            label: replace(measure, penalty=penalty) if isinstance(measure, G2) else measure  # type: ignore[arg-type]
            for label, measure in forward(setup.measures).items()
            if isinstance(measure, G2) == (penalty is not None)
        }
        if measures:
            table = replace(setup, measures=measures).table(setup.cases([225], _STRENGTHS), spread)
            tables.append(table.insert_column(4, pl.lit(str(penalty).lower()).alias("penalty")))
    return pl.concat(tables)


def _choices(setup: Setup) -> pl.DataFrame:
    cases = setup.cases([225], _STRENGTHS)
    choosers = {"g2t-paper": _ChosenPenalty(margins="raw", max_cuts=None), "g2": _ChosenPenalty()}
    return pl.DataFrame(
        setup.row(case, label, penalty=penalty, share=(chosen == penalty).mean())
        for case, found in zip(cases, setup.simulation.statistics(cases, choosers), strict=True)
        for label, chosen in found.items()
        for penalty in AUTO_PENALTIES
    )


def _one_line(setup: Setup) -> pl.DataFrame:
    """How often G2m, in both directions, is just R-squared."""
    cases, penalties = setup.cases([225], [0.5]), (1, 2, 3, 4, 5, 6, 10, 20)
    measures = {str(penalty): as_measure("g2m-paper", penalty=penalty) for penalty in penalties}
    results = setup.simulation.statistics(cases, measures | {"r": as_measure("pearson")})
    return pl.DataFrame(
        setup.row(
            case,
            "g2m-paper",
            penalty=penalty,
            share=(np.abs(found[str(penalty)] - found["r"] ** 2) < 1e-9).mean(),
        )
        for case, found in zip(cases, results, strict=True)
        for penalty in penalties
    )


EXPERIMENTS = [
    Experiment(
        name="penalty-estimates",
        run=_estimates,
        draw=partial(figures.dots, category="penalty", value="mean", by=_PANELS),
        summarise=means("mean", [*_PANELS, "measure"], "penalty"),
        measures=["g2t-paper", "g2m-paper", "g2"],
        relationships=_EXAMPLES,
        quick_replications=50,
    ),
    Experiment(
        name="penalty-choices",
        run=_choices,
        draw=partial(figures.dots, category="penalty", value="share", by=_PANELS),
        summarise=means("share", [*_PANELS, "measure"], "penalty"),
        measures=[],
        relationships=_EXAMPLES,
        quick_replications=50,
    ),
    Experiment(
        name="penalty-one-line",
        run=_one_line,
        draw=partial(figures.lines, x="penalty", y="share"),
        summarise=means("share", "relationship", "penalty"),
        measures=[],
        relationships=_EXAMPLES[:1],
        quick_replications=50,
    ),
]
