"""The rows that each pair is scored on: shifted by its lag, complete, and with copies counted once."""

from collections.abc import Iterator

import numpy as np

from gsquared.dataset.copies import first_copies, may_hold_copies
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.designing import with_copies_once
from gsquared.dataset.overlap import Batch, complete_batches
from gsquared.measures.block import THE_PAIR, Block, Pairs
from gsquared.numerics.arrays import Rows


def pair_batches(dataset: Dataset, pairs: Pairs, lags: Rows, *, same_rows: bool = False) -> Iterator[Batch]:
    design = dataset.design
    if not design.max_lag:
        for batch in complete_batches(dataset.block, pairs, same_rows=same_rows):
            yield from (
                [batch] if design.independent or design.covariates is not None else _with_copies_once(batch)
            )
        return
    for lag in np.unique(lags).tolist():
        positions = np.flatnonzero(lags == lag)
        for batch in complete_batches(*_lagged(dataset, pairs.take(positions), lag), same_rows=same_rows):
            yield batch._replace(positions=positions[batch.positions])


def _lagged(dataset: Dataset, pairs: Pairs, lag: int) -> tuple[Block, Pairs]:
    """A block in which each y is a variable of its own, holding its value `lag` steps later."""
    (xs, x_of), (ys, y_of) = (np.unique(side, return_inverse=True) for side in pairs)
    block = dataset.block.take(np.concatenate([xs, ys]))
    if lag:
        later, moved = dataset.design.lagged_rows(block.n_rows, lag), block.values[block.starts[len(xs)] :]
        moved[:], block.known_order = np.where(later >= 0, moved[:, later], np.nan), None
    return block, Pairs(x_of, y_of + len(xs))


def _with_copies_once(batch: Batch) -> Iterator[Batch]:
    """A pair with copied rows becomes a batch of its own."""
    block, pairs, copied = batch.block, batch.pairs, []
    for place in may_hold_copies(block, pairs).tolist():
        values = block.values[[pairs.x[place], pairs.y[place]]]
        if (once := first_copies(values, np.ones(2, np.bool_))) is not None:
            copied.append(place)
            kept = once if batch.kept is None else batch.kept.copy()
            if batch.kept is not None:
                kept[batch.kept] = once
            position = np.array([place]) if isinstance(batch.positions, slice) else batch.positions[[place]]
            yield Batch(
                position, Block.of_columns(values.compress(once, axis=1)), THE_PAIR, kept, copies=True
            )
    if not copied:
        yield batch
    elif len(rest := np.delete(np.arange(pairs.size), copied)):
        positions = rest if isinstance(batch.positions, slice) else batch.positions[rest]
        yield Batch(positions, *block.narrowed_to(pairs.take(rest)), batch.kept)


def as_scored(pair: Dataset, lag: int = 0) -> Dataset:
    """A dataset of two, on just the rows that it is scored on."""
    if lag:
        pair = pair.with_block(_lagged(pair, THE_PAIR, lag)[0])
    pair = pair.complete()
    return (
        pair
        if pair.design.independent
        or pair.design.max_lag
        or pair.block.has_sets
        or pair.design.covariates is not None
        else with_copies_once(pair)
    )
