"""One pair of variables: its score, and a test of independence."""

import math
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from gsquared.api.notebook import html_table
from gsquared.api.observations import NanPolicy, Observations, observe
from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.inference.effort import Effort
from gsquared.inference.intervals import ConfidenceInterval, chance_level, confidence_interval
from gsquared.inference.pvalues import METHODS, pvalues
from gsquared.inference.repeats import REPEATS_NOTE, come_in_groups
from gsquared.inference.scheme import Scheme, root_seed
from gsquared.inference.serial import SERIAL_NOTE, autocorrelated
from gsquared.measures.block import THE_PAIR, Block
from gsquared.measures.options import require_number
from gsquared.measures.protocol import Measure
from gsquared.measures.registry import MeasureLike, default_measure, get_measure
from gsquared.measures.usability import NO_VALUE
from gsquared.screening.executors import make_executor
from gsquared.screening.trial import checked_scores, tried


@dataclass(frozen=True)
class IndependenceResult:
    """The outcome of `independence_test`.

    Attributes
    ----------
    statistic, pvalue : float
    n : int
        The complete rows that were used.
    measure : str
    pvalue_method : str or None
        "table", "formula", "exact", "permutation" or "extrapolated". None if there was nothing to test.
    note : str or None
        Why the statistic is NaN, or why the p-value should be doubted.
    details : dict
        What else the measure reports, such as G-squared's `r2` and `direction`, or the columns of two
        sets that carry `adaptive`'s evidence, `x_columns` and `y_columns`.
    """

    statistic: float
    pvalue: float
    n: int
    measure: str
    pvalue_method: str | None
    note: str | None
    details: dict[str, Any]
    _tested: tuple[Measure, Block, Scheme] | None = field(default=None, repr=False, compare=False)

    @cached_property
    def chance_level(self) -> float:
        """The 95% point of the statistic's size under independence, simulated on first use."""
        return chance_level(*self._tested) if self._tested else math.nan

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """An interval for the value that the statistic would reach with unlimited rows.

        Its ends are NaN if the measure has no such value, or if half the rows are too few to score.
        """
        require_number("confidence_level", confidence_level, 0.5, 0.9999)
        if not self._tested:
            return ConfidenceInterval(math.nan, math.nan)
        measure, block, scheme = self._tested
        return confidence_interval(measure, block, self.statistic, scheme, confidence_level)

    def _repr_html_(self) -> str:
        facts = {name: getattr(self, name) for name in ("statistic", "pvalue", "n", "pvalue_method")}
        facts |= self.details
        cells = [f"{value:.3g}" if isinstance(value, float) else str(value) for value in facts.values()]
        caption = f"Independence test with {self.measure}" + (f": {self.note}" if self.note else "")
        return html_table(caption, list(facts), [cells])


def score(
    x: Any, y: Any, measure: MeasureLike = "g2", *, nan_policy: NanPolicy = "omit", **options: Any
) -> float:
    """The strength of the dependence between two variables.

    Parameters
    ----------
    x, y : list, array, or pandas, Polars or Arrow column
        A two-dimensional one is one set of variables.
    measure : str, Measure or function
        See `measure_names`.
    nan_policy : {"omit", "raise"}
        Leave out the rows with a missing value, or refuse them.
    **options
        The measure's own options.

    Returns
    -------
    float
        NaN if either variable is constant.
    """
    chosen = get_measure(measure, **options)
    observed = observe(x, y, nan_policy)
    if observed.undefined(chosen):
        return math.nan
    return float(checked_scores(chosen, observed.block, THE_PAIR, None)[0, 0])


def independence_test(
    x: Any,
    y: Any,
    measure: MeasureLike | None = None,
    *,
    n_resamples: int | None = None,
    rng: Any = 0,
    strata: Any = None,
    block_size: int | None = None,
    n_jobs: int | None = None,
    nan_policy: NanPolicy = "omit",
    **options: Any,
) -> IndependenceResult:
    """Test whether two variables are independent.

    Parameters
    ----------
    x, y : list, array, or pandas, Polars or Arrow column
        A two-dimensional one is one set of variables.
    measure : str, Measure or function, optional
        By default "g2" for two single variables, and "adaptive" for sets.
    n_resamples : int, optional
        Use exactly this many permutations, and report (1 + hits) / (1 + n_resamples).
    rng : optional
        Anything that `numpy.random.default_rng` takes.
    strata : column or columns, optional
        Each row's batch or site. Rows are permuted only within one.
    block_size : int, optional
        Permute runs of this many consecutive rows, for a time series.
    n_jobs : int, optional
        The threads for a long test; by default, one for each core. It never changes the result.
    nan_policy : {"omit", "raise"}
        Leave out the rows with a missing value, or refuse them.
    **options
        The measure's own options.

    Returns
    -------
    IndependenceResult
        A constant variable gives a NaN statistic and a p-value of 1.
    """
    observed = observe(x, y, nan_policy, strata)
    block, executor = observed.block, make_executor(n_jobs)
    chosen = get_measure(default_measure(block.has_sets) if measure is None else measure, **options)
    scheme = Scheme(root_seed(rng), n_resamples, block_size, observed.strata)
    if reason := observed.undefined(chosen):
        return IndependenceResult(math.nan, 1.0, block.rows, chosen.name, None, reason, {})
    chosen = tried(chosen, block, THE_PAIR)
    found = chosen.describe(chosen.prepare(block), THE_PAIR)
    if math.isnan(found["statistic"][0]):
        return IndependenceResult(math.nan, 1.0, block.rows, chosen.name, None, NO_VALUE, {})
    test = partial(pvalues, chosen, block, THE_PAIR, found["statistic"])
    (tested,) = executor.map(test, scheme, [Effort(1, block.rows)])
    note = SERIAL_NOTE if scheme.exchangeable and autocorrelated(block).all() else None
    if tested.pvalue[0] <= DISCOVERY_LEVEL and come_in_groups(block, THE_PAIR)[0]:
        note = REPEATS_NOTE
    return IndependenceResult(
        statistic=float(found["statistic"][0]),
        pvalue=float(tested.pvalue[0]),
        n=block.rows,
        measure=chosen.name,
        pvalue_method=METHODS[tested.method[0]],
        note=note,
        details=_details(chosen, found, observed),
        _tested=(chosen, block, scheme),
    )


def _details(measure: Measure, found: dict[str, Any], observed: Observations) -> dict[str, Any]:
    details: dict[str, Any] = {}
    for name, kind in measure.details.items():
        value = found[name][0]
        if kind is not list:
            details[name] = kind[int(value)] if isinstance(kind, tuple) else float(value)
        elif observed.block.has_sets:
            details[name] = [observed.columns["xy".index(name[0])][i].name for i in value if i >= 0]
    return details
