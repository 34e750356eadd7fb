"""Several tables in one call, what is missing, and the options that say what counts."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gsquared as gs

pytestmark = pytest.mark.filterwarnings("ignore::gsquared.TableWarning")


@pytest.fixture
def samples(rng):
    gene, noise, other = rng.normal(size=(3, 120))
    ids, patient = [f"S{i}" for i in range(120)], [f"P{i // 3}" for i in range(120)]
    return pl.DataFrame(
        {"id": ids, "patient": patient, "gene": gene, "other": other, "weight": gene + noise / 4}
    )


def mixed(table):
    return table.sample(fraction=1, shuffle=True, seed=0)


@pytest.mark.parametrize("role", ["against", "metadata"])
def test_two_tables_are_joined_on_their_ids(role, samples, run_cli, tmp_path):
    first, second = samples["id", "gene", "other"], mixed(samples["id", "weight"][:100])
    options = {role: second} | ({"target": "weight"} if role == "metadata" else {})
    with pytest.warns(gs.TableWarning, match=r"^Matched 100 rows .* by 'id'. Left out .* 20 of the table"):
        best = gs.screen(first, **options).row(0, named=True)
    expected = gs.score(*samples["gene", "weight"][:100])
    assert (best["x"], best["n"], best["statistic"]) == ("gene", 100, pytest.approx(expected, abs=1e-5))
    assert gs.screen(first[:100], on="position", **options)["statistic"].max() < 0.2
    first.write_csv(tmp_path / "a.csv"), second.write_csv(tmp_path / "b.csv")
    flags = [f"--{role}", tmp_path / "b.csv", *(["--target", "weight"] if role == "metadata" else [])]
    assert (
        f"gene,weight,100,{expected:.6f}"[:-2]
        in run_cli("screen", tmp_path / "a.csv", *flags, "--on", "id").out
    )


def test_metadata_may_have_a_row_for_each_subject(samples, rng):
    people = pl.DataFrame(
        {"patient": [f"P{i}" for i in range(40)], "age": rng.normal(size=40), "arm": [1, 2] * 20}
    )
    joined = samples.join(people, on="patient")
    found = gs.screen(samples, metadata=mixed(people), given="age", strata="arm", types={"arm": "category"})
    expected = gs.screen(joined, given="age", strata="arm", exclude="patient")
    assert found["x", "y"].equals(expected["x", "y"])
    assert found["statistic"].to_list() == pytest.approx(expected["statistic"].to_list())


def test_pandas_inputs_match_by_their_labels(samples):
    frame = samples.to_pandas().set_index("id")
    shuffled, expected = frame.sample(frac=1, random_state=0), gs.score(frame["gene"], frame["weight"])
    found = (
        gs.score(frame["gene"], shuffled["weight"]),
        gs.g2(frame["gene"], shuffled["weight"]).statistic,
        gs.screen(frame[["gene", "other"]], shuffled["weight"])["statistic"][0],
    )
    assert found == pytest.approx((expected,) * 3, abs=1e-5)
    left = [gs.score(frame["gene"], frame["weight"], given=each["other"]) for each in (frame, shuffled)]
    assert left[0] == left[1]


def test_numbers_in_another_order_must_be_explained(samples):
    x, y = pd.Series(samples["gene"]), pd.Series(samples["weight"]).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=r"on='index'.*on='position'"):
        gs.independence_test(x, y)
    assert gs.score(x, y, on="index") > 0.9 and gs.score(x, y, on="position") < 0.1


def test_the_time_and_subject_are_seen_when_they_are_not_screened(rng, run_cli, tmp_path):
    who = rng.permutation(300) // 6
    table = pl.DataFrame(
        {"patient": who, **{name: rng.normal(size=50)[who] + rng.normal(size=300) / 3 for name in "ab"}}
    )
    for roles in {}, {"subject": "patient"}:
        with pytest.warns(gs.TableWarning, match="50 subjects"):
            assert len(gs.screen(table, columns=["a", "b"], **roles)) == 1
    table.write_csv(path := tmp_path / "table.csv")
    assert "50 subjects" in run_cli("test", path, "-x", "a", "-y", "b").out


def test_codes_are_missing_unless_kept(rng):
    x, y = rng.normal(20, 3, (2, 200))
    x[:30] = y[:30] = -999
    for keep, rows in (False, 170), (True, 200):
        assert gs.screen({"x": x, "y": y}, keep_codes=keep)["n"][0] == rows
        assert gs.independence_test(x, y, keep_codes=keep).n == gs.g2(x, y, keep_codes=keep).n == rows


@pytest.mark.parametrize("target", ["churned", None])
def test_a_column_filled_in_for_one_class_is_pointed_out(target, rng):
    churned = rng.random(200) < 0.3
    table = {"churned": np.where(churned, "Yes", "No"), "age": rng.normal(size=200)}
    table |= {"refund": np.where(churned, rng.random(200), np.nan), "left": np.where(churned, 1, np.nan)}
    with pytest.warns(
        gs.TableWarning, match=r"'refund', 'left' are filled in only where 'churned' is Yes.*missingness=True"
    ):
        gs.screen(table, target)
    frame = gs.screen(table, target, missingness=True)
    pairs = {frozenset(pair): score for *pair, score in frame["x", "y", "statistic"].rows()}
    assert [
        pairs[frozenset(["churned", f"{name} is missing"])] for name in ("refund", "left")
    ] == pytest.approx([1, 1])
    assert frozenset(["refund", "refund is missing"]) not in pairs


def test_alpha_sets_the_level_of_a_discovery(rng):
    table = rng.normal(size=(100, 30)) + 0.8 * rng.normal(size=(100, 1))
    for alpha in 0.001, 0.2:
        frame = gs.screen(table, alpha=alpha)
        related = frame["qvalue"] <= alpha
        assert (frame["shape"] != "none").equals(related) and related[: related.sum()].all() and related.any()


def test_thin_evidence_is_marked(rng):
    x = rng.normal(size=300)
    table = {
        "x": x,
        "rare": np.maximum(x - np.sort(x)[-5], 0),
        "short": np.where(np.arange(300) < 6, x, np.nan),
        "full": x**2,
    }
    notes = dict(gs.screen(table, "x")["x", "note"].rows())
    assert (
        notes["full"] is None and notes["rare"] == notes["short"] == "thin evidence: it rests on a few rows"
    )


def test_a_target_shows_both_directions_and_names_its_class(rng, run_cli, tmp_path):
    x = rng.normal(size=600)
    table = pl.DataFrame(
        {"x": x, "square": x**2 + rng.normal(size=600) / 4, "high": np.where(x > 0.5, "Yes", "No")}
    )
    pair = gs.screen(table, "square").filter(x="x").row(0, named=True)
    assert (
        pair["x_explains_y"] == pytest.approx(pair["statistic"], abs=1e-5)
        and pair["y_explains_x"] < pair["x_explains_y"]
    )
    assert gs.screen(table, "high").select("x", "shape", "classes").row(0) == ("x", "increasing", "high=Yes")
    table.write_csv(path := tmp_path / "table.csv")
    assert (
        f"{pair['y_explains_x']:.6f}"[:-2]
        in run_cli("screen", path, "--target", "square", "--direction", "x|y").out
    )


def test_the_mean_alone_is_never_permuted(rng):
    with pytest.raises(ValueError, match=r"no test of the mean alone. Leave out n_resamples"):
        gs.independence_test(*rng.normal(size=(2, 50)), part="mean", n_resamples=99)


def test_a_note_may_offer_a_dict(rng):
    counts = np.append(rng.poisson(3, 99), 999)
    with pytest.warns(gs.TableWarning, match="999"):
        assert len(gs.screen({"counts": counts, "x": rng.normal(size=100)})) == 1
