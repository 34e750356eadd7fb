"""Every column's features as the rows of one matrix, so that a step of a search is one product."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from gsquared.measures.block import Block
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.compiler import kernel
from gsquared.numerics.lazy import lazy
from gsquared.numerics.sorting import sort_columns
from gsquared.score_tests.features import N_FEATURES, column_features, standardised
from gsquared.screening.runner import Runner
from gsquared.search.threads import as_stage

Result = TypeVar("Result")

# What a feature is. Kinds 0 to 7 are a number's curves, from its normal score to its fastest wave.
SCORE, VALUE, MISSING, LEVEL = 0, N_FEATURES, N_FEATURES + 1, N_FEATURES + 2
_FEATURES_OF_A_NUMBER = N_FEATURES + 2
MOST_INDICATORS = 40
_FEWEST_IN_LEVEL = 3
VANISHED = 1e-7  # of a feature's variance
_FARTHEST_VALUE = 6.0  # in standard deviations
_DISCRETE_SHARE = 0.25  # of the rows, that one value holds
_VALUES_AT_ONCE = 100_000


class Source(NamedTuple):
    values: Floats
    categorical: bool


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """Each feature has a mean of 0 and a mean square of 1. A constant column has none."""

    sources: Sequence[Source]
    features: Floats  # (features, rows)
    kinds: Ints
    starts: Ints  # column c has the features starts[c] to starts[c + 1]
    grams: Floats  # each column's own Gram matrix, flattened, end to end

    @classmethod
    def of(cls, sources: Sequence[Source], runner: Runner) -> "FeatureTable":
        n_rows = len(sources[0].values)
        most = sum(_most_features(source) for source in sources)
        features, kinds, grams, counts = np.empty((most, n_rows)), [], [], [0]
        filled = 0
        for own, own_kinds, gram in for_each_column("Preparing columns", _with_gram, sources, runner):
            features[filled : filled + len(own)] = own
            filled += len(own)
            kinds += own_kinds
            grams.append(gram)
            counts.append(filled)
        return cls(
            sources, features[:filled], np.array(kinds, np.int64), np.array(counts), np.concatenate(grams)
        )

    @property
    def n_rows(self) -> int:
        return self.features.shape[1]

    @property
    def usable(self) -> Flags:
        return self.starts[1:] > self.starts[:-1]

    def span(self, column: int) -> slice:
        return slice(self._listed_starts[column], self._listed_starts[column + 1])

    def rows_of(self, column: int) -> range:
        return range(self._listed_starts[column], self._listed_starts[column + 1])

    def score(self, column: int) -> Floats:
        """Its first feature."""
        return self.features[self.starts[column]]

    def has_many_levels(self, column: int) -> bool:
        return self.sources[column].categorical and self.level_count(column) > N_FEATURES + 1

    def level_count(self, column: int) -> int:
        """Of a category."""
        return self._level_counts[column]

    def counterparts(self, column: int, other: int) -> dict[int, int]:
        """For each feature of a column, the other's of the same kind or, for levels, in the same place."""
        rows, others = self.rows_of(column), self.rows_of(other)
        by_kind = {int(self.kinds[row]): row for row in others}
        in_place = dict(zip(rows, others, strict=False))
        if self.sources[column].categorical or self.sources[other].categorical:
            return in_place
        return {row: by_kind[kind] for row in rows if (kind := int(self.kinds[row])) in by_kind}

    @lazy
    def listed_kinds(self) -> list[int]:
        return self.kinds.tolist()

    @lazy
    def _listed_starts(self) -> list[int]:
        return self.starts.tolist()

    @lazy
    def owners(self) -> list[int]:
        """The column of each feature."""
        return np.arange(len(self.sources)).repeat(np.diff(self.starts)).tolist()

    @lazy
    def _level_counts(self) -> dict[int, int]:
        return {
            column: int(np.count_nonzero(np.bincount(levels_of(source.values))))
            for column, source in enumerate(self.sources)
            if source.categorical
        }


def sources_of(
    block: Block | None, columns: Iterable[int] | None = None, rows: Ints | slice = slice(None)
) -> list[Source]:
    if block is None:
        return []
    columns = range(block.size) if columns is None else columns
    return [Source(block.values[column, rows], bool(block.categorical[column])) for column in columns]


def levels_of(values: Floats) -> Ints:
    """A category's codes, with a gap as one more level."""
    return np.where(np.isnan(values), np.fmax.reduce(values, initial=0) + 1, values).astype(np.int64)


def has_groups(source: Source) -> bool:
    """A category of more than two labels has no direction."""
    return source.categorical and bool(np.fmax.reduce(source.values) > 1)


def is_discrete(source: Source) -> bool:
    """The spread of classes, and of heavily tied numbers, follows from their mean."""
    if source.categorical:
        return True
    ordered = np.sort(source.values)
    reach = int(_DISCRETE_SHARE * ordered.searchsorted(np.nan))
    return bool((ordered[reach:] == ordered[: len(ordered) - reach]).any())


