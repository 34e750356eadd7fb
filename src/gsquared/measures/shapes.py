"""The shapes that a related pair can have."""

import re
from collections.abc import Sequence

SHAPES = (
    "none",
    "near-duplicate",
    "increasing",
    "decreasing",
    "U or hump",
    "oscillating",
    "spread only",
    "by group",
)
NONE, NEAR_DUPLICATE, INCREASING, DECREASING, U_OR_HUMP, OSCILLATING, SPREAD_ONLY, BY_GROUP = range(8)

_SHORT_NAMES = {"u": "U or hump", "hump": "U or hump", "spread": "spread only", "group": "by group"}


def shape_names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Shapes as SHAPES spells them, from names in any case, with hyphens or spaces, and commas between."""

    def folded(name: str) -> str:
        return re.sub(r"[\s_-]", "", name).lower()

    known = {folded(name): name for name in SHAPES} | _SHORT_NAMES
    texts = given if isinstance(given, list | tuple | set) else [] if given is None else [given]
    names = [name for text in texts for name in str(text).split(",")]
    for name in names:
        if folded(name) not in known:
            raise ValueError(f"There is no shape {name!r}. Choose from: {', '.join(SHAPES)}.")
    return tuple(sorted({known[folded(name)] for name in names}))
