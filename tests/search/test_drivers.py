import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import search_cases as cases
from conditional_cases import NULLS, null_columns
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from structured_cases import walk

import gsquared as gs

pytestmark = pytest.mark.filterwarnings("ignore::gsquared.TableWarning")
COLUMNS = ["column", "gain", "total", "alone", "pvalue", "shape", "interacts_with", "stand_ins"]


def normals(rng, n=600, names="abcdefgh"):
    return dict(zip(names, rng.normal(size=(len(names), n)), strict=True))


def chosen(*arguments, **options):
    return set(gs.drivers(*arguments, n_jobs=1, **options)["column"])


def by_column(frame, field):
    return dict(frame.select("column", field).iter_rows())


def houses(rng, n=800):
    area, district = rng.lognormal(size=n), rng.integers(15, size=n)
    age = np.where(rng.random(n) < 0.1, np.nan, rng.uniform(size=n))
    price = np.exp(
        0.6 * np.log(area) + np.sin(district) / 2 - np.nan_to_num(age, nan=0.5) + rng.normal(0, 0.2, n)
    )
    rooms, names = area * rng.lognormal(0, 0.15, n), [f"district {each}" for each in district]
    return pl.DataFrame(
        {"rooms": rooms, "area": area, "district": names, "age": age, **normals(rng, n, "uv"), "price": price}
    )


def test_a_mixed_table_with_gaps_gives_a_short_list_without_the_copy(rng):
    found = gs.drivers(houses(rng), "price")
    assert found.columns == COLUMNS
    assert by_column(found, "shape") == {"area": "increasing", "district": "by group", "age": "decreasing"}
    assert by_column(found, "stand_ins") == {"area": "rooms", "district": None, "age": None}
    assert found["column"][0] == "area" and np.allclose(found["gain"].cum_sum(), found["total"])


@pytest.mark.parametrize(
    ("draw", "count"),
    [
        (cases.friedman_with_copies, 5),
        (lambda rng: cases.product_and_wave(rng, 1000, 60), 3),
        (lambda rng: cases.product_and_lines(rng, 1000, 60), 3),
        (cases.exclusive_or, 2),
    ],
)
def test_exactly_the_true_columns_are_found(rng, draw, count):
    assert chosen(*draw(rng), alpha=0.001) == set(map(str, range(count)))


def test_each_kind_of_effect_is_named(rng):
    x = normals(rng, 3000)
    x["f"][gaps := x["g"] > 0.5] = np.nan
    del x["g"]
    y = x["a"] ** 2 / 2 + x["b"] * x["c"] - x["d"] + 2 * gaps + np.exp(0.6 * x["e"]) * rng.normal(size=3000)
    found = gs.drivers(x, y, alpha=0.001)
    joint = "interaction only"
    shapes = {
        "a": "U or hump",
        "b": joint,
        "c": joint,
        "d": "decreasing",
        "e": "spread only",
        "f": "when missing",
    }
    assert by_column(found, "shape") == shapes
    assert {name: other for name, other in by_column(found, "interacts_with").items() if other} == {
        "b": "c",
        "c": "b",
    }


def test_a_column_that_later_ones_make_redundant_is_dropped(rng):
    x = normals(rng)
    x["h"] = x["a"] + x["b"] + rng.normal(0, 0.5, 600)
    y = x["a"] + x["b"] + rng.normal(0, 0.5, 600)
    assert chosen(x, y, 1) == {"h"} and chosen(x, y, 2) == chosen(x, y) == {"a", "b"}


def test_two_columns_whose_small_difference_matters_are_found(rng):
    x = normals(rng)
    x["b"] = x["a"] + x["b"] / 100
    assert chosen(x, 100 * (x["b"] - x["a"]) + x["c"] / 3 + rng.normal(0, 0.3, 600)) == {"a", "b", "c"}


def test_classes_are_explained_and_a_direction_names_its_class(rng):
    x = normals(rng)
    found = gs.drivers(x | {"y": np.where(x["a"] + x["b"] + rng.normal(size=600) > 0, "yes", "no")}, "y")
    assert found.select("shape", "interacts_with", "classes").rows() == [("increasing", None, "y=yes")] * 2
    kinds = np.array(["oak", "ash", "elm"])[
        np.argmax(np.array([x["a"], x["b"], x["c"]]) + rng.normal(0, 0.4, (3, 600)), axis=0)
    ]
    assert by_column(gs.drivers(x | {"y": kinds}, "y"), "shape") == dict.fromkeys("abc", "by group")


def test_a_category_of_hundreds_of_levels_is_found_and_hides_what_follows_from_it(rng):
    x, level = normals(rng, 2000, "ab"), rng.integers(250, size=2000)
    x |= {"zip": [f"z{each}" for each in level], "height": rng.normal(size=250)[level]}
    assert chosen(x, 3 * x["a"] + rng.normal(size=250)[level] + rng.normal(size=2000)) == {"a", "zip"}


