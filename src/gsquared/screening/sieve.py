"""The sieve: a large screen that keeps few pairs scores in full only those that could be among them.

The others count towards the q-values by a rough p-value. Which they are depends on one level, chosen at the
start from a sample of the pairs, and so on nothing that happens while the tiles run.
"""

import math
from dataclasses import replace

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.overlap import complete_rows
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Ints
from gsquared.score_tests.terms import SMALLEST_PVALUE
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Job, score_pairs
from gsquared.screening.selection import TileFilter

FEWEST_PAIRS = 1_000_000
_NARROWEST = 64  # variables on either side, which share the work of preparing each
_SAMPLED, _AT_ONCE = 10_000, 500
_LEAST_SIFTED = 0.4  # of the pairs, for the sieve to pay


def with_sieve(keep: TileFilter, job: Job, dataset: Dataset, runner: Runner) -> TileFilter:
    """The filter, with the largest p-value that could matter to it if sifting out the rest would pay."""
    if not _may_sift(keep, job, dataset):
        return keep
    sample, size = _sample(dataset), dataset.whole.size
    tasks = ((job, keep, sample.take(slice(at, at + _AT_ONCE))) for at in range(0, _SAMPLED, _AT_ONCE))
    pvalues, known, of_least = np.concatenate(list(runner.executor.map(_probe, dataset, tasks)), axis=1)
    known = np.sort(known[~np.isnan(known)])
    if len(known) < _LEAST_SIFTED * _SAMPLED:
        return keep
    level = float(np.nanmax(of_least))
    if keep.depth and keep.ranking.sort == "statistic":
        level = min(level, _reached_by(keep.depth * _SAMPLED / size, known))
    if keep.max_qvalue is not None:
        level = min(level, _cutoff(pvalues, keep.max_qvalue))
    if job.testing:
        # A q-value depends on no p-value larger than itself.
        cutoff = _cutoff(pvalues, max(keep.ranking.alpha, keep.max_qvalue or 0))
        level = max(
            level, cutoff if keep.every_discovery else min(cutoff, max(level, SMALLEST_PVALUE) * size)
        )
    # Rounded, it is the same on any processor, as a checkpoint needs.
    level = 2.0 ** (math.ceil(4 * math.log2(max(level, SMALLEST_PVALUE))) / 4)
    pays = np.count_nonzero(known > 2 * math.sqrt(level)) >= _LEAST_SIFTED * _SAMPLED
    return replace(keep, sieve_level=level) if pays else keep


def sifted(measure: Measure, dataset: Dataset, pairs: Pairs, level: float) -> tuple[Pairs, Floats]:
    """The pairs that must be scored, and the rough p-values of the others."""
    rough = np.full(pairs.size, np.nan)
    if len(complete := _complete(dataset.block, pairs)):
        rough[complete] = measure.sift(*dataset.block.narrowed_to(pairs.take(complete)), level)
    passed = np.isnan(rough)
    return pairs.take(passed), rough[~passed]


def _may_sift(keep: TileFilter, job: Job, dataset: Dataset) -> bool:
    whole, design, testing = dataset.whole, dataset.design, job.testing
    large = whole.size >= FEWEST_PAIRS and min(map(len, whole)) >= _NARROWEST
    if not large or not job.measure.sifts(dataset.n_rows):
        return False
    if design.covariates is not None or design.strata is not None or design.max_lag:
        return False
    if testing and (testing.n_resamples or testing.block_size or dataset.diagnosis.structured):
        return False
    return bool(keep.depth) or keep.min_statistic is not None or keep.max_qvalue is not None


def _sample(dataset: Dataset) -> Pairs:
    (xs, ys), rng = dataset.whole, np.random.default_rng(0)
    x, y = rng.integers(len(xs), size=_SAMPLED), rng.integers(len(ys) - (xs == ys), size=_SAMPLED)
    return Pairs(xs.start + x, ys.start + y + ((y >= x) & (xs == ys)))


def _probe(dataset: Dataset, task: tuple[Job, TileFilter, Pairs]) -> Floats:
    """Each pair's p-value; and if it could be sifted, that of its statistic and of the least one wanted."""
    job, keep, pairs = task
    scores, found = score_pairs(replace(job, details=False), dataset, pairs), np.full((3, pairs.size), np.nan)
    found[0] = scores.pvalue
    if len(which := np.intersect1d(_complete(dataset.block, pairs), np.flatnonzero(scores.scored))):
        block, pairs = dataset.block.narrowed_to(pairs.take(which))
        least = np.full(pairs.size, max(keep.min_statistic or 0.0, 0.0))
        found[1, which] = job.measure.known_pvalues(block, pairs, scores.statistic[which])
        found[2, which] = job.measure.known_pvalues(block, pairs, least)
    return found


def _complete(block: Block, pairs: Pairs) -> Ints:
    if block.present is None:
        return np.arange(pairs.size)
    return np.flatnonzero(complete_rows(block, pairs) == block.n_rows)


def _at_most(count: Floats | float) -> Floats:
    """A bound that a Poisson count, or its mean, passes less than one time in 500."""
    return np.asarray(count + 3 * np.sqrt(count) + 6)


def _reached_by(count: float, pvalues: Floats) -> float:
    """A p-value that so many of these sorted ones reach on average, where `count` may be far below 1."""
    place = int(_at_most(count))
    seen = float(pvalues[place]) if place < len(pvalues) else 1.0
    # Unrelated columns would do it sooner. But columns that were made uncorrelated fall short of chance.
    as_by_chance = pvalues[len(pvalues) // 100] < 0.016
    return min(seen, 2 * count / len(pvalues)) if as_by_chance else seen


def _cutoff(pvalues: Floats, qvalue: float) -> float:
    """A bound on the largest p-value with this q-value. Benjamini and Hochberg's is the largest of any."""
    pvalues = np.sort(np.append(0, pvalues[~np.isnan(pvalues)]))
    bounds = qvalue * _at_most(np.arange(len(pvalues), dtype=np.float64)) / len(pvalues)
    return float(bounds[pvalues <= bounds].max())
