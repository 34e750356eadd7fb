"""What the terminal and notebooks lead with."""

import re
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.sparse.csgraph import connected_components

import gsquared as gs
from gsquared.api.findings import findings_of
from gsquared.api.text_tables import text_table
from gsquared.tables.code_like import looks_like_codes

pytestmark = pytest.mark.filterwarnings("ignore::gsquared.TableWarning")


def findings(table, target=None, **options):
    found = []
    gs.screen(table, target, _on_summary=lambda *both: found.extend([both[0], findings_of(*both)]), **options)
    return found


@pytest.fixture
def houses(rng):
    size, age, noise = rng.normal(size=(3, 400))
    return pl.DataFrame(
        {
            "floor_area_in_square_metres": size,
            "floor_area_in_square_feet": 10.76 * size + 0.1 * rng.normal(size=400),
            "age": age,
            "rooms": size + rng.normal(size=400),
            "price": size + age**2 + 0.5 * noise,
            "region": np.digitize(size + 0.2 * rng.normal(size=400), [-1, -0.3, 0.3, 1]),
        }
    )


@pytest.fixture
def on_terminal(run_cli, tmp_path, monkeypatch):
    def run(table, *arguments):
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.chdir(tmp_path)
        table.write_csv("my table.csv")
        shown = run_cli("screen", "my table.csv", *arguments, terminal=True)
        shown.out = re.sub(r"\x1b\[\dm", "", shown.out)
        return shown

    return run


def test_without_a_target_come_duplicates_links_and_what_correlation_misses(on_terminal, houses):
    shown = on_terminal(houses)
    headings = "pairs are related", "Near-duplicates: 1 group", "direct links", "would miss", "Pair by pair"
    places = [shown.out.index(heading) for heading in headings]
    assert places == sorted(places) and max(map(len, shown.out.splitlines())) <= 80
    assert shown.out.endswith("  gsquared screen 'my table.csv' --report report.html\n")
    assert "Check: The whole numbers in 'region' look like codes" in shown.err
    assert "region" not in shown.out[: places[-1]]


def test_with_a_target_come_its_drivers(on_terminal, houses):
    lines = on_terminal(houses, "--target", "price").out.splitlines()
    assert re.fullmatch(r"price is related to 5 of 5 columns. 2 drivers explain \d\d% of it.", lines[1])
    assert lines[3].startswith("What drives price") and lines[6].split()[:4] == ["age", "U", "or", "hump"]


def test_a_column_that_the_target_only_reveals_is_marked(on_terminal, rng):
    month, grade = rng.integers(3, size=3000), rng.integers(8, size=3000)
    table = pl.DataFrame({"rate": grade + month / 100, "issued": np.array(["a", "b", "c"])[month]})
    out = on_terminal(table.with_columns(noise=rng.normal(size=3000)), "--target", "rate").out
    explains, explained = re.search(r"issued \[1\] .* (\S+) +(\S+) +\S+\n", out).groups()
    assert float(explains) < 0.05 < 0.5 < float(explained) and "mostly the other way" in out


def test_a_direction_names_its_class_and_a_bound_is_marked(on_terminal, rng):
    balance = rng.normal(size=5000)
    table = pl.DataFrame({"balance": balance, "default": np.where(balance > 0, "Yes", "No")})
    out = on_terminal(table, "--target", "default", "--top", 5).out
    assert "(default=Yes)" in out and "<1e-300" in out


def test_a_leak_is_a_doubt_and_comes_first(houses):
    notes = gs.summary(houses.with_columns(tax=0.1 * pl.col("price"), same=1), "price").notes
    assert "look like codes" in notes[0] and "gives 'price' away" in notes[1] and "Skipped" in notes[-1]


