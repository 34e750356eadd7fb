"""Files with rows that are not data, and with more than one row of names."""

import gzip

import numpy as np
import pytest

from gsquared.api.groups import read_groups
from gsquared.io.reading import load_table
from gsquared.messages import Topic

RNG = np.random.default_rng(5)
X = (RNG.normal(size=(24, 3)) * [10, 4, 50] + [170, 65, 500]).round(1)
SITES = RNG.choice(["N", "E", "W"], 24)
NAMES = ["site", "height", "mass", "score"]
HEAD = ",".join(NAMES) + "\n"


def line(label, values, places=1):
    return ",".join([label, *(f"{value:.{places}f}" for value in values)]) + "\n"


ROWS = [line(*row) for row in zip(SITES, X, strict=True)]
BODY = "".join(ROWS)
OTHER = "year,rain,sun\n2001,5.5,3.1\n2002,6.5,2.2\n2003,1.5,4.4\n"
WIDER = "a,b,c,d,e,f\n" + "1,2,3,4,5,6\n7,3,1,0,2,4\n" * 2
SETTINGS = "channel,gain,offset\n" + "".join(f"{i},1.{i},0.{i}\n" for i in range(1, 6))
DETAILS = (
    '!title,"A study"\n\n!names,a,b,c\n!kind,RNA,RNA,RNA\n!count,1,1,1\n!zip,20,20,20\n!rows,9,9,9\n!begin\n'
)

