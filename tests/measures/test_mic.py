import math
from functools import cache
from itertools import groupby, pairwise

import numpy as np
import pytest
from reference_data import dataset, rows_of

import gsquared as gs

REFERENCE = [
    row
    for row in rows_of("expected.csv")
    if row["measure"] in ("mic", "mic_e", "tic", "tic_e")
    and "minepy" in row["source"]
    and "normalised=no" not in row["parameters"]
]


def equal_bins(groups, wanted):
    bins, left = [[]], sum(map(len, groups))
    target = left / wanted
    for group in groups:
        held = len(bins[-1])
        if held and abs(held + len(group) - target) >= abs(held - target):
            target = left / (wanted - len(bins))
            bins.append([])
        bins[-1] += group
        left -= len(group)
    return bins


def equal_values(values):
    return [list(np.flatnonzero(values == value)) for value in np.unique(values)]


def entry(x, y, columns, rows, most_clumps):
    bins = equal_bins(equal_values(y), rows)
    row_of = {point: row for row, points in enumerate(bins) for point in points}

    def kind(group):
        return row_of[group[0]] if len({row_of[point] for point in group}) == 1 else group

    clumps = [[p for group in run for p in group] for _, run in groupby(equal_values(x), kind)]
    if len(clumps) > most_clumps:
        clumps = equal_bins(clumps, most_clumps)

    @cache
    def information(start, stop):
        labels = [row_of[point] for clump in clumps[start:stop] for point in clump]
        cells = [(labels.count(row), len(labels) * len(bins[row]) / len(x)) for row in set(labels)]
        return sum(count * math.log(count / expected) for count, expected in cells) / len(x)

    @cache
    def best(stop, parts):
        if parts == 1:
            return information(0, stop)
        return max(best(cut, parts - 1) + information(cut, stop) for cut in range(stop + 1))

    return best(len(clumps), columns) / math.log(min(columns, len(bins)))


def naive_matrix(x, y, estimator, diagonal, alpha, c):
    cells = max(len(x) ** alpha if alpha <= 1 else min(alpha, len(x)), 4)
    for a in range(2, len(x)):
        for b in range(2, int(cells / a) + 1):
            y_fixed, x_fixed = (
                entry(x, y, a, b, int(c * (cells // b))),
                entry(y, x, b, a, int(c * (cells // a))),
            )
            if estimator == "classic" or (a == b and diagonal == "larger"):
                yield max(y_fixed, x_fixed)
            else:
                yield y_fixed if a < b else x_fixed


@pytest.mark.parametrize("name", sorted({row["dataset"] for row in REFERENCE}))
def test_reference_values(name):
    pair = dataset(name)
    for row in (row for row in REFERENCE if row["dataset"] == name):
        x, y = pair[::-1] if "swapped" in row["parameters"] else pair
        options = {} if row["measure"].endswith("_e") else {"estimator": "classic"}
        assert gs.score(x, y, row["measure"][:3], **options) == pytest.approx(float(row["value"]), abs=1e-12)


@pytest.mark.parametrize("decimals", [(9, 9), (0, 9), (1, 0)])
@pytest.mark.parametrize(("n", "alpha", "c"), [(5, 0.6, 15), (31, 0.8, 15), (47, 20, 1.5), (12, 1, 1)])
def test_against_the_definition(n, alpha, c, decimals, rng):
    x = 2 * rng.normal(size=n)
    x, y = x.round(decimals[0]), (np.abs(x) + rng.normal(size=n)).round(decimals[1])
    for estimator, diagonal in (
        ("classic", "x"),
        ("equicharacteristic", "x"),
        ("equicharacteristic", "larger"),
    ):
        options = {"estimator": estimator, "diagonal": diagonal, "alpha": alpha, "c": c}
        matrix = list(naive_matrix(x, y, **options))
        assert gs.score(x, y, "mic", **options) == pytest.approx(max(matrix), abs=1e-12)
        assert gs.score(x, y, "tic", **options) == pytest.approx(np.mean(matrix), abs=1e-12)


def test_the_larger_diagonal_makes_tic_symmetric():
    x, y = dataset("quadratic_50")
    assert gs.score(x, y, "tic") != pytest.approx(gs.score(y, x, "tic"))
    assert gs.score(x, y, "tic", diagonal="larger") == pytest.approx(gs.score(y, x, "tic", diagonal="larger"))


def test_grid_sizes_done_in_several_calls_give_the_same(monkeypatch):
    whole = gs.score(*dataset("sine_225"), "tic")
    monkeypatch.setattr("gsquared.measures.mic.characteristic._POINTS_A_CALL", 700)
    assert gs.score(*dataset("sine_225"), "tic") == whole


def test_independent_data_tend_to_zero(rng):
    values = [gs.score(*rng.normal(size=(2, n)), "mic") for n in (700, 7000, 60_000)]
    assert all(later < earlier for earlier, later in pairwise(values)) and 0 < values[-1] < 0.02


def test_too_many_rows_are_refused_with_an_estimate(rng):
    with pytest.raises(ValueError, match=r"too many rows.*about [\d,]+ s"):
        gs.score(*rng.normal(size=(2, 200_000)), "mic", alpha=1)


@pytest.mark.parametrize(
    "options", [{"alpha": 0}, {"alpha": 2}, {"c": 0}, {"estimator": "e"}, {"diagonal": 1}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        gs.score(range(9), range(9), "mic", **options)
