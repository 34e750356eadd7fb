"""What a report holds, and what it must not."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report_pages import contents_in, pairs_in, pictures_in

import gsquared as gs
from gsquared.reporting.axes import FEWEST_ROWS, ordered_axis
from gsquared.reporting.commands import without_folders
from gsquared.tables.table import Column

NAMES = ["<script>alert(1)</script>", "$x^2$", "{{7*7}}", '"><img src=x onerror=alert(2)><!--', "气温_℃"]


@pytest.fixture(scope="module")
def table():
    x, a, b, c, d = np.random.default_rng(0).normal(size=(5, 80))
    return dict(zip(NAMES, [x, x**2 + a / 4, x + b, c, d], strict=True))


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


def test_the_page_says_what_was_found_skipped_and_asked(page, table):
    with pytest.warns(gs.TableWarning, match="constant"):
        found = gs.report(table | {"<b>flat</b>": np.ones(80)}, page, title=NAMES[0], penalty=2.5)
    text = page.read_text("utf-8")
    assert (
        found.equals(gs.screen(table, penalty=2.5)) and pairs_in(contents_in(page)) == found["x", "y"].rows()
    )
    assert f"{(found['qvalue'] <= 0.05).sum()} of 10 pairs are related" in text
    assert "&lt;b&gt;flat&lt;/b&gt;&#39;: constant" in text and NAMES[0] not in text
    assert "gs.screen(table, penalty=2.5)" in text and f"gsquared {gs.__version__}" in text
    assert not re.search(r'(src|href)="(?!data:|#)', text)


def test_keeping_few_pairs_narrows_the_table_but_every_related_pair_can_be_looked_up(table, page):
    found = gs.report(table, page, sort="nonlinearity", top=1)
    contents = contents_in(page)
    assert pairs_in(contents, contents["asked"]) == found["x", "y"].rows() == [tuple(NAMES[:2])]
    assert list(pictures_in(contents)) == gs.screen(table, max_qvalue=0.05)["x", "y"].rows()


@pytest.mark.parametrize(
    "options",
    [
        {"measure": ["pearson", "g2"], "target": NAMES[2]},
        {"pvalues": False, "columns": NAMES[:2]},
        {"columns": NAMES[3:]},
        {"min_statistic": 2, "columns": NAMES[3:]},
        {"measure": "dcor", "groups": {"a": NAMES[:2], "b": NAMES[2:4], "c": NAMES[4:]}},
        {"strata": np.arange(80) % 2},
        {"against": {"other": np.arange(80) % 7, "more": np.arange(80) % 9}},
    ],
)
def test_every_kind_of_screen_has_a_report(table, page, options):
    found = gs.report(table, page, **options)
    assert pairs_in(contents_in(page)) == found["x", "y"].rows()


def test_a_picture_counts_the_pairs_complete_rows_and_has_its_slices(page, rng):
    x = rng.integers(0, 12, 400).astype(float)
    y = np.abs(x - 5) // 2 + rng.integers(0, 2, 400)
    x[:30], y[20:45] = np.nan, np.nan
    gs.report({"y": y, "x": x}, page, independent_rows=True)
    picture = pictures_in(contents_in(page))["y", "x"]
    counts = np.zeros((5, 12), int)
    for row in range(45, 400):
        counts[int(y[row]), int(x[row])] += 1
    assert np.array_equal(picture["grid"], counts) and picture["predictor"] == "x"
    assert picture["slices"] == [piece.n for piece in gs.g2(x, y, direction="y|x").slices[:-1]] != []


def test_no_rows_value_or_rare_label_is_in_the_page(tmp_path, rng):
    x = rng.normal(size=200)
    table = {
        "x": x,
        "y": x + rng.normal(size=200),
        "ward": np.where(x > 0, "east", rng.choice(["west", "north"], 200)),
    }
    table["ward"] = np.append(table["ward"][2:], ["Ann Private"] * 2)
    found = []
    for salary in 50.0, 987654.0:
        changed = table | {"x": np.where(x == x.max(), salary, x)}
        gs.report(changed, page := tmp_path / "page.html")
        found.append(contents_in(page))
        assert "Private" not in str(found[-1]) + page.read_text("utf-8")
    assert found[0]["pictures"] == found[1]["pictures"]
    gs.report(changed, page, target="y")
    assert contents_in(page)["drivers"][0]["picture"] and not re.search(
        "Private|98[78]k", str(contents_in(page))
    )


@given(st.lists(st.floats(allow_nan=False) | st.integers(0, 4).map(float), max_size=60), st.integers(2, 20))
def test_every_bin_holds_several_rows_in_their_order(values, most_bins):
    values = np.sort(values)
    if axis := ordered_axis(Column("x"), values, most_bins):
        bins = axis.bins(values)
        assert (np.diff(bins) >= 0).all() and np.bincount(bins).min() >= FEWEST_ROWS
        assert bins[-1] + 1 == axis.size <= most_bins and np.isfinite(axis.shown["centres"]).all()
    else:
        assert (
            len(set(values[FEWEST_ROWS - 1 : len(values) + 1 - FEWEST_ROWS])) < 2
            or len(values) < 2 * FEWEST_ROWS
        )


def test_pooling_keeps_the_extreme_levels(page, rng):
    level = np.repeat(np.arange(30), np.arange(34, 4, -1))
    y = np.select([level == 29, level == 28], [9.0, -9.0], level % 2) + rng.normal(size=len(level))
    order = rng.permutation(len(level))
    gs.report({"shop": [f"L{i}" for i in level[order]], "y": y[order]}, page)
    picture = pictures_in(contents_in(page))["shop", "y"]
    assert {"L28", "L29", "L0", "(others)"} <= set(picture["axes"][0]["levels"])
    assert picture["grid"].sum() == len(level)


def test_thin_evidence_is_listed_after_the_rest_and_never_leads(table, page):
    few = np.where(np.arange(80) < 7, np.arange(80.0), np.nan)
    found = gs.report(table | {"few": few, "fewer": few**3}, page)
    contents = contents_in(page)
    assert found["x", "y"].row(0) == ("few", "fewer") and "thin evidence" in found["note"][0]
    leading = pairs_in(contents, contents["missed"] + contents["strongest"])
    assert leading and not any("few" in pair for pair in [*leading, pairs_in(contents)[0]])
    assert ("few", "fewer") in pairs_in(contents) and contents["clusters"] == []


def test_past_its_limits_it_holds_the_strongest_pairs_and_counts_the_rest(page, rng, monkeypatch):
    monkeypatch.setattr("gsquared.screening.screen.MOST_RELATED", 20)
    monkeypatch.setattr("gsquared.screening.overview._HELD", 2)
    monkeypatch.setattr("gsquared.reporting.pictures.MOST_CELLS", 60 * 15)
    values = rng.normal(size=(60, 16)) / 2 + rng.normal(size=(60, 1))
    gs.report(values, page, top=1)
    contents = contents_in(page)
    assert pairs_in(contents)[:20] == gs.screen(values, top=20)["x", "y"].rows()
    assert contents["totals"]["discoveries"] == 120 > 30 > len(pairs_in(contents))
    assert len(pictures_in(contents)) == 15 == len(pairs_in(contents)) - contents["undrawn"]


def test_a_large_screen_with_long_names_stays_small(tmp_path, page, rng, monkeypatch):
    monkeypatch.setattr("gsquared.screening.screen.MOST_RANKED_IN_PARQUET", 1000)
    values = rng.normal(size=(100, 30)) / 2 + rng.normal(size=30)
    table = pl.DataFrame(
        {f"{'long name ' * 150}{i}{' long name' * 150}": row for i, row in enumerate(values)}
    )
    assert gs.report(table, page, output=tmp_path / "all.parquet") is None
    related = (pl.read_parquet(tmp_path / "all.parquet")["qvalue"] <= 0.05).sum()
    assert page.stat().st_size < 3e6 and len(pictures_in(contents_in(page))) == related > 4000


def test_no_folder_is_named(table, tmp_path, page):
    pl.DataFrame(table).write_csv(data := tmp_path / "data.csv")
    pl.DataFrame({"site": np.arange(80) % 3}).write_csv(more := tmp_path / "more.csv")
    gs.report(
        str(data),
        page,
        metadata=str(more),
        given="site",
        output=tmp_path / "o.csv",
        checkpoint=str(tmp_path / "c"),
    )
    assert "data.csv" in (text := page.read_text("utf-8")) and tmp_path.name not in text + str(
        contents_in(page)
    )
    command = (
        f'gsquared screen "{tmp_path}/a b.csv" -o{tmp_path}/o.csv --checkpoint {tmp_path}/c/ --columns a/b,/'
    )
    assert without_folders(command) == 'gsquared screen "a b.csv" -oo.csv --checkpoint c --columns a/b,/'


def test_a_bad_path_is_refused_before_any_work(table, tmp_path):
    with pytest.raises(ValueError, match=r"End the name with \.html"):
        gs.report(table, tmp_path / "out.pdf", progress=pytest.fail)