def test_shares_are_those_of_new_rows(rng):
    x = rng.normal(size=(1500, 30))
    found = gs.drivers(x, 2 * x[:, 0] + x[:, 1] + 5**0.5 * rng.normal(size=1500), 5)
    assert found["gain"].to_list() == pytest.approx([0.4, 0.1, 0, 0, 0], abs=0.04)
    noise = gs.drivers(*cases.noise(rng, 150, 500), 5)
    assert len(noise) == 5 and noise["total"][-1] < 0.1 and noise["pvalue"].min() > 0.05


def test_a_long_list_is_made_up_with_the_best_of_the_rest(rng):
    x, y = cases.noise(rng, 30, 60)
    with pytest.warns(gs.TableWarning, match="ranked by themselves"):
        assert gs.drivers(x, y, 50)["column"].n_unique() == 50
    with pytest.warns(gs.TableWarning, match="Only 3 columns"):
        assert len(gs.drivers(x[:, :3], y, 5)) == 3


def test_a_small_gain_is_listed_only_on_request(rng):
    x = normals(rng, 8000, "ab")
    y = 4 * x["a"] + 0.1 * x["b"] + rng.normal(size=8000)
    assert (chosen(x, y), chosen(x, y, min_gain=0)) == ({"a"}, {"a", "b"})


def test_covariates_are_taken_out_and_can_be_partners(rng):
    x = normals(rng)
    x["c"] += 2 * x["a"]
    found = gs.drivers(x, 2 * x["a"] + x["a"] * x["b"] + rng.normal(size=600), given="a")
    assert found.select("column", "interacts_with").rows() == [("b", "a")]
    assert found["total"][0] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("case", ["fast wave (1)", "radius (3)"])
def test_a_column_that_only_shares_a_hard_curve_of_the_covariates_is_not_listed(rng, case):
    columns, z = null_columns(rng, NULLS[case], 800, 4)
    assert chosen(columns[1:].T, columns[0], given=z, alpha=0.001) == set()


def test_noise_and_unrelated_walks_seldom_give_a_driver(rng):
    assert sum(bool(chosen(*cases.noise(rng, 200, 30))) for _ in range(40)) <= 5
    assert sum(bool(chosen(*cases.walks(rng, 200, 6))) for _ in range(8)) <= 1
    assert sum(bool(chosen(*cases.walks(rng, 200, 6), independent_rows=True)) for _ in range(3)) == 3


def test_the_one_walk_that_moves_the_target_is_found(rng):
    x = np.array([walk(rng, 400) for _ in range(8)]).T
    with pytest.warns(gs.TableWarning, match="series"):
        assert gs.drivers(x, x[:, 5] + walk(rng, 400), alpha=0.01)["column"].to_list() == ["5"]


def test_subjects_own_levels_are_no_evidence(rng):
    who = np.arange(30).repeat(20)
    x = {name: rng.normal(size=30)[who] + values / 3 for name, values in normals(rng).items()}
    y = rng.normal(size=30)[who] + x["a"] + rng.normal(0, 0.3, 600)
    with pytest.warns(gs.TableWarning, match="Left out 'patient'"):
        assert gs.drivers(x | {"patient": [f"p{each}" for each in who]}, y)["column"].to_list() == ["a"]


@pytest.mark.parametrize(
    ("leak", "text"),
    [
        (lambda x, y: np.exp(y), "'h' gives 'y' away"),
        (lambda x, y: np.array(list("vwxyz"))[np.digitize(y, [-1.5, -0.5, 0.5, 1.5])], "'h' gives 'y' away"),
        (lambda x, y: y - x["c"], "Together, '[hc]', '[hc]' give 'y' away"),
    ],
)
def test_a_column_that_gives_the_target_away_is_warned_of(rng, leak, text):
    x = normals(rng)
    y = x["a"] + rng.normal(size=600)
    with pytest.warns(gs.TableWarning, match=text):
        gs.drivers(x | {"h": leak(x, y), "y": y}, "y")


def test_a_table_past_the_limit_is_narrowed_and_says_so(rng):
    x, y = cases.friedman(rng, 500, 400)
    with pytest.warns(gs.TableWarning, match="Searched the 100 of 400 columns"):
        assert set(gs.drivers(x[:, ::-1], y, max_values=50_000)["column"]) == set(map(str, range(395, 400)))
    x = normals(rng, 60_000, "ab")
    with pytest.warns(
        gs.TableWarning, match="sample of 5,0.. of the 60,000 rows, in which the target's rare"
    ):
        assert gs.drivers(x, x["a"] + rng.normal(size=60_000) > 4.6, max_values=1)["column"].to_list() == [
            "a"
        ]


def test_threads_change_nothing_and_progress_ends(rng):
    (x, y), stages = cases.friedman(rng, 1000, 450), {}
    found = gs.drivers(
        x, y, n_jobs=3, progress=lambda stage, done, total: stages.update({stage: done == total})
    )
    assert found.equals(gs.drivers(x, y, n_jobs=1))
    assert stages == {"Preparing columns": True, "Choosing drivers": True}