FILES = {
    "total, mean, SD": HEAD
    + BODY
    + line("Total", X.sum(0))
    + line("Mean", X.mean(0))
    + line("SD", X.std(0, ddof=1)),
    "unlabelled total": HEAD + BODY + line("", X.sum(0)),
    "unlabelled mean and SD": HEAD + BODY + "\n" + line("", X.mean(0), 2) + line("", X.std(0), 2),
    "total in another language": HEAD + BODY + line("Insgesamt", X.sum(0)),
    "count first": HEAD + BODY + line("count", [24] * 3) + line("Min", X.min(0)) + line("Avg", X.mean(0)),
    "total of one column": HEAD + BODY + f",,,{X[:, 2].sum():.1f}\n",
    "total on top": HEAD + line("World", X.sum(0)) + BODY,
    "subtotals": HEAD
    + "".join([*ROWS[:9], line("Subtotal", X[:9].sum(0)), *ROWS[9:], line("Subtotal", X[9:].sum(0))])
    + line("Grand total", X.sum(0)),
    "remarks with commas": HEAD + BODY + "\nSource: one, two, three, four, five\nRevised\n",
    "second table": HEAD + BODY + "\nWeather\n" + OTHER + "\nCopyright nobody\n",
    "wider second table": HEAD + BODY + "\n" + WIDER,
    "second table with the same names": "Daily\n" + HEAD + BODY + "\nYearly\n" + HEAD + "".join(ROWS[:4]),
    "joined to a file in another order": HEAD + BODY + "site,mass,height,score\n" + "".join(ROWS[:4]),
    "joined with a gap": HEAD + "".join(ROWS[:5]) + "\n" + HEAD + "".join(ROWS[5:]),
    "small table above": SETTINGS + "\n" + HEAD + BODY,
    "details as wide as the table": DETAILS + HEAD + BODY + "!end\n",
    "long preamble": "!key = some value, and more\n" * 400 + HEAD + BODY,
    "units in brackets": HEAD + "(-),(m),(g),(s)\n" + BODY,
    "commented names and units": "#" + HEAD + "#-,cm,kg,pts\n" + BODY,
    "commented names, plain units": "# " + HEAD + ",cm,kg,%\n" + BODY,
    "questions and import tags": HEAD + "Where?,How tall?,How heavy?,Score?\n{a},{b},{c},{d}\n" + BODY,
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("dialect", [{}, {ord(","): ";", ord("."): ","}, {ord(","): "\t", ord("\n"): "\r\n"}])
def test_only_the_data_are_read(saved, name, dialect):
    table = load_table(saved(FILES[name].translate(dialect)))
    assert table.names == NAMES
    np.testing.assert_array_equal(table.values[1:].T, X)
    assert table.notes


def test_a_second_table_can_be_read_as_its_note_says(saved):
    path = saved(FILES["second table"])
    (note,) = (note for note in load_table(path).notes if note.topic is Topic.DOUBT)
    assert "line 28" in str(note)
    assert load_table(path, skip_rows=note.parts[1].value).names == ["year", "rain", "sun"]


def test_a_larger_table_far_below_is_not_passed_over(read):
    with pytest.raises(ValueError, match=r"more than one table.*line 243"):
        read(HEAD + BODY * 10 + "\n" + "a,b,c,d\n" + "1,2,3,4\n" * 500)


def test_a_choice_of_columns_leaves_out_the_same_rows(saved):
    assert load_table(saved(FILES["unlabelled total"]), columns=["mass"]).rows == 24


@pytest.mark.parametrize(
    "text",
    [
        HEAD + BODY + "SD,171.0,60.2,480.0\n",
        HEAD + BODY + "Total Recall,171.0,60.2,480.0\n",
        HEAD + BODY + line("N", np.median(X, axis=0)),
        HEAD + "Z,ND,<LOD,Refused\n" + BODY,
        HEAD + "".join(ROWS[:9]) + "Z,pending,lost,broken\n" + "".join(ROWS[9:]),
        "a,b,y\n-1,-1,3.2\n1,-1,4.7\n-1,1,2.9\n1,1,6.1\n0,0,4.2\n",
        "a,b,c\n" + "1,5,2\n5,1,4\n2,4,5\n4,2,1\n" * 5 + "3,3,3\n",
        "a,b\n1,0\n2,0\n0,0\n3,0\n",
    ],
)
def test_rows_of_data_are_kept(saved, text):
    assert load_table(saved(text)).rows == text.count("\n") - 1


@pytest.mark.parametrize(
    ("top", "names"),
    [
        (
            "Person,Age,Rate these,\n,Response,Tea,Kites\n",
            ["Person", "Age", "Rate these: Tea", "Rate these: Kites"],
        ),
        ("id,before,,after\n,mean,sd,mean\n", ["id", "before: mean", "before: sd", "after"]),
        ("site,a,a,b\n,mean,sd,mean\n", ["site", "a: mean", "a: sd", "b"]),
        ("# made by a tool\n#Site ID,001.5,002.25,003.1\n", None),
        (",a,a,b\n,x,y,x\nsite,,,\n", ["site", "a: x", "a: y", "b"]),
        ("Title\n\nWho,Age,Rate,\n,Response,Tea,Kites\n", ["Who", "Age", "Rate: Tea", "Rate: Kites"]),
        (",,mass,\n", ["unnamed_1", "unnamed_2", "mass", "unnamed_4"]),
        ("site,,mass,\n", ["site", "unnamed_2", "mass", "unnamed_4"]),
    ],
)
def test_names_from_unusual_headers(read, top, names):
    found = read(top + BODY)
    assert list(found) == (names or ["Site ID", "001.5", "002.25", "003.1"])
    assert next(iter(found.values())) == list(SITES)


def test_a_header_that_names_only_the_text_is_kept(read):
    assert (
        list(read(",score,,score\n" + "".join(f"{i % 7},{'ab'[i % 2]},{i}.5,c\n" for i in range(20))))[1]
        == "score"
    )


def test_questions_above_answers_in_words(read):
    answers = "".join(f"{900 + i},{'Cat' * (i % 2)},{'Dog' * (i % 3 > 0)},Fish,Yes\n" for i in range(20))
    found = read("ID,Pets?,,,Happy?\n,Cat,Dog,Fish,Response\n" + answers)
    assert (list(found), len(found["ID"])) == (
        ["ID", "Pets?: Cat", "Pets?: Dog", "Pets?: Fish", "Happy?"],
        20,
    )


def test_commented_names_above_text(read):
    assert list(read("#SampleID\tsite\nA1\tgut\nA2\tskin\nA3\tear\n")) == ["SampleID", "site"]


def test_two_stray_quotation_marks_are_named(read):
    rows = [*ROWS[:4], '"big' + ROWS[4], *ROWS[5:15], '"big' + ROWS[15], *ROWS[16:]]
    with pytest.raises(ValueError, match="line 6 is never closed"):
        read(HEAD + "".join(rows))
    assert len(read(HEAD + '"two, or\nthree, lines",1,2,3\n' + BODY)["site"]) == 25


GENES = (
    "# made by a tool\n#Probe ID\tsymbol\tLength\t01.10\t01.1\t02.5\tlineage\n"
    "p1\tACT\t1200\t5\t7\t1\tk__A; p__B\np2\t\t800\t0\t2\t9\tk__A\np3\tMYC\t4100\t3\t3\t8\tk__C\n"
)


def test_annotations_are_no_samples(read, saved):
    turned = read(GENES, transpose=True)
    assert turned == {
        "Probe ID": ["01.10", "01.1", "02.5"],
        "p1": [5, 7, 1],
        "p2": [0, 2, 9],
        "p3": [3, 3, 8],
    }
    assert list(read(GENES, transpose=True, names_from="symbol")) == ["Probe ID", "ACT", "p2", "MYC"]
    assert "'symbol', 'Length', 'lineage'" in " ".join(
        map(str, load_table(saved(GENES), transpose=True).notes)
    )
    with pytest.raises(ValueError, match="Did you mean 'symbol'"):
        read(GENES, transpose=True, names_from="symbols")
    with pytest.raises(ValueError, match=r"needs.*transpose"):
        read(GENES, names_from="symbol")


def test_transposing_keeps_a_variable_that_is_a_sum_and_drops_a_sample_that_is(saved):
    values = np.column_stack([X, X.sum(1)])
    values = np.vstack([values, values.sum(0)]).T
    text = "name," + ",".join(f"s{i}" for i in range(24)) + ",all\n" + "".join(map(line, "abcd", values))
    table = load_table(saved(text), transpose=True)
    assert (table.names, table.rows) == (list("abcd"), 24)


def test_group_members_are_taken_as_written(saved, monkeypatch, tmp_path):
    table = "group,member\n01,001\n01,1.10\n2,2024-01\n2,NA\n2,total\n"
    assert read_groups(saved(table)) == {"01": ["001", "1.10"], "2": ["2024-01", "NA", "total"]}
    saved(gzip.compress("é\tabout\t001\tb\n".encode()), "sets.GMT.gz")
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    assert read_groups("~/sets.GMT.gz") == {"é": ["001", "b"]}
