"""One pair of variables: its score, and a test of independence."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gsquared.api.inputs import complete_pair, warn_of, why_undefined
from gsquared.api.notebook import html_table
from gsquared.dataset.building import pair_dataset
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.options import NanPolicy, On, RowOptions
from gsquared.inference.budget import PermutationBudget
from gsquared.inference.intervals import ConfidenceInterval
from gsquared.inference.options import NullOptions, root_seed
from gsquared.inference.pvalues import METHODS
from gsquared.measures.block import THE_PAIR
from gsquared.measures.options import require_number
from gsquared.measures.protocol import Measure
from gsquared.measures.registry import MeasureLike, default_measure, get_measure
from gsquared.screening.conditioning import check_measure
from gsquared.screening.executors import Executor
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.runner import Progress, make_executor, single_stage
from gsquared.screening.scoring import Job, score_pairs
from gsquared.screening.single import PairTest
from gsquared.screening.validation import checked_scores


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
        "table", "moments", "formula", "exact", "permutation", "extrapolated" or "score test".
        None if there was nothing to test.
    note : str or None
        Why the statistic is NaN, or that the covariates reverse the direction.
    details : dict
        What else the measure reports, such as G-squared's `r2` and `direction`, or the columns of two
        sets that carry `adaptive`'s evidence, `x_columns` and `y_columns`.
    rows : str
        What the rows were taken to be, such as "independent" or "a series in order of 'date'".
    plain_pvalue : float
        The p-value if the rows were independent.
    lag : int or None
        With `lags`: the steps by which x leads y. It is negative if y leads.
    """

    statistic: float
    pvalue: float
    n: int
    measure: str
    pvalue_method: str | None
    note: str | None
    details: dict[str, Any]
    rows: str = "independent"
    plain_pvalue: float = 1.0
    lag: int | None = None
    _tested: PairTest | None = field(default=None, repr=False, compare=False)

    @property
    def explanations(self) -> dict[str, Any]:
        """What a screen adds for the pairs that it keeps, such as the `shape`. Worked out on first use."""
        return self._tested.explanations if self._tested else {}

    @cached_property
    def chance_level(self) -> float:
        """The 95% point of the statistic's size under independence, simulated on first use."""
        return self._tested.chance_level() if self._tested else math.nan

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """An interval for the value that the statistic would reach with unlimited rows.

        Its ends are NaN if the measure has no such value, or if half the rows are too few to score.
        """
        require_number("confidence_level", confidence_level, 0.5, 0.9999)
        if not self._tested:
            return ConfidenceInterval(math.nan, math.nan)
        return self._tested.confidence_interval(confidence_level)

    def _repr_html_(self) -> str:
        facts = {name: getattr(self, name) for name in ("statistic", "pvalue", "n", "pvalue_method")}
        facts |= {"rows": self.rows} | ({} if self.lag is None else {"lag": self.lag}) | self.details
        cells = [f"{value:.3g}" if isinstance(value, float) else str(value) for value in facts.values()]
        caption = f"Independence test with {self.measure}" + (f": {self.note}" if self.note else "")
        return html_table(caption, list(facts), [cells])


def score(
    x: Any,
    y: Any,
    measure: MeasureLike = "g2",
    *,
    given: Any = None,
    independent_rows: bool = False,
    on: On = None,
    keep_codes: bool = False,
    nan_policy: NanPolicy = "omit",
    **options: Any,
) -> float:
    """The strength of the dependence between two variables.

    Parameters
    ----------
    x, y : list, array, or pandas, Polars or Arrow column
        A two-dimensional one is one set of variables.
    measure : str, Measure or function
        See `measure_names`.
    given : column or columns, optional
        Covariates: numbers, categories or dates. The result describes what they leave of the dependence.
        Rows where one is missing are left out.
    independent_rows : bool
        Count copied rows every time. Correlations always do, since copies do not inflate them.
    on : {"index", "position"}, optional
        How the rows of pandas inputs match. By default text labels are matched, and numbers or dates must
        agree in order.
    keep_codes : bool
        Keep numbers such as -999 even where they are plainly codes for missing.
    nan_policy : {"omit", "raise"}
        Leave out the rows with a missing value, or refuse them.
    **options
        The measure's own options.

    Returns
    -------
    float
        NaN if either variable is constant.

    Examples
    --------
    >>> import gsquared as gs
    >>> x, y = gs.simulate("quadratic", 500, strength=0.8)
    >>> round(gs.score(x, y), 2)
    0.77
    >>> round(gs.score(x, y, "spearman"), 2)
    -0.12
    """
    chosen = get_measure(measure, **options)
    if given is not None:
        pair = pair_dataset(
            x,
            y,
            RowOptions(
                nan_policy=nan_policy,
                independent_rows=independent_rows or chosen.signed,
                given=given,
                on=on,
                keep_codes=keep_codes,
            ),
        )
        warn_of(pair.notes)
        check_measure(chosen, pair := pair.complete(), None)
        scores = score_pairs(Job(chosen, PermutationBudget(1, pair.n_rows), details=False), pair, THE_PAIR)
        if not scores.scored[0]:
            _why_unscored(chosen, pair, scores)
        return float(scores.statistic[0])
    pair = complete_pair(x, y, nan_policy, independent_rows or chosen.signed, on, keep_codes)
    if why_undefined(chosen, pair):
        return math.nan
    return float(checked_scores(chosen, pair.block, THE_PAIR, None)[0, 0])


