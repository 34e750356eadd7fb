"""Scores as the table that a user reads."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.variables import named_class
from gsquared.inference.pvalues import METHODS
from gsquared.measures.protocol import ONE_WAY
from gsquared.measures.shapes import NONE
from gsquared.numerics.arrays import Floats
from gsquared.screening.explaining import named_classes
from gsquared.screening.options import ScreenOptions
from gsquared.screening.pair_scores import PAIRWISE, REMARKS, PairScores, remarks_in_words
from gsquared.tables.names import unique_names
from gsquared.tables.table import Column, Kind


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
    if "shape" in columns and any(_two_classes(column) for column in dataset.columns):
        columns["classes"] = _classes(dataset, scores)
    extras = PAIRWISE, *ONE_WAY * (dataset.target is not None)
    columns |= {name: _numbers(scores.details[name]) for name in extras if name in scores.details}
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


def _two_classes(column: Column) -> bool:
    return column.kind is Kind.BOOLEAN or len(column.labels) == 2


def _classes(dataset: Dataset, scores: PairScores) -> pl.Series:
    labelled = np.array(
        [named_class(dataset.columns_of(v)[0]) is not None for v in range(dataset.block.size)]
    )
    shapes, codes = scores.details["shape"], np.zeros(len(scores), np.int64)
    which = np.flatnonzero((labelled[scores.x] | labelled[scores.y]) & (shapes != NONE))
    codes[which] = np.arange(len(which)) + 1
    pairs = zip(scores.x[which].tolist(), scores.y[which].tolist(), shapes[which].tolist(), strict=True)
    return _lookup([None, *(named_classes(dataset, *pair) for pair in pairs)], codes)


def _member_names(dataset: Dataset, variables: np.ndarray, positions: np.ndarray) -> pl.Series:
    members = list(map(dataset.members, range(dataset.block.size)))
    named = zip(variables.tolist(), positions.tolist(), strict=True)
    texts = [", ".join(members[variable][i] for i in chosen if i >= 0) for variable, chosen in named]
    return pl.Series([text or None for text in texts], dtype=pl.String)


def _numbers(values: Floats) -> pl.Series:
    return pl.Series(values, nan_to_null=True)


def _lookup(texts: Sequence[str | None], codes: np.ndarray) -> pl.Series:
    return pl.Series(texts, dtype=pl.String).gather(codes.astype(np.uint32))
