"""Figures, in Matplotlib. Each function takes `ax=` and returns what it drew on."""

from gsquared.plots.clustered import heat_map
from gsquared.plots.effects import drivers
from gsquared.plots.fits import null_distribution, segmented, transforms
from gsquared.plots.galleries import gallery
from gsquared.plots.graphs import network
from gsquared.plots.lag_search import lags
from gsquared.plots.scatter import pair

__all__ = [
    "drivers",
    "gallery",
    "heat_map",
    "lags",
    "network",
    "null_distribution",
    "pair",
    "segmented",
    "transforms",
]
