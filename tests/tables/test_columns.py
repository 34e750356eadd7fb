"""Arrays and frames from every library become the same typed columns."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from gsquared.io.reading import as_table
from gsquared.tables import limits, skipping
from gsquared.tables.columns import as_variable
from gsquared.tables.names import locate, printable

NAN = np.nan
DAYS = [dt.date(1970, 1, 2), None, dt.date(1970, 1, 4)]
MOMENTS = [dt.datetime(1970, 1, 2, tzinfo=dt.UTC), None, dt.datetime(1970, 1, 4, tzinfo=dt.UTC)]
SPANS = [dt.timedelta(1), None, dt.timedelta(3)]
LEVELS = ["low", "unused", "high"]
ORDERED = pd.Categorical(["high", None, "low"], LEVELS, ordered=True)
HOLDERS = [list, pd.Series, pl.Series, pa.array, lambda items: pd.Series(items).convert_dtypes()]


@pytest.mark.parametrize(
    "holder", [*HOLDERS, lambda items: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(items)))]
)
@pytest.mark.parametrize(
    ("items", "kind", "values"),
    [
        ([1, None, 3], "number", [1, NAN, 3]),
        ([1.5, None, np.inf], "number", [1.5, NAN, np.inf]),
        ([Decimal("1.5"), None, Decimal("2.5")], "number", [1.5, NAN, 2.5]),
        ([None, None, None], "number", [NAN, NAN, NAN]),
        ([True, None, False], "boolean", [1, NAN, 0]),
        (["b", None, "a"], "category", [1, NAN, 0]),
        (["1.5", "?", "2.5"], "number", [1.5, NAN, 2.5]),
        (["1970-01-02", None, "1970-01-04"], "date", [86400, NAN, 259200]),
        (DAYS, "date", [86400, NAN, 259200]),
        (MOMENTS, "date", [86400, NAN, 259200]),
        (SPANS, "duration", [86400, NAN, 259200]),
        ([dt.time(1), None, dt.time(0, 0, 1, 500000)], "time", [3600, NAN, 1.5]),
    ],
)
def test_every_kind_from_every_library(holder, items, kind, values):
    with np.errstate(invalid="ignore"):
        table = as_variable(holder(items), "x")
    assert table.columns[0].kind == kind
    assert_array_equal(table.values, [values])


@pytest.mark.parametrize(
    "data",
    [
        ORDERED,
        pd.Series(ORDERED),
        pa.array(ORDERED),
        pa.chunked_array([pa.array(ORDERED)]),
        pl.Series(["high", None, "low"], dtype=pl.Enum(LEVELS)),
    ],
)
def test_ordered_categories_keep_their_order_and_lose_unused_levels(data):
    table = as_variable(data, "x")
    assert (table.columns[0].kind, table.columns[0].labels) == ("ordered", ("low", "high"))
    assert_array_equal(table.values, [[1, NAN, 0]])


@pytest.mark.parametrize(
    "dtype", ["int8", "uint64", "int64", "bool", "float16", "float32", "float64", ">f8", "O"]
)
def test_arrays_are_copied_whatever_their_layout(dtype):
    given = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], dtype)
    given.flags.writeable = False
    for data, expected in (given[::-1, 0], [[0, 1, 1, 0]]), (given, [[0, 1, 1, 0], [1, 1, 0, 0]]):
        values = as_variable(data, "x").values
        assert_array_equal(values, expected)
        assert values.dtype == np.float64
        assert values.flags.c_contiguous and values.flags.writeable and not np.shares_memory(values, given)


def test_masked_values_are_missing():
    masked = np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]])
    assert_array_equal(as_variable(masked, "x").values, [[1, 3], [NAN, 4]])
    assert_array_equal(as_variable(masked[0], "x").values, [[1, NAN]])


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_huge_integers_and_nanoseconds_stay_distinct(frame):
    steps = np.array([0, 2, 1, 7])
    moments = np.datetime64("2024-01-01", "ns") + steps
    table = as_table(frame({"big": 2**62 + steps, "when": moments, "small": steps / 2}))
    assert [column.offset for column in table.columns] == [2**62, 1704067200, 0]
    assert_array_equal(table.values, [steps, steps / 1e9, steps / 2])


def test_names():
    assert as_variable(pd.Series([1, 2], name="mass"), "x").names == ["mass"]
    assert as_variable(pl.Series([1, 2]), "x").names == ["x"]
    assert as_variable(np.eye(2), "x").names == ["x[0]", "x[1]"]
    assert as_table(np.eye(2)).names == ["0", "1"]
    assert as_table(pd.DataFrame(np.eye(3), columns=["a", "a", 5])).names == ["a", "a_2", "5"]


def test_numbers_made_text_are_labels():
    assert as_variable(["1", "2", "10", "1"], "x").columns[0].kind == "category"


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ([1, 10**400], ValueError, "beyond 1.8e308"),
        ([0.5, None, -(10**400)], ValueError, "beyond 1.8e308"),
        ([10**400, 10**400 + 1], ValueError, "beyond 1.8e308"),
        (3.0, TypeError, "not float"),
        ("mass", TypeError, "not str"),
        ({1, 2}, TypeError, "not set"),
        ([1j, 2], TypeError, "complex"),
        ([[1, 2], [3]], ValueError, "differ in length"),
        (np.zeros((2, 2, 2)), ValueError, "shape"),
        (np.zeros((2, 0)), ValueError, "no columns"),
        (pl.DataFrame({"a": [[1], [2]]}), TypeError, "several values"),
        ({"a": [1, 2], "b": [1]}, ValueError, "same length"),
    ],
)
def test_unusable_input_is_named(data, error, message):
    with pytest.raises(error, match=message):
        as_variable(data, "x")


def test_arrays_and_lists_need_no_frame_library():
    code = (
        "import sys; import gsquared.cli.file_options, gsquared.cli.option_groups;"
        "assert 'numpy' not in sys.modules;"
        "from gsquared.io.reading import as_table; from gsquared.tables.columns import as_variable;"
        "as_variable(['a', None], 'x'); as_table([[1, 2], [3, 5]]);"
        "assert not {'polars', 'pandas', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def survey():
    rng, i = np.random.default_rng(0), np.arange(500)
    return pl.DataFrame(
        {
            "row": i,
            "PatientID": 1000 + 3 * i,
            "name": [f"p{k}" for k in i],
            "flat": [0.1] * 500,
            "void": [None] * 500,
        }
        | {"nested": [[1]] * 500, "x": i, "day number": i + 1, "year": 1500 + i, "dose": 5 * i}
        | {"mass [kg]": rng.normal(size=500), "site": rng.choice(["a", "b", "c"], 500), "arm": i % 3}
    )


def test_identifiers_are_skipped_and_measurements_kept_in_any_row_order(survey):
    table = as_table(survey)
    assert table.names == ["x", "day number", "year", "dose", "mass [kg]", "site", "arm"]
    assert {name: reason.split(":")[0] for name, reason in table.skipped} == {
        "row": "row counter",
        "PatientID": "identifier",
        "name": "identifier",
        "flat": "constant",
        "void": "no values",
        "nested": "holds several values in a cell",
    }
    order = np.random.default_rng(1).permutation(500)
    shuffled = as_table(survey[order])
    assert (shuffled.columns, shuffled.skipped) == (table.columns, table.skipped)
    assert_array_equal(shuffled.values, table.values[:, order])


def test_choosing_columns(survey):
    assert as_table(survey, columns=["row", "mass [*"], keep=["name"]).names == ["row", "name", "mass [kg]"]
    assert as_table(survey, columns="*a*", exclude=["d*", "arm"]).names == ["year", "mass [kg]"]
    assert as_table(np.eye(3), columns=[0, 2]).names == ["0", "2"]
    for option in "keep", "columns", "exclude":
        with pytest.raises(ValueError, match="Did you mean 'dose'"):
            as_table(survey, **{option: ["does"]})
    with pytest.raises(TypeError, match="nested"):
        as_table(survey, keep=["nested"])


def test_retyping():
    data = {
        "arm": [5, 2, 5],
        "size": ["big", "small", "mid"],
        "v": ["1", "2", "x"],
        "on": [20240102, 19700102, None],
    }
    table = as_table(
        data, types={"arm": "category", "size": ["small", "mid", "big"], "v": "number", "on": "date"}
    )
    assert [column.kind for column in table.columns] == ["category", "ordered", "number", "date"]
    assert_array_equal(table.values, [[1, 0, 1], [2, 0, 1], [1, 2, NAN], [1704153600, 86400, NAN]])
    for types, message in [
        ({"size": "number"}, "Cannot read 'size'"),
        ({"size": "ordered"}, "no order"),
        ({"size": ["big"]}, "lacks"),
        ({"arm": "boolean"}, "other than 0 and 1"),
        ({"arm": "catgory"}, "Did you mean 'category'"),
    ]:
        with pytest.raises(ValueError, match=message):
            as_table(data, types=types)


def test_labels_that_differ_only_in_case_are_noted():
    (note,) = as_table({"site": ["Oslo", "oslo", "Rome", "Rome"]}).notes
    assert "'Oslo', 'oslo'" in str(note)


def test_too_large_a_table_is_refused_before_it_is_copied(monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 10**9)
    with pytest.raises(ValueError, match=r"about 80\.0 GB"):
        as_table(np.broadcast_to(0.0, (10**7, 1000)))


def test_too_many_levels(monkeypatch):
    monkeypatch.setattr(skipping, "MAX_LEVELS", 2)
    data = {"label": list("abcabc")}
    assert as_table(data).skipped == (("label", "3 levels, and the limit is 2"),)
    with pytest.raises(ValueError, match="3 levels"):
        as_table(data, keep=["label"])


def test_locate():
    assert [locate(name, ["a", "0", "b"]) for name in ("b", 0, 2)] == [2, 1, 2]
    with pytest.raises(ValueError, match="Did you mean 'Mass'"):
        locate("mass", ["Mass", "mast"])
    with pytest.raises(ValueError, match="no column 5"):
        locate(5, ["a"])


def test_printable():
    assert printable("[b]é\x1b[0m\n\u202e") == "[b]é\\x1b[0m\\n\\u202e"


def test_names_that_seldom_recur_are_identifiers_but_pairs_are_levels():
    rows = np.arange(200)
    labels = {"model": rows % 150, "twins": rows // 2}
    table = as_table({name: [f"x{code}" for code in codes] for name, codes in labels.items()})
    assert table.names == ["twins"] and table.skipped[0][1].startswith("identifier: 150 different labels")
