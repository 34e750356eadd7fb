"""Whole numbers that seem to stand for labels, such as a region's code."""

import re

import numpy as np

from gsquared.numerics.arrays import Floats
from gsquared.tables.identifiers import words

_LABEL = re.compile(
    r"\b(code|id|type|category|group|cluster|batch|plate|site|station|store|branch|department|team"
    r"|continent|country|region|state|province|county|district|zone|city|zip|zipcode|postcode|origin"
    r"|race|ethnicity|religion|language|occupation|industry|sector|species|breed|brand|colou?r)$"
)
# Counts per something, and groups that have an order.
_AMOUNT = re.compile(r"\b(n|no|num|number|count|total|per|in|by|years?|age|income|size|risk|weight)\b")


def names_a_code(name: str) -> bool:
    split = words(name)
    return bool(_LABEL.search(split)) and not _AMOUNT.search(split)


def looks_like_codes(name: str, values: Floats) -> bool:
    """The values alone cannot tell: 1 to 5 may as well be a rating."""
    if not names_a_code(name):
        return False
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    return 2 < len(distinct) <= len(present) / 2 and bool((distinct == distinct.round()).all())
