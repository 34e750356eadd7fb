"""An error in a user's measure costs only the pair that it arose on."""

from collections.abc import Callable
from concurrent.futures import CancelledError

from gsquared.dataset.overlap import complete_rows
from gsquared.measures.block import Block, Pairs
from gsquared.screening.pair_scores import PairScores
from gsquared.tables.names import printable

RAISED = "the measure raised "
# These say nothing about the pair.
NOT_THE_PAIRS_FAULT = CancelledError, MemoryError
_LONGEST_MESSAGE = 200


def with_failures_noted(
    score: Callable[[slice], PairScores], blank: Callable[[Pairs], PairScores], block: Block, pairs: Pairs
) -> PairScores:
    """`score` takes a span of the pairs. One that fails is halved until the pairs at fault stand alone."""

    def scored(start: int, stop: int) -> PairScores:
        try:
            return score(slice(start, stop))
        except NOT_THE_PAIRS_FAULT:
            raise
        except Exception as error:
            message = printable(f"{type(error).__name__}: {error}".removesuffix(": ")[:_LONGEST_MESSAGE])
        if (middle := (start + stop) // 2) > start:
            return PairScores.joined([scored(start, middle), scored(middle, stop)])
        scores = blank(pairs.take(slice(start, stop)))
        scores.n[:] = block.n_rows if block.present is None else complete_rows(block, scores.pairs)
        scores.reason[:] = RAISED + message
        return scores

    return scored(0, pairs.size)
