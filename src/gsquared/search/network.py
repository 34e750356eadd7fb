"""The links that no other columns explain away. Python, the command line and the report come through here."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from gsquared.dataset.dataset import Dataset
from gsquared.inference.adjusting import Adjuster
from gsquared.inference.conditional import ConditionalTest
from gsquared.inference.corrections import DISCOVERY_LEVEL, Family, FamilyOptions
from gsquared.measures.block import THE_PAIR, Pairs
from gsquared.measures.g2.measure import G2
from gsquared.measures.options import require_count, require_number
from gsquared.measures.shapes import BY_GROUP, DECREASING, INCREASING, NEAR_DUPLICATE, NONE, SHAPES
from gsquared.messages import Note, Option, Topic
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.blas import on_one_blas_thread
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.terms import as_pvalue
from gsquared.screening.explaining import named_classes
from gsquared.screening.runner import Runner
from gsquared.search.effects import curve_shapes
from gsquared.search.evidence import CAUTION
from gsquared.search.feature_table import MISSING, FeatureTable, has_groups, in_threads, sources_of
from gsquared.search.link_plans import Plans, add_plans
from gsquared.search.link_tests import LinkTest, LinkTester
from gsquared.search.narrowing import MAX_VALUES, check_rows, check_size, sample_note, sampled_rows
from gsquared.search.neighbours import DUPLICATE_R2, NeighbourSearch
from gsquared.search.row_evidence import checked_pvalue, is_slow, needs_check, part_given, part_of, rows_notes, subject_labels
from gsquared.tables.limits import check_memory
from gsquared.tables.names import listing

Task = TypeVar("Task")
Result = TypeVar("Result")

_FEWEST_COLUMNS = 600  # a test's rows cost as much in a narrow table as in one this wide
_BYTES_PER_PAIR = 200
_SUGGESTIVE = 0.05  # a p-value
_CLEAR = 1e-6  # a p-value
_CHECKED_COVARIATES, _CONFIRMING_COVARIATES, _CONFIRMING_ROWS = 3, 6, 3000
_STRAIGHT = 0.45  # of what the mean explains, that a line must give for the link to have a sign
_WEAK, _MOSTLY_EXPLAINED = 0.04, 0.2  # a statistic, and the share of a pair's evidence that its set leaves


@dataclass(frozen=True)
class NetworkOptions:
    alpha: float = DISCOVERY_LEVEL
    max_qvalue: float | None = None  # by default, alpha
    min_statistic: float | None = None
    top: int | None = None
    max_values: int = MAX_VALUES

    def __post_init__(self) -> None:
        FamilyOptions(alpha=self.alpha)
        require_count("top", self.top, optional=True)
        require_count("max_values", self.max_values)
        for name in "max_qvalue", "min_statistic":
            require_number(name, getattr(self, name) or 0, 0, 1)


class Links(NamedTuple):
    """Equally long arrays. x is the end that says more of the other, and the shape is read along it."""

    x: Ints
    y: Ints
    statistic: Floats
    pvalue: Floats
    qvalue: Floats
    shape: Ints  # an index into SHAPES
    given: Ints  # an index into the result's `sets`

    def take(self, which: Ints | Flags | slice) -> "Links":
        return Links(*(column[which] for column in self))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class NetworkResult:
    """Columns are numbered as the dataset's variables."""

    dataset: Dataset
    options: NetworkOptions
    variables: Ints  # that were searched
    links: Links  # those that were asked for, in order
    sets: list[tuple[int, ...]]  # the columns that came closest to explaining a link away
    discoveries: int
    notes: tuple[Note, ...]

    @property
    def names(self) -> list[str]:
        """Of the nodes."""
        return [self.dataset.names[variable] for variable in self.variables]

    @lazy
    def frame(self) -> pl.DataFrame:
        names, links = self.dataset.names, self.links

        def lookup(texts: Sequence[str | None], codes: Ints) -> pl.Series:
            return pl.Series(texts, dtype=pl.String).gather(codes.astype(np.uint32))

        columns = {"x": lookup(names, links.x), "y": lookup(names, links.y)}
        columns |= {name: pl.Series(getattr(links, name)) for name in ("statistic", "pvalue", "qvalue")}
        columns["shape"] = lookup(SHAPES, links.shape)
        columns["given"] = lookup([", ".join(names[v] for v in each) or None for each in self.sets], links.given)
        shaped = links.take(which := np.flatnonzero(~np.isin(links.shape, (NONE, NEAR_DUPLICATE))))
        ends = zip(shaped.x.tolist(), shaped.y.tolist(), shaped.shape.tolist(), strict=True)
        if any(classes := [named_classes(self.dataset, *each) for each in ends]):
            codes = np.zeros(len(links.x), np.int64)
            codes[which] = np.arange(len(which)) + 1
            columns["classes"] = lookup([None, *classes], codes)
        return pl.DataFrame(columns)


