"""A dataset's columns as score tests see them: less the covariates, and adjusted for each comparison."""

from functools import partial

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.diagnosis import Structure
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import FeatureSet
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.adjusted import AdjustedColumns
from gsquared.score_tests.comparisons import Comparison
from gsquared.score_tests.covariates import Covariates
from gsquared.score_tests.features import (
    N_FEATURES,
    Features,
    block_features,
    use_steadiest_scale,
    use_values_if_normal,
)

_MOST_BYTES_HELD = 1.5e9
_DISCRETE_SHARE = 0.1  # of the rows, that one value holds


class Adjuster:
    """It keeps the adjusted columns for later tiles, if all of them fit in memory."""

    def __init__(self, dataset: Dataset, feature_set: FeatureSet) -> None:
        self._dataset, self._feature_set = dataset, feature_set
        self._held: dict[Comparison, AdjustedColumns] = {}

    @classmethod
    def of(cls, dataset: Dataset, feature_set: FeatureSet) -> "Adjuster":
        return dataset.remembered(("adjuster", feature_set), partial(cls, dataset, feature_set))

    @lazy
    def covariates(self) -> Covariates | None:
        block = self._dataset.design.covariate_block()
        return None if block is None else Covariates(block, self._feature_set)

    def columns(self, comparison: Comparison, pairs: Pairs) -> tuple[AdjustedColumns, Pairs]:
        """These pairs' columns, adjusted, and the pairs as they are numbered there."""
        n_columns, n_features = (
            len(self._dataset.block.values),
            N_FEATURES if self._feature_set == "curves" else 1,
        )
        source = partial(self._features, comparison.serial)
        if AdjustedColumns.bytes_for(comparison, n_columns, n_features) <= _MOST_BYTES_HELD:
            if comparison not in self._held:
                self._held.setdefault(comparison, AdjustedColumns(comparison, source, n_columns, n_features))
            columns = self._held[comparison]
        else:
            used, renumbered = np.unique(np.concatenate(pairs), return_inverse=True)
            columns = AdjustedColumns(comparison, lambda at: source(used[at]), len(used), n_features)
            pairs = Pairs(*renumbered.reshape(2, -1))
        columns.adjust(pairs)
        return columns, pairs

    def log_evidence(self, comparison: Comparison, pairs: Pairs) -> Floats:
        """For pairs of variables, as (pairs, lags)."""
        crossed, firsts = column_pairs(self._dataset.block, pairs)
        columns, crossed = self.columns(comparison, crossed)
        return mean_over_columns(columns.log_evidence(crossed), firsts)

    def unadjusted(self, column: int) -> Features:
        block = self._dataset.block
        features = block_features(block, column, self._feature_set)
        if (
            self.covariates
            and self._feature_set == "curves"
            and not block.categorical[column]
            and len(features.rows)
        ):
            use_values_if_normal(features.values, block.values[column, features.rows])
        return features

    def _features(self, serial: bool, column: int) -> Features:
        block, features = self._dataset.block, self.unadjusted(column)
        values = block.values[column, features.rows]
        steps_matter = (
            serial and self._feature_set == "curves" and self._dataset.diagnosis.structure is Structure.SERIES
        )
        if steps_matter and len(values) > 2 and not block.categorical[column]:
            use_steadiest_scale(features.values, values)
        if self.covariates is None or len(values) < 3:
            return features
        features = self.covariates.regress(features, values, bool(block.categorical[column]))
        return features._replace(
            discrete=bool(
                block.categorical[column] or block.ties.largest[column] > _DISCRETE_SHARE * len(values)
            )
        )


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
