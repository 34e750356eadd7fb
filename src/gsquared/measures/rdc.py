"""The randomized dependence coefficient of Lopez-Paz, Hennig and Schölkopf (2013)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.options import require_count, require_number
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.blas import on_one_blas_thread
from gsquared.numerics.compiler import kernel
from gsquared.numerics.dot import dot
from gsquared.numerics.matching import in_order_of, or_own_order
from gsquared.numerics.ranks import mid_ranks
from gsquared.numerics.shuffling import inverted
from gsquared.numerics.simd import element

# A feature is dropped if the earlier ones leave less than this share of its length.
_TOLERANCE = 1e-7
_MOST_FEATURES = 200
_PRODUCTS_HELD = 2_000_000


class Bases(NamedTuple):
    """For each variable, an orthonormal basis of its centred features, with the rows in sorted order."""

    order: Rows
    place: Rows
    vectors: Floats  # (vectors of all bases, rows)
    first: Ints
    size: Ints


@dataclass(frozen=True, kw_only=True)
class RDC(Measure[Bases]):
    """The largest canonical correlation between `k` random sine features of each side's ranks."""

    k: int = 20
    s: float = 1 / 6
    seed: int = 0

    name = "rdc"
    good_for = "Strength of smooth dependence from 0 to 1, for sets too; well above 0 in small samples"
    cost = "n log n"
    bounds = (0, 1)
    takes_sets = "both"
    rank_based = True
    tail_root = 1

    def __post_init__(self) -> None:
        require_count("k", self.k)
        require_number("k", self.k, 1, _MOST_FEATURES)
        require_number("s", self.s, 1e-3, 1e3)
        require_count("seed", self.seed, 0)

    def nanoseconds(self, rows: int) -> float:
        return 1200 + 4.0 * rows

    def rounding(self, rows: int) -> tuple[float, float]:
        # A barely kept feature magnifies rounding by up to 1 / _TOLERANCE.
        return 1e-8, 1e-8

    @property
    def light_ties(self) -> float:
        # With other options, light ties might change how many features are kept, and so the null.
        return 1 / 20 if self == RDC() else 0.0

    def prepare(self, block: Block) -> Bases:
        if block.has_sets:
            return self._prepare_sets(block)
        # In sorted order the features follow from the ties alone, so all untied columns share one basis.
        _, models, model_of = np.unique(block.ties.key, return_index=True, return_inverse=True)
        chosen = block.take(models).sorted
        ranks = np.take_along_axis(mid_ranks(chosen), chosen.order, axis=1)
        vectors, counts = self._bases(ranks[:, None] / block.n_rows)
        order, first = block.sorted.order, counts.cumsum() - counts
        return Bases(order, inverted(order), vectors, first[model_of], counts[model_of])

    @on_one_blas_thread
    def evaluate(self, prepared: Bases, pairs: Pairs, orders: Rows | None) -> Floats:
        orders, (_, rows), most = or_own_order(orders), prepared.order.shape, int(prepared.size.max())
        result = np.empty((pairs.size, len(orders)))
        scratch = np.empty(rows, np.int32), np.empty(rows)
        step = max(_PRODUCTS_HELD // (len(orders) * most**2), 1)
        for start in range(0, pairs.size, step):
            some = pairs.take(slice(start, start + step))
            products = np.zeros((some.size, len(orders), most, most))
            _multiply(*prepared, *some, orders, *scratch, products)
            result[start : start + step] = np.linalg.eigvalsh(products @ products.swapaxes(2, 3))[..., -1]
        return np.sqrt(result.clip(0, 1))

    def _prepare_sets(self, block: Block) -> Bases:
        ranks = np.split(mid_ranks(block.sorted) / block.n_rows, block.starts[1:-1])
        order = np.array([np.lexsort(columns) for columns in ranks], np.int32)
        bases = [self._bases(columns[None, :, rows]) for columns, rows in zip(ranks, order, strict=True)]
        vectors, counts = map(np.concatenate, zip(*bases, strict=True))
        return Bases(order, inverted(order), vectors, counts.cumsum() - counts, counts)

    def _bases(self, ranks: Floats) -> tuple[Floats, Ints]:
        variables, width, rows = ranks.shape
        vectors, counts = np.empty((variables * self.k, rows)), np.empty(variables, np.int64)
        weights = _normal_draws(self.seed, self.k, width) * (self.s / (width + 1))
        _orthonormalise(np.ascontiguousarray(ranks), weights, vectors, counts)
        return vectors[: counts.sum()], counts


@lru_cache(maxsize=16)
def _normal_draws(seed: int, features: int, width: int) -> Floats:
    """For each feature, a weight for each column and then an offset."""
    return np.random.default_rng(seed).standard_normal((features, width + 1))


@kernel
def _orthonormalise(ranks: Floats, weights: Floats, vectors: Floats, counts: Ints) -> None:
    """Gram-Schmidt on each variable's features in turn, with the bases laid end to end."""
    (_, width, rows), used = ranks.shape, 0
    for variable in range(len(ranks)):
        first = used
        for weight in weights:
            vector, total = vectors[used], 0.0
            for row in range(rows):
                angle = weight[width]
                for column in range(width):
                    angle += weight[column] * ranks[variable, column, row]
                vector[row] = math.sin(angle)
                total += vector[row]
            for row in range(rows):
                vector[row] -= total / rows
            before = after = dot(vector, vector)
            # What cancellation leaves is not yet orthogonal, so a feature that is kept goes through twice.
            for _ in range(2):
                total = 0.0
                for row in range(rows):
                    total += vector[row]
                for row in range(rows):
                    vector[row] -= total / rows
                for earlier in range(first, used):
                    basis = vectors[earlier]
                    share = dot(vector, basis)
                    for row in range(rows):
                        vector[row] -= share * basis[row]
                after = dot(vector, vector)
                if after <= _TOLERANCE**2 * before:
                    break
            if after > _TOLERANCE**2 * before:
                for row in range(rows):
                    vector[row] /= math.sqrt(after)
                used += 1
        counts[variable] = used - first


@kernel
def _multiply(
    order: Rows,
    place: Rows,
    vectors: Floats,
    first: Ints,
    size: Ints,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    matched: Rows,
    moved: Floats,
    products: Floats,
) -> None:
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        for draw in range(len(orders)):
            in_order_of(order[x], place[y], orders[draw], matched)
            for j in range(size[y]):
                vector = vectors[first[y] + j]
                for row in range(len(moved)):
                    moved[row] = element(vector, matched[row])
                for i in range(size[x]):
                    products[pair, draw, i, j] = dot(vectors[first[x] + i], moved)