@given(st.integers(0, 2**32), st.sampled_from([10, 25, 120]), st.sampled_from([None, 3]))
def test_awkward_columns_give_a_valid_list(seed, n, top):
    rng = np.random.default_rng(seed)
    y, e = rng.normal(size=(2, n))
    x = {
        "huge": (y + e) * 1e300,
        "infinite": np.where(e > 1, np.inf, y - e),
        "rare": e > 1.5,
        "gaps": np.where(rng.random(n) < 0.7, np.nan, y),
        "label": np.where(e + y > 0, "p", "q"),
        "twin": np.where(e + y > 0, "r", "s"),
    }
    found = gs.drivers(x, y, top, n_jobs=1)
    assert found["column"].is_unique().all() and len(found) == (top or len(found))
    assert found["pvalue"].is_between(0, 1 if top else 0.05).all()
    assert found["total"].is_between(0, 1).all() and (found["gain"] >= 0).all()


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"target": None}, "Give a target"),
        ({"target": ["a", "b"]}, "must be one column"),
        ({"target": np.ones(600)}, "is constant"),
        ({"target": np.where(np.arange(600) < 5, np.arange(600), np.nan)}, "needs 10 rows, and there are 5"),
        ({"target": "a", "top": 0}, "top must be"),
        ({"target": "a", "min_gain": 2}, "min_gain must be"),
    ],
)
def test_bad_input_is_refused(rng, options, text):
    with pytest.raises(ValueError, match=text):
        gs.drivers(normals(rng), **options)


def test_pandas_gives_pandas_and_metadata_can_hold_the_target(rng):
    table = houses(rng, 300).with_columns(id=pl.format("h{}", pl.int_range(300)))
    found = gs.drivers(table.drop("price").to_pandas(), "price", 1, metadata=table["id", "price"].reverse())
    assert isinstance(found, pd.DataFrame) and found["column"].tolist() == ["area"]


def test_the_plot_shows_each_effect_in_the_targets_units(rng):
    x, axes = normals(rng), Figure().subplots(1, 3)
    x["_$b$"] = x.pop("b")
    gs.plots.drivers(x | {"y": 50 + 4 * x["a"] + 2 * x["_$b$"] * x["c"] + rng.normal(size=600)}, "y", ax=axes)
    panels = {ax.get_xlabel(): ax for ax in axes}
    assert np.polyfit(*panels["a"].lines[-1].get_data(), 1) == pytest.approx([4, 50], abs=0.6)
    assert [text.get_text() for text in panels["c"].get_legend().get_texts()] == ["high _$b$", "low _$b$"]
    assert [np.sign(np.polyfit(*line.get_data(), 1)[0]) for line in panels["c"].lines[1:]] == [1, -1]


def test_the_plot_of_classes_shows_their_share(rng):
    x, ax = normals(rng), Figure().add_subplot()
    gs.plots.drivers(x | {"y": np.where(x["a"] + rng.normal(0, 0.4, 600) > 0, "yes", "no")}, "y", ax=[ax])
    assert ax.get_ylabel() == "share with y = yes"
    assert ax.lines[0].get_ydata()[[0, -1]] == pytest.approx([0, 1], abs=0.05)


def test_the_command_agrees_with_python_and_keeps_names_as_text(rng, run_cli, tmp_path):
    table = houses(rng, 400).rename({"area": "=area"})
    table.write_csv(path := tmp_path / "houses.csv")
    piped = pl.read_csv(io.StringIO(run_cli("drivers", path, "--target", "price").out))
    assert piped["column"][0] == "'=area"
    assert np.allclose(piped["total"], gs.drivers(table, "price")["total"])
    files = "-o", tmp_path / "out.json", "--plot", tmp_path / "out.svg"
    shown = run_cli("drivers", path, "--target", "price", "--top", 1, *files, terminal=True)
    assert "In place of =area, you could use rooms." in shown.out and "Drivers of 'price': 1" in shown.err
    assert len(pl.read_json(tmp_path / "out.json")) == 1 and (tmp_path / "out.svg").exists()
    assert "would be overwritten" in run_cli("drivers", path, "--target", "price", "-o", path).err
    nothing = run_cli("drivers", path, "--target", "u", "--alpha", 0.001, "--plot", tmp_path / "none.png")
    assert nothing.out.strip() == ",".join(COLUMNS) and "nothing to plot" in nothing.err


@pytest.mark.slow
@pytest.mark.parametrize("case", cases.KNOWN_DRIVERS)
def test_the_list_is_exactly_right_in_nine_draws_of_ten(rng, case):
    draw, count = cases.KNOWN_DRIVERS[case]
    assert sum(chosen(*draw(rng)) == set(map(str, range(count))) for _ in range(100)) >= 90
