"""One pair given its covariates, in a form that can be drawn."""

from dataclasses import replace

import numpy as np

from gsquared.dataset.dataset import ONE_PAIR, Dataset
from gsquared.dataset.design import INDEPENDENT_ROWS
from gsquared.inference.budget import PermutationBudget
from gsquared.measures.block import THE_PAIR
from gsquared.measures.protocol import Measure
from gsquared.screening.conditioning import predictor_and_residual
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.scoring import Job, score_pairs
from gsquared.tables.names import listing
from gsquared.tables.table import Column


def partial_residual_pair(pair: Dataset, measure: Measure, lag: int) -> tuple[Dataset, PairScores]:
    """x with y's partial residual, on their complete rows; and the pair's scores.

    A category of several levels has no residual to draw, so as y it changes places with x.
    """
    job = Job(measure, PermutationBudget(1, pair.n_rows))
    scores = score_pairs(job, pair, THE_PAIR, np.array([lag], np.int32))
    if not scores.scored[0]:
        culprit = "" if scores.culprit[0] < 0 else f"{pair.names[scores.culprit[0]]} "
        raise ValueError(f"There is nothing to draw: {culprit}{scores.reason[0]}.")
    turned = int(pair.block.categorical[1] and len(pair.columns[1].labels) > 2)
    block = predictor_and_residual(measure, pair, replace(scores, details={"direction": np.array([turned])}))
    given = (
        listing([column.name for column in pair.design.covariate_columns], 2).replace("'", "") or "the strata"
    )
    columns = pair.columns[turned], Column(f"{pair.names[1 - turned]}, given {given}")
    return Dataset(columns, block, ONE_PAIR, INDEPENDENT_ROWS).complete(), scores