def completed(sources: Iterable[Source]) -> list[Source]:
    """As covariates, which can have no gaps. A gap becomes a level, or else the median and an indicator."""
    found = []
    for values, categorical in sources:
        if not (missing := np.isnan(values)).any():
            found.append(Source(values, categorical))
        elif categorical:
            found.append(Source(levels_of(values).astype(np.float64), True))
        else:
            middle = np.sort(values)[np.count_nonzero(~missing) // 2]
            found += [Source(np.where(missing, middle, values), False), Source(missing * 1.0, False)]
    return found


def normalised(values: Floats) -> Floats:
    """Each of (some, rows) with a mean square of 1, or all zeros if it has all but vanished."""
    squares = np.einsum("ij,ij->i", values, values)[:, None] / values.shape[1]
    return values * ((squares > VANISHED) / np.sqrt(squares + 1e-300))


def for_each_column(
    stage: str,
    function: Callable[[Floats, list[int]], Result],
    sources: Sequence[Source],
    runner: Runner,
) -> Iterator[Result]:
    """Call the function with each column's features and their kinds."""
    size = max(_VALUES_AT_ONCE // len(sources[0].values), 1)

    def of_some(first: int) -> list[Result]:
        some = sources[first : first + size]
        order, ordered = sort_columns(np.array([source.values for source in some]))
        return [
            function(*(_indicators(values) if categorical else _curves(values, order[at], ordered[at])))
            for at, (values, categorical) in enumerate(some)
        ]

    return chain.from_iterable(as_stage(stage, of_some, range(0, len(sources), size), runner))


def _most_features(source: Source) -> int:
    if not source.categorical:
        return _FEATURES_OF_A_NUMBER
    return min(int(np.fmax.reduce(source.values, initial=0)) + 2, MOST_INDICATORS)


def _with_gram(features: Floats, kinds: list[int]) -> tuple[Floats, list[int], Floats]:
    return features, kinds, (features @ features.T).ravel()


def _curves(values: Floats, order: np.ndarray, ordered: Floats) -> tuple[Floats, list[int]]:
    """The score comes first, then the value, whether it is missing, and the other curves."""
    n_rows, count = len(values), int(ordered.searchsorted(np.nan))
    curves = column_features(order, ordered, "curves")
    features, kinds = np.empty((_FEATURES_OF_A_NUMBER, n_rows)), np.empty(_FEATURES_OF_A_NUMBER, np.int64)
    if count and not (math.isfinite(ordered[0]) and math.isfinite(ordered[count - 1])):
        values = values.copy()
        values[order[:count]] = standardised(ordered[:count])
    size = max(abs(values[order[0]]), abs(values[order[count - 1]]))
    live = _arrange(curves, values, float(size) or 1.0, count, features, kinds)
    return features[:live], kinds[:live].tolist()


def _indicators(values: Floats) -> tuple[Floats, list[int]]:
    """Of the commonest levels. Each of several has its own, so that any one can stand out alone."""
    level, n_rows = levels_of(values), len(values)
    sizes = np.bincount(level)
    common = (-sizes).argsort(kind="stable")[:MOST_INDICATORS]
    common = common[(sizes[common] >= min(_FEWEST_IN_LEVEL, n_rows // 8 + 1)) & (sizes[common] < n_rows)]
    if np.count_nonzero(sizes) == 2:
        common = np.flatnonzero(sizes)[1:]
    share = sizes[common, None] / n_rows
    features = (level == common[:, None]) - share
    features /= np.sqrt(share * (1 - share))
    return features, [LEVEL] * len(common)


@kernel
def _arrange(curves: Floats, values: Floats, size: float, count: int, features: Floats, kinds: Ints) -> int:
    """Fill in the features that do not vanish, and return their number."""
    n_rows, live = len(values), 0
    for place in range(_FEATURES_OF_A_NUMBER):
        kind = SCORE if place == 0 else VALUE if place == 1 else MISSING if place == 2 else place - 2
        feature, squares = features[live], 0.0
        if kind < N_FEATURES:
            scale = (n_rows / max(count, 1)) ** 0.5
            for row in range(n_rows):
                feature[row] = value = curves[row, kind] * scale
                squares = 1.0 if value else squares
        elif kind == MISSING:
            if 0 < count < n_rows:
                squares, share = 1.0, 1 - count / n_rows
                for row in range(n_rows):
                    feature[row] = ((values[row] != values[row]) - share) / (share * (1 - share)) ** 0.5
        elif live:
            squares = _clipped_value(values, size, count, feature)
            # With two values, it is the score again.
            same = True
            for row in range(n_rows):
                same &= abs(feature[row] - features[0, row]) < 1e-9
            squares *= not same
        if squares > 0:
            kinds[live] = kind
            live += 1
    return live


@kernel
def _clipped_value(values: Floats, size: float, count: int, feature: Floats) -> float:
    n_rows, limit, squares = len(values), np.inf, 0.0
    for row in range(n_rows):
        feature[row] = values[row] / size
    for _ in range(2):
        total = squares = 0.0
        for row in range(n_rows):
            feature[row] = min(max(feature[row], -limit), limit) if values[row] == values[row] else 0.0
            total += feature[row]
        for row in range(n_rows):
            feature[row] -= total / count if values[row] == values[row] else 0.0
            squares += feature[row] * feature[row]
        limit = _FARTHEST_VALUE * (squares / count) ** 0.5
    scale = (n_rows / squares) ** 0.5
    for row in range(n_rows):
        feature[row] *= scale
    return squares
