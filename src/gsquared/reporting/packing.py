"""Scripts and data, compressed into text that is safe anywhere in a page. `unpack.js` undoes it."""

import base64
import json
import zlib
from functools import cache
from typing import Any

import numpy as np

from gsquared.numerics.arrays import Ints


def packed_json(value: Any) -> str:
    return _packed(json.dumps(value, separators=(",", ":"), allow_nan=False).encode())


def packed_counts(counts: Ints) -> dict[str, Any]:
    """Whole numbers from 0, with their lowest bytes first, then their next: most of those are zeros."""
    width = np.min_scalar_type(int(counts.max(initial=0))).itemsize
    planes = counts.astype(f"<u{width}").view(np.uint8).reshape(-1, width).T
    return {"width": width, "bytes": _packed(planes.tobytes(), zlib.Z_RLE)}


@cache
def packed_charting_library() -> str:
    """plotly.js, with its notice of copyright."""
    from plotly.offline import get_plotlyjs

    return _packed(get_plotlyjs().encode())


def _packed(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    compressor = zlib.compressobj(5, strategy=strategy)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode()
