from itertools import combinations, product

import numpy as np
import pytest
from reference_data import dataset, rows_of

import gsquared as gs

REFERENCE = [row for row in rows_of("expected.csv") if row["measure"].startswith("heller")]
SCORES = ["likelihood", "pearson"]


def score_of(observed, expected, kind):
    if kind == "pearson":
        return ((observed - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()
    return (observed[observed > 0] * np.log(observed[observed > 0] / expected[observed > 0])).sum()


def divisions(values, atoms, size):
    """For each choice of cuts, a matrix that marks the rows of each part."""
    below = np.array([(values < value).sum() for value in values])
    possible = sorted(set(below) - {0})
    cuts = [min(possible, key=lambda cut: abs(cut - i * len(values) // atoms)) for i in range(1, atoms)]
    parts = (np.searchsorted(chosen, below, side="right") for chosen in combinations(cuts, size - 1))
    return [np.eye(size)[part] for part in parts]


def naive_adp(x, y, atoms, columns, rows, kind):
    tables = [a.T @ b for a, b in product(divisions(x, atoms, columns), divisions(y, atoms, rows))]
    return np.mean([score_of(t, np.outer(t.sum(1), t.sum(0)) / len(x), kind) for t in tables]) / len(x)


def naive_ddp(x, y, size, kind):
    total = cells = 0
    for chosen in map(list, combinations(range(len(x)), size - 1)):
        table = np.zeros((size, size))
        for row in set(range(len(x))) - set(chosen):
            table[(x[chosen] < x[row]).sum(), (y[chosen] < y[row]).sum()] += 1
        expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
        if size > 4 or expected.all():
            total, cells = total + score_of(table, expected, kind), cells + (expected > 0).sum()
    return total * size**2 / (len(x) * cells) if cells else 0


def is_slow(row):
    return "adp_sum" in row["measure"] and row["dataset"].endswith("225") and row["parameters"] != "m=3"


@pytest.mark.parametrize("slow", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_reference_values(slow):
    for row in (row for row in REFERENCE if is_slow(row) == slow):
        found = gs.score(
            *dataset(row["dataset"]),
            "heller",
            size=int(row["parameters"][-1]),
            partitions=row["measure"].split("_")[1],
            atoms=40 if "eqp" in row["measure"] else None,
            cell_score="pearson" if "chisq" in row["measure"] else "likelihood",
        )
        assert found == pytest.approx(float(row["value"]), abs=1e-10), row


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("decimals", [(9, 9), (0, 9), (1, 0)])
@pytest.mark.parametrize(("n", "atoms", "size"), [(9, 9, 2), (37, 10, 3), (26, 7, 5), (5, 5, 5)])
def test_all_partitions_against_listing_them(n, atoms, size, decimals, kind, rng):
    x, y = ((2 * rng.normal(size=n)).round(places) for places in decimals)
    found = gs.score(x, y, "heller", size=size, atoms=atoms, cell_score=kind)
    assert found == pytest.approx(naive_adp(x, y, atoms, size, size, kind), abs=1e-12)


@pytest.mark.parametrize("decimals", [0, 9])
def test_combined_sizes_are_a_weighted_mean_over_all_shapes(decimals, rng):
    x, y = rng.normal(size=(2, 33)).round(decimals)
    shapes = list(product(range(2, 7), repeat=2))
    scores = [naive_adp(x, y, 6, *shape, "likelihood") for shape in shapes]
    expected = np.average(scores, weights=[1 / ((a - 1) * (b - 1)) for a, b in shapes])
    assert gs.score(x, y, "heller", atoms=6) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize(("n", "size"), [(5, 2), (14, 2), (7, 3), (17, 3), (9, 4), (15, 4), (11, 5), (13, 6)])
def test_data_partitions_against_listing_them(n, size, kind, rng):
    x, y = rng.normal(size=(2, n))
    found = gs.score(x, y, "heller", size=size, partitions="ddp", cell_score=kind)
    assert found == pytest.approx(naive_ddp(x, y, size, kind), abs=1e-12)


def test_data_partitions_are_tested_by_permutation_and_refuse_ties(rng):
    x, options = rng.normal(size=40), {"size": 3, "partitions": "ddp"}
    assert gs.independence_test(x, x**2, "heller", n_resamples=99, **options).pvalue == 0.01
    with pytest.raises(ValueError, match="y has tied values"):
        gs.score(x, x.round(), "heller", **options)


@pytest.mark.parametrize("n", [7000, 60_000, 2_200_000])
def test_independent_data_score_near_zero(n, rng):
    assert 0 < gs.score(*rng.normal(size=(2, n)), "heller") < 20 / n


@pytest.mark.parametrize("options", [{"atoms": None}, {"partitions": "ddp", "size": 3}])
def test_costly_variants_refuse_many_rows_with_an_estimate(options, rng):
    with pytest.raises(ValueError, match=r"too many rows.*about [\d,]+ s"):
        gs.score(*rng.normal(size=(2, 40_000)), "heller", **options)


@pytest.mark.parametrize(
    "options", [{"size": 1}, {"size": 99}, {"atoms": 3, "size": 4}, {"partitions": "ddp"}, {"cell_score": ""}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}"):
        gs.score(range(9), range(9), "heller", **options)
