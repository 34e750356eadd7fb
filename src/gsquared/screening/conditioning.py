"""Scoring pairs given covariates or strata, for a measure that has a conditional form."""

from typing import Any

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.overlap import complete_batches, complete_rows
from gsquared.inference.conditional import ConditionalTest
from gsquared.inference.options import NullOptions
from gsquared.inference.pvalues import SCORE_TEST
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.shapes import BY_GROUP, NONE
from gsquared.messages import InputError, Option
from gsquared.numerics.arrays import Codes, Flags, Ints
from gsquared.numerics.bits import unpacked
from gsquared.screening.pair_scores import PARTIAL_CORRELATION, PairScores

TOO_MANY_COVARIATES = "too few rows for so many covariates"
DETERMINED = "is determined by the covariates"
_SPARSE_SHARE = 0.8
_MOST_PAIRS_ONE_BY_ONE, _MOST_ROWS_ONE_BY_ONE = 200, 500_000


def is_conditional(measure: Measure, dataset: Dataset) -> bool:
    design = dataset.design
    # Strata alone leave sets to the measures that take them.
    strata = design.strata is not None and not dataset.block.has_sets
    return (design.covariates is not None or strata) and measure.has_conditional_form


def check_measure(measure: Measure, dataset: Dataset, testing: NullOptions | None) -> None:
    """Refuse what the measure cannot do with these sets and covariates."""
    if (
        not measure.permutable
        and testing
        and (testing.n_resamples or testing.block_size or dataset.design.strata is not None)
    ):
        unused = Option(
            "n_resamples" if testing.n_resamples else "block_size" if testing.block_size else "strata"
        )
        raise InputError("Permutations are no test of the mean alone. Leave out ", unused, ".")
    if dataset.design.covariates is None:
        dataset.check_sets(measure)
    elif not measure.has_conditional_form:
        options = " with these options" * hasattr(measure, "margins")
        raise InputError(
            f"{measure.name} has no conditional form{options}. With ",
            Option("given"),
            ", use g2, pearson or spearman.",
        )
    elif testing and (testing.n_resamples or testing.block_size):
        unused = Option("n_resamples" if testing.n_resamples else "block_size")
        raise InputError("A test with ", Option("given"), " permutes nothing. Leave out ", unused, ".")


def needs_permutations(dataset: Dataset, pairs: Pairs, testing: NullOptions) -> Flags:
    """Within strata they are exact, and see more than a score test does of rare values."""
    if dataset.design.covariates is not None:
        return np.zeros(pairs.size, np.bool_)
    if testing.n_resamples or testing.block_size:
        return np.ones(pairs.size, np.bool_)
    block = dataset.block
    rows = (
        block.n_rows if block.present is None else complete_rows(block, Pairs(side, side)) for side in pairs
    )
    x_sparse, y_sparse = (
        block.ties.largest[side] > _SPARSE_SHARE * own for side, own in zip(pairs, rows, strict=True)
    )
    return x_sparse | y_sparse


def score_given(
    measure: Measure, dataset: Dataset, scores: PairScores, positions: Ints, tested: bool
) -> None:
    """Fill in these pairs, which have rows enough and usable columns.

    With gaps, a large job adjusts each column once, on its own rows. A small one does so on each pair's.
    """
    block, pairs = dataset.block, scores.pairs.take(positions)
    small = (
        dataset.whole.size <= _MOST_PAIRS_ONE_BY_ONE
        and dataset.whole.size * dataset.n_rows <= _MOST_ROWS_ONE_BY_ONE
    )
    if block.present is None or not small or dataset.design.max_lag:
        _fill(measure, dataset, scores, positions, pairs, tested)
        return
    overlaps, overlap_of = np.unique(
        block.present[pairs.x] & block.present[pairs.y], axis=0, return_inverse=True
    )
    for number, overlap in enumerate(overlaps):
        own = overlap_of.ravel() == number
        used, renumbered = pairs.take(own).renumbered()
        part = dataset.take(used).on_rows(unpacked(overlap, dataset.n_rows))
        _fill(measure, part, scores, positions[own], renumbered, tested)


def _fill(
    measure: Measure, dataset: Dataset, scores: PairScores, positions: Ints, pairs: Pairs, tested: bool
) -> None:
    found = ConditionalTest.of(dataset, measure.feature_set).run(pairs, scores.lag[positions], tested)
    for side, determined in (scores.y, found.determined[1]), (scores.x, found.determined[0]):
        scores.reason[positions[determined]], scores.culprit[positions[determined]] = (
            DETERMINED,
            side[positions[determined]],
        )
    scores.reason[positions[found.too_few_rows]], scores.culprit[positions[found.too_few_rows]] = (
        TOO_MANY_COVARIATES,
        -1,
    )
    usable = ~(found.too_few_rows | found.determined.any(axis=0))
    described, positions = measure.describe_given(found.fit), positions[usable]
    scores.statistic[positions] = described.pop("statistic")[usable]
    for name, values in (described | {PARTIAL_CORRELATION: found.fit.correlation}).items():
        if name in scores.details:
            scores.details[name][positions] = values[usable]
    if tested:
        scores.pvalue[positions], scores.method[positions] = found.pvalue[usable], SCORE_TEST


def predictor_and_residual(measure: Measure, dataset: Dataset, scores: PairScores) -> Block:
    """Each pair as two consecutive variables: the predictor, and the other's partial residual."""
    backward = scores.details.get("direction", np.zeros(len(scores))).astype(np.bool_)
    pairs, lags = scores.pairs.turned(backward), np.where(backward, -scores.lag, scores.lag)
    values, categorical = np.empty((2 * pairs.size, dataset.n_rows)), np.zeros(2 * pairs.size, np.bool_)
    columns = Pairs(*(dataset.block.starts[side] for side in pairs))
    values[0::2], categorical[0::2] = dataset.block.stored[columns.x], dataset.block.categorical[columns.x]
    values[1::2] = ConditionalTest.of(dataset, measure.feature_set).partial_residuals(columns, lags)
    return Block(values, np.arange(len(values) + 1), categorical)


def shapes_given(measure: Measure, dataset: Dataset, scores: PairScores, related: Flags) -> Codes:
    """A set, or a category of several levels, has no one direction."""
    block, shapes = dataset.block, np.where(related, BY_GROUP, NONE).astype(np.uint8)
    classes = (
        np.array([len(dataset.columns_of(v)[0].labels) > 2 for v in range(block.size)])
        & block.categorical[block.starts[:-1]]
    )
    shapes[(block.widths[scores.x] > 1) | (block.widths[scores.y] > 1)] = NONE
    if len(which := np.flatnonzero((shapes == BY_GROUP) & ~classes[scores.x] & ~classes[scores.y])):
        chosen = scores.take(which)
        described: dict[str, Any] = chosen.details | {"statistic": chosen.statistic}
        residuals = predictor_and_residual(measure, dataset, chosen)
        for at, complete, pairs, *_ in complete_batches(
            residuals, Pairs.consecutive(len(which)), same_rows=False
        ):
            shapes[which[at]] = measure.shapes_given(
                complete, pairs, {name: described[name][at] for name in described}
            )
    return shapes
