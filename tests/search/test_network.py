import io

import networkx
import numpy as np
import polars as pl
import pytest
import search_cases as cases
from matplotlib.figure import Figure
from score_searches import link_scores

import gsquared as gs

pytestmark = pytest.mark.filterwarnings("ignore::gsquared.TableWarning")


def links(table, **options):
    return {
        "".join(sorted(pair)) for pair in gs.network(table, n_jobs=1, **options).select("x", "y").iter_rows()
    }


def chain(rng, n=600):
    a, e, f, g, alone = rng.normal(size=(5, n))
    b = -a + 0.6 * e
    c = np.abs(b) + 0.3 * f
    return {"a": a, "b": b, "c": c, "d": c + 0.5 * g, "e": alone}


def test_a_chain_keeps_only_its_own_links_with_their_shapes(rng):
    found = gs.network(chain(rng))
    assert found.columns == ["x", "y", "statistic", "pvalue", "qvalue", "shape", "given"]
    shapes = {"".join(sorted((x, y))): shape for x, y, shape in found.select("x", "y", "shape").iter_rows()}
    assert shapes == {"ab": "decreasing", "bc": "U or hump", "cd": "increasing"}
    assert found["statistic"].is_sorted(descending=True)


def test_causes_of_one_effect_are_not_linked_even_if_they_share_a_cause(rng):
    a, e, f, g = rng.normal(size=(4, 1500))
    b, c = a + e, a + f
    assert links({"a": a, "b": b, "c": c, "d": b + c + g}) == {"ab", "ac", "bd", "cd"}


@pytest.mark.parametrize("noise", [0, 0.1])
def test_near_duplicates_both_keep_their_links(rng, noise):
    a, e, f = rng.normal(size=(3, 300))
    table = {"a": a, "b": 2 * a + noise * e, "c": a + 1.5 * f}
    assert links(table) == {"ab", "ac", "bc"} and gs.network(table)["shape"][0] == "near-duplicate"


def test_two_columns_that_are_merely_alike_do_not_hide_each_other(rng):
    for _ in range(10):
        z, e, f, g = rng.normal(size=(4, 150))
        assert links({"a": z + 0.25 * e, "b": z + 0.25 * f, "c": z + 1.5 * g}) & {"ac", "bc"}


def test_a_category_and_a_column_with_gaps_explain_links_away(rng):
    level, (e, f, g, h) = rng.integers(20, size=1000), rng.normal(size=(4, 1000))
    effect = rng.normal(size=20)[level]
    assert links({"a": effect + e, "b": effect + f, "k": [f"k{each}" for each in level]}) == {"ak", "bk"}
    assert links({"a": e + g / 2, "b": e + h / 2, "z": np.where(f > 0.6, np.nan, e)}) == {"az", "bz"}


def test_covariates_are_taken_out(rng):
    z, a, e, f = rng.normal(size=(4, 500))
    table = {"a": z**2 + a, "b": z**2 + a + e, "c": z**2 + f, "d": 3 * z, "z": z}
    with pytest.warns(gs.TableWarning, match="'d': determined by the covariates"):
        assert gs.network(table, given="z").select(
            pl.min_horizontal("x", "y"), pl.max_horizontal("x", "y").alias("y")
        ).rows() == [("a", "b")]


def test_walks_are_linked_only_through_their_steps(rng):
    steps = rng.normal(size=(6, 400))
    steps[1] += steps[0]
    steps[2] += steps[1]
    table = dict(zip("abcdef", steps.cumsum(axis=1), strict=True))
    assert links(table, alpha=0.01) == {"ab", "bc"} and len(links(table, independent_rows=True)) > 3


def test_what_a_few_features_miss_of_a_common_cause_is_no_link(rng):
    z, e, f = rng.normal(size=(3, 3000))
    wave = np.sin(4.5 * z)
    assert links({"a": z + 0.45 * wave + e, "b": z + 0.45 * wave + f, "z": z}) == {"az", "bz"}


def test_every_pair_can_be_ranked_and_the_filters_only_cut(rng):
    table, true = cases.random_graph(rng, 400, 12)
    every, default = gs.network(table, max_qvalue=1), gs.network(table)
    assert len({frozenset(pair) for pair in every.select("x", "y").iter_rows()}) == len(every) == 66
    assert every.head(len(default)).equals(default) and (every["qvalue"][len(default) :] > 0.05).all()
    assert gs.network(table, top=3).equals(default.head(3))
    assert gs.network(table, min_statistic=0.3).equals(default.filter(pl.col("statistic") >= 0.3))
    assert link_scores(table, true)[0] > 0.93


def test_noise_seldom_gives_a_link(rng):
    assert sum(bool(links(rng.normal(size=(100, 20)))) for _ in range(30)) <= 4


def test_threads_change_nothing(rng):
    table, stages = cases.random_graph(rng, 100, 150)[0], set()
    found = gs.network(table, max_qvalue=1, n_jobs=3, progress=lambda stage, done, total: stages.add(stage))
    assert found.equals(gs.network(table, max_qvalue=1, n_jobs=1)) and "Testing links" in stages


def test_graphml_holds_every_column_and_any_name_as_text(rng, tmp_path):
    names = ['<a href="x">&', "=b", "c\x01\uffff", "气温", "007"]
    table = dict(zip(names, chain(rng).values(), strict=True))
    assert gs.network(table, output=tmp_path / "links.graphml") is None
    graph, first = networkx.read_graphml(tmp_path / "links.graphml"), gs.network(table).row(0, named=True)
    assert list(graph) == [*names[:2], "c\\x01\\uffff", *names[3:]] and not graph.is_directed()
    assert graph.number_of_edges() == 3 and graph.nodes["007"]["name"] == "007"
    assert max(weight for *_, weight in graph.edges(data="weight")) == first["statistic"]
    assert graph.edges[names[:2]]["shape"] == "decreasing"


def test_the_plot_names_each_node_once_and_always_in_the_same_place(rng):
    found = gs.network({f"${name}$": values for name, values in chain(rng).items()})
    first, second = (gs.plots.network(found, ax=Figure().add_subplot()) for _ in range(2))
    assert sorted(text.get_text() for text in first.texts) == ["$a$", "$b$", "$c$", "$d$"]
    assert np.array_equal(first.lines[0].get_xydata(), second.lines[0].get_xydata())
    assert len(first.collections[0].get_segments()) == 3
    with pytest.raises(ValueError, match="result of network"):
        gs.plots.network([1, 2])


def test_the_command_agrees_with_python(rng, run_cli, tmp_path):
    pl.DataFrame(table := chain(rng)).rename({"a": "=a"}).write_csv(path := tmp_path / "chain.csv")
    piped = pl.read_csv(io.StringIO(run_cli("network", path).out))
    assert np.allclose(piped["statistic"], gs.network(table)["statistic"]) and "'=a" in [
        *piped["x"],
        *piped["y"],
    ]
    shown = run_cli(
        "network", path, "-o", tmp_path / "out.graphml", "--plot", tmp_path / "out.svg", terminal=True
    )
    assert "Direct links at q <= 0.05: 3" in shown.err and "decreasing" in shown.out
    assert len(networkx.read_graphml(tmp_path / "out.graphml")) == 5 and (tmp_path / "out.svg").exists()
    assert ".graphml" in run_cli("network", path, "-o", tmp_path / "out.gml").err


@pytest.mark.slow
def test_random_graphs_are_recovered(rng):
    precision, _, false, _ = np.mean([link_scores(*cases.random_graph(rng)) for _ in range(30)], axis=0)
    assert precision >= 0.98 and false <= 0.1
