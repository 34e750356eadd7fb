"""Our own study: the adaptive test against every other measure, on curves, patterns and sets."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.random import Generator

from gsquared.measures.registry import measure_names
from gsquared.measures.usability import objections
from gsquared.numerics.arrays import Floats
from gsquared.studies import curves, figures
from gsquared.studies.engine import Case
from gsquared.studies.experiment import Experiment, Setup, means
from gsquared.studies.relationships import Relationship

_ALL = ["adaptive", *(name for name in measure_names() if name != "adaptive")]
_SIGNALS = 0.015 * np.sqrt(2) ** np.arange(21)  # the curve's variance over the noise's, up to 15
_WANTED_POWER = 0.8


@dataclass(frozen=True)
class _Checkerboard(Relationship):
    """The dark squares of a 4 by 4 board, with noise on y."""

    def draw(self, rng: Generator, count: int, rows: int, strength: float) -> tuple[Floats, Floats]:
        x, within, noise = *rng.random((2, 1, count, rows)), rng.standard_normal((1, count, rows))
        y = (np.floor(4 * x) % 2 + 2 * rng.integers(2, size=x.shape) + within - 2) * math.sqrt(3 / 4)
        return x, y * math.sqrt(strength) + noise * math.sqrt(1 - strength)


_PATTERNS = [
    Relationship("patterns/circle", curves.SIMON_TIBSHIRANI_CURVES["circle"][0], mirrored=True),
    Relationship("patterns/cross", lambda x: x - 0.5, mirrored=True),
    _Checkerboard("patterns/checkerboard", lambda x: x),
]
_SET_CURVES = curves.NON_ADDITIVE_CURVES | {
    "parabola": lambda a, b, c: (a - 0.5) ** 2,
    "sine": lambda a, b, c: np.sin(6 * np.pi * a),
    "product": lambda a, b, c: (a - 0.5) * (b - 0.5),
}
_SETS = [
    Relationship(f"sets/{name}, {columns} columns", lambda *x, curve=curve: curve(*x[:3]), columns)
    for name, curve in _SET_CURVES.items()
    for columns in (3, 10)
]


def _power(strengths: Iterable[float], setup: Setup) -> pl.DataFrame:
    return setup.power_table(setup.cases([225], setup.steps(strengths)))


def _power_on_sets(setup: Setup) -> pl.DataFrame:
    tables = []
    for relationship in setup.relationships:
        cases = [Case(relationship, 200, signal / (1 + signal)) for signal in setup.steps(_SIGNALS)]
        # CDC's distribution function collapses on ten columns, so it sits those cases out.
        trial = cases[0].block(seed=0, batch=0, count=1)
        able = {label: measure for label, measure in setup.measures.items() if not objections(measure, trial)}
        tables.append(replace(setup, measures=able).power_table(cases))
    return pl.concat(tables).with_columns(signal=pl.col("strength") / (1 - pl.col("strength")))


def _against_the_best(table: pl.DataFrame) -> pl.DataFrame:
    """The first measure's mean power beside that of the best of the others."""
    mean = table.group_by("relationship", "measure", maintain_order=True).agg(pl.col("power").mean())
    if table["measure"].n_unique() == 1:
        return mean
    rivals, measure, power = pl.col("power").slice(1), pl.col("measure"), pl.col("power")
    return mean.group_by("relationship", maintain_order=True).agg(
        power.first().alias(table["measure"][0]),
        best_other=measure.slice(1).get(rivals.arg_max()),
        its_power=rivals.max(),
        difference=power.first() - rivals.max(),
    )


def _signal_needed(table: pl.DataFrame) -> pl.DataFrame:
    """The signal that gives 80% power. A measure that never gets there is credited with the largest tried."""
    rows = []
    for (relationship, measure), part in table.group_by("relationship", "measure", maintain_order=True):
        power, signal = np.maximum.accumulate(part["power"].to_numpy()), np.log(part["signal"].to_numpy())
        needed = math.exp(np.interp(_WANTED_POWER, power, signal))
        rows.append({"relationship": relationship, "measure": measure, "signal": needed})
    return means("signal", "relationship")(pl.DataFrame(rows))


_ON_CURVES = Experiment(
    name="adaptive",
    run=partial(_power, 0.012 + 0.02 * np.arange(10)),
    draw=partial(figures.lines, x="strength", y="power"),
    summarise=_against_the_best,
    measures=_ALL,
    relationships=["power"],
    replications=300,
    quick_replications=10,
)
EXPERIMENTS = [
    _ON_CURVES,
    replace(
        _ON_CURVES,
        name="adaptive-patterns",
        run=partial(_power, 0.09 * np.arange(1, 11)),
        relationships=_PATTERNS,
    ),
    Experiment(
        name="adaptive-sets",
        run=_power_on_sets,
        draw=partial(figures.lines, x="signal", y="power", log="x"),
        summarise=_signal_needed,
        measures=["adaptive", "dcor", "cdc", "hsic", "hhg", "rdc"],
        relationships=_SETS,
        replications=300,
        quick_replications=5,
        needs_sets=True,
    ),
]
