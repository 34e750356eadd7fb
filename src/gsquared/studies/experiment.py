"""What a study is made of. Each study's module lists its `EXPERIMENTS`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from gsquared.measures.g2.measure import G2
from gsquared.measures.protocol import Measure
from gsquared.measures.registry import MeasureLike, get_measure
from gsquared.numerics.arrays import Floats
from gsquared.studies.engine import Case, Measures, Simulation
from gsquared.studies.relationships import Relationship

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_PAPERS_G2: dict[str, Any] = {"margins": "raw", "max_cuts": None}
# Measures with particular options, which a study can name like any other.
PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "g2t-paper": ("g2", _PAPERS_G2),
    "g2m-paper": ("g2m", _PAPERS_G2),
    "heller-paper": ("heller", {"size": 3, "partitions": "ddp"}),
    "tic-fine": ("tic", {"alpha": 0.65, "c": 5}),
    "mic-fine": ("mic", {"alpha": 0.8, "c": 5}),
}


@dataclass(frozen=True)
class Setup:
    """What one run of an experiment is given."""

    simulation: Simulation
    measures: Measures
    relationships: Sequence[Relationship]
    quick: bool

    def steps(self, values: Iterable[float]) -> list[float]:
        """All of a grid, or every fifth point for a quick run."""
        return [float(value) for value in values][slice(2, None, 5) if self.quick else slice(None)]

    def row(self, case: Case, label: str, **values: Any) -> dict[str, Any]:
        known = {"relationship": case.relationship.name, "n": case.n, "strength": case.strength}
        return known | {"measure": label, "replications": self.simulation.replications} | values

    def table(
        self, cases: Sequence[Case], describe: Callable[[Case, Floats], dict[str, Any]]
    ) -> pl.DataFrame:
        """A row for each case and measure, with what `describe` makes of its statistics."""
        results = self.simulation.statistics(cases, self.measures)
        return pl.DataFrame(
            self.row(case, label, **describe(case, values))
            for case, found in zip(cases, results, strict=True)
            for label, values in found.items()
        )

    def cases(self, sizes: Iterable[int], strengths: Iterable[float]) -> list[Case]:
        return [Case(*each) for each in product(self.relationships, sizes, strengths)]

    def power_table(self, cases: Sequence[Case]) -> pl.DataFrame:
        powers = self.simulation.power(cases, self.measures)
        return pl.DataFrame(
            self.row(case, label, power=power)
            for case, found in zip(cases, powers, strict=True)
            for label, power in found.items()
        )


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """One tidy table and its figure."""

    name: str
    run: Callable[[Setup], pl.DataFrame]
    draw: Callable[[pl.DataFrame], "Figure"]
    summarise: Callable[[pl.DataFrame], pl.DataFrame]  # a few lines for the terminal
    measures: Sequence[str]  # empty if they are not the caller's to choose
    relationships: Sequence[str | Relationship]
    replications: int = 1000
    quick_replications: int = 20
    needs_sets: bool = False  # chosen measures that take no sets sit this one out


def labelled(entrants: MeasureLike | Iterable[MeasureLike] | Mapping[str, MeasureLike]) -> dict[str, Measure]:
    """Names, presets, measures and plain functions as measures, each under a label of its own."""
    if isinstance(entrants, Mapping):
        return {str(label): as_measure(entrant) for label, entrant in entrants.items()}
    found = {}
    for entrant in (
        entrants if isinstance(entrants, Iterable) and not isinstance(entrants, str) else [entrants]
    ):
        measure = as_measure(entrant)
        label = entrant if isinstance(entrant, str) else measure.name
        if label in found:
            raise ValueError(f"Two measures are called {label!r}. Give a dict from labels to measures.")
        found[label] = measure
    return found


def as_measure(entrant: MeasureLike, **options: Any) -> Measure:
    if isinstance(entrant, str) and entrant in PRESETS:
        return get_measure(PRESETS[entrant][0], **PRESETS[entrant][1] | options)
    return get_measure(entrant, **options)


def means(
    value: str, rows: str | Sequence[str], columns: str = "measure", *, overall: bool = False
) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """A summary: the mean of one column, laid out by others, and perhaps over all its rows too."""

    def summarise(table: pl.DataFrame) -> pl.DataFrame:
        if overall:
            labels = table.with_columns(pl.lit("mean").alias(str(rows)))
            table = pl.concat([table, labels])
        return table.pivot(columns, index=rows, values=value, aggregate_function="mean")

    return summarise


def spread(case: Case, values: Floats) -> dict[str, float]:
    """The mean and variance, and the ends of the central 95%."""
    defined = values[~np.isnan(values)]
    if not len(defined):
        return dict.fromkeys(("mean", "variance", "low", "high"), np.nan)
    low, high = np.quantile(defined, [0.025, 0.975])
    return {"mean": defined.mean(), "variance": defined.var(), "low": low, "high": high}


def forward(measures: Measures) -> Measures:
    """G-squared of y on x alone, for comparison with a true value in that direction."""
    return {
        label: replace(measure, direction="y|x") if isinstance(measure, G2) else measure
        for label, measure in measures.items()
    }
