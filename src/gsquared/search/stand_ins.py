"""The columns that carry what a driver adds to the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Flags, Floats
from gsquared.search.model import Model
from gsquared.search.proposals import Proposer

MOST_STAND_INS = 5
# A stand-in carries the first share of a driver's effect; or the second, if little of the target is lost.
_NEARLY_ALL, _HALF, _LITTLE = 0.8, 0.5, 0.02
_SAME = 0.995


class StandIns(NamedTuple):
    columns: list[int]  # the best first
    rival: int | None  # one of them that may be better than the driver itself


def find_stand_ins(
    model: Model, drivers: Sequence[int], free: Flags, proposer: Proposer
) -> dict[int, StandIns]:
    if not drivers:
        return {}
    fits = [model.fit(model.others(driver)).terms for driver in drivers]
    weights, fitted = list(map(model.orthonormaliser, fits)), model.response.values - model.residuals
    # A driver's effect, its own score, and the target, each less what the other drivers explain.
    parts = [
        model.residuals_of(
            np.concatenate([fitted, model.table.score(driver)[None], model.response.values]), terms, own
        )
        for driver, terms, own in zip(drivers, fits, weights, strict=True)
    ]
    crosses = np.split(proposer.products(np.concatenate(parts), model, np.concatenate(fits)), len(drivers))
    return {
        driver: _stand_ins(
            model,
            driver,
            free,
            proposer,
            parts[at],
            crosses[at],
            proposer.overlaps(model, fits[at], weights[at]),
        )
        for at, driver in enumerate(drivers)
    }


def _stand_ins(
    model: Model, driver: int, free: Flags, proposer: Proposer, parts: Floats, cross: Floats, overlaps: Floats
) -> StandIns:
    count, dimensions = len(model.residuals), model.response.dimensions
    shares = proposer.gains(parts[:count], cross[:count], overlaps, dimensions).share
    others = model.others(driver)
    lost = model.fit(others).left - model.fit().left + model.spread_worth() - model.spread_worth(others)
    gain = max(lost / model.table.n_rows, 1e-9)
    if indirect := shares[driver] < _HALF:
        # It acts with other columns, or on the spread. Then only its like will do.
        shares = proposer.gains(parts[count, None], cross[count, None], overlaps, 1.0).share
    shares = shares / max(shares[driver], _HALF)
    good = np.flatnonzero(free & (shares >= max(min(_NEARLY_ALL, 1 - _LITTLE / gain), _HALF)))
    good = good[(-shares[good].round(6)).argsort(kind="stable")]
    rival = None
    if len(good):
        worth = proposer.gains(parts[-count:], cross[-count:], overlaps, dimensions).worth
        best = int(good[worth[good].argmax()])
        rival = best if worth[best] > worth[driver] + 1 or (indirect and shares[best] < _SAME) else None
    return StandIns(good[:MOST_STAND_INS].tolist(), rival)
