import numpy as np
import pytest

from gsquared.numerics.wide_tree import add_at, total_below, tree_size


@pytest.mark.parametrize("rows", [1, 15, 16, 17, 255, 256, 4096, 5000])
@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_totals_are_those_of_a_plain_array(rows, dtype, rng):
    size = tree_size(rows)
    guarded, plain = np.zeros(size + 16, dtype), np.zeros(rows, dtype)
    for position in [0, rows - 1, *rng.integers(rows, size=50).tolist()]:
        amount = rng.integers(1, 9, dtype=np.int64).item()
        add_at(guarded, rows, position, amount if dtype is np.int32 else float(amount))
        plain[position] += amount
    assert [total_below(guarded, rows, stop) for stop in range(rows + 1)] == [0, *plain.cumsum()]
    assert not guarded[size:].any()
