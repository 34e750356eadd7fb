import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import gsquared as gs
from gsquared import plots
from gsquared.api.ace import ace, cdc
from gsquared.api.segmented import segmented_regression

NAMES = ["<script>alert(1)</script>", "$x^2$", "{{7*7}}", r"$\broken{$"]


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def ax():
    return Figure().add_subplot()


def texts(ax):
    """What is written on the whole figure, once it has been drawn without error."""
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    shown = [text for text in ax.figure.findobj(Text) if text.get_text()]
    assert not any(text.get_parse_math() for text in shown if "$" in text.get_text())
    return {text.get_text() for text in shown}


@pytest.mark.parametrize("turned", [False, True])
def test_the_lines_and_bands_are_those_of_the_fit(ax, rng, turned):
    x = rng.random(300)
    y = np.sin(9 * x) + rng.normal(size=300) / 4
    assert plots.pair(*((y, x) if turned else (x, y)), ax=ax) is ax
    bands, lines = ax.collections[:2]
    slices = gs.g2(x, y).slices
    assert len(slices) > 2
    for piece, line, band in zip(slices, lines.get_segments(), bands.get_paths(), strict=True):
        ends, heights = line.T[::-1] if turned else line.T
        assert ends.tolist() == [piece.low, piece.high]
        assert heights == pytest.approx(piece.intercept + piece.slope * ends)
        assert band.vertices[0, int(not turned)] == pytest.approx(heights[0] - piece.sd)


def test_axes_suit_the_data(rng):
    z, noise = rng.normal(size=(2, 400))
    for values, label in [
        (z, "x"),
        (1e200 * z, "x"),
        (1e-200 * z, "x"),
        (10**18 + np.arange(400), "x"),
        (np.exp(3 * z), "x (log scale)"),
        (np.sinh(4 * z), "x (rank scale)"),
        (np.floor(np.exp(2 * z - 1)), "x (rank scale)"),
        (np.append(z[1:], np.inf), "x (rank scale)"),
        (np.datetime64("2020-01-01") + np.arange(400), "x"),
        (np.ones(400), "x"),
        (z > 0, "x"),
    ]:
        ax = plots.pair(values, z + noise, ax=Figure().add_subplot())
        assert ax.get_xlabel() == label and len(texts(ax)) > 5


def test_ticks_on_a_log_axis_stand_at_their_values(ax, rng):
    plots.pair(np.exp(rng.uniform(0, 8, 200)), rng.random(200), ax=ax)
    assert 10 ** ax.get_xticks() == pytest.approx([float(label.get_text()) for label in ax.get_xticklabels()])


