"""Each column's likely neighbours in a network, and the columns that are near-duplicates of each other."""

from functools import partial
from itertools import chain

import numpy as np

from gsquared.numerics.arrays import Flags, Floats, Ints, Singles
from gsquared.numerics.lazy import lazy
from gsquared.screening.runner import Runner
from gsquared.search.feature_table import MISSING, VALUE, FeatureTable
from gsquared.search.new_terms import CHARGES
from gsquared.search.stepwise import Problem, fit_stepwise
from gsquared.search.threads import as_stage, in_threads

DUPLICATE_R2, _FEWEST_SHARED = 0.95, 10
_TARGETS_AT_ONCE, _PRODUCTS_AT_ONCE = 64, 4_000_000
_POOL, _LEAST_PROMISE = 24, 5.0
_ENTRY_CHARGE = 8.0
_SECOND_WEIGHT, _DIMENSIONS = 0.6, 1.3  # of the second response, and what the two then amount to
MOST_NEIGHBOURS = 10


class NeighbourSearch:
    def __init__(self, table: FeatureTable, usable: Flags, runner: Runner) -> None:
        self._table, self._usable, self._runner = table, usable, runner
        # A column's first two features stand for it as a response.
        kinds, starts = np.append(table.kinds, [0, 0, 0]), table.starts[:-1]
        second = starts + 1 + (kinds[starts + 1] == VALUE)
        second += kinds[second] == MISSING
        self._has_second = second < table.starts[1:]
        self._first, self._second = (
            starts.clip(max=len(table.kinds) - 1),
            np.where(self._has_second, second, 0),
        )
        self._charges = np.where(table.kinds == MISSING, np.inf, CHARGES[table.kinds])

    def leaders(self) -> Ints:
        """For each column, the one that stands for its near-duplicates: the first with the fewest gaps."""
        table, leader = self._table, np.arange(len(self._usable))
        twins = [
            each
            for some in in_threads(self._duplicates, self._blocks(self._usable), self._runner)
            for each in some
        ]
        twins_of = dict(zip(np.flatnonzero(self._usable).tolist(), twins, strict=True))
        settled = np.zeros(len(leader), np.bool_)
        for column in sorted(
            (c for c in twins_of if len(twins_of[c]) > 1),
            key=lambda c: np.isnan(table.sources[c].values).sum(),
        ):
            if not settled[column]:
                members = twins_of[column][~settled[twins_of[column]]]
                leader[members], settled[members] = column, True
        return leader

    def neighbourhoods(self, among: Flags) -> dict[int, list[int]]:
        """What stepwise regression chooses for each of these columns, from those closest to it."""
        choose = partial(self._neighbourhoods, among)
        found = chain.from_iterable(
            as_stage("Choosing neighbours", choose, self._blocks(among), self._runner)
        )
        return dict(zip(np.flatnonzero(among).tolist(), found, strict=True))

    def promise_of(self, xs: Ints, ys: Ints) -> Floats:
        """A quick measure of the evidence in each pair."""
        low, high, blocks = np.minimum(xs, ys), np.maximum(xs, ys), self._blocks(self._usable)
        by_low, found = low.argsort(kind="stable"), np.zeros(len(xs))
        ordered = low[by_low]
        for block, promise in zip(blocks, in_threads(self._promise, blocks, self._runner), strict=True):
            at = by_low[ordered.searchsorted(block[0]) : ordered.searchsorted(block[-1], "right")]
            found[at] = promise[block.searchsorted(low[at]), high[at]] * self._usable[low[at]]
        return found

    def _promise(self, targets: Ints) -> Singles:
        """As (targets, columns)."""
        table, features, charges = self._table, self._singles, self._charges.astype(np.float32)
        rows = np.concatenate([np.arange(table.starts[t], table.starts[t + 1]) for t in targets.tolist()])
        places = np.append(0, np.diff(table.starts)[targets].cumsum()[:-1])
        scale = np.float32(1 / table.n_rows)
        forward = (features[self._first[targets]] @ features.T) ** 2 * scale
        backward = (features[rows] @ self._first_singles.T) ** 2 * scale
        line = forward[:, self._first]
        forward, backward = np.maximum(forward - charges, 0), np.maximum(backward - charges[rows, None], 0)
        curves = np.maximum(np.add.reduceat(forward, self._first, axis=1), np.add.reduceat(backward, places))
        seconds = (features[self._second[targets]] @ features[self._second].T) ** 2 * scale
        seconds *= self._has_second[targets, None] & self._has_second
        return np.maximum(np.maximum(curves + np.minimum(line, 2), line), seconds - 4) * self._usable

    def _blocks(self, among: Flags) -> list[Ints]:
        columns = np.flatnonzero(among)
        size = min(max(_PRODUCTS_AT_ONCE // len(self._table.kinds), 8), _TARGETS_AT_ONCE)
        return [columns[first : first + size] for first in range(0, len(columns), size)]

    def _duplicates(self, targets: Ints) -> list[Ints]:
        categorical = np.array([source.categorical for source in self._table.sources])
        alike = self._r2(self._first_singles, targets) >= DUPLICATE_R2
        if (classes := categorical & self._has_second).any():
            seconds = self._r2(self._singles[self._second], targets) >= DUPLICATE_R2
            alike &= np.where(
                classes[targets, None] | classes, seconds & classes[targets, None] & classes, True
            )
        alike[np.arange(len(targets)), targets] = True
        return [np.flatnonzero(row) for row in alike & self._usable]

    def _r2(self, scores: Singles, targets: Ints) -> Singles:
        own, present = scores[targets], self._present
        if present is None:
            return (own @ scores.T / self._table.n_rows) ** 2
        lengths = ((own**2) @ present.T) * (present[targets] @ (scores**2).T)
        # One must have nearly all of its values where the other does, or neither could stand for the other.
        counts, shared = present.sum(axis=1), present[targets] @ present.T
        enough = shared >= np.maximum(0.8 * np.minimum(counts[targets, None], counts), _FEWEST_SHARED)
        return (own @ scores.T) ** 2 / (lengths + 1e-9) * enough

    def _neighbourhoods(self, among: Flags, targets: Ints) -> list[list[int]]:
        promise = self._promise(targets) * among
        promise[np.arange(len(targets)), targets] = 0
        pools = (-promise).argsort(axis=1, kind="stable")[:, :_POOL]
        sizes = (np.take_along_axis(promise, pools, 1) > _LEAST_PROMISE).sum(axis=1)
        closest = [pool[:size] for pool, size in zip(pools.tolist(), sizes.tolist(), strict=True)]
        return [self._chosen(*each) for each in zip(targets.tolist(), closest, strict=True)]

    def _chosen(self, target: int, pool: list[int]) -> list[int]:
        if len(pool) < 2:
            return pool
        table, starts = self._table, self._table.starts
        rows = np.concatenate([np.arange(starts[column], starts[column + 1]) for column in pool])
        rows = rows[np.isfinite(self._charges[rows])]
        responses = table.features[[self._first[target], self._second[target]]]
        responses[1] *= _SECOND_WEIGHT * self._has_second[target]
        features = table.features[rows]
        problem = Problem(
            features @ features.T,
            responses @ features.T,
            float(np.vdot(responses, responses)),
            table.n_rows,
            _DIMENSIONS,
        )
        fit = fit_stepwise(problem, np.arange(len(rows)), self._charges[rows] + _ENTRY_CHARGE)
        return list(dict.fromkeys(table.owners[row] for row in rows[fit.terms].tolist()))[:MOST_NEIGHBOURS]

    @lazy
    def _singles(self) -> Singles:
        return self._table.features.astype(np.float32)

    @lazy
    def _first_singles(self) -> Singles:
        return self._singles[self._first]

    @lazy
    def _present(self) -> Singles | None:
        present = np.array([source.values == source.values for source in self._table.sources])
        return None if present.all() else present.astype(np.float32)
