"""Every way in treats missing values and the rows' structure alike."""

import io
import json

import numpy as np
import polars as pl
import pytest

import gsquared as gs


def by_screen(table, roles, options, run_cli):
    row = gs.screen(table, columns=["x", "y"], **roles, **options).filter(x="x", y="y").row(0, named=True)
    return row["statistic"], row["pvalue"]


def by_screen_with_values(table, roles, options, run_cli):
    row = gs.screen(table["x", "y"], **as_values(table, roles), **options).row(0, named=True)
    return row["statistic"], row["pvalue"]


def by_test(table, roles, options, run_cli):
    result = gs.independence_test(table["x"], table["y"], **as_values(table, roles), **options)
    return result.statistic, result.pvalue


def by_feature_scores(table, roles, options, run_cli):
    scores, pvalues = gs.feature_scores(table[["x"]], table["y"], **as_values(table, roles), **options)
    return scores[0], pvalues[0]


def by_screen_command(table, roles, options, run_cli):
    out = command(run_cli, table, "screen", "--columns", "x,y", **roles, **options)
    return pl.read_csv(io.StringIO(out)).filter(x="x", y="y").select("statistic", "pvalue").row(0)


def by_test_command(table, roles, options, run_cli):
    found = json.loads(command(run_cli, table, "test", "-x", "x", "-y", "y", "--json", **roles, **options))
    return found["statistic"], found["pvalue"]


def as_values(table, roles):
    return {role: table[names] for role, names in roles.items()}


def command(run_cli, table, name, *arguments, **options):
    table.write_csv("table.csv")
    flags = [
        f"--{option.removeprefix('n_').replace('_', '-')}={','.join(v) if isinstance(v, list) else v}"
        for option, v in options.items()
    ]
    done = run_cli(name, "table.csv", *arguments, *flags)
    if done.status:
        raise ValueError(done.err)
    return done.out


WAYS_IN = by_screen, by_screen_with_values, by_test, by_feature_scores, by_screen_command, by_test_command


@pytest.fixture
def table(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, noise = rng.normal(size=(2, 90))
    return pl.DataFrame(
        {"x": x, "y": x / 4 + noise, "a": rng.choice(["p", "q"], 90), "b": rng.integers(3, size=90)}
    )


def with_gaps(table, names):
    rows = pl.int_range(pl.len())
    return table.with_columns(
        pl.when(rows % 17 != place).then(pl.col(name)) for place, name in enumerate(names)
    )


@pytest.mark.parametrize("gaps", ["", "xy", "a", "xyab"])
@pytest.mark.parametrize("roles", [{}, {"strata": "a"}, {"strata": ["a", "b"]}], ids=str)
def test_one_answer(table, gaps, roles, run_cli):
    table, options = with_gaps(table, gaps), {"n_resamples": 99}
    complete = table.drop_nulls(["x", "y", *roles.get("strata", ())])
    expected = by_test(table, roles, options, run_cli)
    assert expected[0] == pytest.approx(by_test(complete, roles, options, run_cli)[0], abs=1e-9)
    for way in WAYS_IN:
        assert way(table, roles, options, run_cli) == pytest.approx(expected, abs=1e-9), way.__name__


@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize("gap", "xyab")
def test_one_refusal(table, way, gap, run_cli):
    remedy = "--nan-policy omit" if "command" in way.__name__ else "nan_policy='omit'"
    roles, options = {"strata": ["a", "b"]}, {"nan_policy": "raise", "n_resamples": 19}
    assert np.isfinite(way(table, roles, options, run_cli)).all()
    with pytest.raises(ValueError, match=f"{gap} has missing values. {remedy}"):
        way(with_gaps(table, gap), roles, options, run_cli)


@pytest.mark.filterwarnings("ignore::gsquared.TableWarning")
@pytest.mark.parametrize("roles", [{"time": "a"}, {"subject": "b"}, {"time": "a", "subject": "b"}], ids=str)
def test_one_answer_for_series_and_subjects(table, roles, rng, run_cli):
    x, y = rng.normal(size=(2, 120)).cumsum(axis=1)
    rows = np.arange(120)
    table = pl.DataFrame(
        {"x": x, "y": x + y, "a": rows % (12 if "subject" in roles else 120), "b": rows // 12}
    )
    table = with_gaps(table.sample(fraction=1, shuffle=True, seed=0), "xy")
    table = table.select("x", "y", *roles.values())
    expected = by_test(table, roles, {}, run_cli)
    assert expected[1] > by_test(table, {}, {"independent_rows": True}, run_cli)[1]
    for way in WAYS_IN:
        assert way(table, roles, {}, run_cli) == pytest.approx(expected, rel=1e-4), way.__name__
