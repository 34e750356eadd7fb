"""A whole screen: every tile, reduced as it finishes; then the q-values; then the pairs to keep."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gsquared.inference.corrections import Corrected, Correction, Family
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.screening.pieces import Piece, TileTask, score_tile, unsettled
from gsquared.screening.refining import REFINED, refine
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Job, Scores, blank_scores, identities, joined, rows_of
from gsquared.screening.selection import Keep, Leaders, ranking
from gsquared.screening.store import Store, open_checkpoint
from gsquared.screening.tiles import Tile, Tiling, bundles, regrouped

_ROWS_AT_ONCE = 500_000


class Totals(NamedTuple):
    """Over all the pairs, kept or not."""

    pairs: int
    scored: int
    discoveries: int


@contextmanager
def run_screen(
    job: Job,
    block: Block,
    whole: Tile,
    keep: Keep,
    correction: Correction,
    runner: Runner,
    checkpoint: Path | None,
) -> Iterator[tuple[Iterator[Scores], Totals]]:
    """The pairs that pass the thresholds, in at least one unranked part, to be read inside the context."""
    tiling = Tiling.plan(whole, job.measure, block)
    store, tiling = open_checkpoint(checkpoint, job, block, keep, tiling) if checkpoint else (Store(), tiling)
    with store:
        ledger = _Ledger(job, keep)
        _score_tiles(job, block, tiling, keep, runner, store, ledger)
        open_ = joined(ledger.open)
        corrected = None
        if job.scheme:
            open_ = rows_of(open_, identities(open_).argsort())
            corrected = refine(job, block, open_, ledger.family, correction, runner)
        parts = (_finished(job, part, open_, corrected, keep) for part in gathered(store, _ROWS_AT_ONCE))
        yield parts, Totals(ledger.pairs, ledger.scored, corrected.discoveries if corrected else 0)


def best(measure: Measure, parts: Iterable[Scores], top: int) -> Scores:
    """The first `top` pairs of the ranking, holding little more than those at any time."""
    leading: list[Scores] = []
    for part in gathered(parts, top):
        both = joined([*leading, part])
        leading = [rows_of(both, ranking(measure, both, top))]
    return leading[0]


def gathered(parts: Iterable[Scores], rows: int) -> Iterator[Scores]:
    """The same rows, in parts of at least `rows` except the last."""
    return map(joined, bundles(parts, lambda part: len(part["n"]), rows))


class _Ledger:
    """What must be remembered of every tile. The order in which they come does not matter."""

    def __init__(self, job: Job, keep: Keep) -> None:
        self._measure = job.measure
        self.family, self.leaders = Family(job.effort.pairs), Leaders(keep.top)
        self.open = [_for_refining(blank_scores(job, Pairs.consecutive(0)))]
        self.pairs = self.scored = 0

    def add(self, piece: Piece) -> None:
        self.pairs += piece.pairs
        self.scored += piece.scored
        self.family.add(piece.settled)
        open_ = unsettled(piece.scores)
        if open_.any():
            self.open.append(rows_of(_for_refining(piece.scores), open_))
        self.leaders.add(self._measure, piece.scores, ~open_)


def _score_tiles(
    job: Job, block: Block, tiling: Tiling, keep: Keep, runner: Runner, store: Store, ledger: _Ledger
) -> None:
    recovered = set()
    for number, _ in enumerate(tiling):
        if piece := store.recover(number):
            ledger.add(piece)
            recovered.add(number)
    runner.presort(job, block)
    lots: Iterable[Tile | Pairs] = (
        tiling if block.present is None else regrouped(block, map(Tile.pairs, tiling))
    )
    # Each task is made as late as can be, so that it carries the latest bars.
    tasks = (
        TileTask(number, lot, job, keep, ledger.leaders.bars)
        for number, lot in enumerate(lots)
        if number not in recovered
    )
    before = ledger.pairs
    runner.report("Scoring pairs", 0, tiling.whole.size - before)
    for piece in runner.for_tiles(tiling, block).map(score_tile, block, tasks):
        store.add(piece)
        ledger.add(piece)
        runner.report("Scoring pairs", ledger.pairs - before, tiling.whole.size - before)


def _finished(job: Job, scores: Scores, refined: Scores, corrected: Corrected | None, keep: Keep) -> Scores:
    if corrected:
        rows = np.flatnonzero(unsettled(scores))
        places = identities(refined).searchsorted(identities(rows_of(scores, rows)))
        for name in REFINED:
            scores[name][rows] = refined[name][places]
        scores["qvalue"] = corrected.qvalues_of(scores["pvalue"])
    return rows_of(scores, keep.passes(job.measure, scores, scores.get("qvalue")))


def _for_refining(scores: Scores) -> Scores:
    return {name: scores[name] for name in ("x", "y", "n", "unsettled_after", *REFINED) if name in scores}
