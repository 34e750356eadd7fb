"""The columns that carry what a driver adds to the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Flags
from gsquared.search.model import Model
from gsquared.search.proposals import Proposer

MOST_STAND_INS = 5
# A stand-in carries the first share of a driver's effect; or the second, if little of the target is lost.
_NEARLY_ALL, _HALF, _LITTLE = 0.8, 0.5, 0.02


class StandIns(NamedTuple):
    columns: list[int]  # the best first
    rival: int | None  # one of them that may be better than the driver itself


def find_stand_ins(model: Model, drivers: Sequence[int], free: Flags, proposer: Proposer) -> dict[int, StandIns]:
    return {driver: _stand_ins(model, driver, free, proposer) for driver in drivers}


def _stand_ins(model: Model, driver: int, free: Flags, proposer: Proposer) -> StandIns:
    table, dimensions, without = model.table, model.response.dimensions, model.fit(model.others(driver))
    weights = model.orthonormaliser(without.terms)
    overlaps = proposer.overlaps(model, without.terms, weights)
    # Its effect, its own score, and the target, each less what the other drivers explain.
    count, score = len(model.residuals), table.features[table.starts[driver], None]
    parts = np.concatenate([model.response.values - model.residuals, score, model.response.values])
    parts = model.residuals_of(parts, without.terms, weights)
    cross = proposer.products(parts)
    shares = proposer.gains(parts[:count], cross[:count], overlaps, dimensions).share
    gain = max(without.left - model.fit().left, 0) / table.n_rows
    if shares[driver] < _HALF or not gain:
        # It acts with other columns, or on the spread. Then only its like will do.
        shares, gain = proposer.gains(parts[count, None], cross[count, None], overlaps, 1.0).share, 1.0
    shares = shares / max(shares[driver], _HALF)
    good = np.flatnonzero(free & (shares >= max(min(_NEARLY_ALL, 1 - _LITTLE / gain), _HALF)))
    good = good[(-shares[good].round(6)).argsort(kind="stable")]
    rival = None
    if len(good):
        worth = proposer.gains(parts[-count:], cross[-count:], overlaps, dimensions).worth
        best = int(good[worth[good].argmax()])
        rival = best if worth[best] > worth[driver] + 1e-3 or gain == 1 else None
    return StandIns(good[:MOST_STAND_INS].tolist(), rival)
