"""Files as people save them give the values that they hold."""

import bz2
import datetime as dt
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from gsquared.io.reading import as_table, load_table, read_table
from gsquared.io.writing import csv_text
from gsquared.tables import limits

CLEAN = {
    "site": ["Zürich", "Oslo", "São Paulo", "Oslo", "Zürich", "Oslo"],
    "mass": [1.5, -2.25, None, 4.125, 1234.5, 0.5],
    "price": [1200, 35, 47000, 8, 999, 1500000],
}
CSV = (
    "site,mass,price\nZürich,1.5,1200\nOslo,-2.25,35\nSão Paulo,,47000\n"
    "Oslo,4.125,8\nZürich,1234.5,999\nOslo,0.5,1500000\n"
)
HEADER, BODY = CSV.split("\n", 1)
GERMAN = CSV.replace(",", ";").replace(".", ",")
SPACED = CSV.replace(",,", ",NA,").replace("São Paulo", '"São Paulo"').replace(",", " ")


def workbook(sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return data.getvalue()


def binary(method):
    data = io.BytesIO()
    getattr(pl.DataFrame(CLEAN), method)(data)
    return data.getvalue()


ROWS = [list(CLEAN), *zip(*CLEAN.values(), strict=True)]
SAME = {
    "clean": CSV,
    "tabs": CSV.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("47000", "47.000").replace("1234", "1.234"),
    "thousands commas": CSV.replace("1200", '"1,200"').replace("1500000", '"1,500,000"'),
    "spaces": SPACED,
    "aligned": "".join(f"  {line.replace(' ', '   ')} \n" for line in SPACED.splitlines()).replace(
        "o   P", "o P"
    ),
    "spaces under a title": "Prices of things in the year 2020\n" + SPACED,
    "commented header": "# made by a script\n# " + SPACED,
    "padded": CSV.replace(",", " , "),
    "padded and quoted": CSV.replace("Oslo", '"Oslo"').replace(",1200", ', "1,200"'),
    "windows": CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "double spaced": CSV.replace("\n", "\r\r\n"),
    "no last line end": CSV[:-1],
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "cp1252": CSV.encode("cp1252"),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "title": "Prices, by site\n\n" + CSV,
    "wordy title": "Prices of things in the year 2020\n" + CSV,
    "title over decimal commas": "Prices, in euros, by site\n" + GERMAN,
    "title without a gap": "Prices\n" + CSV,
    "padded title": "Prices,,\n,,\n" + CSV,
    "details": "Report,Prices\nExported,2024-01-31\n" + CSV,
    "excel separator line": "sep=;\n" + GERMAN,
    "comments": '# a 5" pipe, and more\n' * 300 + CSV.replace("Oslo,4", "# half way\nOslo,4"),
    "group names": ",measured,\n" + CSV,
    "units": f"{HEADER}\n,kg,EUR\n{BODY}",
    "empty rows": CSV.replace("Oslo,4", "\n,,\n  \nOslo,4") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "trailing separator in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in header": HEADER + ",\n" + BODY,
    "missing word": CSV.replace(",,", ",n/a,"),
    "missing dash": CSV.replace(",,", ",-,"),
    "parquet": binary("write_parquet"),
    "arrow": binary("write_ipc"),
    "arrow stream": binary("write_ipc_stream"),
    "workbook": workbook({"Notes": [["About"], ["these data"]], "Data": [["Title"], [], *ROWS], "Empty": []}),
}


@pytest.mark.parametrize("name", SAME)
def test_ordinary_variants_give_the_clean_table(read, name):
    assert read(SAME[name]) == CLEAN


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(GERMAN.encode()))))
    assert read_table("-").to_dict(as_series=False) == CLEAN


@pytest.mark.parametrize(
    "footer", ["Total,1238.375,1549242\n", "\nSource: a survey\n", "Mean,1,2\nTotal,3,4\n"]
)
def test_footers_are_left_out_with_a_warning(read, footer):
    with pytest.warns(UserWarning, match="below the table"):
        assert read(CSV + footer) == CLEAN


def test_total_as_a_level_is_data(read):
    assert read("sex,count\nMale,1\nTotal,3\nMale,2\nTotal,5\n")["count"] == [1, 3, 2, 5]