def independence_test(
    x: Any,
    y: Any,
    measure: MeasureLike | None = None,
    *,
    given: Any = None,
    time: Any = None,
    subject: Any = None,
    independent_rows: bool = False,
    lags: int | None = None,
    n_resamples: int | None = None,
    rng: Any = 0,
    strata: Any = None,
    block_size: int | None = None,
    n_jobs: int | None = None,
    progress: Progress | bool = False,
    on: On = None,
    keep_codes: bool = False,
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
    given : column or columns, optional
        Covariates: numbers, categories or dates. The result describes what they leave of the dependence.
        Rows where one is missing are left out.
    time, subject : column, optional
        When each row was taken, and from whom. Series, repeated subjects and copied rows are also noticed
        without these, and tested accordingly.
    independent_rows : bool
        The order and repeats of the rows mean nothing: use the measure's ordinary test alone.
    lags : int, optional
        Try every lag from -lags to lags steps of time, and report the best, allowing for the search.
    n_resamples : int, optional
        Use exactly this many permutations, and report (1 + hits) / (1 + n_resamples).
    rng : optional
        Anything that `numpy.random.default_rng` takes.
    strata : column or columns, optional
        Each row's batch or site. The statistic and the test are within them.
    block_size : int, optional
        Permute runs of this many consecutive rows.
    n_jobs : int, optional
        The threads for a long test; by default, one for each core. It never changes the result.
    progress : bool or callable
        True shows the time remaining.
    on : {"index", "position"}, optional
        How the rows of pandas inputs match. By default text labels are matched, and numbers or dates must
        agree in order.
    keep_codes : bool
        Keep numbers such as -999 even where they are plainly codes for missing.
    nan_policy : {"omit", "raise"}
        Leave out the rows with a missing value, or refuse them.
    **options
        The measure's own options.

    Returns
    -------
    IndependenceResult
        A constant variable gives a NaN statistic and a p-value of 1.

    References
    ----------
    Besag and Clifford (1991). Sequential Monte Carlo p-values. *Biometrika* 78, 301-304.

    Shah and Peters (2020). The hardness of conditional independence testing and the generalised covariance
    measure. *Annals of Statistics* 48, 1514-1538.

    Examples
    --------
    >>> import gsquared as gs
    >>> weather = gs.example()
    >>> result = gs.independence_test(weather["precipitation"], weather["wind"], time=weather["date"])
    >>> round(result.statistic, 2), result.pvalue < 0.001
    (0.15, True)
    >>> result.rows
    "a series in order of 'date'"
    """
    pair = pair_dataset(
        x, y, RowOptions(strata, nan_policy, time, subject, independent_rows, lags, given, on, keep_codes)
    )
    warn_of(pair.notes)
    chosen = get_measure(
        default_measure(pair.block.has_sets, given is not None) if measure is None else measure, **options
    )
    testing = NullOptions(root_seed(rng), n_resamples, block_size)
    with single_stage(progress, f"Testing with {chosen.name}"):
        return tested_pair(pair, chosen, testing, make_executor(n_jobs))


def _why_unscored(measure: Measure, pair: Dataset, scores: PairScores) -> str:
    """Raises for input that the measure cannot use at all."""
    reason, culprit = scores.reason[0], scores.culprit[0]
    return why_undefined(measure, pair) or (reason if culprit < 0 else f"{pair.names[culprit]} {reason}")


def tested_pair(
    pair: Dataset, measure: Measure, testing: NullOptions, executor: Executor
) -> IndependenceResult:
    tested = PairTest.run(pair, measure, testing, executor)
    scores = tested.scores
    if math.isnan(scores.statistic[0]):
        reason = _why_unscored(measure, tested.scored, scores)
        return IndependenceResult(math.nan, 1.0, int(scores.n[0]), measure.name, None, reason, {})
    return IndependenceResult(
        statistic=float(scores.statistic[0]),
        pvalue=float(scores.pvalue[0]),
        n=int(scores.n[0]),
        measure=measure.name,
        pvalue_method=METHODS[scores.method[0]],
        note=tested.note,
        details=tested.details,
        rows=tested.rows,
        plain_pvalue=float(scores.plain_pvalue[0]),
        lag=int(scores.lag[0]) if pair.design.max_lag else None,
        _tested=tested,
    )
