import numpy as np
import pytest
from scipy import stats

import gsquared as gs
from gsquared.measures.function import FunctionMeasure
from gsquared.screening.runner import Runner, make_executor
from gsquared.studies.engine import Case, Simulation
from gsquared.studies.experiment import labelled
from gsquared.studies.planning import power, sample_size
from gsquared.studies.relationships import Relationship, get_relationship


def simulation(replications, n_jobs=1, client=None):
    return Simulation(Runner(make_executor(n_jobs, client)), 5, replications)


def case(name, n, strength):
    return Case(get_relationship(name), n, strength)


def first_columns(x, y):
    assert x.shape == y.shape == (30, 3)
    return np.corrcoef(x[:, 0], y[:, 0])[0, 1]


def test_batches_match_scoring_each_data_set_alone():
    sine = case("low freq sine", 40, 0.3)
    (found,) = simulation(20).statistics([sine], labelled(["g2t-paper", "pearson"]))
    data = sine.block(5, 0, 20).values.reshape(20, 2, 40)
    assert found["g2t-paper"] == pytest.approx([gs.g2(x, y, margins="raw").statistic for x, y in data])
    assert found["pearson"] == pytest.approx([np.corrcoef(x, y)[0, 1] for x, y in data])


def test_sets_arrive_with_their_rows_together():
    (found,) = simulation(5).statistics([case("A6", 30, 1)], labelled(first_columns))
    assert found["first_columns"] == pytest.approx(np.ones(5))


def test_results_do_not_depend_on_workers_or_on_company():
    distributed = pytest.importorskip("distributed")
    cases, measures = [case("cubic", 30, 0.2), case("counts", 30, 0.2)], labelled(["g2", "pearson"])
    expected = simulation(300).power(cases, measures)
    assert simulation(300, n_jobs=3).power(cases, measures) == expected
    assert simulation(300).power(cases[1:], labelled("pearson")) == [{"pearson": expected[1]["pearson"]}]
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        assert simulation(300, client=client).power(cases, measures) == expected


@pytest.mark.parametrize("name", ["linear", "log-normal", "mostly zeros"])
def test_the_level_holds_without_dependence(name):
    (found,) = simulation(3000).power([case(name, 40, 0)], labelled(["g2", "pearson"]))
    assert list(found.values()) == pytest.approx([0.05, 0.05], abs=0.018)


def test_a_constant_statistic_or_response_finds_nothing():
    assert power("linear", 0.9, 20, lambda x, y: 1.0, replications=20) == 0
    flat = Relationship("flat", np.sin, distortion=lambda y, rng: 0 * y)
    assert power(flat, 0.9, 20, replications=20) == 0


def test_planning_agrees_with_fishers_formula():
    rows = ((stats.norm.ppf(0.975) + stats.norm.ppf(0.8)) / np.arctanh(0.3)) ** 2 + 3
    assert power("example 9", 0.09, round(rows), "pearson") == pytest.approx(0.8, abs=0.04)
    assert sample_size("example 9", 0.09, 0.8, "pearson") == pytest.approx(rows, rel=0.1)
    with pytest.raises(ValueError, match="more than 100,000 rows"):
        sample_size("linear", 0)
    with pytest.raises(ValueError, match="too few"):
        power("linear", 0.5, 2)
    with pytest.raises(ValueError, match="single columns"):
        power("A1", 0.5, 50, "pearson")


def test_a_function_is_a_measure_anywhere(rng):
    x, noise = rng.normal(size=(2, 30))
    result = gs.independence_test(
        x, noise - 2 * x, FunctionMeasure(stats.pearsonr, signed=True), n_resamples=99
    )
    assert (result.statistic, result.pvalue) == pytest.approx((np.corrcoef(x, noise - 2 * x)[0, 1], 0.01))
    with pytest.raises(ValueError, match="must return one number"):
        gs.score(x, noise, FunctionMeasure(np.corrcoef))


def test_a_function_cannot_spoil_the_data_for_the_next_measure():
    def sorts(x, y):
        x.sort()
        return 0

    (found,) = simulation(4).statistics([case("linear", 20, 1)], labelled([sorts, "pearson"]))
    assert found["pearson"] == pytest.approx(np.ones(4))
