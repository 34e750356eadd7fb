"""Where the columns go in a report's heat map, and in its network."""

from typing import Any

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Ints
from gsquared.plots.clustered import clustered_order
from gsquared.plots.graphs import layout
from gsquared.screening.pair_scores import PairScores
from gsquared.search.network import NetworkResult

_MOST_IN_MAP, _MOST_LINKS, MOST_LISTED_LINKS = 30, 30, 2000


def heat_map_sides(dataset: Dataset, measure: Measure, shown: PairScores, leading: Ints) -> list[Ints]:
    """The variables of its rows and of its columns: those of the leading pairs, with like ones together."""
    if dataset.target is not None:
        return []
    pairs, one_table = (
        shown.pairs.take(np.append(leading, np.arange(len(shown)))),
        dataset.whole.xs == dataset.whole.ys,
    )
    sides = [pairs.interleaved()] if one_table else list(pairs)
    chosen = [np.sort(side[np.sort(np.unique(side, return_index=True)[1])][:_MOST_IN_MAP]) for side in sides]
    if len(both := np.concatenate(chosen)) < 3:
        return []
    both.sort()
    inside = shown.take(np.isin(shown.x, both) & np.isin(shown.y, both))
    square = np.zeros((len(both), len(both)))
    square[both.searchsorted(inside.x), both.searchsorted(inside.y)] = measure.evidence(inside.statistic)
    ordered = both[clustered_order(square)]
    return [ordered[np.isin(ordered, side)] for side in (chosen[0], chosen[-1])]


def network_picture(network: NetworkResult) -> tuple[list[int], dict[int, Any]]:
    """The links to draw, by their ranks, and the places of their ends."""
    ends = np.column_stack([network.links.x, network.links.y])[:MOST_LISTED_LINKS]
    drawn = np.arange(min(len(ends), _MOST_LINKS))
    # Of many links the strongest are often lone pairs, which a list shows better than a picture does.
    if len(ends) > _MOST_LINKS:
        for count in range(_MOST_LINKS, len(ends) + 1):
            chained = np.flatnonzero((np.bincount(ends[:count].ravel())[ends[:count]] > 1).any(axis=1))
            if len(chained) >= _MOST_LINKS:
                break
        drawn = chained[:_MOST_LINKS] if len(chained) else drawn
    places = layout([(str(x), str(y)) for x, y in ends[drawn]])
    return drawn.tolist(), {int(variable): place.round(2).tolist() for variable, place in places.items()}
