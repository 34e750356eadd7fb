"""The slower tests that a link must also pass: for series and subjects, and for what a few features miss."""

import math
from functools import partial

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.inference.conditional import ConditionalTest
from gsquared.measures.block import THE_PAIR
from gsquared.score_tests.terms import as_pvalue
from gsquared.search.evidence import CAUTION
from gsquared.search.feature_table import FeatureTable
from gsquared.search.link_tests import LinkTest, LinkTester
from gsquared.search.row_evidence import checked_pvalue, part_given

_CLEAR = 1e-6  # a p-value
# These tests would take long on all of a large set, or of many rows.
_CHECKED_COVARIATES, _CONFIRMING_COVARIATES, _CONFIRMING_ROWS = 3, 6, 3000


class LinkChecks:
    def __init__(
        self, dataset: Dataset, table: FeatureTable, tester: LinkTester, slow: set[int], alpha: float
    ) -> None:
        self._dataset, self._table, self._tester, self._slow, self._alpha = (
            dataset,
            table,
            tester,
            slow,
            alpha,
        )
        self._clear = min(alpha / math.comb(dataset.block.size, 2), _CLEAR)

    def for_rows(self, task: tuple[LinkTest, float]) -> float:
        """The largest of its p-value so far, its check by itself, and its check given its set."""
        test, pvalue = task
        for each in dict.fromkeys([test._replace(given=()), test]):
            # An ordinary fit to a slow covariate would leave its steps in both of two slow columns.
            adjusted = self._slow.intersection(each.given) or self._dataset.design.covariates is not None
            by_frequency = (
                None if adjusted and {test.x, test.y} <= self._slow else partial(self._by_frequency, each)
            )
            given, clear = self._by_closeness(each)[:_CHECKED_COVARIATES], max(self._clear, pvalue)
            pvalue = max(pvalue, checked_pvalue(self._dataset, test.x, test.y, given, by_frequency, clear))
            if pvalue > self._alpha:
                break
        return pvalue

    def thorough(self, test: LinkTest) -> float:
        """The test given covariates, whose basis is chosen for each end."""
        pair = part_given(
            self._dataset, test[:2], self._by_closeness(test)[:_CONFIRMING_COVARIATES]
        ).complete()
        pair = pair.on_rows(np.random.default_rng(0).permutation(pair.n_rows) < _CONFIRMING_ROWS)
        found = ConditionalTest(pair, "curves").run(THE_PAIR, np.zeros(1, np.int32), True)
        return 1.0 if found.determined.any() else float(found.pvalue[0])

    def _by_frequency(self, test: LinkTest) -> float:
        return float(as_pvalue(self._tester.run([test], series=True).evidence, CAUTION)[0])

    def _by_closeness(self, test: LinkTest) -> list[int]:
        """Its set, with those that are closest to both ends first."""
        features, span = self._table.features, self._table.span

        def closeness(column: int) -> float:
            products = (features[span(column)] @ features[span(end)][:3].T for end in test[:2])
            return math.prod(float((each**2).sum(axis=0).max()) for each in products)

        return sorted(test.given, key=closeness, reverse=True)