def test_joined_files_lose_their_second_header(read):
    assert read(CSV + CSV) == {name: values * 2 for name, values in CLEAN.items()}


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1.5,2\n3.5,1\n0.5,7\n", ["column_1", "column_2"], 3),
        ("a,1.5\nb,2.5\na,0.5\nb,3.5\na,1.0\nb,2.0\na,3.0\n", ["column_1", "column_2"], 7),
        ("0,1\n0.5,0.25\n1.5,0.75\n", ["0", "1"], 2),
        ("country,2001,2002,2003\nA,1,2,3\nB,4,5,6\n", ["country", "2001", "2002", "2003"], 2),
        ("gene,0,10,30\nA,5,2,3\nB,4,9,6\n", ["gene", "0", "10", "30"], 2),
        ('"","x","y"\n"1",2,3\n"2",4,1\n', ["unnamed_1", "x", "y"], 2),
        ('"x" "y"\n"a" 2 3\n"b" 4 1\n', ["unnamed_1", "x", "y"], 2),
        ("x\ty\na\t2\t3\nb\t4\t1\n", ["unnamed_1", "x", "y"], 2),
        ("x,x,,x_2\n1,2,3,4\n5,6,7,8\n", ["x", "x_3", "unnamed_3", "x_2"], 2),
        ("#,name,power\n1,a,5\n2,b,3\n", ["#", "name", "power"], 2),
        ("colour,v\n#ff0000,1\n#00ff00,2\n#0000ff,3\n", ["colour", "v"], 3),
        ("rank,v\n#1,1\n2,5\n3,2\n4,3\n5,8\n#6,1\n7,3\n", ["rank", "v"], 7),
        ("shape,colour\nround,red\nflat,blue\nround,blue\n", ["shape", "colour"], 3),
        ("tags,v\na;b,1\nc;d,2\na;b,3\n", ["tags", "v"], 3),
        ("full name,v\nA B C,1\nD E F,2\n", ["full name", "v"], 2),
        ("mass, kg;length, m\n1,5;2,5\n3,5;4,5\n", ["mass, kg", "length, m"], 2),
        ('"two\nlines",y\n1,2\n3,4\n', ["two\nlines", "y"], 2),
        ('size,v\n5" pipe,1\nrod,2\n5" pipe,3\n', ["size", "v"], 3),
        ("x\n1,5\n2,5\n", ["x"], 2),
        ("x\n1\n2\n", ["x"], 2),
        ("colour,v\n#ff0000,1\n#00ff00,2\n\n\n\n", ["colour", "v"], 2),
        ("10 mg,20 mg\n1,2\n5,3\n", ["10 mg", "20 mg"], 2),
        ("Jan 2020,Q 2\n1,2\n5,3\n", ["Jan 2020", "Q 2"], 2),
        ("2019,2020\n1,2\n5,3\n", ["2019", "2020"], 2),
        ("Exported,2024-01-01\nx,y\n1,2\n3,5\n", ["x", "y"], 2),
        ("My data\nx\ty\n1\t2\n3\t5\n", ["x", "y"], 2),
        ("My data\nfirst name,age\nJo Ames,30\nAl Bell,41\n", ["first name", "age"], 2),
        ("x y\n1,5 2,5\n3,5 0,5\n", ["x", "y"], 2),
        ("body mass\n1\n2\n", ["body mass"], 2),
        ("a,b,c\n1,2\n3,4,5\n6,7\n", ["a", "b", "c"], 3),
    ],
)
def test_header_is_found(saved, text, names, rows):
    table = load_table(saved(text), keep=names)
    assert (table.names, table.rows) == (names, rows)


