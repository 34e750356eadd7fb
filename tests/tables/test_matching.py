"""Rows of two tables are paired by what they are, and the columns that say so are kept as context."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gsquared.io.reading import as_table, load_table
from gsquared.messages import InputError, Topic
from gsquared.tables.columns import as_variable
from gsquared.tables.matching import match_rows
from gsquared.tables.table import Role

ORDER = np.random.default_rng(0).permutation(30)
V = np.arange(30) + 0.5
LABELS = np.array([f"S{i:02}" for i in range(30)])
DAYS = pd.date_range("2024-01-01", periods=30)


def aligned(first, second, on=None, **options):
    first, second = (
        as_variable(t, "v") if isinstance(t, pd.Series) else as_table(t) for t in (first, second)
    )
    match = match_rows(first, second, on, "the table", "the other", **options)
    return *match.apply(first, second), match


def assert_paired(first, second, on=None, rows=30, **options):
    first, second, match = aligned(first, second, on, **options)
    assert (len(first.columns), len(second.columns), first.rows) == (1, 1, rows)
    assert_array_equal(first.values, second.values)
    return match


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("sample", LABELS),
        ("gene", LABELS),
        ("", LABELS),
        ("id", np.arange(30)),
        ("PatientID", 2**60 + 7 * ORDER),
        ("date", DAYS),
    ],
)
def test_a_shared_id_pairs_the_rows_and_is_not_scored(saved, name, key):
    first, second = pd.DataFrame({name: key, "a": V}), pd.DataFrame({"b": V, name: key}).iloc[ORDER]
    assert "Matched 30 rows" in str(assert_paired(first, second).notes[0])
    second = second[[name, "b"]]
    assert_paired(saved(first.to_csv(index=False), "a"), saved(second.to_csv(index=False), "b"))
    (note,) = assert_paired(first[:25], second.drop([0, 1]), rows=23).notes
    assert "2 of the table and 5 of the other" in str(note)


def test_ids_under_other_names_or_spellings():
    first = pd.DataFrame({"SampleID": LABELS, "a": V})
    assert_paired(first, {"name": LABELS[ORDER], "b": V[ORDER]})
    assert_paired(first, pd.Series(V, LABELS).iloc[ORDER])
    assert_paired(first, pd.Series(V, LABELS).iloc[ORDER], on="SampleID")
    assert_paired(
        {"Patient ID": np.arange(30), "a": V}, {"patient_id": [f"{i:03}" for i in ORDER], "b": V[ORDER]}
    )


@pytest.mark.parametrize("index", [LABELS, pd.MultiIndex.from_product([list("abc"), range(10)])])
def test_text_labels_in_an_index_pair_the_rows(index):
    series = pd.Series(V, index)
    assert_paired(series, series.iloc[ORDER])
    assert_paired(series.to_frame("a"), series.iloc[ORDER[:20]], rows=20)
    assert aligned(series, series * 2)[2].first_rows is None


@pytest.mark.parametrize("index", [pd.RangeIndex(30), pd.Index(5 * ORDER), DAYS, pd.Index(ORDER, name="id")])
def test_numbers_or_dates_in_another_order_are_ambiguous(index):
    series = pd.Series(V, index)
    with pytest.raises(InputError, match=r"another order.*on='index'.*on='position'"):
        aligned(series.to_frame("a"), series.iloc[ORDER])
    assert_paired(series, series.iloc[ORDER], on="index")
    assert_array_equal(aligned(series, series.iloc[ORDER], on="position")[1].values[0], V[ORDER])


def test_position_serves_where_nothing_says_otherwise():
    series, dated = pd.Series(V), pd.Series(V, DAYS)
    for first, second in [
        (series[1:], series[:-1]),
        (dated[1:], dated[:-1]),
        (pd.Series(V, LABELS), series),
        ({"row": np.arange(30), "a": V}, {"row": np.arange(30) + 4, "b": V}),
        ({"name": LABELS, "a": V}, {"town": [f"T{i}" for i in ORDER], "b": V}),
        ({"subject": list("abc") * 10, "a": V}, {"subject": list("abc") * 10, "b": V}),
        (pd.Series(LABELS, name="v"), pd.Series(LABELS[ORDER], name="v")),
    ]:
        match = aligned(first, second)[2]
        assert (match.first_rows, match.second_rows, match.notes) == (None, None, ())


@pytest.mark.parametrize(
    ("second", "on", "message"),
    [
        (
            {"id": [f"X{i}" for i in ORDER], "b": V},
            None,
            "0 of the values are in both.*'S00'.*'X2'.*on='position'",
        ),
        ({"id": ["S01", *(f"X{i}" for i in range(29))], "b": V}, None, "1 of the values"),
        ({"id": [*LABELS[1:], "S07"], "b": V}, None, "'S07' is in 2 rows of the other"),
        ({"b": V[:20]}, None, "30 rows and the other has 20"),
        ({"b": V}, "id", "no column 'id' in the other"),
        ({"b": V}, "index", "no index"),
    ],
)
def test_rows_that_cannot_be_paired_get_a_message(second, on, message):
    with pytest.raises(ValueError, match=message):
        aligned({"id": LABELS, "a": V}, second, on)


def test_missing_ids_match_nothing_and_little_overlap_is_a_doubt():
    ids = [None, None, *LABELS[2:]]
    assert_paired({"id": ids, "a": V}, {"id": ids[::-1], "b": V[::-1]}, rows=28)
    match = assert_paired({"id": LABELS[:18], "a": V[:18]}, {"id": LABELS[12:], "b": V[12:]}, rows=6)
    assert match.notes[0].topic is Topic.DOUBT


def test_several_columns_can_be_the_key():
    first = pd.DataFrame({"subject": np.repeat(list("abcde"), 6), "visit": np.tile(range(6), 5), "a": V})
    second = first.iloc[ORDER].reset_index(drop=True)
    assert assert_paired(first, second).first_keys == ("subject", "visit")
    assert_paired(first, second, on=["visit", "subject"])


@pytest.mark.parametrize(
    ("name", "key", "on"),
    [("subject", LABELS, None), ("subject", 3 * ORDER, None), ("plot", 3 * ORDER, "plot")],
)
def test_metadata_may_have_one_row_for_each_subject(name, key, on):
    visits, people = {name: np.tile(key, 3), "a": np.tile(V, 3)}, {name: key[ORDER], "b": V[ORDER]}
    assert assert_paired(visits, people, on, rows=90, many_to_one=True).first_keys == (name,)
    assert aligned(visits, people, on, many_to_one=True)[0].context.names == [name]
    with pytest.raises(InputError, match="3 rows of the table"):
        aligned(visits, people, on)


def test_context_holds_what_was_not_scored(saved):
    frame = pd.DataFrame(
        {"row": range(30), "who": LABELS, "when": DAYS.astype(str), "flat": 1, "a": V, "b": V**2}
    )
    for source in frame, saved(frame.to_csv(index=False)):
        assert as_table(source).context.names == ["row", "who"]
        table = as_table(source, columns=["a"])
        assert [(column.name, column.kind, column.role) for column in table.context.columns] == [
            ("row", "number", Role.COUNTER),
            ("who", "category", Role.IDENTIFIER),
            ("when", "date", None),
            ("b", "number", None),
        ]
        assert table.take([0]).context is table.context
        for rows in ORDER[:5], V > 20:
            assert_array_equal(table.take_rows(rows).context.values, table.context.values[:, rows])
            assert_array_equal(table.take_rows(rows).values, table.values[:, rows])


def test_context_is_bounded_and_keeps_the_telling_columns(saved):
    columns = {f"lipid{i}": V + i for i in range(200)} | {
        "dose": ORDER % 4,
        "site": LABELS[ORDER % 3],
        "Time (s)": V,
    }
    for source in columns, saved(pd.DataFrame(columns).to_csv(index=False)):
        names = as_table(source, columns=["lipid0"], keys=["lipid150", "absent"]).context.names
        assert len(names) == 64 and names[-4:] == ["lipid150", "dose", "site", "Time (s)"]


def test_context_raises_nothing_and_notes_nothing(saved):
    frame = pd.DataFrame({"d": ["01/02/2024", "03/04/2024"] * 15, "n": [*V[1:].astype(str), "lost"], "a": V})
    for source in frame, saved(frame.to_csv(index=False)):
        table = as_table(source, columns=["a"])
        assert ([column.kind for column in table.context.columns], table.notes) == (
            ["category", "number"],
            (),
        )


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.RangeIndex(30), None),
        (pd.Index(ORDER), None),
        (pd.Index(ORDER, name="trial"), [("trial", "number")]),
        (pd.Index(LABELS), [("index", "category")]),
        (DAYS.astype(str), [("index", "date")]),
        (
            pd.MultiIndex.from_product([list("abc"), DAYS[:10]], names=["who", None]),
            [("who", "category"), ("level_1", "date")],
        ),
    ],
)
def test_an_index_that_says_something_is_context(index, expected):
    series = pd.Series(V, index)
    for table in as_variable(series, "x"), as_variable(series.to_frame(), "x"), as_table(series.to_frame()):
        assert (
            table.context and [(column.name, column.kind) for column in table.context.columns]
        ) == expected
        assert all(column.role is Role.INDEX for column in (table.context.columns if expected else ()))


def test_genes_are_no_identifiers_but_counters_are(saved):
    columns = {
        "Record_ID#": range(30),
        "ID1": 7 * ORDER,
        "Id3": ORDER**2,
        "SampleID": 1925 + ORDER / 100,
        "Id": V,
    }
    assert load_table(saved(pd.DataFrame(columns).to_csv(index=False))).names == ["ID1", "Id3", "Id"]
