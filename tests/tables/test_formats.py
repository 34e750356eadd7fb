"""Workbooks, Parquet, Arrow and the files of statistical packages keep their meaning."""

import bz2
import datetime as dt
import io
import pickle
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from gsquared.io import columnar
from gsquared.io.reading import as_table, load_table

NAN = np.nan


def workbook(fill, **options):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, options) as book:
        sheet = book.add_worksheet("Data")
        sheet.write_row(0, 0, ["k", "v"])
        sheet.write_column(1, 0, [5, 3, 8, 1])
        fill(sheet, lambda shown: book.add_format({"num_format": shown}), book)
    return data.getvalue()


def test_a_merged_label_fills_its_rows(read):
    def fill(sheet, *_):
        sheet.merge_range("B2:B3", "north")
        sheet.merge_range("B4:B5", "south")

    assert read(workbook(fill))["v"] == ["north", "north", "south", "south"]


@pytest.mark.parametrize(("stored", "typed"), [([0.1, 0.35, 0.8], 0.22), ([10, 35, 80], 22)])
def test_a_typed_per_cent_is_on_the_scale_of_its_column(read, stored, typed):
    book = workbook(lambda sheet, shown, _: sheet.write_column(1, 1, [*stored, "22%"], shown("0%")))
    assert read(book)["v"] == [*stored, typed]


@pytest.mark.parametrize("date_1904", [False, True])
def test_hours_run_past_midnight(read, date_1904):
    book = workbook(
        lambda sheet, shown, _: sheet.write_column(1, 1, [0.75, 1, 1.125, 2.5], shown("h:mm")),
        date_1904=date_1904,
    )
    assert read(book)["v"] == [dt.timedelta(hours=hours) for hours in (18, 24, 27, 60)]


def test_backslashes_in_a_workbook(read):
    plain, rezipped = workbook(lambda sheet, *_: sheet.write_column(1, 1, [2, 7, 1, 9])), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(plain)) as old, zipfile.ZipFile(rezipped, "w") as new:
        for name in old.namelist():
            new.writestr(name.replace("/", "\\"), old.read(name))
    assert read(rezipped.getvalue()) == read(plain)


