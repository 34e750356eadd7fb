"""Figures 2 and 3 of the G-squared supplement: does equal strength score equally, whatever the shape?"""

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from gsquared.studies import figures
from gsquared.studies.engine import checked
from gsquared.studies.experiment import Experiment, Setup, spread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STRENGTHS = np.arange(1, 50) / 50
_MEASURES = ["g2t-paper", "g2m-paper", "g2", "mic-fine", "mic", "tic", "ace", "dcor", "pearson"]


def _draw_bands(table: pl.DataFrame) -> "Figure":
    figure, parts = figures.panels(table, "measure", "strength", "central 95% of the statistic", sharey=False)
    for axes, part in parts:
        for style, rows in figures.series(table, part, "relationship"):
            axes.fill_between(rows["strength"], rows["low"], rows["high"], alpha=0.35, linewidth=0, **style)
    return figures.with_legend(figure)


def _band_widths(table: pl.DataFrame) -> pl.DataFrame:
    together = table.group_by("measure", "strength", maintain_order=True).agg(
        one_band=(pl.col("high") - pl.col("low")).mean(), all_bands=pl.max("high") - pl.min("low")
    )
    return together.group_by("measure", maintain_order=True).agg(
        pl.mean("one_band", "all_bands").name.suffix("_width")
    )


def _run_maps(setup: Setup) -> pl.DataFrame:
    """The shape is unknown, so a test of one strength must hold its level under every relationship."""
    strengths = setup.steps(_STRENGTHS)
    cases = setup.cases([225], strengths)
    results = list(setup.simulation.statistics(cases, setup.measures))
    rows = []
    for label, measure in checked(cases, setup.measures).items():
        evidence = measure.evidence(np.array([found[label] for found in results]))
        evidence = np.nan_to_num(evidence, nan=-1e300).reshape(len(setup.relationships), len(strengths), -1)
        limits = np.quantile(evidence, 0.95, axis=2).max(axis=0)
        known = {"measure": label, "n": 225, "replications": setup.simulation.replications}
        for null, stronger in combinations(range(len(strengths)), 2):
            power = (evidence[:, stronger] > limits[null]).mean()
            rows.append(
                known | {"null_strength": strengths[null], "strength": strengths[stronger], "power": power}
            )
    return pl.DataFrame(rows)


def _draw_maps(table: pl.DataFrame) -> "Figure":
    figure, parts = figures.panels(table, "measure", "true strength", "strength under the null")
    for axes, part in parts:
        grid = part.pivot("strength", index="null_strength", values="power")
        across, powers = [float(name) for name in grid.columns[1:]], grid.to_numpy()[:, 1:]
        image = axes.pcolormesh(across, grid["null_strength"], powers, cmap="Blues", vmin=0, vmax=1)
        axes.text(0.05, 0.85, f"mean {part['power'].to_numpy().mean():.2f}", transform=axes.transAxes)
    figure.colorbar(image, ax=figure.axes, label="mean power", shrink=0.6)
    return figure


EXPERIMENTS = [
    Experiment(
        name="equitability-bands",
        run=lambda setup: setup.table(setup.cases([225], setup.steps(_STRENGTHS[::2])), spread),
        draw=_draw_bands,
        summarise=_band_widths,
        measures=_MEASURES,
        relationships=[f"example {number}" for number in range(1, 5)],
        quick_replications=50,
    ),
    Experiment(
        name="equitability-maps",
        run=_run_maps,
        draw=_draw_maps,
        summarise=lambda table: table.group_by("measure", maintain_order=True).agg(
            mean_power=pl.mean("power")
        ),
        measures=_MEASURES,
        relationships=["equitability"],
    ),
]