def test_options_override_the_guesses(read):
    assert read("1,2\n3,4\n5,6\n", header=True) == {"1": [3, 5], "2": [4, 6]}
    assert read("a,b\nc,d\n", header=False) == {"column_1": ["a", "c"], "column_2": ["b", "d"]}
    assert read("p,q\nx,y\n1,2\n", skip_rows=1) == {"x": [1], "y": [2]}
    assert read("x:y\n1:2\n", separator=":") == {"x": [1], "y": [2]}
    assert read("długość,y\n1,2\n".encode("cp1250"), encoding="cp1250") == {"długość": [1], "y": [2]}
    assert read("x;y\n1.234;1\n2.345;2\n", decimal=",")["x"] == [1234, 2345]
    assert read("x;y\n1.234;1\n2.345;2\n", decimal=".")["x"] == [1.234, 2.345]
    assert read("x,y\n-9,a\n2,void\n", missing=[-9, "void"]) == {"x": [None, 2], "y": ["a", None]}
    book = workbook({"Big": ROWS, "Small": [["x", "y"], [1, 2]]})
    assert read(book, sheet="Small") == read(book, sheet=2) == {"x": [1], "y": [2]}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12%", "7.5 %"], [12, 7.5]),
        (["$1,200.50", "-$3.25", "($4.00)", "$-5"], [1200.5, -3.25, -4, -5]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["1\N{NO-BREAK SPACE}200,5", "1'300,25"], [1200.5, 1300.25]),
        (["12,34,567.5", "1.5"], [1234567.5, 1.5]),
        (["\N{MINUS SIGN}1.5", "2.5-", "+3"], [-1.5, -2.5, 3]),
        (["1,5e3", "2,25E-1"], [1500, 0.225]),
        (["5 kg", "7.5 kg"], [5, 7.5]),
        (["Inf", "-inf", "1"], [np.inf, -np.inf, 1]),
        (["9007199254740993", "-", "9007199254740992"], [2**53 + 1, None, 2**53]),
        (["TRUE", "False", "NA", " true"], [True, False, None, True]),
        (["None", "Mild", "NA"], ["None", "Mild", None]),
        (["EU", "NA", "AS"], ["EU", "NA", "AS"]),
        (["1st", "2nd", "3rd"], ["1st", "2nd", "3rd"]),
        (["0", "1", "2", "3+"] * 3, ["0", "1", "2", "3+"] * 3),
        (["1-5", "6-10"], ["1-5", "6-10"]),
        (["5 kg", "700 g", "3 kg", "20 g"], ["5 kg", "700 g", "3 kg", "20 g"]),
        (["18.00.00", "09.30.15"], [dt.time(18), dt.time(9, 30, 15)]),
        (["12:05 AM", "12:05 PM", "1:30 pm"], [dt.time(0, 5), dt.time(12, 5), dt.time(13, 30)]),
        (["25:00:00", "0:00:01.5"], [dt.timedelta(hours=25), dt.timedelta(seconds=1.5)]),
        (["1:23.45", "10:05"], [dt.timedelta(seconds=83.45), dt.timedelta(seconds=605)]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["2024-01", "2024-02"], [dt.date(2024, 1, 1), dt.date(2024, 2, 1)]),
        (["Jan 2024", "February 2024"], [dt.date(2024, 1, 1), dt.date(2024, 2, 1)]),
        (["2024Q1", "2024-Q3"], [dt.date(2024, 1, 1), dt.date(2024, 7, 1)]),
        (
            ["2024-01-31T12:00:00+01:30", "2024-01-31 12:00Z"],
            [dt.datetime(2024, 1, 31, 10, 30), dt.datetime(2024, 1, 31, 12)],
        ),
        (["1/31/2024 1:05 PM", "2/1/2024"], [dt.datetime(2024, 1, 31, 13, 5), dt.datetime(2024, 2, 1)]),
    ],
)
def test_cells(column, cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y"],
)
def test_dates(column, pattern):
    days = [dt.date(2024, 1, 2), dt.date(2024, 1, 31), dt.date(1999, 12, 5)]
    assert column([day.strftime(pattern) for day in days]) == days


def test_ambiguous_dates_need_an_order_unless_left_out(column, saved):
    with pytest.raises(ValueError, match=r"'01/02/2024' could be 2024-02-01 or 2024-01-02.*date_order="):
        column(["01/02/2024", "03/04/2024"])
    assert column(["01/02/2024"], date_order="mdy") == [dt.date(2024, 1, 2)]
    assert load_table(saved("d,x\n01/02/2024,5\n03/04/2024,3\n"), exclude=["d"]).names == ["x"]


def test_stray_words_leave_a_column_numeric(column):
    with pytest.warns(UserWarning, match="2 other cells.*'broken', 'lost'"):
        assert column([*range(20), "broken", "lost"]) == [*range(20), None, None]


