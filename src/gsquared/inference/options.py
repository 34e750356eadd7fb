"""The options of a test."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from gsquared.measures.options import require_count
from gsquared.messages import InputError, Option

MAX_RESAMPLES = 10_000_000


def root_seed(rng: Any) -> int:
    """One number from anything that `numpy.random.default_rng` takes."""
    return _seed_from(rng) if type(rng) is int else _seed_from.__wrapped__(rng)


def generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (ValueError, TypeError) as error:
        raise type(error)(
            f"rng must be a whole number of 0 or more, a NumPy generator or None, not {rng!r}."
        ) from None


@lru_cache(maxsize=16)
def _seed_from(rng: Any) -> int:
    return int(generator(rng).integers(2**62))


@dataclass(frozen=True)
class NullOptions:
    seed: int
    n_resamples: int | None = None
    block_size: int | None = None

    def __post_init__(self) -> None:
        require_count("n_resamples", self.n_resamples, optional=True)
        require_count("block_size", self.block_size, optional=True)
        if (self.n_resamples or 0) > MAX_RESAMPLES:
            limit = f" is limited to {MAX_RESAMPLES:,}. Leave it out for smaller p-values."
            raise InputError(Option("n_resamples"), limit)