def test_what_correlation_misses_is_low_by_pearson_and_spearman(rng):
    x = rng.normal(size=300)
    hump = x**2 + 0.3 * rng.normal(size=300)
    table = {"x": x, "hump": hump, "x too": np.append(x[1:], 60), "dragged": np.append(hump[1:], 90)}
    result, found = findings(pl.DataFrame(table))
    missed = result.frame_of(found.missed).select("x", "y").rows()
    assert stats.pearsonr(table["x too"], table["dragged"])[0] > 0.7
    assert missed == [("x", "hump")] and result.overview.bent == 1


def test_thin_evidence_does_not_headline(rng):
    rare = np.zeros(300)
    rare[[20, 90, 170, 260]] = 1, 2, 3, 4
    result, found = findings(pl.DataFrame({"a": rare, "b": rare, "c": rng.normal(size=300)}))
    assert result.frame["shape"][0] == "near-duplicate" and found.duplicates == []
    assert not len(result.overview.examples(5))


@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_the_connected_near_duplicates(seed):
    rng = np.random.default_rng(seed)
    chains = rng.normal(size=(4, 1, 200)) + 0.15 * rng.normal(size=(4, 8, 200)).cumsum(axis=1)
    result, found = findings(rng.permutation(chains.reshape(32, 200)).T)
    names, linked = result.dataset.names, np.zeros((32, 32))
    for x, y in result.frame.filter(shape="near-duplicate").select("x", "y").rows():
        linked[names.index(x), names.index(y)] = 1
    cluster = connected_components(linked, directed=False)[1]
    expected = {(names[i], names[j]) for i, j in combinations(range(32), 2) if cluster[i] == cluster[j]}
    assert {pair for each in found.duplicates for pair in combinations(each, 2)} == expected != set()


@pytest.mark.parametrize(
    "options", [{"lags": 2}, {"given": "age"}, {"strata": "region"}, {"measure": "xi"}, {"pvalues": False}]
)
@pytest.mark.parametrize("target", [None, "price"])
def test_a_summary_serves_every_kind_of_screen(houses, target, options):
    if "measure" in options or "strata" in options:
        options = options | {"n_resamples": 49}
    summary = gs.summary(houses, target, **options)
    assert summary.pairs.equals(gs.screen(houses, target, top=20, **options))
    assert summary.headline in repr(summary).replace("\n", " ") and summary.pairs["x"][0].split("_")[
        0
    ] in repr(summary)


def test_a_notebook_shows_the_same_and_names_stay_text(houses):
    summary = gs.summary(houses.rename({"age": "<b>age</b>\x1b[2J"}), "price")
    assert "<b>" not in summary._repr_html_() and "&lt;b&gt;age" in summary._repr_html_()
    assert "\x1b" not in repr(summary) and "What drives price" in summary._repr_html_()


@pytest.mark.parametrize("seed", range(20))
def test_a_table_fits_its_width_and_breaks_no_word(seed):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefgh"), rng.integers(2, 14))) for _ in range(40)]
    names = [rng.choice([" ", "_"]).join(rng.choice(words, rng.integers(1, 12))) for _ in range(8)]
    rows = [[x, y, "0.123", "1e-30"] for x, y in zip(names[::2], names[1::2], strict=True)]
    lines = text_table(["x", "y", "statistic", "qvalue"], rows, ("x", "y"), width := rng.integers(45, 120))
    assert max(map(len, lines)) <= width
    found = [word for word in re.findall("[a-z]+", " ".join(lines[2:]).replace("1e-30", "")) if word != "and"]
    assert sorted(found) == sorted(re.findall("[a-z]+", " ".join(names)))


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("Continent", [1, 2, 3, 7], True),
        ("storeID", [101, 205, 340], True),
        ("region", [0, 1], False),
        ("region", [1.5, 2, 3], False),
        ("age_group", [1, 2, 3], False),
        ("pupils per district", [1, 2, 3], False),
        ("rating", [1, 2, 3, 4, 5], False),
    ],
)
def test_codes_need_a_name_and_whole_numbers(name, values, expected):
    assert looks_like_codes(name, np.append(np.tile(values, 10), np.nan)) == expected
