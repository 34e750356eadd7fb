"""Scores as the table that a user reads."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gsquared.dataset.dataset import Dataset
from gsquared.inference.pvalues import METHODS
from gsquared.numerics.arrays import Floats
from gsquared.screening.options import ScreenOptions
from gsquared.screening.pair_scores import PAIRWISE, REMARKS, PairScores, remarks_in_words
from gsquared.tables.names import unique_names


def statistic_of(place: int) -> str:
    """Where the scores' details hold the statistic of a further measure."""
    return f"measure {place}"


def as_frame(dataset: Dataset, options: ScreenOptions, scores: PairScores) -> pl.DataFrame:
    """Names for indices, and nulls for what is undefined.

    Nothing here uses Polars' thread pool, which hangs in a forked process.
    """
    measure, names, failed = options.measure, dataset.names, ~scores.scored

    def labels(codes: np.ndarray, choices: Sequence[str]) -> pl.Series:
        return _lookup([*choices, None], np.where(failed, len(choices), codes))

    columns = {"x": _lookup(names, scores.x), "y": _lookup(names, scores.y), "n": pl.Series(scores.n)}
    columns["statistic"] = _numbers(scores.statistic)
    if options.testing:
        columns |= {"pvalue": _numbers(scores.pvalue), "qvalue": _numbers(scores.qvalue)}
    columns["note"] = _notes(dataset, scores)
    for name, kind in (measure.details | measure.explanations).items():
        if (values := scores.details.get(name)) is None:
            continue
        if kind is not list:
            columns[name] = labels(values, kind) if isinstance(kind, tuple) else _numbers(values)
        elif dataset.block.has_sets:
            columns[name] = _member_names(dataset, scores.x if name[0] == "x" else scores.y, values)
    if PAIRWISE in scores.details:
        columns[PAIRWISE] = _numbers(scores.details[PAIRWISE])
    if dataset.design.max_lag:
        columns["lag"] = pl.Series(scores.lag.astype(np.int64)).scatter(np.flatnonzero(failed), None)
    if options.testing:
        if dataset.diagnosis.structured:
            columns["plain_pvalue"] = _numbers(scores.plain_pvalue)
        columns["pvalue_method"] = labels(scores.method, METHODS)
    titles, _ = unique_names([*columns, *(other.name for other in options.measures[1:])])
    others = (_numbers(scores.details[statistic_of(place)]) for place in range(1, len(options.measures)))
    return pl.DataFrame(dict(zip(titles, [*columns.values(), *others], strict=True)))


def _notes(dataset: Dataset, scores: PairScores) -> pl.Series:
    notes = {remarks_in_words(bits): bits for bits in range(2 * max(REMARKS))}
    codes, failed = scores.remarks.astype(np.int64), ~scores.scored
    codes[failed] = [
        notes.setdefault(reason if culprit < 0 else f"{dataset.names[culprit]} {reason}", len(notes))
        for reason, culprit in zip(scores.reason[failed], scores.culprit[failed].tolist(), strict=True)
    ]
    return _lookup(list(notes), codes)


def _member_names(dataset: Dataset, variables: np.ndarray, positions: np.ndarray) -> pl.Series:
    members = list(map(dataset.members, range(dataset.block.size)))
    named = zip(variables.tolist(), positions.tolist(), strict=True)
    texts = [", ".join(members[variable][i] for i in chosen if i >= 0) for variable, chosen in named]
    return pl.Series([text or None for text in texts], dtype=pl.String)


def _numbers(values: Floats) -> pl.Series:
    return pl.Series(values, nan_to_null=True)


def _lookup(texts: Sequence[str | None], codes: np.ndarray) -> pl.Series:
    return pl.Series(texts, dtype=pl.String).gather(codes.astype(np.uint32))
