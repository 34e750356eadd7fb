import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from structured_cases import autoregression, walk

import gsquared as gs

pytestmark = pytest.mark.filterwarnings("ignore:The rows are")


def leading(rng, n=300, lag=4, curve=lambda x: x):
    x = autoregression(rng, n + lag, 0.7)
    return x[lag:], curve(x[:n]) + autoregression(rng, n, 0.7) / 2


@pytest.mark.parametrize("measure", ["g2", "pearson", "xi"])
def test_the_lag_is_positive_when_x_leads(measure, rng):
    x, y = leading(rng)
    forward, backward = (gs.independence_test(*pair, measure, lags=8) for pair in ((x, y), (y, x)))
    assert (forward.lag, backward.lag, forward.n) == (4, -4, 296) and forward.pvalue < 1e-6
    assert forward.statistic == pytest.approx(gs.score(x[:-4], y[4:], measure))
    pair = gs.screen({"y": y, "x": x}, measure=[measure, "spearman"], lags=8).row(0, named=True)
    assert pair["lag"] == (4 if pair["x"] == "x" else -4)
    assert pair["spearman"] == pytest.approx(gs.score(x[:-4], y[4:], "spearman"))


def test_the_shape_is_that_at_the_lag(rng):
    x, y = leading(rng, curve=np.square)
    assert gs.screen({"x": x, "y": y}, lags=6).select("lag", "shape").row(0) == (4, "U or hump")


def test_gaps_in_time_stay_open(rng):
    x, y = leading(rng, 500)
    kept, dates = rng.random(500) < 0.8, np.datetime64("2020-01-01") + np.arange(500)
    absent = gs.independence_test(x[kept], y[kept], time=dates[kept], lags=6)
    missing = gs.independence_test(np.where(kept, x, np.nan), np.where(kept, y, np.nan), lags=6)
    assert (absent.lag, absent.n) == (missing.lag, missing.n) == (4, (kept[4:] & kept[:-4]).sum())


@pytest.mark.parametrize(("subjects", "times"), [(40, 12), (4, 100)])
def test_lags_stay_within_subjects(subjects, times, rng):
    x, y = np.hstack([leading(rng, times, 2) for _ in range(subjects)])
    who, when = np.divmod(np.arange(len(x)), times)
    result = gs.independence_test(x, y, subject=who, time=when, lags=3)
    assert (result.lag, result.n) == (2, subjects * (times - 2)) and result.pvalue < 1e-4


@pytest.mark.parametrize(
    "draw", [walk, lambda rng, n: np.sin(np.arange(n) / 2 + 6 * rng.random()) + rng.normal(size=n) / 2]
)
def test_the_search_is_allowed_for(draw, rng):
    frame = gs.screen(np.array([draw(rng, 200) for _ in range(30)]).T, lags=10)
    assert (frame["pvalue"] <= 0.05).mean() < 0.08 and frame["lag"].n_unique() > 15


def test_the_plot_and_the_commands(rng, tmp_path, run_cli):
    x, y = leading(rng)
    ax = gs.plots.lags(gs.independence_test(x, y, lags=6), ax=Figure().add_subplot())
    assert (
        np.argmax([bar.get_height() for bar in ax.patches]) == 10
        and "x leads by 4" in ax.get_title("left") + ax.get_title()
    )
    with pytest.raises(ValueError, match="No lags"):
        gs.plots.lags(gs.independence_test(x, y))
    pl.DataFrame({"x": x, "y": y}).write_csv(path := tmp_path / "series.csv")
    assert (
        '"lag": 4'
        in run_cli(
            "test", path, "-x", "x", "-y", "y", "--lags", 6, "--json", "--plot", tmp_path / "a.png"
        ).out
    )
    assert (
        "The rows are a series" in run_cli("screen", path, "--lags", 6, "--report", tmp_path / "a.html").err
    )


def test_lags_need_eight_complete_rows(rng):
    x, y = rng.normal(size=(2, 12))
    with pytest.raises(ValueError, match="needs 8 rows, and there are 7"):
        gs.screen({"x": x[:7], "y": y[:7]}, lags=2)
    y[6:] = np.nan
    assert not gs.independence_test(x, y, lags=2).pvalue < 0.05
