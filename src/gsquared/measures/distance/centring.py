"""Double-centring, and its unbiased form: the U-centring of Szekely and Rizzo (2014)."""


def centring_weights(rows: int, unbiased: bool) -> tuple[float, float]:
    """The weights of an entry's row and column sums, which it loses, and of the total, which it gains."""
    if unbiased:
        return 1 / (rows - 2), 1 / ((rows - 1) * (rows - 2))
    return 1 / rows, 1 / rows**2
