"""Lines that meet, with knots anywhere between the rows.

The best place for one knot, given the others, has a closed form in each gap (Hudson, 1966), so two
segments are exact. More are found by moving one knot at a time, from several starts.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gsquared.measures.segmented.exact import Problem, best_split
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.lines import fit_line

_START_EDGES = 1000  # the unjoined fit is only a start, so it need not try every cut
_RESTARTS = 8
_MOST_SWEEPS = 50
_PATIENCE = 3  # extra segments to try beyond the best number so far
_PROGRESS = 1 - 1e-9


class Chain(NamedTuple):
    cuts: Rows  # knot k lies from x[cuts[k] - 1] to x[cuts[k]]
    knots: Floats
    heights: Floats  # the curve at the first x, at each knot, and at the last x
    residual: float


def best_chain(problem: Problem, count: int, restart: bool = True) -> Chain:
    """The least residual found with `count` segments, for which there must be room."""
    if count == 1:
        return _chain(problem, problem.edges[:0], np.empty(0))
    if count == 2:
        return _with_best_knot(problem, problem.edges[:0], np.empty(0))
    cuts = _unjoined_cuts(problem, count)
    best = _descend(problem, _chain(problem, cuts, problem.x[cuts]))
    rng = np.random.default_rng(0)
    for attempt in range(max(_RESTARTS, count) if restart else 0):
        # Single moves cannot free two neighbours that are both in the wrong place.
        pair = attempt % (count - 2) + np.arange(2)
        cuts, knots = np.delete(best.cuts, pair), np.delete(best.knots, pair)
        cut = rng.choice(_free_cuts(problem, cuts))
        cuts, knots = np.sort(np.append(cuts, cut)), np.sort(np.append(knots, problem.x[cut]))
        if len(_free_cuts(problem, cuts)):
            best = _better(best, _descend(problem, _with_best_knot(problem, cuts, knots)))
    return best


def penalised_chain(problem: Problem, penalty: float) -> Chain:
    """Add segments until a few more in a row have failed to lower the criterion."""

    def criterion(chain: Chain) -> float:
        return problem.criterion(chain.residual, len(chain.cuts) + 1, penalty)

    best = best_chain(problem, 1)
    for count in range(2, len(problem.tightest_bounds())):
        best = min(best, best_chain(problem, count, restart=False), key=criterion)
        if count > len(best.cuts) + _PATIENCE and not _could_gain(problem, count, criterion(best), penalty):
            break
    # Restarts are slow, so they wait until the number is nearly known. They may then do with fewer.
    for count in range(len(best.cuts) + 1, 2, -1):
        best = min(best, best_chain(problem, count), key=criterion)
        if len(best.cuts) >= count:
            break
    return best


def _could_gain(problem: Problem, count: int, criterion: float, penalty: float) -> bool:
    """Whether many more segments look better, as for a fast wave that a few lines cannot follow."""
    most = len(problem.tightest_bounds()) - 1
    for more in {min(count * factor, most) for factor in (2, 4, 8)} - {count}:
        cuts = _unjoined_cuts(problem, more)
        if problem.criterion(_chain(problem, cuts, problem.x[cuts]).residual, more, penalty) < criterion:
            return True
    return False


def _unjoined_cuts(problem: Problem, count: int) -> Rows:
    sparse = problem.edges[:: len(problem.edges) // _START_EDGES + 1]
    edges = np.union1d(sparse, problem.tightest_bounds())
    return best_split(replace(problem, edges=edges), count).bounds[1:-1]


def _better(chain: Chain, other: Chain) -> Chain:
    return other if other.residual < chain.residual * _PROGRESS else chain


def _descend(problem: Problem, chain: Chain) -> Chain:
    for _ in range(_MOST_SWEEPS):
        before = chain = _slide_together(problem, chain)
        for knot in range(len(chain.cuts)):
            others = np.delete(chain.cuts, knot), np.delete(chain.knots, knot)
            chain = _better(chain, _with_best_knot(problem, *others))
        if chain is before:
            break
    return chain


def _slide_together(problem: Problem, chain: Chain) -> Chain:
    """Move every knot to where its two unjoined lines cross, for as long as that helps."""
    x = problem.x
    while True:
        bounds = [0, *chain.cuts.tolist(), len(x)]
        lines = np.array([fit_line(x, problem.y, *span) for span in pairwise(bounds)])
        mean_x, mean_y, _, slope, _ = lines.T
        with np.errstate(all="ignore"):
            knots = -np.diff(mean_y - slope * mean_x) / np.diff(slope)
        cuts = x.searchsorted(knots).astype(np.int32)
        if np.diff(cuts, prepend=0, append=len(x)).min() < problem.smallest:
            return chain
        if _better(chain, moved := _chain(problem, cuts, knots)) is chain:
            return chain
        chain = moved


def _free_cuts(problem: Problem, cuts: Rows) -> Rows:
    """The allowed cuts that leave enough rows to the nearest of these."""
    bounds, allowed = np.concatenate([[0], cuts, [len(problem.x)]]), problem.edges[1:-1]
    following = bounds.searchsorted(allowed)
    room = np.minimum(bounds[following] - allowed, allowed - bounds[following - 1])
    return allowed[room >= problem.smallest]


class _Hats:
    """Least squares on the functions that are 1 at one node and 0 at the rest. Each row lies under two."""

    def __init__(self, problem: Problem, cuts: Rows, knots: Floats) -> None:
        x, self.firsts = problem.x, np.concatenate([[0], cuts])
        self.nodes = np.concatenate([x[:1], knots, x[-1:]])
        self.segment = np.repeat(np.arange(len(self.firsts)), np.diff(self.firsts, append=len(x)))
        self.right = (x - self.nodes[self.segment]) / np.maximum(np.diff(self.nodes), 1e-300)[self.segment]
        self.left = 1 - self.right
        beside = np.diag(np.add.reduceat(self.left * self.right, self.firsts), 1)
        gram = np.diag(self._totals(self.left**2, self.right**2)) + beside + beside.T
        # With heavy ties a node may have no rows to fix its height.
        self.inverse = np.linalg.pinv(gram, 1e-13, hermitian=True)
        self.heights = self.inverse @ self._totals(self.left * problem.y, self.right * problem.y)
        self.misses = problem.y - self.left * self.heights[self.segment]
        self.misses -= self.right * self.heights[self.segment + 1]

    def _totals(self, left: Floats, right: Floats) -> Floats:
        totals = np.zeros(len(self.nodes))
        totals[:-1] = np.add.reduceat(left, self.firsts)
        totals[1:] += np.add.reduceat(right, self.firsts)
        return totals


def _chain(problem: Problem, cuts: Rows, knots: Floats) -> Chain:
    hats = _Hats(problem, cuts, knots)
    return Chain(cuts, knots, hats.heights, float(hats.misses @ hats.misses))


def _with_best_knot(problem: Problem, cuts: Rows, knots: Floats) -> Chain:
    """Add the knot that explains most.

    A knot at a share t of its segment adds the regressor (1 - t) a + t b, where a is the right hat
    on the rows before the cut, and b the left hat on the rest. Its gain is a ratio of quadratics in t.
    """
    hats, free = _Hats(problem, cuts, knots), _free_cuts(problem, cuts)
    left, right, segment = hats.left, hats.right, hats.segment[free]
    products = np.stack([left * right, right * hats.misses, right**2, left * hats.misses, left**2])
    sums = np.pad(products.cumsum(axis=1), ((0, 0), (1, 0)))
    a_left, a_miss, a_right = sums[:3, free] - sums[:3, hats.firsts[segment]]
    ends = np.append(cuts, len(left))[segment]
    b_right, b_miss, b_left = (row[ends] - row[free] for row in (sums[0], sums[3], sums[4]))
    own, beside = hats.inverse.diagonal(), hats.inverse.diagonal(1)[segment]

    def shared(left_1: Floats, right_1: Floats, left_2: Floats, right_2: Floats) -> Floats:
        crossed = beside * (left_1 * right_2 + right_1 * left_2)
        return own[segment] * left_1 * left_2 + crossed + own[segment + 1] * right_1 * right_2

    aa = a_right - shared(a_left, a_right, a_left, a_right)
    bb = b_left - shared(b_left, b_right, b_left, b_right)
    ab = -shared(a_left, a_right, b_left, b_right)
    low, high = right[free - 1], right[free]
    with np.errstate(all="ignore"):
        a_weight, b_weight = bb * a_miss - ab * b_miss, aa * b_miss - ab * a_miss
        t = np.stack([np.clip(b_weight / (a_weight + b_weight), low, high), low, high])
        norm = (1 - t) ** 2 * aa + 2 * t * (1 - t) * ab + t**2 * bb
        usable = norm > 1e-11 * ((1 - t) ** 2 * a_right + t**2 * b_left)
        gains = np.where(usable, ((1 - t) * a_miss + t * b_miss) ** 2 / norm, -1)
    choice, at = np.unravel_index(gains.argmax(), gains.shape)
    start, stop = hats.nodes[segment[at] : segment[at] + 2]
    knot = np.clip(
        start + np.nan_to_num(t[choice, at]) * (stop - start), *problem.x[free[at] - 1 : free[at] + 1]
    )
    return _chain(problem, np.insert(cuts, segment[at], free[at]), np.insert(knots, segment[at], knot))
