"""What every registered measure must do. Registering a measure enrols it here."""

import math
import pickle

import numpy as np
import pytest
from scipy.stats import binom

import gsquared as gs
from gsquared.measures.block import Block, Pairs
from gsquared.measures.registry import get_measure

MEASURES = [get_measure(name) for name in gs.measure_names()]
BATCH_TOLERANCE = {"abs": 1e-5, "rel": 1e-5}


def over(measures):
    return pytest.mark.parametrize("measure", measures, ids=lambda measure: measure.name)


every_measure = over(MEASURES)


def same(value):
    return pytest.approx(value, rel=1e-8, abs=1e-9)


def related(rng, n=60, tied=False):
    x = rng.normal(size=n)
    y = x + x**2 + rng.normal(size=n)
    return (x.round(), y.round()) if tied else (x, y)


def awkward_table(rng, n=48):
    x, y = related(rng, n)
    table = {"x": x, "y": y, "noise": rng.normal(size=n), "rounded": (x + y).round(), "skewed": np.exp(2 * y)}
    table["sparse"] = np.where(x > 0.7, y, 0)
    table["gappy"] = np.where(rng.random(n) < 0.3, np.nan, x - y)
    return table


def by_pair(frame):
    return {frozenset((row["x"], row["y"])): row for row in frame.iter_rows(named=True)}


@every_measure
def test_describes_itself_and_travels(measure):
    assert measure.good_for and measure.cost and measure.bounds[0] < measure.bounds[1]
    assert pickle.loads(pickle.dumps(measure)) == measure
    assert 0 < measure.nanoseconds(100) <= measure.nanoseconds(1000)


@every_measure
@pytest.mark.parametrize("tied", [False, True])
def test_row_order_changes_neither_statistic_nor_pvalue(measure, tied, rng):
    x, y = related(rng, tied=tied)
    first = gs.independence_test(x, y, measure, n_resamples=19)
    for order in rng.permutation(len(x)), np.lexsort((y, x)), np.argsort(-y):
        again = gs.independence_test(x[order], y[order], measure, n_resamples=19)
        assert (again.statistic, again.pvalue) == (same(first.statistic), first.pvalue)


@every_measure
def test_data_type_does_not_matter_and_input_is_left_alone(measure, rng):
    x, y = (5 * side for side in related(rng, tied=True))
    expected = gs.score(x, y, measure)
    frozen = np.repeat(x, 2)[::2]
    frozen.flags.writeable = False
    for given in x.astype(np.int8), x.astype(np.int64), x.astype(np.float32), x.tolist(), frozen:
        before = np.array(given)
        assert gs.score(given, y, measure) == same(expected)
        assert np.array_equal(given, before)
    assert gs.score(x > 0, y, measure) == same(gs.score((x > 0) * 1.0, y, measure))


@every_measure
@pytest.mark.parametrize("scale", [1e200, 1e-200, 3.0])
def test_units_do_not_matter(measure, scale, rng):
    x, y = related(rng)
    assert gs.score(x * scale, y * scale, measure) == same(gs.score(x, y, measure))
    assert gs.score(x * scale, y, measure) == same(gs.score(x, y, measure))


@every_measure
def test_large_integers_score_as_small_ones(measure):
    steps = np.arange(200)
    value = gs.score(10**12 + steps, 7 * steps, measure)
    assert value == same(gs.score(steps * 1.0, 7.0 * steps, measure))
    assert measure.bounds[0] <= value <= measure.bounds[1]


@over([measure for measure in MEASURES if measure.rank_based])
def test_rank_measures_ignore_increasing_changes_and_take_infinity(measure, rng):
    x, y = related(rng)
    bent = np.where(x == x.max(), np.inf, np.exp(3 * x))
    assert gs.score(bent, y**3, measure) == same(gs.score(x, y, measure))


@over([measure for measure in [*MEASURES, get_measure("g2", margins="raw")] if not measure.rank_based])
def test_other_measures_refuse_infinity_by_name(measure, rng):
    x, y = related(rng)
    y[3] = np.inf
    with pytest.raises(ValueError, match="y has an infinite value"):
        gs.score(x, y, measure)
    rows = by_pair(gs.screen({"a": x, "b": y, "c": x**3}, measure=measure, pvalues=False))
    assert "b has an infinite value" in rows[frozenset("ab")]["note"]
    assert rows[frozenset("ac")]["statistic"] is not None


@over([measure for measure in MEASURES if measure.symmetric])
@pytest.mark.parametrize("tied", [False, True])
def test_symmetric_measures_are(measure, tied, rng):
    x, y = related(rng, tied=tied)
    assert gs.score(x, y, measure) == same(gs.score(y, x, measure))
    square = gs.matrix(awkward_table(rng), measure).to_numpy()
    assert np.array_equal(square, square.T)


@every_measure
def test_missing_rows_are_left_out(measure, rng):
    x, y = related(rng)
    holed_x, holed_y = x.copy(), y.copy()
    holed_x[0] = holed_y[1] = np.nan
    assert gs.score(holed_x, holed_y, measure) == same(gs.score(x[2:], y[2:], measure))
    with pytest.raises(ValueError, match="x has missing values"):
        gs.score(holed_x, y, measure, nan_policy="raise")


@every_measure
def test_a_constant_is_never_significant(measure, rng):
    result = gs.independence_test([0.1] * 30, rng.normal(size=30), measure)
    assert math.isnan(result.statistic) and result.pvalue == 1 and result.note == "x is constant"


