"""Measures that users write: they work everywhere, and their usual mistakes are named."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from scipy import stats

import gsquared as gs
from gsquared.measures.block import Block
from gsquared.measures.registry import get_measure
from gsquared.screening.validation import check_traits, takes_sign


def correlation(x, y):
    return np.corrcoef(x, y)[0, 1]


def subclass(**changes):
    """A correct correlation, with these attributes changed."""

    def prepare(self, block):
        return stats.zscore(block.values, axis=1)

    def evaluate(self, z, pairs, orders):
        y = z[pairs.y][:, None] if orders is None else z[pairs.y][:, orders]
        return (z[pairs.x][:, None] * y).mean(axis=2)

    return type("Mine", (gs.Measure,), {"prepare": prepare, "evaluate": evaluate, "signed": True} | changes)


@pytest.fixture
def table(rng):
    x, noise, other = rng.normal(size=(3, 50))
    return {"x": x, "falls": 0.3 * noise - x, "other": other}


@pytest.mark.parametrize("measure", [correlation, stats.pearsonr, subclass(), subclass()()])
def test_functions_classes_and_instances_are_measures(measure, table):
    best = gs.screen(table, measure=measure).row(0, named=True)
    assert best["statistic"] == pytest.approx(correlation(table["x"], table["falls"]))
    assert best["qvalue"] < 0.01


def test_the_sign_of_a_function_is_found_on_its_own_kind_of_data_unless_given(rng):
    def phi(x, y):
        return 4 * (((x == 1) & (y == 1)).mean() - (x == 1).mean() * (y == 1).mean())

    x = rng.integers(2, size=100)
    test = partial(gs.independence_test, x, 1 - x, n_resamples=99)
    assert test(phi).pvalue == 0.01 and test(gs.FunctionMeasure(phi, signed=False)).pvalue == 1
    assert test(lambda x, y: -abs(phi(x, y))).pvalue == 1


def test_a_log_odds_ratio_is_found_to_be_signed_without_an_empty_cell(rng):
    def log_odds(x, y):
        return np.log(np.bincount((2 * x + y).astype(int), minlength=4)) @ [1, -1, -1, 1]

    x = rng.integers(2, size=200)
    assert gs.independence_test(x, x ^ (rng.random(200) < 0.8), log_odds, n_resamples=99).pvalue == 0.01


def test_a_measure_sees_only_values_from_its_own_columns(rng):
    def genotypes(x, y):
        assert {*x, *y} <= {0, 1, 2}
        return np.mean(x == y)

    table = rng.integers(3, size=(3000, 3))
    table[:, 1] = table[:, 0]
    assert gs.screen(table, measure=gs.FunctionMeasure(genotypes, symmetric=True))["pvalue"][0] < 1e-6


def successive(x, y):
    return np.mean(np.sign(np.diff(x)) * np.sign(np.diff(y)))


@pytest.mark.parametrize(
    "measure", [successive, gs.FunctionMeasure(successive, rank_based=True, uses_row_order=True)]
)
def test_a_measure_of_the_row_order_keeps_its_level(measure, rng):
    pvalues = gs.screen(rng.normal(size=(100, 12)), measure=measure, n_resamples=39)["pvalue"]
    assert (pvalues <= 0.05).sum() <= 12


def ignoring_orders(self, z, pairs, orders):
    return np.tile(
        (z[pairs.x] * z[pairs.y]).mean(axis=1, keepdims=True), 1 if orders is None else len(orders)
    )


def lopsided(self, z, pairs, orders):
    return subclass().evaluate(self, z, pairs, orders) / (1 + np.abs(z[pairs.x]).max(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"signed": gs.Measure.signed}, "Set signed = True"),
        ({"rank_based": True}, "Set rank_based = False"),
        ({"evaluate": lopsided}, "Set symmetric = False"),
        ({"evaluate": ignoring_orders}, "does not follow orders"),
        ({"evaluate": lambda self, z, pairs, orders: np.zeros((pairs.size, 1))}, r"here \(1, 2\), not shape"),
        ({"evaluate": lambda self, z, pairs, orders: None}, "not NoneType"),
        ({"symmetric": lambda self: False}, "symmetric as a method"),
        ({"nanoseconds": 500}, "nanoseconds as a method"),
        ({"bounds": (0, 1)}, "outside its bounds"),
    ],
)
def test_mistakes_in_a_subclass_are_named(changes, message, table):
    with pytest.raises(TypeError, match=f"mine.*{message}"):
        gs.screen(table, measure=subclass(**changes))


def test_other_mistakes_are_named(table, rng):
    with pytest.raises(TypeError, match="Set rank_based = False"):
        gs.screen(table, measure=lambda x, y: correlation(x, y) + 1e-5 * rng.random(), rank_based=True)
    with pytest.raises(TypeError, match="Set uses_row_order = True"):
        gs.screen(table, measure=successive, rank_based=True)
    with pytest.raises(TypeError, match="not NoneType"):
        gs.score(table["x"], table["other"], subclass(evaluate=lambda *batch: None))
    with pytest.raises(TypeError, match="@dataclass"):
        gs.screen(table, measure=subclass(power=2), power=3)
    with pytest.raises(TypeError, match="subclass of Measure"):
        gs.register(correlation)


@pytest.mark.parametrize("name", gs.measure_names())
def test_every_built_in_measure_passes_the_same_trial(name, table):
    measure, pair = get_measure(name), Block.of_columns(np.array([table["x"], table["falls"].round(1)]))
    check_traits(measure, pair)
    assert takes_sign(measure, pair) == measure.signed


def test_declared_traits_give_the_pvalues_of_the_built_in_twin(table):
    mine = gs.FunctionMeasure(stats.spearmanr, symmetric=True, rank_based=True)
    found, expected = (gs.screen(table, measure=each, n_resamples=49) for each in (mine, "spearman"))
    assert found["pvalue"].equals(expected["pvalue"])


def test_nan_costs_only_its_own_direction_and_gets_a_reason(table, tmp_path):
    def of_groups(x, y):
        return np.ptp([y[x == level].mean() for level in (0, 1)]) if set(x) == {0, 1} else np.nan

    table["high"] = table["x"] > 0
    for columns in table, dict(reversed(table.items())):
        frame = gs.report(columns, tmp_path / "out.html", measure=of_groups, n_resamples=99)
        assert frame["x"].to_list()[:3] == ["high"] * 3 and frame["pvalue"][0] == 0.02
        assert frame["note"].to_list()[3:] == ["the measure gave NaN"] * 3
        assert frame["pvalue"].null_count() == 3
    assert gs.independence_test(table["x"], table["other"], of_groups).note == "the measure gave NaN"
    scores, pvalues = gs.feature_scores(table["x"], table["other"], of_groups)
    assert np.isnan(scores[0]) and pvalues[0] == 1


def test_a_checkpoint_resumes_with_a_function_until_it_is_edited(table, tmp_path):
    def make():
        return lambda x, y: abs(correlation(x, y)) ** power

    power, options = 1, {"checkpoint": tmp_path, "pvalues": False}
    first, second = make(), make()
    assert gs.screen(table, measure=first, **options).equals(gs.screen(table, measure=second, **options))
    power = 2
    with pytest.raises(ValueError, match="other code for the measure"):
        gs.screen(table, measure=first, **options)


def test_a_shared_null_is_not_kept_from_an_earlier_screen(rng):
    @dataclass(frozen=True, kw_only=True)
    class Scaled(subclass(rank_based=True)):
        def prepare(self, block):
            return scale * stats.zscore(stats.rankdata(block.values, axis=1), axis=1)

    columns, found = rng.normal(size=(30, 8)), []
    for scale in 1, 4:  # noqa: B007
        found.append(gs.screen(columns, measure=Scaled)["pvalue"])
    assert found[0].equals(found[1])


def test_extra_measures_never_replace_a_column(table):
    def statistic(x, y):
        return 7

    frame = gs.screen(table, measure=["g2", statistic, subclass(name="g2m"), "g2m"])
    assert frame.columns[-3:] == ["statistic_2", "g2m", "g2m_2"] and frame["statistic"].max() < 1


def test_the_command_line_takes_functions_and_measures(run_cli, tmp_path):
    (source := tmp_path / "mine.py").write_text(
        "import numpy, gsquared\n"
        "def r(x, y): return numpy.corrcoef(x, y)[0, 1]\n"
        "declared = gsquared.FunctionMeasure(r, symmetric=True)\n"
    )
    common = "--example", "--columns", "temp*", "--resamples", 19
    for name, pvalue in ("r", "0.1"), ("declared", "0.05"):
        cells = run_cli("screen", *common, "--function", f"{source}:{name}").out.split("\n")[1].split(",")
        assert (cells[3][:5], cells[4]) == ("0.875", pvalue)
    tested = run_cli("test", "--example", "-x", "wind", "-y", "temp_max", "--function", f"{source}:r")
    assert "-0.165" in tested.out
