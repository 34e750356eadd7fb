"""A dataset's columns as score tests see them: less the covariates, and adjusted for each comparison."""

from functools import partial

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.diagnosis import Structure
from gsquared.inference.recent import RecentColumns
from gsquared.measures.block import Block, Pairs, SparseBlock
from gsquared.measures.protocol import FeatureSet
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.adjusted import AdjustedColumn, AdjustedColumns
from gsquared.score_tests.comparisons import Comparison
from gsquared.score_tests.covariates import MOST_TERMS, Covariates
from gsquared.score_tests.features import (
    N_FEATURES,
    Features,
    block_features,
    use_steadiest_scale,
    use_values_if_normal,
)
from gsquared.tables.limits import bytes_to_spare

_MOST_BYTES_HELD = 1_500_000_000
_LESS_FOR_A_TARGET = 8
_SHARED_FROM = 20_000  # rows, from which idle threads help to adjust columns
_MOST_BYTES_A_VALUE = 200  # adjusted for all of its comparisons
_DISCRETE_SHARE = 0.1  # of the rows, that one value holds


class Adjuster:
    """It keeps the adjusted columns for later tiles, as many as there is room for."""

    def __init__(self, dataset: Dataset, feature_set: FeatureSet, most_terms: int = MOST_TERMS) -> None:
        self._dataset, self._feature_set, self._most_terms = dataset, feature_set, most_terms
        self._n_features = N_FEATURES if feature_set == "curves" else 1
        # Against a target, a column is needed again only for its shape. That is not worth much memory.
        once = (
            isinstance(dataset.block, SparseBlock) and dataset.target is not None and dataset.block.size > 2
        )
        self.room = bytes_to_spare(
            _MOST_BYTES_HELD // (_LESS_FOR_A_TARGET if once else 1),
            _MOST_BYTES_A_VALUE * dataset.block.n_columns * dataset.n_rows,
        )
        self._recent = RecentColumns(self.room)
        lone = dataset.block.n_columns == 2 and dataset.n_rows < _SHARED_FROM
        self._regressed: dict[tuple[bool, int], Features] | None = {} if lone else None

    @classmethod
    def of(cls, dataset: Dataset, feature_set: FeatureSet) -> "Adjuster":
        return dataset.remembered(("adjuster", feature_set), partial(cls, dataset, feature_set))

    @lazy
    def covariates(self) -> Covariates | None:
        block = self._dataset.design.covariate_block()
        return None if block is None else Covariates(block, self._feature_set, self._most_terms)

    def columns(self, comparison: Comparison, pairs: Pairs) -> tuple[AdjustedColumns, Pairs]:
        """These pairs' columns, adjusted, and the pairs as they are numbered there."""
        (used, pairs), terms = pairs.renumbered(), comparison.terms(self._n_features)

        def adjusted(column: int) -> AdjustedColumn:
            return AdjustedColumn.of(self._features(comparison.serial, column), comparison, terms)

        found = self._recent.get(
            comparison, used.tolist(), adjusted, share=self._dataset.n_rows >= _SHARED_FROM
        )
        return AdjustedColumns(found, comparison, terms), pairs

    def bytes_each(self, comparison: Comparison) -> Ints:
        """The most that each column takes once adjusted."""
        block, (n_guards, guard_length) = self._dataset.block, comparison.guard_shape
        curves = np.minimum(block.ties.distinct - 1, self._n_features).astype(np.int64)
        live = comparison.most_live(curves, _is_discrete(block, block.n_rows))
        return 4 * live * (comparison.layout.length + n_guards * guard_length)

    def log_evidence(self, comparison: Comparison, pairs: Pairs) -> Floats:
        """For pairs of variables, as (pairs, lags)."""
        crossed, firsts = column_pairs(self._dataset.block, pairs)
        columns, crossed = self.columns(comparison, crossed)
        return mean_over_columns(columns.evidence(crossed).log_evidence, firsts)

    def unadjusted(self, column: int) -> Features:
        return self._unadjusted(self._dataset.block.part(slice(column, column + 1)))

    def _unadjusted(self, own: Block) -> Features:
        features = block_features(own, 0, self._feature_set)
        if (
            self.covariates
            and self._feature_set == "curves"
            and not own.categorical[0]
            and len(features.rows)
        ):
            use_values_if_normal(features.values, own.values[0, features.rows])
        return features

    def _features(self, serial: bool, column: int) -> Features:
        """A lone pair's regressions are kept, since each of its comparisons starts from them."""
        curves = self._feature_set == "curves"
        key = serial and curves and self._dataset.diagnosis.structure is Structure.SERIES, column
        if self._regressed is None:
            return self._less_covariates(*key)
        if key not in self._regressed:
            self._regressed[key] = self._less_covariates(*key)
        return self._regressed[key]._replace(values=self._regressed[key].values.copy())

    def _less_covariates(self, steps_matter: bool, column: int) -> Features:
        own = self._dataset.block.part(slice(column, column + 1))
        features, categorical = self._unadjusted(own), bool(own.categorical[0])
        values = own.values[0, features.rows]
        if steps_matter and len(values) > 2 and not categorical:
            use_steadiest_scale(features.values, values)
        if self.covariates is None or len(values) < 3:
            return features
        features = self.covariates.regress(features, values, categorical)
        return features._replace(
            discrete=self._feature_set == "curves" and bool(_is_discrete(own, len(values))[0])
        )


def _is_discrete(block: Block, n_rows: int) -> Flags:
    return block.categorical | (block.ties.largest > _DISCRETE_SHARE * n_rows)


def column_pairs(block: Block, pairs: Pairs) -> tuple[Pairs, Ints | None]:
    """For sets: each column of one against each of the other, and where each pair's run of those starts."""
    if not block.has_sets:
        return pairs, None
    counts = block.widths[pairs.x] * block.widths[pairs.y]
    firsts, owner = counts.cumsum() - counts, np.arange(pairs.size).repeat(counts)
    x, y = np.divmod(np.arange(counts.sum()) - firsts[owner], block.widths[pairs.y][owner])
    return Pairs(block.starts[pairs.x][owner] + x, block.starts[pairs.y][owner] + y), firsts


def mean_over_columns(log_evidence: Floats, firsts: Ints | None) -> Floats:
    if firsts is None:
        return log_evidence
    live = np.add.reduceat(~np.isnan(log_evidence), firsts, dtype=np.float64)
    with np.errstate(all="ignore"):
        return np.logaddexp.reduceat(np.nan_to_num(log_evidence, nan=-np.inf), firsts) - np.log(live)