@on_one_blas_thread
def find_network(dataset: Dataset, options: NetworkOptions, runner: Runner, variables: Ints | None = None) -> NetworkResult:
    """The time grows with the square of the columns. To bound it, give the `variables` to search among."""
    if dataset.whole.xs != dataset.whole.ys or dataset.block.has_sets:
        raise ValueError("A network takes the single columns of one table.")
    notes = rows_notes(dataset)
    variables = np.setdiff1d(np.arange(dataset.block.size) if variables is None else variables, subject_labels(dataset))
    if len(variables) < 2:
        raise ValueError("A network needs two columns.")
    check_rows(dataset, dataset.n_rows)
    rows = sampled_rows(dataset, np.arange(dataset.n_rows), options.max_values // max(len(variables), _FEWEST_COLUMNS))
    notes += sample_note(len(rows), dataset.n_rows)
    check_size(len(rows), len(variables))
    level = options.alpha if options.max_qvalue is None else options.max_qvalue
    if every_pair := level >= 1 and not options.min_statistic:
        size = math.comb(len(variables), 2)
        check_memory(_BYTES_PER_PAIR * size, f"A result of {size:,} pairs", "Lower ", Option("max_qvalue"), ".")
    whole = len(variables) == dataset.block.size and len(rows) == dataset.n_rows
    search = _LinkSearch(dataset if whole else part_of(dataset, variables, rows), options.alpha, runner)
    links, sets = search.run()
    discoveries = int(np.count_nonzero(links.qvalue <= options.alpha))
    links = search.ranked(links.take((links.qvalue <= level) & (links.statistic >= (options.min_statistic or 0))), every_pair)
    links = links.take(slice(options.top))
    links = links._replace(x=variables[links.x], y=variables[links.y])
    if determined := [dataset.names[variable] for variable in variables[search.determined]]:
        notes.append(Note(Topic.SKIPPED, f"Left out {listing(determined)}: determined by the covariates."))
    named_sets = [tuple(variables[list(each)].tolist()) for each in sets]
    return NetworkResult(dataset, options, variables, links, named_sets, discoveries, tuple(notes))


class _LinkSearch:
    def __init__(self, dataset: Dataset, alpha: float, runner: Runner) -> None:
        self._dataset, self._alpha, self._runner = dataset, alpha, runner
        self._table = FeatureTable.of(sources_of(dataset.block), runner)
        self.determined, used = np.zeros(dataset.block.size, np.bool_), np.zeros(dataset.block.size)
        if dataset.design.covariates is not None:
            columns = np.flatnonzero(self._table.usable).tolist()
            for column, found in zip(columns, self._each("Adjusting columns", self._adjust, columns), strict=True):
                self.determined[column], used[column] = found
        self._usable = self._table.usable & ~self.determined
        self._tester = LinkTester(self._table, used)
        self._neighbours = NeighbourSearch(self._table, self._usable, runner)

    def run(self) -> tuple[Links, list[tuple[int, ...]]]:
        """The pairs that were tested. A pair's p-value is the largest of those given each of its sets."""
        plans = [
            [LinkTest(*link, each) for each in sorted(sets, key=lambda each: (len(each), each))]
            for link, sets in sorted(self._plans().items())
        ]
        evidence = iter(self._evidence([test for plan in plans for test in plan]).tolist())
        found = [list(islice(evidence, len(plan))) for plan in plans]
        tests = [plan[own.index(min(own))] for plan, own in zip(plans, found, strict=True)]
        pvalues = as_pvalue(np.array([min(own) for own in found], np.float64), CAUTION)
        checked = [at for at, test in enumerate(tests) if pvalues[at] <= self._alpha and needs_check(self._dataset, test.x, test.y)]
        tasks = [(tests[at] if tests[at].given else plans[at][-1], pvalues[at]) for at in checked]
        pvalues[checked] = self._each("Checking links", self._checked, tasks)
        related = self._qvalues(pvalues) <= self._alpha
        statistic, shape, turned = self._descriptions(tests, related)
        # A plan's first test is given nothing.
        weak = [at for at in np.flatnonzero(related & (statistic < _WEAK)).tolist() if min(found[at]) < _MOSTLY_EXPLAINED * found[at][0]]
        pvalues[weak] = np.maximum(pvalues[weak], self._each("Confirming links", self._thorough, [tests[at] for at in weak]))
        qvalues = self._qvalues(pvalues)
        shape[qvalues > self._alpha] = NONE
        pairs = Pairs(*np.array([test[:2] for test in tests], np.int64).reshape(-1, 2).T).turned(turned)
        links = Links(*pairs, statistic, pvalues, qvalues, shape, np.arange(len(tests)) + 1)
        return links, [(), *(test.given for test in tests)]

    def _qvalues(self, pvalues: Floats) -> Floats:
        """A pair that was not tested counts with a p-value of 1."""
        if not len(pvalues):
            return pvalues
        among_tested = Family(0).corrected(FamilyOptions(alpha=self._alpha), pvalues).qvalues_of(pvalues)
        return np.minimum(among_tested * math.comb(int(self._usable.sum()), 2) / len(pvalues), 1)

    def _descriptions(self, tests: list[LinkTest], related: Flags) -> tuple[Floats, Ints, Flags]:
        """Each pair's statistic and shape, and whether it is read from y to x."""
        statistic, shape, turned = (np.zeros(len(tests), kind) for kind in (np.float64, np.int64, np.bool_))
        batches = self._tester.batches(tests)
        tasks = [([tests[at] for at in batch], related[batch]) for batch in batches]
        for batch, parts in zip(batches, self._each("Finding shapes", self._described, tasks), strict=True):
            statistic[batch], shape[batch], turned[batch] = parts
        return statistic, shape, turned

    def ranked(self, links: Links, every_pair: bool) -> Links:
        """Discoveries by their strength; then, by the evidence pair by pair, the near misses and the rest."""
        found = links.qvalue <= self._alpha
        if found.all() and not every_pair:
            return links.take((-links.statistic).argsort(kind="stable"))
        size, blocks = len(self._usable), self._neighbours.blocks(self._usable)
        low, high = np.minimum(links.x, links.y), np.maximum(links.x, links.y)
        if every_pair:
            untested = np.triu(np.ones((size, size), np.bool_), 1)
            untested[low, high] = False
            xs, ys = untested.nonzero()
            zeros = np.zeros(len(xs), np.int64)
            rest = Links(xs, ys, zeros * 0.0, zeros + 1.0, zeros + 1.0, zeros + NONE, zeros)
            links = Links(*map(np.concatenate, zip(links, rest, strict=True)))
            low, high, found = np.append(low, xs), np.append(high, ys), np.append(found, zeros > 0)
        promise, by_low = np.full(len(low), -1.0), low.argsort(kind="stable")
        ordered = low[by_low]
        for block, rows in zip(blocks, in_threads(self._neighbours.promise, blocks, self._runner), strict=True):
            at = by_low[ordered.searchsorted(block[0]) : ordered.searchsorted(block[-1], "right")]
            promise[at] = rows[block.searchsorted(low[at]), high[at]] * self._usable[low[at]]
        return links.take(np.lexsort((-np.where(found, links.statistic, promise), links.pvalue > _SUGGESTIVE, ~found)))

    def _each(self, stage: str, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        results: list[Result] = []
        self._runner.report(stage, 0, len(tasks))
        for result in in_threads(function, tasks, self._runner):
            results.append(result)
            self._runner.report(stage, len(results), len(tasks))
        return results

    def _adjust(self, column: int) -> tuple[bool, float]:
        """Leave in the table what the covariates do of its features. Return if that is nothing, and their cost."""
        adjuster, source, span = Adjuster.of(self._dataset, "curves"), self._table.sources[column], self._table.span(column)
        own = adjuster.unadjusted(column)
        assert adjuster.covariates is not None
        own = adjuster.covariates.regress(own, source.values[own.rows], source.categorical)
        assert own.basis is not None
        features = self._table.features[span]
        residuals = own.basis.residuals(features[:, own.rows].T.copy()).T
        residuals[self._table.kinds[span] == MISSING] = 0
        squares = (residuals**2).sum(axis=1, keepdims=True) / self._table.n_rows
        features[:] = 0
        features[:, own.rows] = residuals * ((squares > 1e-9) / np.sqrt(squares + 1e-300))
        return own.determined, (own.used - 1) / len(own.rows)

    def _plans(self) -> Plans:
        plans: Plans = defaultdict(set)
        searches = [self._neighbours] if self._usable.any() else []
        if len(self._slow) > 1:
            # Slow series all seem related, so their neighbours are also sought among their steps.
            steps = self._table.features.copy()
            for span in map(self._table.span, sorted(self._slow)):
                own = np.diff(steps[span], prepend=steps[span, :1])
                steps[span] = own / np.sqrt((own**2).mean(axis=1, keepdims=True) + 1e-300)
            searches.append(NeighbourSearch(replace(self._table, features=steps), self._usable, self._runner))
        for search in searches:
            # What the levels say of two slow series is left to the steps, unless one is a clock.
            for x, y in list(plans):
                if {x, y} <= self._slow and not self._dataset.diagnosis.clock[[x, y]].any():
                    del plans[x, y]
            leader = search.leaders()
            add_plans(plans, search.neighbourhoods(self._usable & (leader == np.arange(len(leader)))), leader)
        return plans

    @lazy
    def _slow(self) -> set[int]:
        table, columns = self._table, np.flatnonzero(self._usable & self._dataset.diagnosis.structured).tolist()
        return {column for column in columns if is_slow(table.score(column))}

    def _evidence(self, tests: list[LinkTest]) -> Floats:
        batches, evidence = self._tester.batches(tests), np.empty(len(tests))
        found = self._each("Testing links", self._tester.run, [[tests[at] for at in batch] for batch in batches])
        for batch, tested in zip(batches, found, strict=True):
            evidence[batch] = tested.evidence
        return evidence

    def _checked(self, task: tuple[LinkTest, float]) -> float:
        """For series and subjects: by itself, and given its set."""
        (x, y, hardest), pvalue = task
        clear = min(self._alpha / math.comb(len(self._usable), 2), _CLEAR)
        for given in dict.fromkeys([(), hardest]):
            # An ordinary fit to a slow covariate would leave its steps in both columns.
            slow = {x, y} <= self._slow and (self._slow.intersection(given) or self._dataset.design.covariates is not None)
            by_frequency = None if slow else partial(self._by_frequency, LinkTest(x, y, given))
            if (pvalue := max(pvalue, checked_pvalue(self._dataset, x, y, self._by_closeness(LinkTest(x, y, given))[:_CHECKED_COVARIATES], by_frequency, max(clear, pvalue)))) > self._alpha:
                break
        return pvalue

    def _thorough(self, test: LinkTest) -> float:
        """Where its set explains most of a link, the rest may only be what a few features miss of that set."""
        pair = part_given(self._dataset, test[:2], self._by_closeness(test)[:_CONFIRMING_COVARIATES]).complete()
        pair = pair.on_rows(np.random.default_rng(0).permutation(pair.n_rows) < _CONFIRMING_ROWS)
        found = ConditionalTest(pair, "curves").run(THE_PAIR, np.zeros(1, np.int32), True)
        return 1.0 if found.determined.any() else float(found.pvalue[0])

    def _by_closeness(self, test: LinkTest) -> list[int]:
        """Its set, those closest to both ends first. The full tests would take long with them all."""
        table = self._table

        def closeness(column: int) -> float:
            own = table.features[table.span(column)]
            return math.prod(float(((own @ table.features[table.span(end)][:3].T) ** 2).sum(axis=0).max()) for end in test[:2])

        return sorted(test.given, key=closeness, reverse=True)

    def _by_frequency(self, test: LinkTest) -> float:
        return float(as_pvalue(self._tester.run([test], series=True).evidence, CAUTION)[0])

    def _described(self, task: tuple[list[LinkTest], Flags]) -> tuple[Floats, Ints, Flags]:
        (tests, related), table = task, self._table
        _, fit, residuals = self._tester.run(tests, described=True)
        assert fit is not None and residuals is not None
        described = G2().describe_given(fit)
        turned, shapes = described["direction"] > 0, np.where(related, BY_GROUP, NONE)
        grouped = np.array([any(has_groups(table.sources[c]) for c in test[:2]) for test in tests])
        # Where its set all but fixes x, the fitted curve wavers. A pair that runs the same way without the set is plain.
        pairwise = np.array([table.score(test.x) @ table.score(test.y) for test in tests]) / table.n_rows
        agrees = (pairwise * np.sign(fit.correlation) > 0.5) & (described["r2"] * table.n_rows > 9)
        straight = (described["r2"] >= _STRAIGHT * described["mean_part"]) & (described["spread_part"] <= 3 * described["mean_part"])
        straight = related & ~grouped & (straight | agrees)
        shapes[straight] = np.where(fit.correlation > 0, INCREASING, DECREASING)[straight]
        if len(curved := np.flatnonzero(related & ~grouped & ~straight)):
            values = np.empty((2 * len(curved), table.n_rows))
            values[0::2] = [table.sources[tests[at][int(turned[at])]].values for at in curved.tolist()]
            values[1::2] = residuals[turned[curved] * 1, curved]
            shapes[curved] = curve_shapes(values, {name: column[curved] for name, column in described.items()})
        shapes[related & (np.where(grouped, fit.mean.min(axis=0), described["r2"]) >= DUPLICATE_R2)] = NEAR_DUPLICATE
        return described["statistic"].clip(0, 1), shapes, turned
