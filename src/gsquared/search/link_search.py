"""From a dataset to its candidate links, each tested given the sets that might explain it away."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.inference.adjusting import Adjuster
from gsquared.inference.corrections import Family, FamilyOptions
from gsquared.measures.block import Pairs
from gsquared.measures.shapes import NONE
from gsquared.numerics.arrays import Flags, Floats
from gsquared.score_tests.terms import as_pvalue
from gsquared.screening.runner import Runner
from gsquared.search.evidence import CAUTION
from gsquared.search.feature_table import MISSING, FeatureTable, normalised, sources_of
from gsquared.search.link_checks import LinkChecks
from gsquared.search.link_plans import Plans, add_plans
from gsquared.search.link_shapes import Described, describe_links
from gsquared.search.link_tests import LinkTest, LinkTester
from gsquared.search.links import Links
from gsquared.search.neighbours import NeighbourSearch
from gsquared.search.row_evidence import is_slow, needs_check
from gsquared.search.threads import as_stage

# A link this weak, whose set leaves this share of its evidence, may be only what the features miss.
_WEAK, _MOSTLY_EXPLAINED = 0.04, 0.2


class LinkSearch:
    def __init__(self, dataset: Dataset, alpha: float, runner: Runner) -> None:
        self._dataset, self._alpha, self._runner = dataset, alpha, runner
        self._table = table = FeatureTable.of(sources_of(dataset.block), runner)
        self.determined, used = np.zeros(dataset.block.size, np.bool_), np.zeros(dataset.block.size)
        columns: list[int] = np.flatnonzero(table.usable).tolist()
        if dataset.design.covariates is not None:
            for column, found in zip(
                columns, as_stage("Adjusting columns", self._adjust, columns, runner), strict=True
            ):
                self.determined[column], used[column] = found
        self._usable = table.usable & ~self.determined
        self._slow = {
            c for c in columns if dataset.diagnosis.structured and self._usable[c] and is_slow(table.score(c))
        }
        self._tester, self.neighbours = LinkTester(table, used), NeighbourSearch(table, self._usable, runner)

    def run(self, weakest: float = 0) -> tuple[Links, list[tuple[int, ...]]]:
        """The candidates, and their sets. A p-value is the largest of those given each set.

        A link with a statistic under `weakest` gets a p-value of 1, which spares its slower checks.
        """
        dataset, runner, plans = self._dataset, self._runner, self._plans()
        evidence = iter(self._evidence([test for plan in plans for test in plan]).tolist())
        found = [list(islice(evidence, len(plan))) for plan in plans]
        tests = [plan[own.index(min(own))] for plan, own in zip(plans, found, strict=True)]
        pvalues = as_pvalue(np.array([min(own) for own in found], np.float64), CAUTION)
        statistic, shape, turned = self._described(tests, self._qvalues(pvalues) <= self._alpha)
        pvalues[statistic < weakest] = 1
        checks = LinkChecks(dataset, self._table, self._tester, self._slow, self._alpha)
        checked = [
            at
            for at, (x, y, _) in enumerate(tests)
            if pvalues[at] <= self._alpha and needs_check(dataset, x, y)
        ]
        tasks = [(tests[at] if tests[at].given else plans[at][-1], pvalues[at]) for at in checked]
        pvalues[checked] = list(as_stage("Checking links", checks.for_rows, tasks, runner))
        weak = np.flatnonzero((self._qvalues(pvalues) <= self._alpha) & (statistic < _WEAK)).tolist()
        weak = [at for at in weak if min(found[at]) < _MOSTLY_EXPLAINED * found[at][0]]
        confirmed = as_stage("Confirming links", checks.thorough, [tests[at] for at in weak], runner)
        pvalues[weak] = np.maximum(pvalues[weak], list(confirmed))
        shape[(qvalues := self._qvalues(pvalues)) > self._alpha] = NONE
        pairs = Pairs(*np.array([test[:2] for test in tests], np.int64).reshape(-1, 2).T).turned(turned)
        links = Links(*pairs, statistic, pvalues, qvalues, shape, np.arange(len(tests)) + 1)
        return links, [(), *(test.given for test in tests)]

    def _adjust(self, column: int) -> tuple[bool, float]:
        """Take the covariates out of its features. Return whether that is all, and the freedom they use."""
        table, adjuster = self._table, Adjuster.of(self._dataset, "curves")
        source, span, own = table.sources[column], table.span(column), adjuster.unadjusted(column)
        assert adjuster.covariates is not None
        own = adjuster.covariates.regress(own, source.values[own.rows], source.categorical)
        assert own.basis is not None
        residuals = np.zeros_like(table.features[span])
        residuals[:, own.rows] = own.basis.residuals(table.features[span][:, own.rows].T.copy()).T
        residuals[table.kinds[span] == MISSING] = 0
        table.features[span] = normalised(residuals)
        return own.determined, (own.used - 1) / len(own.rows)

    def _plans(self) -> list[list[LinkTest]]:
        """Each candidate's tests, from the one that is given nothing to the one that is given most."""
        plans: Plans = defaultdict(set)
        if self._usable.any():
            self._add_plans(plans, self.neighbours)
        if len(self._slow) > 1:
            # Slow series all seem related, so their links are sought among their steps. A clock has none.
            for x, y in list(plans):
                if {x, y} <= self._slow and not self._dataset.diagnosis.clock[[x, y]].any():
                    del plans[x, y]
            steps = self._table.features.copy()
            for span in map(self._table.span, self._slow):
                steps[span] = normalised(np.diff(steps[span], prepend=steps[span, :1]))
            self._add_plans(
                plans, NeighbourSearch(replace(self._table, features=steps), self._usable, self._runner)
            )
        return [
            [LinkTest(*link, each) for each in sorted(sets, key=lambda each: (len(each), each))]
            for link, sets in sorted(plans.items())
        ]

    def _add_plans(self, plans: Plans, search: NeighbourSearch) -> None:
        leader = search.leaders()
        add_plans(plans, search.neighbourhoods(self._usable & (leader == np.arange(len(leader)))), leader)

    def _evidence(self, tests: list[LinkTest]) -> Floats:
        batches, evidence = self._tester.batches(tests), np.empty(len(tests))
        tasks = [[tests[at] for at in batch] for batch in batches]
        for batch, tested in zip(
            batches, as_stage("Testing links", self._tester.run, tasks, self._runner), strict=True
        ):
            evidence[batch] = tested.evidence
        return evidence

    def _described(self, tests: list[LinkTest], related: Flags) -> Described:
        whole = Described(
            np.zeros(len(tests)), np.zeros(len(tests), np.int64), np.zeros(len(tests), np.bool_)
        )
        batches, describe = self._tester.batches(tests), partial(describe_links, self._table, self._tester)
        tasks = [([tests[at] for at in batch], related[batch]) for batch in batches]
        for batch, part in zip(
            batches, as_stage("Finding shapes", describe, tasks, self._runner), strict=True
        ):
            whole.statistic[batch], whole.shape[batch], whole.turned[batch] = part
        return whole

    def _qvalues(self, pvalues: Floats) -> Floats:
        """A pair that is no candidate counts with a p-value of 1."""
        if not len(pvalues):
            return pvalues
        among_candidates = Family(0).corrected(FamilyOptions(alpha=self._alpha), pvalues).qvalues_of(pvalues)
        return np.minimum(among_candidates * math.comb(int(self._usable.sum()), 2) / len(pvalues), 1)