@every_measure
def test_few_rows_give_a_defined_result_or_a_clear_error(measure, rng):
    with pytest.raises(ValueError, match="too few complete rows"):
        gs.score([1, 2, 3], [2, 1, 3], measure)
    for n in range(measure.min_rows, measure.min_rows + 4):
        lonely = np.arange(n) == 0
        for x, y in related(rng, n), (lonely, lonely), (lonely, rng.normal(size=n)):
            assert measure.bounds[0] <= gs.score(x, y, measure) <= measure.bounds[1]


@every_measure
def test_one_statistic_alone_in_a_matrix_in_a_screen_and_against_a_target(measure, rng):
    table = awkward_table(rng)
    alone = {(a, b): gs.score(table[a], table[b], measure) for a in table for b in table}
    square = gs.matrix(table, measure)
    for (a, b), value in alone.items():
        assert square[b][list(table).index(a)] == pytest.approx(value, **BATCH_TOLERANCE)
    backwards = dict(reversed(table.items()))
    frames = [gs.screen(columns, measure=measure, pvalues=False) for columns in (table, backwards)]
    for frame in *frames, gs.screen(table, "y", measure=measure, pvalues=False):
        for a, b, value in frame.select("x", "y", "statistic").iter_rows():
            assert value == pytest.approx(alone[a, b], **BATCH_TOLERANCE)
    assert frames[0]["statistic"].to_list() == pytest.approx(
        frames[1]["statistic"].to_list(), **BATCH_TOLERANCE
    )


@every_measure
@pytest.mark.parametrize("tied", [False, True])
def test_orders_score_as_permuted_data(measure, tied, rng):
    x, y = related(rng, 40, tied)
    orders = np.array([rng.permutation(40) for _ in range(19)], np.int32)
    both_ways = Pairs(np.array([0, 1]), np.array([1, 0]))
    batch = measure.evaluate(measure.prepare(Block.of_columns(np.array([x, y]))), both_ways, orders)
    relative, absolute = measure.rounding(40)
    for found, (a, b) in zip(batch, [(x, y), (y, x)], strict=True):
        expected = [gs.score(a, b[order], measure) for order in orders]
        assert found == pytest.approx(expected, rel=relative, abs=absolute)


@every_measure
def test_thread_count_changes_nothing(measure, rng, monkeypatch):
    monkeypatch.setattr("gsquared.screening.tiles._SHORTEST_NANOSECONDS", 1)
    monkeypatch.setattr("gsquared.inference.budget._FIRST_PASS_NANOSECONDS", 1)
    table = awkward_table(rng, 24)
    first, *others = (gs.screen(table, measure=measure, n_jobs=threads) for threads in (1, 2, 7))
    assert all(first.equals(other) for other in others)


@every_measure
def test_a_perfect_line_gets_the_least_pvalue(measure, rng):
    x = rng.normal(size=40)
    assert gs.independence_test(x, x, measure, n_resamples=99).pvalue == 0.01
    assert 0 < gs.independence_test(x, x, measure).pvalue < 0.002


@every_measure
def test_permutations_that_tie_with_the_data_count(measure):
    assert gs.independence_test([0] * 9 + [1], [0] * 5 + [1] * 5, measure, n_resamples=99).pvalue == 1


@every_measure
def test_tied_x_against_sorted_y_is_not_dependence(measure, rng):
    x, y = rng.integers(3, size=600), np.sort(rng.normal(size=600))
    order = rng.permutation(600)
    assert gs.score(x, y, measure) == same(gs.score(x[order], y[order], measure))


@every_measure
@pytest.mark.parametrize("margin", ["skewed", "counts", "zeros"])
def test_false_positive_rate(measure, margin, rng):
    columns = rng.lognormal(size=(30, 24))
    columns = {"skewed": columns, "counts": columns.round(), "zeros": columns * (columns > 1.5)}[margin]
    pvalues = gs.screen(columns, measure=measure)["pvalue"].to_numpy()
    for level in 0.05, 0.01:
        assert (pvalues <= level).sum() <= binom.ppf(0.9999, len(pvalues), 1.2 * level)
    assert pvalues.min() > 1e-6


@every_measure
def test_categories_are_scored_or_given_a_reason(measure, rng):
    x, y = related(rng)
    frame = gs.screen({"group": np.array(list("abc"))[(x > -0.5) * 1 + (x > 0.5)], "y": y}, measure=measure)
    if measure.takes_categories:
        assert frame["pvalue"][0] < 0.01
    else:
        assert frame["statistic"][0] is None and "categories" in frame["note"][0]


@every_measure
def test_sets_are_scored_or_refused_by_name(measure, rng):
    x = rng.normal(size=(60, 2))
    y = x[:, [0, 1]].sum(axis=1, keepdims=True) + 0.3 * rng.normal(size=(60, 2))
    if measure.takes_sets == "neither":
        with pytest.raises(ValueError, match=f"{measure.name} takes single columns"):
            gs.score(x, y, measure)
        return
    y = y if measure.takes_sets == "both" else y[:, 0]
    order = rng.permutation(60)
    assert gs.score(x[order], y[order], measure) == same(gs.score(x, y, measure))
    assert gs.independence_test(x, y, measure, n_resamples=99).pvalue <= 0.02
