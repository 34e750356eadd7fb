"""Which pairs may be direct links, and the sets of columns that might explain each one away."""

from collections import defaultdict

from gsquared.numerics.arrays import Ints
from gsquared.search.neighbours import MOST_NEIGHBOURS

Link = tuple[int, int]  # the lower column first
Plans = defaultdict[Link, set[tuple[int, ...]]]


def add_plans(plans: Plans, chosen: dict[int, list[int]], leader: Ints) -> None:
    """`chosen` are each leader's neighbours. A near-duplicate joins its leader, and is tried for it."""
    linked: dict[int, set[int]] = {column: set(others) for column, others in chosen.items()}
    for column, others in chosen.items():
        for other in others:
            linked[other].add(column)
    followers = defaultdict(list)
    for column, own in enumerate(leader.tolist()):
        if own != column:
            followers[own].append(column)
            plans[min(column, own), max(column, own)].add(())
    for x, ys in linked.items():
        for y in ys:
            sets = {(), *_explanations(x, y, chosen, linked), *_explanations(y, x, chosen, linked)}
            if len(shared := linked[x] & linked[y]) <= MOST_NEIGHBOURS:
                sets.add(tuple(sorted(shared)))
            for end in x, *followers[x]:
                plans[min(end, y), max(end, y)] |= sets


def _explanations(
    x: int, y: int, chosen: dict[int, list[int]], linked: dict[int, set[int]]
) -> list[tuple[int, ...]]:
    """From among x's neighbours."""
    rest = sorted(set(chosen[x]) - {y})
    shared = [column for column in rest if column in linked[y]]
    if y not in chosen[x]:
        # Only a column that is linked to y may take x's link away, or two alike would hide each other's.
        return [tuple(rest)] * bool(shared)
    # Unrelated columns look related given an effect of both. So each shared neighbour is left out in turn.
    return [tuple(rest), *(tuple(column for column in rest if column != left_out) for left_out in shared)]