@pytest.mark.parametrize(("late", "value"), [("2,5", 2.5), ("1.500", 1500), ("NA", None)])
def test_rows_past_the_sample_are_read_as_carefully(read, late, value):
    assert read("x;y;z\n" + "1;0,5;0,5\n" * 3000 + f"{late};{late};1\n")["y"][-1] == value


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (CSV.encode("utf-16-le"), "encoding="),
        ("x,y\n", "no rows"),
        ("x\ty\n1\t\t2\n3\t\t4\n", "Line 2 has 3 cells"),
        ("x;y\n1.234;1\n2.345;2\n", "'1.234'.*decimal="),
        ("x\ty\n1,234\t1\n2,345\t2\n", "'1,234'.*decimal="),
        ("x,y\n1,2\n3,4,5\n6,7\n8,9\n", "Line 3 has 3 cells"),
        ("x,y\n" + "1,2\n" * 3000 + "3,4,5\n", "Line 3002 has 3 cells"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "Line 2 has 4 cells"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n1 2 3\n", "Line 3 has too few"),
        ('x,y\n1,a\n2,"b\n3,c\n4,d\n', "line 3 is never closed"),
        (gzip.compress(CSV.encode())[:-12], "damaged"),
        (binary("write_parquet")[:-12], "damaged"),
        (workbook({"A": ROWS})[:-40], "damaged"),
        (workbook({"A": []}), "empty"),
        ("<!DOCTYPE html><p>Not found, sorry</p>", "web page"),
        ('[{"x": 1, "y": 2}]', "JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\x02", "not text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_misspelt_file_and_sheet_get_the_nearest_match(saved):
    path = saved(workbook({"Results": ROWS}))
    with pytest.raises(ValueError, match="Did you mean 'Results'"):
        read_table(path, sheet="Resluts")
    with pytest.raises(ValueError, match=r"Did you mean 'table \[1\].txt'"):
        read_table(path.with_suffix(".tx"))


def test_workbook_values_are_exact(read):
    rows = [
        [1.234, 1.2345678901234e-13, dt.date(2024, 2, 1), "2,5"],
        [2.345, "n/a", dt.date(2024, 3, 1), "1,5"],
    ]
    assert read(workbook({"A": [list("abcd"), *rows]})) == {
        "a": [1.234, 2.345],
        "b": [1.2345678901234e-13, None],
        "c": [dt.date(2024, 2, 1), dt.date(2024, 3, 1)],
        "d": [2.5, 1.5],
    }


def test_transpose(read):
    turned = [[name, *values] for name, values in CLEAN.items()]
    text = "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in turned)
    assert read(text, transpose=True) == read(workbook({"A": turned}), transpose=True) == CLEAN
    assert read("time,40,50\ng,1,2\n", transpose=True) == {"time": [40, 50], "g": [1, 2]}
    assert read("s1\ts2\ng\t1\t2\nh\t3\t4\n", transpose=True) == {
        "unnamed_1": ["s1", "s2"],
        "g": [1, 2],
        "h": [3, 4],
    }
    assert read("0.5,1\n2.5,3\n", transpose=True) == {"column_1": [0.5, 1], "column_2": [2.5, 3]}


def test_declared_categories_keep_their_spelling(saved):
    table = load_table(saved("code,v\n01,1\n1,5\n1.10,2\n1.1,4\n"), types={"code": "category"})
    assert table.columns[0].labels == ("01", "1", "1.1", "1.10")


def test_numbers_declared_ordered_sort_as_numbers(saved):
    assert load_table(saved("v,w\n10,1\n9,2\n2,3\n"), types={"v": "ordered"}).columns[0].labels == (
        "2",
        "9",
        "10",
    )


@pytest.mark.parametrize("name", ["*", "^a$", "=b", "[c]"])
def test_names_are_never_patterns(saved, name):
    for cells, values in (["u", "v", "u"], [0, 1, 0]), (["5%", "-9", "7%"], [5, np.nan, 7]):
        path = saved(f"x,{name}\n" + "".join(f"1,{cell}\n" for cell in cells))
        for source in path, read_table(path, missing=[-9]), {name: cells}:
            np.testing.assert_array_equal(as_table(source, missing=[-9]).values, [values])
        assert csv_text(read_table(path)).split()[0].endswith(name)


def test_guesses_are_noted(saved):
    notes = " ".join(map(str, load_table(saved(("Title\n\n" + GERMAN).encode("cp1252"))).notes))
    assert all(part in notes for part in ("Windows-1252", "line 3", "decimal"))


def test_a_path_and_its_frame_give_one_table(saved):
    path = saved(GERMAN)
    direct, through = as_table(path), as_table(read_table(path))
    assert direct.columns == through.columns
    np.testing.assert_array_equal(direct.values, through.values)


def test_limits_refuse_with_a_figure(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 50_000)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("xl/workbook.xml", " " * 60_000)
    for content in gzip.compress(b"1,2\n" * 20_000), archive.getvalue():
        with pytest.raises(ValueError, match="unpacks to"):
            read(content)
    monkeypatch.setattr(limits, "MAX_ROWS", 5)
    for content in CSV, binary("write_parquet"):
        with pytest.raises(ValueError, match="6 rows, and the limit is 5"):
            read(content)
