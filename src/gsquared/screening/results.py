"""Scores as the table that a user reads."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gsquared.inference.pvalues import METHODS
from gsquared.inference.repeats import REPEATS_NOTE
from gsquared.inference.serial import SERIAL_NOTE
from gsquared.measures.protocol import Measure
from gsquared.measures.shapes import SHAPES
from gsquared.numerics.arrays import Flags, Floats
from gsquared.screening.scoring import Scores
from gsquared.tables.names import unique_names


def as_frame(
    measure: Measure,
    scores: Scores,
    names: Sequence[str],
    members: Sequence[Sequence[str]],
    serial: Flags,
    others: Sequence[tuple[str, Floats]],
) -> pl.DataFrame:
    """Names for indices, and nulls for what is undefined. `members` is empty unless variables are sets.

    Nothing here uses Polars' thread pool, which hangs in a forked process.
    """
    x, y, failed = scores["x"], scores["y"], np.isnan(scores["statistic"])

    def labels(name: str, choices: Sequence[str]) -> pl.Series:
        return _lookup([*choices, None], np.where(failed, len(choices), scores[name]))

    notes: dict[str | None, int] = {None: 0, SERIAL_NOTE: 1, REPEATS_NOTE: 2}
    note = np.where(scores.get("grouped", False), 2, serial[x] & serial[y])
    note[failed] = [
        notes.setdefault(reason if culprit < 0 else f"{names[culprit]} {reason}", len(notes))
        for reason, culprit in zip(scores["reason"][failed], scores["culprit"][failed].tolist(), strict=True)
    ]
    columns = {"x": _lookup(names, x), "y": _lookup(names, y), "n": pl.Series(scores["n"])}
    columns |= {name: _numbers(scores[name]) for name in ("statistic", "pvalue", "qvalue") if name in scores}
    columns["note"] = _lookup(list(notes), note)
    for name, kind in measure.details.items():
        if kind is not list:
            columns[name] = labels(name, kind) if isinstance(kind, tuple) else _numbers(scores[name])
        elif members:
            named = zip(scores[name[0]].tolist(), scores[name].tolist(), strict=True)
            texts = [", ".join(members[variable][i] for i in chosen if i >= 0) for variable, chosen in named]
            columns[name] = pl.Series([text or None for text in texts], dtype=pl.String)
    if "shape" in scores:
        columns["shape"] = labels("shape", SHAPES)
    if "pvalue" in scores:
        columns["pvalue_method"] = labels("method", METHODS)
    titles, _ = unique_names([*columns, *(name for name, _ in others)])
    series = [*columns.values(), *(_numbers(values) for _, values in others)]
    return pl.DataFrame(dict(zip(titles, series, strict=True)))


def _numbers(values: Floats) -> pl.Series:
    return pl.Series(values, nan_to_null=True)


def _lookup(texts: Sequence[str | None], codes: np.ndarray) -> pl.Series:
    return pl.Series(texts, dtype=pl.String).gather(codes.astype(np.uint32))
