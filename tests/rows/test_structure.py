"""What the rows are taken to be, and that tests then hold their level and keep what is real."""

import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from structured_cases import EFFECTS, MEMORIES, NULL_SERIES, autoregression, related_series, walk

import gsquared as gs


def screened(table, **options):
    """The frame, and what was said."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", gs.TableWarning)
        frame = gs.screen(table, **options)
    return frame, "\n".join(str(each.message) for each in caught)


def among(frame, prefix="v"):
    return frame.filter(pl.col("x").str.starts_with(prefix), pl.col("y").str.starts_with(prefix))


def shuffled(table):
    return table.sample(fraction=1, shuffle=True, seed=1)


def days(n):
    return np.datetime64("2020-01-01") + np.arange(n)


def walks(rng, n=200, count=12):
    return {f"v{i}": walk(rng, n) for i in range(count)}


def panel(rng, subjects, times, count=12):
    def column():
        own = [autoregression(rng, times, 0.7) + 2 * rng.normal() for _ in range(subjects)]
        return (np.array(own) + np.linspace(0, 3, times)).ravel()

    who, when = np.divmod(np.arange(subjects * times), times)
    return pl.DataFrame(
        {"place": [f"p{i}" for i in who], "year": 1990 + when, **{f"v{i}": column() for i in range(count)}}
    )


@pytest.mark.parametrize("kind", NULL_SERIES)
def test_unrelated_series_are_not_related(kind, rng):
    frame, _ = screened(np.array([NULL_SERIES[kind](rng, 200) for _ in range(24)]).T, n_resamples=199)
    assert (frame["pvalue"] <= 0.05).mean() < 0.1


@pytest.mark.parametrize("measure", gs.measure_names())
def test_every_measure_allows_for_a_series(measure, rng):
    frame, said = screened(walks(rng, 60, 6), measure=measure, n_resamples=99)
    assert (frame["pvalue"] >= frame["plain_pvalue"]).all() and "series" in said
    assert (frame["pvalue"] <= 0.05).sum() <= 3 < (frame["plain_pvalue"] <= 0.05).sum()


def test_related_series_are_found(rng):
    cases = [
        related_series(rng, memory, effect) for memory in MEMORIES for effect in EFFECTS for _ in range(15)
    ]
    assert np.mean([gs.independence_test(x, y).pvalue <= 0.05 for x, y in cases]) > 0.79


def test_series_that_only_rise_are_compared_by_their_steps(rng):
    common, first, second, other = 0.02 + 0.005 * rng.normal(size=(4, 150))
    x, y, unrelated = np.exp(np.cumsum([common + first, common + second, 2 * other], axis=1))
    assert gs.independence_test(x, y).pvalue < 1e-4 and gs.independence_test(x, unrelated).pvalue > 0.01


def test_the_examples_weather_stays_related():
    frame, said = screened(gs.example())
    assert (frame["qvalue"] <= 0.05).all() and "series in order of 'date'" in said


def test_the_summary_counts_what_independence_would_add(rng):
    table = walks(rng)
    (frame, said), (plain, unsaid) = screened(table), screened(table, independent_rows=True)
    more = (plain["qvalue"] <= 0.05).sum() - (frame["qvalue"] <= 0.05).sum()
    assert f"{more} more pairs would be related: independent_rows=True" in said and more > 50 and not unsaid
    assert frame.sort("x", "y")["plain_pvalue"].equals(plain.sort("x", "y")["pvalue"])
    assert "plain_pvalue" not in plain.columns


@pytest.mark.parametrize(
    "clock",
    [
        {"when": days(240)},
        {"when": np.busday_offset("2020-01-01", np.arange(240))},
        {"Year": 1800 + np.arange(240)},
        {"year": 2000 + np.arange(240) // 12, "month": np.arange(240) % 12 + 1},
        {"date": days(10).repeat(24), "hour": np.arange(240) % 24},
    ],
    ids=lambda clock: "+".join(clock),
)
def test_a_series_with_a_clock_gives_one_result_in_any_order(clock, rng):
    table = pl.DataFrame(clock | walks(rng, 240, 5) | {"state": np.where(walk(rng, 240) > 0, "up", "down")})
    table = table.with_columns(pl.when(pl.Series(rng.random(240) < 0.8)).then("v0"))
    (ordered, said), (mixed, _) = screened(table), screened(shuffled(table))
    assert_frame_equal(ordered, mixed)
    assert f"series in order of {' and '.join(map(repr, clock))}" in said


@pytest.mark.parametrize("name", ["hour", "h"])
def test_the_hour_of_the_day_stays_related_to_what_follows_it(name, rng):
    hour = np.arange(720) % 24
    table = {
        name: hour,
        "load": np.sin(hour / 24 * 2 * np.pi) + autoregression(rng, 720, 0.8),
        **walks(rng, 720, 2),
    }
    assert screened(table)[0].filter(x=name, y="load")["pvalue"][0] < 1e-20


@pytest.mark.parametrize("key", ["v0", "grade", "kind", ["kind", "v0"]], ids=str)
def test_a_sorted_table_is_not_a_series(key, rng):
    common = rng.normal(size=400)
    table = pl.DataFrame({f"v{i}": common * (i < 4) + rng.normal(size=400) for i in range(8)})
    table = table.with_columns(grade=common.round(), kind=pl.Series(np.where(common > 0.3, "a", "b")))
    (plain, _), (frame, said) = screened(table), screened(table.sort(key))
    assert not said and frame.sort("x", "y")["qvalue"].to_list() == pytest.approx(
        plain.sort("x", "y")["qvalue"]
    )


def test_a_table_of_counts_written_out_is_not_a_series():
    x, y = np.repeat([[0, 1, 0, 1], [0, 0, 1, 1]], [60, 20, 25, 70], axis=1)
    result = gs.independence_test(x, y)
    assert result.rows == "independent" and result.pvalue < 1e-4


def test_birthdays_are_no_time(rng):
    born = days(3000)[rng.integers(3000, size=300)]
    assert not screened({"born": born, "joined": born + 9000, "v": rng.normal(size=300)})[1]


@pytest.mark.parametrize(("subjects", "times"), [(60, 5), (10, 20), (3, 120)])
def test_a_panel_is_found_in_any_order_and_holds_its_level(subjects, times, rng):
    table = panel(rng, subjects, times, 16).with_columns(v0=pl.col("v0") + pl.col("v1"))
    (frame, said), (mixed, _) = screened(table), screened(shuffled(table))
    assert f"a panel of {subjects} subjects ('place') over 'year'" in said
    assert_frame_equal(frame, mixed)
    assert_frame_equal(frame, screened(table, time="year", subject="place")[0])
    pairs = among(frame)
    assert (pairs["pvalue"] <= 0.05).mean() < 0.1 and (pairs["plain_pvalue"] <= 0.05).mean() > 0.7
    assert (
        pairs.filter(x="v0", y="v1")["pvalue"][0] < 0.005
        and frame.filter(x="year", y="v2")["pvalue"][0] < 0.01
    )


def test_what_all_subjects_share_is_tested_over_time(rng):
    table, (index, other) = panel(rng, 20, 60, 1), np.tile([walk(rng, 60), walk(rng, 60)], 20)
    frame, _ = screened(table.with_columns(v0=pl.col("v0") + 3 * index, v1=index, v2=other))
    assert frame.filter(x="v0", y="v1")["pvalue"][0] < 1e-4 < 0.01 < frame.filter(x="v0", y="v2")["pvalue"][0]


@pytest.mark.parametrize("name", ["patient", "SubjectID", "site_id", "sub"])
def test_subjects_are_found_by_name(name, rng):
    who = rng.integers(50, size=400)
    columns = {f"v{i}": rng.normal(size=50)[who] + rng.normal(size=400) / 2 for i in range(12)}
    arm = rng.integers(3, size=50)[who]
    frame, said = screened(
        {name: who, "varm": np.array(["a", "b", "c"])[arm], **columns, "w": columns["v0"] + 2 * arm}
    )
    assert "repeated measurements of 50 subjects" in said and (among(frame)["pvalue"] <= 0.05).mean() < 0.1
    assert frame.filter(x="varm", y="w")["pvalue"][0] < 1e-3


def test_rows_that_share_a_date_are_a_group(rng):
    day = rng.integers(80, size=480)
    table = {
        "date": days(80)[day],
        **{name: v[day] + rng.normal(size=480) / 2 for name, v in walks(rng, 80).items()},
    }
    frame, said = screened(table)
    assert "groups that share a time" in said and (among(frame)["pvalue"] <= 0.05).mean() < 0.1


def test_groups_that_no_column_names_are_found_from_the_ties(rng):
    who = rng.integers(40, size=400)
    tests = [
        gs.independence_test(rng.normal(size=40)[who], rng.normal(size=40)[who] + rng.normal(size=400))
        for _ in range(30)
    ]
    assert (
        sum(test.pvalue <= 0.05 for test in tests) <= 4
        and sum(test.plain_pvalue <= 0.05 for test in tests) > 25
    )
    assert tests[0].rows == "groups that share a value" and tests[0].chance_level > 0.05


@pytest.mark.parametrize("copies", [2, 10])
def test_copied_rows_count_once(copies, rng):
    distinct = rng.normal(size=(60, 4))
    distinct[0, 0] = np.nan
    table = rng.permutation(distinct.repeat(copies, axis=0))
    frame, said = screened(table)
    assert_frame_equal(frame, gs.screen(distinct), abs_tol=1e-5)
    assert f"60 of the {60 * copies} are distinct" in said
    once, repeated = (gs.independence_test(*each.T[:2]) for each in (distinct, table))
    assert (repeated.statistic, repeated.pvalue, repeated.n) == pytest.approx(
        (once.statistic, once.pvalue, 59)
    )
    assert repeated.rows == "copies, counted once"
    with pytest.warns(gs.TableWarning, match="copied rows"):
        assert gs.score(*table.T[:2]) == pytest.approx(once.statistic)
    assert gs.independence_test(*table.T[:2], independent_rows=True).n == 59 * copies


def test_one_pairs_copies_count_once_in_a_table_without_any(rng):
    table = rng.normal(size=(300, 4))
    table[:, :2] = rng.normal(size=(60, 2))[rng.permutation(300) // 5]
    pair = gs.screen(table).filter(x="0", y="1").row(0, named=True)
    assert (pair["n"], pair["note"]) == (60, "copied rows count once")


def test_rounding_zeros_conversions_and_scales_are_not_copies(rng):
    x, noise = rng.normal(size=(2, 2000))
    columns = [10 * x, 10 * (x + 0.1 * noise), 8 * x**2, 20 * np.maximum(x, 0), 20 * (x > 0) * np.abs(noise)]
    scales = (x[:, None] + rng.normal(size=(2000, 5))).round().clip(-2, 2)
    for table in np.round([*columns, (10 * x).round() * 1.8 + 32]).T, scales:
        frame, said = screened(table, n_resamples=19)
        assert (frame["n"] == 2000).all() and frame["note"].is_null().all() and not said


def test_independent_rows_keep_their_pvalues(rng):
    assert gs.screen(table := rng.normal(size=(100, 300))).equals(gs.screen(table, independent_rows=True))
    tests = [gs.independence_test(*rng.normal(size=(2, 60))) for _ in range(500)]
    assert sum(test.pvalue != test.plain_pvalue for test in tests) <= 2


def test_sets_blocks_and_threads_combine_with_a_series(rng, monkeypatch):
    table, groups = walks(rng), {f"g{i}": [f"v{2 * i}", f"v{2 * i + 1}"] for i in range(6)}
    table["v0"] = table["v0"] + table["v2"]
    frame, _ = screened(table, groups=groups)
    assert frame.filter(pl.col("qvalue") <= 0.05).select("x", "y").rows() == [("g0", "g1")]
    blocked, _ = screened(table, block_size=20, n_jobs=2)
    assert (blocked["qvalue"] <= 0.05).sum() <= 1
    monkeypatch.setattr("gsquared.inference.adjusting._MOST_BYTES_HELD", 0)
    assert blocked.equals(screened(table, block_size=20, n_jobs=1)[0])


def test_the_chance_level_and_the_interval_allow_for_memory(rng):
    x, y = autoregression(rng, 400, 0.95), autoregression(rng, 400, 0.95)
    found, plain = (gs.independence_test(x, x + y, independent_rows=said) for said in (False, True))
    assert found.chance_level > 3 * plain.chance_level
    assert np.ptp(found.confidence_interval()) > 1.5 * np.ptp(plain.confidence_interval())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "place"}, "holds labels"),
        ({"time": "year", "independent_rows": True}, "contradicts"),
        ({"lags": 30}, "at most half"),
        ({"lags": -1}, "lags must be"),
        ({"subject": np.full(200, np.nan)}, "subject is missing in every row"),
        ({"time": np.arange(9)}, "200 rows and time has 9"),
    ],
)
def test_mistakes_name_the_remedy(options, message, rng):
    with pytest.raises(ValueError, match=message):
        gs.screen(panel(rng, 10, 20, 2), **options)


def test_irregular_visits_keep_their_power_and_their_level(rng):
    patient = np.arange(200).repeat(6)
    day = rng.integers(30, 200, size=(200, 6)).cumsum(axis=1).ravel()
    own = rng.normal(size=(12, 1200))
    own[1] += 0.2 * own[0]
    columns = own + rng.normal(size=(12, 200))[:, patient] + day / 300
    with pytest.warns(gs.TableWarning, match="a panel of 200 subjects"):
        found = gs.screen(dict(zip("abcdefghijkl", columns, strict=True)), subject=patient, time=day)
    assert found.filter(pl.col("pvalue") < 1e-4).select("x", "y").rows() == [("a", "b")]


def test_numbered_subjects_are_groups_and_no_curve(rng):
    patient = np.arange(30).repeat(8)
    levels = 2 * rng.normal(size=(2, 30))[:, patient] + rng.normal(size=(2, 240))
    with pytest.warns(gs.TableWarning, match="30 subjects"):
        found = gs.screen({"patient": patient, "dose": levels[0], "weight": levels[1]})
    assert found.filter(x="patient")["shape"].to_list() == ["by group"] * 2