def labels_across(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def test_levels_go_by_their_means_and_rare_ones_are_pooled_unless_extreme(ax, rng):
    level = np.repeat(np.arange(20), np.arange(30, 10, -1))
    plots.pair([f"L{i}" for i in level], -level + rng.random(len(level)), ax=ax)
    assert labels_across(ax) == ["L19", "L18", "L17", "(others)", *(f"L{i}" for i in range(7, -1, -1))]


def test_two_classes_keep_the_order_that_their_direction_refers_to(ax, rng):
    first = rng.random(200) < 0.5
    x, y = (np.where(flag, "Yes", "No") for flag in (first, first ^ (rng.random(200) < 0.9)))
    assert gs.shape(x, y) == "decreasing"
    plots.pair(x, y, ax=ax)
    assert labels_across(ax) == [label.get_text() for label in ax.get_yticklabels()] == ["No", "Yes"]


@pytest.mark.parametrize(("name", "slopes"), [("Continent", False), ("rating", True)])
def test_numbers_that_look_like_codes_get_no_sloping_lines(ax, rng, name, slopes):
    code = pd.Series(rng.integers(1, 8, 300), name=name)
    plots.pair(code, code + rng.normal(size=300), ax=ax)
    assert any(np.ptp(line, axis=0).all() for line in ax.collections[1].get_segments()) == slopes


def test_a_gallery_keeps_a_target_upright_and_slices_the_way_that_the_shape_was_read(rng):
    y, noise, other = rng.normal(size=(3, 300))
    table = {
        "curve": y**2 + noise / 9,
        "line": y + other / 2,
        "group": np.array(list("abc"))[np.digitize(y, [-1, 1])],
        "y": y,
    }
    axes = {ax.get_xlabel().split()[0]: ax for ax in plots.gallery(table, gs.screen(table, "y"))}
    assert [ax.get_ylabel() for ax in axes.values()] == ["y"] * 3
    for name, side in ("curve", 1), ("line", 0):
        assert (np.diff(np.concatenate(axes[name].collections[1].get_segments())[:, side]) >= 0).all()


@pytest.mark.filterwarnings("ignore:The rows are a series")
def test_a_gallery_draws_a_pair_at_its_lag_and_given_its_covariates(rng):
    site, x, noise = rng.normal(size=(3, 300))

    def rise(ax):
        ends = np.concatenate(ax.collections[1].get_segments())
        return ends[-1, 1] - ends[0, 1]

    series = {"late": np.roll(x, 3) + noise / 4, "early": x}
    (ax,) = plots.gallery(series, gs.screen(series, lags=5))
    assert "at lag -3" in ax.get_title("left") and rise(ax) > 3
    table = {"site": site, "x": x + 3 * site, "y": 3 * site - x + noise / 2}
    found = gs.screen(table, given="site")
    (adjusted,), (plain,) = plots.gallery(table, found, given="site"), plots.gallery(table, found)
    assert adjusted.get_title("left").startswith("decreasing") and rise(adjusted) < 0
    assert "decreasing" not in plain.get_title("left") and rise(plain) > 0


def test_many_points_become_a_density_that_counts_them_all(ax, rng):
    x = rng.normal(size=50_000)
    plots.pair(x, x**2 + rng.normal(size=50_000), ax=ax)
    assert not ax.lines and ax.images[0].get_array().sum() == 50_000


def test_names_stay_plain_text_in_every_plot(rng):
    frame = pd.DataFrame(rng.normal(size=(60, 4)), columns=NAMES)
    x, y = frame[NAMES[1]], frame[NAMES[3]]
    assert texts(plots.pair(x, y)) >= {NAMES[1], NAMES[3]}
    assert texts(plots.pair(np.tile(NAMES[1:], 20), y)) >= set(NAMES[1:])
    assert texts(plots.segmented(x, y)) >= {NAMES[1], NAMES[3]}
    assert texts(plots.heat_map(gs.matrix(frame))) >= set(NAMES)
    assert texts(plots.gallery(frame, [NAMES[:2], NAMES[2:]])[0]) >= set(NAMES)
    assert texts(plots.transforms(ace(frame[NAMES[:3]], y), frame[NAMES[:3]], y)[0]) >= set(NAMES)
    for result in gs.g2(np.tile(NAMES, 15), y), gs.independence_test(frame[NAMES[0]] * 0, y):
        assert "&lt;script&gt;" in result._repr_html_() and "<script>" not in result._repr_html_()


def test_a_heat_map_puts_related_columns_together(ax, rng):
    values = rng.normal(size=(100, 6)) / 3 + np.tile(rng.normal(size=(100, 2)), 3)
    square = gs.matrix(values)
    order = [int(label.get_text()) for label in plots.heat_map(square, ax=ax).get_yticklabels()]
    assert len({column % 2 for column in order[:3]}) == 1
    assert np.array_equal(ax.images[0].get_array(), square.to_numpy()[np.ix_(order, order)])


def test_a_gallery_follows_the_screen(rng):
    x, noise = rng.normal(size=(2, 200))
    table = {"curve": x**2 + noise / 4, "x": x, "noise": noise}
    first, _ = plots.gallery(table, gs.screen(table), top=2)
    assert (first.get_xlabel(), first.get_title("left").split("\n")[0]) == ("x", "U or hump")


def test_the_null_distribution_is_the_one_that_was_tested(ax, rng):
    result = gs.independence_test(*rng.normal(size=(2, 50)), n_resamples=99)
    plots.null_distribution(result, ax=ax)
    assert (
        sum(bar.get_height() for bar in ax.patches) == 99 and ax.lines[0].get_xdata()[0] == result.statistic
    )
    beyond = [bar for bar in ax.patches if bar.get_x() >= result.statistic]
    assert sum(bar.get_height() for bar in beyond) <= round(100 * result.pvalue) - 1


@pytest.mark.parametrize("as_dates", [False, True])
def test_a_segmented_fit_is_drawn_where_it_predicts(ax, rng, as_dates):
    days = np.arange(100)
    x, y = np.datetime64("1970-01-01") + days if as_dates else days, np.abs(days - 40) + rng.random(100)
    fit = segmented_regression(x, y, segments=2, continuous=True)
    _, left, right, knot = plots.segmented(x, y, fit, ax=ax).lines
    assert [left.get_ydata()[0], right.get_ydata()[1]] == pytest.approx(fit.predict(x[[0, -1]]))
    assert left.get_xdata()[1] == knot.get_xdata()[0] == pytest.approx(40, abs=1)


def test_transforms_are_drawn_against_their_variables(rng):
    X = rng.normal(size=(80, 2))
    fit = cdc(X, X**2)
    first, _, both = plots.transforms(fit)
    assert first.lines[0].get_ydata() == pytest.approx(fit.transforms.x, abs=0.1)
    assert both.lines[0].get_ydata() == pytest.approx(fit.transforms.y, abs=0.1)
    with pytest.raises(ValueError, match="Give the data"):
        plots.transforms(ace(X, X[:, 0]))


def test_a_gallery_draws_whether_a_column_is_missing(rng):
    y = rng.normal(size=200)
    table = {"y": y, "gappy": np.where(y > 0.5, np.nan, rng.normal(size=200))}
    first = gs.plots.gallery(table, gs.screen(table, "y", missingness=True))[0]
    assert first.get_xlabel() == "gappy is missing"
