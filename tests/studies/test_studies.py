from pathlib import Path

import numpy as np
import polars as pl
import pytest

from gsquared.studies.catalogue import STUDIES
from gsquared.studies.experiment import labelled
from gsquared.studies.running import experiments, run_study

# Table 2 of the supplement, for examples 1 to 8 at n = 100, 225 and 400.
TABLE_2 = {
    "g2m-paper": [
        [5.11, 4.56, 19.27, 16.45, 4.87, 4.10, 20.29, 17.29],
        [2.37, 2.56, 9.30, 7.55, 2.29, 2.43, 9.05, 8.98],
        [1.35, 1.42, 5.17, 4.16, 1.49, 1.49, 5.38, 4.82],
    ],
    "g2t-paper": [
        [4.99, 3.56, 13.15, 11.53, 5.56, 3.12, 13.45, 11.73],
        [2.39, 1.88, 6.41, 5.37, 2.76, 1.77, 6.13, 6.42],
        [1.35, 1.05, 3.67, 3.04, 1.93, 1.08, 3.78, 3.46],
    ],
}


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_runs_with_a_chosen_measure(name):
    result = run_study(name, measures=["g2"], relationships="linear", replications=4, quick=True, n_jobs=1)
    assert result.tables and result.tables.keys() == result.figures().keys() == result.summaries().keys()
    for part, table in result.tables.items():
        assert labelled(experiments(name)[part].measures).keys() == set(experiments(name)[part].measures)
        assert set(table["replications"]) == {4}
        assert np.isfinite(table.select(pl.selectors.numeric()).to_numpy()).all()


def test_g2m_is_r_squared_for_normal_data_at_a_large_penalty():
    table = run_study("penalty", relationships="example 9", quick=True).tables["penalty-one-line"]
    shares = dict(table.select("penalty", "share").iter_rows())
    assert shares[20] == shares[10] == 1 and shares[1] < 0.5


def test_the_command_takes_a_function_and_writes_a_table_and_a_figure(run_cli, tmp_path):
    (tmp_path / "mine.py").write_text("def covariance(x, y):\n    return (x - x.mean()) @ y\n")
    result = run_cli(
        *("study", "robustness", "--quick", "-o", tmp_path, "--relationship", "normal"),
        *("--measure", "g2:margins=raw", "--function", f"{tmp_path}/mine.py:covariance"),
    )
    assert result.status == 0, result.err
    table = pl.read_csv(tmp_path / "quick/robustness.csv")
    assert table["measure"].to_list() == ["g2:margins=raw", "covariance"] and table["power"].min() > 0.9
    assert (tmp_path / "quick/robustness.png").read_bytes().startswith(b"\x89PNG")


def test_the_plan_command(run_cli):
    assert run_cli("plan", "linear", "--strength", 0.9, "-n", 30).out == "g2: power 1.00 with 30 rows\n"


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["powr"], "must be one of"),
        (["power", "--measure", "g2:margin=raw"], "Did you mean 'margins'"),
        (["power", "--measure", "mine.py:f"], "needs --function"),
        (["power", "--function", "math:nothing"], "Cannot load"),
        (["power", "--replications", "0"], "whole number"),
        (["power", "--relationship", "A1"], "single columns"),
    ],
)
def test_mistakes_get_a_message(run_cli, tmp_path, arguments, message):
    result = run_cli("study", *arguments, "-o", tmp_path)
    assert result.status == 1 and message in result.err


@pytest.mark.slow
def test_table_2():
    table = run_study("consistency", measures=list(TABLE_2)).tables["consistency"]
    for label, published in TABLE_2.items():
        ours = table.filter(measure=label)["squared_error"].to_numpy().reshape(8, 3).T
        assert (ours <= 1.3 * np.array(published)).all()
        # The published errors themselves fall as n to a power from -0.73 to -0.99.
        our_rates, their_rates = (
            np.log(each[2] / each[0]) / np.log(4) for each in (ours, np.array(published))
        )
        assert our_rates == pytest.approx(their_rates, abs=0.15)


@pytest.mark.slow
def test_figure_2():
    columns = {"g2t-paper": "g2t", "g2m-paper": "g2m", "dcor": "dcor", "pearson": "pearson"}
    published = pl.read_csv(Path(__file__).parents[1] / "reference/published_power.csv")
    table = run_study("power", measures=[*columns, "g2"]).tables["power"]
    for label, column in columns.items():
        gaps = (table.filter(measure=label)["power"] - published[column]).to_numpy().reshape(8, 50)
        assert abs(gaps.mean()) < 0.015 and np.abs(gaps.mean(axis=1)).max() < 0.03
    assert table.filter(measure="g2")["power"].mean() >= 0.74
