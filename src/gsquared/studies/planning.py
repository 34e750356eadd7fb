"""Planning a study: the power at a given n, and the n for a given power."""

import math
from collections.abc import Callable
from typing import Any

from gsquared.inference.options import root_seed
from gsquared.measures.options import require_number
from gsquared.measures.registry import MeasureLike
from gsquared.screening.runner import Runner, make_executor, reporting
from gsquared.studies.engine import Case, Simulation
from gsquared.studies.experiment import as_measure
from gsquared.studies.relationships import Shape, get_relationship

_MOST_ROWS = 100_000
_PRECISION = 1.02  # finer than the simulation's own error


def power(
    relationship: Shape,
    strength: float,
    n: int,
    measure: MeasureLike = "g2",
    *,
    level: float = 0.05,
    replications: int = 2000,
    rng: Any = 0,
    n_jobs: int | None = None,
    client: Any = None,
    progress: bool = False,
) -> float:
    """The chance that a test of independence finds a relationship, by simulation.

    Parameters
    ----------
    relationship : str, function or Relationship
        One of `relationship_names()`, or a function of an array of x from 0 to 1.
    strength : float
        The share of the variance of y that the curve explains.
    n : int
    measure : str, Measure or function
    level : float
        The largest p-value that counts as found, from 0.0001 to 0.5.
    replications : int
        Data sets to simulate. The default gives a standard error of about 0.015 at most.
    rng : int or numpy.random.Generator
    n_jobs : int, optional
    client : distributed.Client, optional
    progress : bool

    Returns
    -------
    float

    Examples
    --------
    >>> import gsquared as gs
    >>> round(gs.power("quadratic", 0.05, 200), 1)
    0.6
    """
    return _power_at(relationship, strength, measure, level, replications, rng, n_jobs, client, progress)(n)


def sample_size(
    relationship: Shape,
    strength: float,
    power: float = 0.8,
    measure: MeasureLike = "g2",
    *,
    level: float = 0.05,
    replications: int = 2000,
    rng: Any = 0,
    n_jobs: int | None = None,
    client: Any = None,
    progress: bool = False,
) -> int:
    """The rows that a test needs to reach this power, up to 100,000. The arguments are those of `power`.

    Returns
    -------
    int
        It is simulated, so another seed gives a number that differs by a few percent.

    Examples
    --------
    >>> import gsquared as gs
    >>> round(gs.sample_size("quadratic", 0.2), -1)
    70
    """
    require_number("power", power, 0.1, 0.999)
    require_number("strength", strength, 0, 1)
    power_at = _power_at(relationship, strength, measure, level, replications, rng, n_jobs, client, progress)
    chosen = as_measure(measure)
    most = min(_MOST_ROWS, chosen.max_rows)
    too_weak = ValueError(f"{chosen.name} would need more than {most:,} rows for a power of {power:g}.")
    # Even a test that knows the curve needs n times the strength to be several for a useful power.
    if strength * most < 1 and not get_relationship(relationship).fading_noise:
        raise too_weak
    low, high = chosen.min_rows - 1, min(max(chosen.min_rows, 32), most)
    while power_at(high) < power:
        if high == most:
            raise too_weak
        low, high = high, min(2 * high, most)
    while high > max(low + 1, low * _PRECISION):
        middle = max(math.isqrt(low * high), low + 1)
        low, high = (middle, high) if power_at(middle) < power else (low, middle)
    return high


def _power_at(
    shape: Shape,
    strength: float,
    entrant: MeasureLike,
    level: float,
    replications: int,
    rng: Any,
    n_jobs: int | None,
    client: Any,
    progress: bool,
) -> Callable[[int], float]:
    relationship, measures = get_relationship(shape), {"": as_measure(entrant)}
    executor, seed = make_executor(n_jobs, client), root_seed(rng)

    def power_at(n: int) -> float:
        with reporting(progress) as report:
            simulation = Simulation(Runner(executor, report), seed, replications, shared_null_factor=4)
            return simulation.power([Case(relationship, n, strength)], measures, level)[0][""]

    return power_at
