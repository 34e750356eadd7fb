"""Any measure, within strata: the mean of each stratum's statistic, weighted by its rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.usability import objections
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.groups import edges_of, remove_group_means
from gsquared.numerics.ranks import mid_ranks

_FEWEST_ALONE = 20  # smaller strata are centred, and then scored together as one


class Stratum(NamedTuple):
    rows: Ints
    usable: Flags  # for each variable
    prepared: Any  # of the usable variables


@dataclass(frozen=True, eq=False)
class Stratified(Measure[list[Stratum]]):
    """It takes only permutations that keep each row in its stratum."""

    inner: Measure
    strata: Ints

    @property
    def signed(self) -> bool:
        return self.inner.signed

    @property
    def rank_based(self) -> bool:
        return self.inner.rank_based

    @property
    def takes_categories(self) -> bool:
        return True

    @property
    def tail_root(self) -> int:
        return self.inner.tail_root

    def evidence(self, statistic: Floats) -> Floats:
        return self.inner.evidence(statistic)

    def rounding(self, rows: int) -> tuple[float, float]:
        return self.inner.rounding(max(min(rows, _FEWEST_ALONE), 1))

    def work(self, rows: int, width: int) -> float:
        sizes = np.bincount(self._pooled())
        return (
            sum(self.inner.work(size, width) for size in sizes[sizes >= self.inner.min_rows].tolist()) or 1.0
        )

    def prepare(self, block: Block) -> list[Stratum]:
        pooled, found = self._pooled(), []
        order = pooled.argsort(kind="stable")
        for rows in np.split(order, edges_of(pooled[order])[1:-1]):
            if len(rows) < self.inner.min_rows:
                continue
            part = Block(block.values.take(rows, axis=1), block.starts, block.categorical)
            if np.ptp(self.strata[rows]):
                centred = (mid_ranks(part.sorted) if self.rank_based else part.values).T.copy()
                remove_group_means(centred, self.strata[rows])
                part = Block(
                    np.where(block.categorical[:, None], part.values, centred.T),
                    block.starts,
                    block.categorical,
                )
            usable = np.ones(block.size, np.bool_)
            usable[list(objections(self.inner, part))] = False
            if usable.any():
                found.append(Stratum(rows, usable, self.inner.prepare(part.take(np.flatnonzero(usable)))))
        return found

    def evaluate(self, prepared: list[Stratum], pairs: Pairs, orders: Rows | None) -> Floats:
        total, weight = np.zeros((2, pairs.size, 1 if orders is None else len(orders)))
        place = np.empty(len(self.strata), np.int32)
        for rows, usable, own in prepared:
            if (scored := usable[pairs.x] & usable[pairs.y]).any():
                place[rows], number = np.arange(len(rows)), usable.cumsum() - 1
                local = Pairs(number[pairs.x[scored]], number[pairs.y[scored]])
                found = self.inner.evaluate(
                    own, local, None if orders is None else np.ascontiguousarray(place[orders[:, rows]])
                )
                total[scored] += np.nan_to_num(found) * len(rows)
                weight[scored] += ~np.isnan(found) * len(rows)
        return np.divide(total, weight, out=np.full(total.shape, np.nan), where=weight > 0)

    def _pooled(self) -> Ints:
        return np.where(np.bincount(self.strata)[self.strata] < _FEWEST_ALONE, 0, self.strata + 1)
