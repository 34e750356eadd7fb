"""Users' text, cut to lengths that keep a report small."""

from gsquared.plots.style import shortened
from gsquared.tables.names import unique_names

LONGEST_NAME, LONGEST_LABEL, LONGEST_NOTE = 200, 28, 2000
_SHORTEST_NAME, _NAME_CHARACTERS = 20, 1_000_000  # for all the columns together


def shown_names(names: list[str]) -> list[str]:
    """They stay distinct, since links are made from them."""
    longest = LONGEST_NAME
    while longest > _SHORTEST_NAME and sum(min(len(name), longest) for name in names) > _NAME_CHARACTERS:
        longest -= 10
    return unique_names(shortened(name, longest) for name in names)[0]