def test_a_stray_cell_is_refused_before_it_fills_the_memory(read):
    with pytest.raises(ValueError, match="reaches to CQ1048576"):
        read(workbook(lambda sheet, *_: sheet.write("CQ1048576", "x")))
    formatted = workbook(lambda sheet, shown, _: sheet.write_blank("CQ1048576", None, shown("0")))
    elsewhere = workbook(lambda sheet, _, book: book.add_worksheet().write_column("CQ1048575", [1, 2]))
    assert read(formatted)["k"] == read(elsewhere, sheet="Data")["k"] == [5, 3, 8, 1]
    with pytest.warns(UserWarning, match="'x'"):
        assert list(read(workbook(lambda sheet, *_: sheet.write("Z90", "x")))) == ["k", "v"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le"), "password"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), r"\.h5ad"),
        (b"%%MatrixMarket matrix coordinate integer general\n3 3 1\n1 1 5\n", r"\.mtx"),
        (bz2.compress(b"RDX3\nX\n\0\0\0\3", 1), "R data"),
        (pickle.dumps([1, 2]), "pickle"),
        (b"SQLite format 3\0", "database"),
        (b"%PDF-1.7\n", "PDF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(read, content, name):
    with pytest.raises(ValueError, match=name):
        read(content)


@pytest.mark.parametrize("write", [pa.parquet.write_table, pa.feather.write_feather, None])
def test_arrow_types_that_polars_lacks(tmp_path, write):
    source = pa.Table.from_pandas(
        pd.DataFrame({"arm": pd.Categorical([5, 2, 5]), "bin": pd.interval_range(8, 11)[::-1]})
    )
    source = source.append_column("when", pa.array([0, 60, 30], pa.timestamp("s", "+05:30")))
    source = source.append_column("price", pa.array(map(Decimal, ["1.5", "0.25", "3"]), pa.decimal256(50, 2)))
    if write is None:
        source = source.append_column(
            "cut", pa.Table.from_pandas(pd.DataFrame({"c": pd.cut([11, 1, 5], 3)}))["c"]
        )
    if write:
        write(source, source := tmp_path / "table")
    table = as_table(source)
    assert [column.kind for column in table.columns[:4]] == ["category", "ordered", "date", "number"]
    assert_array_equal(
        table.values, [[1, 0, 1], [2, 1, 0], [0, 60, 30], [1.5, 0.25, 3], [2, 0, 1]][: len(table.names)]
    )


def test_intervals_from_cut_in_an_arrow_file(tmp_path):
    pd.DataFrame({"bin": pd.cut([11, 1, 5], 3)}).to_feather(path := tmp_path / "table")
    table = load_table(path)
    assert (table.columns[0].kind, table.values.tolist()) == ("ordered", [[2, 0, 1]])


def test_parquet_without_pyarrow(tmp_path, monkeypatch):
    monkeypatch.setattr(columnar, "find_spec", lambda name: None)
    pd.DataFrame({"arm": pd.Categorical([5, 2, 5])}).to_parquet(path := tmp_path / "table")
    assert load_table(path).columns[0].labels == ("2", "5")
    pa.parquet.write_table(pa.table({"v": pa.array([Decimal(1)], pa.decimal256(50, 2))}), path)
    with pytest.raises(ValueError, match=r"gsquared\[arrow\]"):
        load_table(path)


SURVEY = pd.DataFrame(
    {"trust": [1, 3, 2, 8, 3, 6], "area": [1.0, 2, 1, 2, 2, 1], "mood": [0.0, 4, 10, 2, 7, 4]}
)
VALUE_LABELS = {
    "trust": {1: "low", 2: "some", 3: "high", 6: "Refused"},
    "area": {1: "town", 2: "country"},
    "mood": {0: "worst", 10: "best"},
}


def test_spss(tmp_path):
    measures = {"trust": "ordinal", "area": "nominal"}
    pyreadstat.write_sav(
        SURVEY,
        path := tmp_path / "a",
        variable_value_labels=VALUE_LABELS,
        missing_ranges={"trust": [8]},
        variable_measure=measures,
    )
    table = load_table(path)
    assert [(column.kind, column.labels) for column in table.columns] == [
        ("ordered", ("low", "some", "high")),
        ("category", ("country", "town")),
        ("number", ()),
    ]
    assert_array_equal(table.values[0], [0, 2, 1, NAN, 2, NAN])
    assert "'Refused'" in str(table.notes[0])
    assert load_table(path, keep_codes=True).columns[0].labels[-1] == "Refused"


def test_stata(tmp_path):
    frame = SURVEY.assign(trust=[1, 3, 2, "a", 3, 6], day=[dt.date(1970, 1, 1 + i) for i in range(6)])
    pyreadstat.write_dta(
        frame,
        path := tmp_path / "a",
        variable_value_labels=VALUE_LABELS,
        missing_user_values={"trust": ["a"]},
    )
    table = load_table(path)
    assert table.columns[0].labels == ("high", "low", "some")
    assert_array_equal(table.values[[0, 3]], [[1, 0, 2, NAN, 0, NAN], 86400 * np.arange(6)])
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match="Cannot read the Stata file"):
        load_table(path)


@pytest.mark.parametrize(
    "write",
    [
        pyreadstat.write_xport,
        pyreadstat.write_por,
        lambda frame, path: frame.to_stata(path, write_index=False),
    ],
)
def test_other_statistical_files(tmp_path, monkeypatch, write):
    write(SURVEY, path := tmp_path / "a")
    assert_array_equal(load_table(path).values.T, SURVEY)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ValueError, match=r"(SAS|SPSS|Stata) data.*gsquared\[stats\]"):
        load_table(path)
