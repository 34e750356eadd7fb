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

MOST_IN_MAP, MOST_LINKS = 30, 40


def heat_map_sides(dataset: Dataset, measure: Measure, shown: PairScores, leading: Ints) -> list[Ints]:
    """The variables of its rows and of its columns: those of the leading pairs, with like ones together."""
    if dataset.target is not None:
        return []
    pairs, one_table = (
        shown.pairs.take(np.append(leading, np.arange(len(shown)))),
        dataset.whole.xs == dataset.whole.ys,
    )
    sides = [pairs.interleaved()] if one_table else list(pairs)
    chosen = [np.sort(side[np.sort(np.unique(side, return_index=True)[1])][:MOST_IN_MAP]) for side in sides]
    if len(both := np.concatenate(chosen)) < 3:
        return []
    both.sort()
    inside = shown.take(np.isin(shown.x, both) & np.isin(shown.y, both))
    square = np.zeros((len(both), len(both)))
    square[both.searchsorted(inside.x), both.searchsorted(inside.y)] = measure.evidence(inside.statistic)
    ordered = both[clustered_order(square)]
    return [ordered[np.isin(ordered, side)] for side in (chosen[0], chosen[-1])]


def network_places(network: NetworkResult) -> dict[int, Any]:
    """For the ends of the strongest links."""
    links = network.links.take(slice(MOST_LINKS))
    places = layout(list(zip(map(str, links.x), map(str, links.y), strict=True)))
    return {int(variable): place.round(2).tolist() for variable, place in places.items()}
