"""The evidence for a pair of series at each lag."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gsquared.api.pairs import IndependenceResult
from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.plots.fonts import lettered
from gsquared.plots.style import FIT, GUIDE, PLAIN, POINTS, axes_for, set_title, shortened


def lags(result: IndependenceResult, *, ax: Axes | None = None) -> Axes:
    """Plot the evidence at each lag, with the best one marked.

    Parameters
    ----------
    result : IndependenceResult
        Of a test with `lags`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
        A bar above the dashed line is significant at 0.05, allowing for the number of lags.
    """
    if not isinstance(result, IndependenceResult):
        raise TypeError(f"lags takes the result of independence_test, not {type(result).__name__}.")
    if result.lag is None or not result._tested or (pvalues := result._tested.pvalues_by_lag()) is None:
        raise ValueError("No lags were searched. Test two series with lags=K.")
    steps = np.arange(len(pvalues)) - len(pvalues) // 2
    (x, y), fonts = lettered(shortened(name, 24) for name in result._tested.dataset.names)
    ax = axes_for(ax)
    ax.bar(steps, -np.log10(pvalues), color=[FIT if step == result.lag else POINTS for step in steps])
    ax.axhline(-np.log10(DISCOVERY_LEVEL / len(steps)), color=GUIDE, linewidth=0.8, linestyle="--")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.tick_params(labelsize=9)
    ax.set_xlabel(f"\u2190 {y} leads      lag, in steps      {x} leads \u2192", **PLAIN, **fonts)
    ax.set_ylabel("evidence, as -log10 p")
    leader = (
        "Together in time" if not result.lag else f"{x if result.lag > 0 else y} leads by {abs(result.lag)}"
    )
    if result.pvalue > DISCOVERY_LEVEL:
        leader = "No lag stands out"
    elif pvalues.min() > DISCOVERY_LEVEL / len(steps):
        leader = "Related over several lags"
    set_title(ax, f"{leader}:  p = {result.pvalue:.2g}")
    return ax
