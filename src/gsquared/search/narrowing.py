"""What a search holds in memory: a sample of very many rows, or the best of very many columns."""

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.messages import InputError, Note, Option, Topic
from gsquared.numerics.arrays import Floats, Ints
from gsquared.screening.runner import Runner
from gsquared.search.feature_table import LEVEL, SCORE, Source, for_each_column
from gsquared.search.response import Response, spread_of
from gsquared.tables.limits import check_memory

FEWEST_ROWS, _ROWS_PER_COVARIATE = 10, 5
_BYTES_PER_VALUE = 130
FEWEST_SAMPLED = 5000
_STRETCH = 250
_FEW_IN_CLASS = 1000


def check_rows(dataset: Dataset, n_rows: int) -> None:
    n_covariates = len(dataset.design.covariate_columns)
    if n_rows < (fewest := FEWEST_ROWS + _ROWS_PER_COVARIATE * n_covariates):
        reason = f" given {n_covariates:,} covariate{'s' * (n_covariates > 1)}" * bool(n_covariates)
        raise InputError(f"A search{reason} needs {fewest:,} rows, and there are {n_rows:,}.")


def check_size(n_rows: int, n_columns: int) -> None:
    job = f"A search of {n_rows:,} rows and {n_columns:,} columns"
    check_memory(
        _BYTES_PER_VALUE * n_rows * n_columns, job, "Use fewer columns, or lower ", Option("max_values"), "."
    )


def sample_note(n_sampled: int, n_rows: int, remark: str = "") -> list[Note]:
    text = f"Searched a sample of {n_sampled:,} of the {n_rows:,} rows{remark}. "
    return [Note(Topic.CHANGED, text, Option("max_values"), " raises the limit.")] * (n_sampled < n_rows)


def sampled_rows(dataset: Dataset, rows: Ints, most: int, target: Floats | None = None) -> Ints:
    """The same on every run. Series go in stretches, and a rare value of the target keeps its rows."""
    if len(rows) <= most:
        return rows
    size, rng = _STRETCH if dataset.diagnosis.structured else 1, np.random.default_rng(0)
    kept = (rng.permutation(-(-len(rows) // size)) < most // size).repeat(size)[: len(rows)]
    if target is not None:
        _, level, sizes = np.unique(target[rows], return_inverse=True, return_counts=True)
        if len(sizes) * _FEW_IN_CLASS <= most:
            kept |= (
                rng.random(len(rows))
                < ((sizes * most < _FEW_IN_CLASS * len(rows)) * _FEW_IN_CLASS / sizes)[level]
            )
    return rows[kept]


def leading_columns(sources: list[Source], response: Response, count: int, runner: Runner) -> Ints:
    """Those with the most evidence by themselves, in the mean or the spread. They stay in order."""
    spread = [spread_of(response.values[0])[None]] if response.has_spread else []
    responses = np.concatenate([response.values * response.dimensions**0.5, *spread])

    def promise(features: Floats, kinds: list[int]) -> float:
        deviances = ((features @ responses.T) ** 2).sum(axis=1) / responses.shape[1]
        charges = np.where(np.isin(kinds, (SCORE, LEVEL)), 0, 3) + response.dimensions + 2
        return float(np.maximum(deviances - charges, 0).sum() + deviances[:1].sum() / 100)

    found = np.fromiter(for_each_column("Ranking columns", promise, sources, runner), np.float64)
    return np.sort((-found).argsort(kind="stable")[:count])
