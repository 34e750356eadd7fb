"""The picture that `gsquared test --plot` writes."""

from pathlib import Path

from matplotlib.figure import Figure

from gsquared.api.ace import ace, cdc
from gsquared.api.pairs import IndependenceResult
from gsquared.io.writing import atomic_path
from gsquared.measures.ace.measure import ACE
from gsquared.measures.cdc.measure import CDC
from gsquared.measures.g2.measure import G2
from gsquared.measures.protocol import Measure
from gsquared.plots.fits import null_distribution, transforms
from gsquared.plots.lag_search import lags
from gsquared.plots.scatter import draw_titled, pair, slice_scored
from gsquared.plots.style import axes_for
from gsquared.tables.table import Table

_MOST_PREDICTORS = 9


def save_test(path: Path, x: Table, y: Table, measure: Measure, result: IndependenceResult) -> None:
    """What was fitted, where that can be drawn, and then the null distribution."""
    tested, single = result.pvalue_method is not None, len(x.columns) + len(y.columns) == 2
    fit = None
    if tested and isinstance(measure, CDC) and isinstance(measure.comparison, ACE):
        fit, panels = cdc(x, y, cdf=measure.cdf), 3
    elif tested and isinstance(measure, ACE) and len(x.columns) <= _MOST_PREDICTORS:
        fit, panels = ace(x, y), len(x.columns) + 2  # type: ignore[assignment]
    else:
        panels = int(single)
    if not (count := panels + tested):
        raise ValueError(f"There is nothing to plot: {result.note}.")
    across = 2 if count == 4 else min(count, 3)
    down = -(-count // across)
    figure = Figure(figsize=(5.2 * across, 4 * down), layout="constrained")
    axes = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    if fit:
        transforms(fit, x, y, ax=axes)
    elif single and result._tested:
        drawn = measure if isinstance(measure, G2) else G2()
        draw_titled(axes_for(axes[0]), slice_scored(result._tested.dataset, drawn, result.lag or 0))
    elif single:
        pair(x, y, ax=axes[0])
    if tested:
        searched = result._tested and result.lag is not None and result._tested.pvalues_by_lag() is not None
        (lags if searched else null_distribution)(result, ax=axes[-1])
    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=150)
