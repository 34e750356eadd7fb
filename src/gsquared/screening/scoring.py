"""The one function that scores a tile of pairs, whatever runs it."""

from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.inference.effort import Effort
from gsquared.inference.pvalues import pvalues
from gsquared.inference.repeats import come_in_groups
from gsquared.inference.scheme import Scheme
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import MOST_NAMED, Measure
from gsquared.measures.stepping import in_steps
from gsquared.measures.usability import NO_VALUE, objections, size_objection
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.screening.overlap import Batch, complete_batches

# Equally long arrays, one entry for each pair. `blank_scores` lists them.
Scores: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """What is wanted of every pair."""

    measure: Measure
    effort: Effort
    scheme: Scheme | None = None  # None for no p-values
    details: bool = True
    # Score an asymmetric measure both ways round, and keep the stronger at twice its p-value.
    either_way: bool = False


def blank_scores(job: Job, pairs: Pairs) -> Scores:
    size = pairs.size
    scores: Scores = {
        "x": pairs.x.copy(),
        "y": pairs.y.copy(),
        "n": np.zeros(size, np.int64),
        "statistic": np.full(size, np.nan),
    }
    if not job.details:
        return scores
    scores["reason"] = np.empty(size, object)  # why it was not scored, or None
    scores["culprit"] = np.full(size, -1)  # the variable that the reason is about, if any
    for name, kind in job.measure.details.items():
        if kind is list:
            scores[name] = np.full((size, MOST_NAMED), -1, np.int32)
        else:
            scores[name] = np.full(size, np.nan) if kind is float else np.zeros(size, np.uint8)
    if job.scheme:
        scores |= {"pvalue": np.full(size, np.nan), "method": np.zeros(size, np.uint8)}
        scores |= {"unsettled_after": np.zeros(size, np.int64), "grouped": np.zeros(size, np.bool_)}
    return scores


def score_pairs(job: Job, block: Block, pairs: Pairs) -> Scores:
    """Score pairs of a block that may have missing values. A pair that cannot be scored gets a reason."""
    scores = blank_scores(job, pairs)
    stratified = job.scheme is not None and job.scheme.strata is not None
    for batch in complete_batches(block, pairs, same_rows=stratified):
        scores["n"][batch.positions] = batch.block.rows
        if usable := _without_unusable(job, batch, scores):
            _score_batch(job, usable, scores)
    return scores


def _without_unusable(job: Job, batch: Batch, scores: Scores) -> Batch | None:
    if reason := size_objection(job.measure, batch.block.rows):
        if job.details:
            scores["reason"][batch.positions] = reason
        return None
    found = objections(job.measure, batch.block)
    if not found:
        return batch
    reasons, unusable = np.empty(batch.block.size, object), np.zeros(batch.block.size, np.bool_)
    reasons[list(found)], unusable[list(found)] = list(found.values()), True
    positions = _positions(batch, scores)
    for side, variables in (("y", batch.pairs.y), ("x", batch.pairs.x)) if job.details else ():
        failed = positions[unusable[variables]]
        scores["reason"][failed], scores["culprit"][failed] = (
            reasons[variables[unusable[variables]]],
            scores[side][failed],
        )
    usable = ~unusable[batch.pairs.x] & ~unusable[batch.pairs.y]
    if not usable.any():
        return None
    return Batch(positions[usable], *batch.block.narrowed_to(batch.pairs.take(usable)), batch.kept)


def _score_batch(job: Job, batch: Batch, scores: Scores) -> None:
    measure, block, pairs = job.measure, batch.block, batch.pairs
    prepared = measure.prepare(block)
    found = _describe(job, prepared, block, pairs)
    if job.either_way:
        other = _describe(job, prepared, block, pairs.swapped())
        turn = strengths(measure, other) > strengths(measure, found)
        found = {name: np.where(turn, other[name].T, found[name].T).T for name in found}
        found["x"], found["y"] = Pairs(scores["x"], scores["y"]).take(batch.positions).turned(turn)
        pairs = pairs.turned(turn)
    positions, undefined = batch.positions, np.isnan(found["statistic"])
    if job.details and undefined.any():
        positions = _positions(batch, scores)
        scores["reason"][positions[undefined]] = NO_VALUE
        positions, pairs, found = positions[~undefined], pairs.take(~undefined), rows_of(found, ~undefined)
    if job.scheme and pairs.size:
        scheme = job.scheme.on_rows(batch.kept)
        found |= pvalues(measure, block, pairs, found["statistic"], scheme, job.effort)._asdict()
        found["pvalue"] = np.minimum(found["pvalue"] * (1 + job.either_way), 1)
        small, found["grouped"] = found["pvalue"] <= DISCOVERY_LEVEL, np.zeros(pairs.size, np.bool_)
        found["grouped"][small] = come_in_groups(block, pairs.take(small))
    for name, values in found.items():
        scores[name][positions] = values


def _describe(job: Job, prepared: Any, block: Block, pairs: Pairs) -> Scores:
    describe = job.measure.describe if job.details else partial(Measure.describe, job.measure)
    cost = job.measure.work(block.rows, block.widest)
    return joined(in_steps(lambda some: describe(prepared, pairs.take(some)), pairs.size, cost))


def strengths(measure: Measure, scores: Scores) -> Floats:
    return np.fmax(measure.evidence(scores["statistic"]), -np.inf)


def identities(scores: Scores) -> Ints:
    """One number for each pair."""
    return scores["x"] << 32 | scores["y"]


def joined(parts: list[Scores]) -> Scores:
    return (
        parts[0]
        if len(parts) == 1
        else {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    )


def rows_of(scores: Scores, rows: Ints | Flags) -> Scores:
    if rows.dtype == np.bool_:
        if rows.all():
            return scores
        rows = np.flatnonzero(rows)
    return {name: column[rows] for name, column in scores.items()}


def _positions(batch: Batch, scores: Scores) -> Ints:
    return np.arange(len(scores["n"]))[batch.positions]
