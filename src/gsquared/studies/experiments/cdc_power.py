"""Figures 1 and 2 of the CDC paper: power against noise, for two variables and for sets."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from gsquared.studies import figures
from gsquared.studies.curves import SIMON_TIBSHIRANI_CURVES
from gsquared.studies.engine import Case
from gsquared.studies.experiment import Experiment, Setup, means

_FACTORS = {f"simon-tibshirani/{name}": factor for name, (_, factor) in SIMON_TIBSHIRANI_CURVES.items()}


def _with_column(table: pl.DataFrame, name: str, grid: list[float], measures: int) -> pl.DataFrame:
    return table.insert_column(3, pl.Series(name, np.resize(np.repeat(grid, measures), len(table))))


def _two_variables(setup: Setup) -> pl.DataFrame:
    levels = setup.steps(np.arange(1, 31) / 10)
    cases = [
        Case(each, 200, each.strength_at(_FACTORS.get(each.name, 1) * level))
        for each in setup.relationships
        for level in levels
    ]
    return _with_column(setup.power_table(cases), "noise_level", levels, len(setup.measures))


def _sets(setup: Setup) -> pl.DataFrame:
    """A measure that takes one response gets the first column of y, as ACE did in the paper."""
    variances, tables = setup.steps(np.linspace(1 / 30, 3, 30)), []
    for first in False, True:
        measures = {
            f"{label} (first y)" if first else label: measure
            for label, measure in setup.measures.items()
            if (measure.takes_sets == "x") == first
        }
        cases = [
            Case(each, 200, each.strength_at(math.sqrt(variance)), first_response=first)
            for each in setup.relationships
            for variance in variances
        ]
        if measures:
            table = replace(setup, measures=measures).power_table(cases)
            tables.append(_with_column(table, "noise_variance", variances, len(measures)))
    return pl.concat(tables)


EXPERIMENTS = [
    Experiment(
        name="cdc-power-pairs",
        run=_two_variables,
        draw=partial(figures.lines, x="noise_level", y="power"),
        summarise=means("power", "relationship", overall=True),
        measures=["cdc", "ace", "hhg", "rdc", "dcor", "g2"],
        relationships=["simon-tibshirani"],
        replications=500,
    ),
    Experiment(
        name="cdc-power-sets",
        run=_sets,
        draw=partial(figures.lines, x="noise_variance", y="power"),
        summarise=means("power", "relationship", overall=True),
        measures=["cdc", "ace", "rdc", "dcor"],
        relationships=["non-additive"],
        replications=500,
        needs_sets=True,
    ),
]
