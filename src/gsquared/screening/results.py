"""Scores as the table that a user reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.inference.pvalues import METHODS
from gsquared.inference.serial import SERIAL_NOTE
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Ints
from gsquared.screening.scoring import Scores


class Totals(NamedTuple):
    pairs: int
    scored: int
    discoveries: int


def totals(scores: Scores) -> Totals:
    return Totals(
        len(scores["n"]), int((~np.isnan(scores["statistic"])).sum()), int(_discovered(scores).sum())
    )


def _discovered(scores: Scores) -> Flags:
    return scores["qvalue"] <= DISCOVERY_LEVEL if "qvalue" in scores else np.zeros(len(scores["n"]), np.bool_)


def ranking(measure: Measure, scores: Scores, top: int | None) -> Ints:
    """Discoveries first, then the other scored pairs, each strongest first; then pairs without a score."""
    weakness = np.nan_to_num(-measure.evidence(scores["statistic"]), nan=np.inf)
    found = _discovered(scores)
    ranked: list[Ints] = []
    room = len(weakness) if top is None else top
    for group in np.flatnonzero(found), np.flatnonzero(~found):
        if 0 < room < len(group):
            group = group[weakness[group] <= np.partition(weakness[group], room)[room]]
        if room:
            ranked.append(group[pl.Series(weakness[group]).arg_sort().to_numpy()][:room])
            room -= len(ranked[-1])
    return np.concatenate([np.empty(0, np.int64), *ranked])


def as_frame(
    measure: Measure, scores: Scores, rows: Ints, names: Sequence[str], serial: Flags
) -> pl.DataFrame:
    """These rows of the scores, with names for indices and nulls for what is undefined."""
    x, y, statistic = scores["x"][rows], scores["y"][rows], scores["statistic"][rows]
    unscored = np.flatnonzero(np.isnan(statistic))

    def numbers(name: str) -> pl.Series:
        return pl.Series(scores[name][rows], nan_to_null=True)

    def labels(name: str, choices: Sequence[str]) -> pl.Series:
        codes = scores[name][rows]
        codes[unscored] = len(choices)
        return _lookup([*choices, None], codes)

    notes: dict[str | None, int] = {None: 0, SERIAL_NOTE: 1}
    note = (serial[x] & serial[y]).astype(np.uint32)
    failed = rows[unscored]
    note[unscored] = [
        notes.setdefault(reason if culprit < 0 else f"{names[culprit]} {reason}", len(notes))
        for reason, culprit in zip(scores["reason"][failed], scores["culprit"][failed].tolist(), strict=True)
    ]
    tested = "pvalue" in scores
    columns = {"x": _lookup(names, x), "y": _lookup(names, y), "n": scores["n"][rows]}
    columns |= {name: numbers(name) for name in ("statistic", "pvalue", "qvalue") if name in scores}
    columns["note"] = _lookup(list(notes), note)
    for name, kind in measure.details.items():
        columns[name] = labels(name, kind) if isinstance(kind, tuple) else numbers(name)
    return pl.DataFrame(columns | ({"pvalue_method": labels("method", METHODS)} if tested else {}))


def _lookup(texts: Sequence[str | None], codes: np.ndarray) -> pl.Series:
    return pl.Series(texts, dtype=pl.String).gather(codes)
