"""Codes for missing, values at a limit, and flags."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gsquared.io.reading import as_table, load_table, read_table
from gsquared.messages import InputError, Topic
from gsquared.tables.columns import as_variable

RNG = np.random.default_rng(3)
SCALE, OTHER_SCALE = RNG.integers(1, 6, (2, 200)).astype(float)
WARMTH = RNG.normal(12, 9, 200).round(1)
INCOME = RNG.lognormal(10, 1, 200).round()
LEAD = (1 + RNG.lognormal(0, 1, 40)).round(2)


def coded(values, *codes, each=8):
    values = values.copy()
    values[: each * len(codes)] = np.repeat(codes, each)
    return values


def gaps(table):
    return np.isnan(table.values).sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("values", "codes", "each"),
    [
        (SCALE, [98, 99], 8),
        (SCALE, [77, 88, 99], 4),
        (SCALE, [-9, 999], 8),
        (WARMTH, [-200], 9),
        (WARMTH, [-999], 1),
        (WARMTH, [9999.9], 1),
        (WARMTH.astype(np.float32), [-99.9], 3),
        (WARMTH, [9.96921e36], 1),
        (INCOME, [-99], 5),
        (INCOME, [9999998, 9999999], 5),
        (LEAD + 18, [-1], 4),
    ],
)
def test_codes_that_a_column_proves_are_missing_however_it_arrives(saved, values, codes, each):
    given = coded(values, *codes, each=each)
    expected, original = coded(values, *[np.nan] * len(codes), each=each), given.copy()
    frame = pd.DataFrame({"v": given})
    tables = [as_variable(given, "v", copy=False), as_variable(list(given), "v"), as_variable(frame.v, "v")]
    for table in *tables, as_table(frame), load_table(saved(frame.astype(float).to_csv(index=False))):
        np.testing.assert_allclose(table.values, [expected])
        assert [note.topic for note in table.notes] == [Topic.CHANGED] and "keep_codes=True" in str(
            table.notes[0]
        )
    assert_array_equal(given, original)
    assert gaps(as_table(frame, keep_codes=True)) == gaps(as_variable(given, "v", keep_codes=True)) == [0]


def test_read_table_warns_and_can_keep_codes(saved):
    path = saved(pd.DataFrame({"v": coded(SCALE, 99)}).to_csv(index=False))
    with pytest.warns(UserWarning, match="99 in 'v'"):
        assert read_table(path)["v"].null_count() == 8
    assert read_table(path, keep_codes=True)["v"].max() == 99


@pytest.mark.parametrize(
    "columns",
    [
        {"year": [92, 93, 94, 95, 99] * 20},
        {"yr": [0, 1, 2, 3, 98, 99] * 20},
        {"partners": [0, 1, 8] * 20},
        {"cylinders": [3, 4, 5, 6, 8] * 20},
        {"subject": [1, 2, 3, 4, 99] * 20},
        {"per cent": list(range(100)) * 3},
        {"change": [-1, 0, 1] * 20, "again": [-1, 0, 1] * 20, "more": [1, 0, -1] * 20},
        {"polity": [-9, -8, -7, -5, -2, -1, 0, 2, 4, 5, 7, 8, 10] * 9},
        {f"v{i}": np.round(RNG.normal(3, 2, 60)) for i in range(50)},
        {f"g{i}": RNG.negative_binomial(0.2, 0.02, 60) for i in range(500)},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_real_values_are_kept_without_a_question(columns):
    assert not any(gaps(as_table(columns)))


def test_a_small_code_needs_other_columns_even_unchosen_ones(saved):
    frame = pd.DataFrame({"a": coded(SCALE, 8, 9), "b": coded(OTHER_SCALE, 9, 8), "c": WARMTH})
    for source in frame, saved(frame.to_csv(index=False)):
        assert gaps(as_table(source)) == [16, 16, 0]
        assert gaps(as_table(source, columns=["a"])) == [16]
    assert as_table(frame[["a"]], types={"a": "category"}).columns[0].labels[-2:] == ("8", "9")


def test_a_table_that_plainly_uses_codes_vouches_for_doubtful_ones():
    assert gaps(as_table({"a": coded(SCALE, 7, 9), "b": coded(OTHER_SCALE, 77, 99)})) == [16, 16]
    assert gaps(
        as_table(
            {"a": coded(SCALE + OTHER_SCALE - 2, -5, -2, -1, each=3), "b": coded(LEAD.repeat(5) + 18, -1)}
        )
    ) == [9, 8]


def test_a_code_that_cannot_be_told_is_asked_about():
    data = {"a": coded(SCALE, 8, 9), "c": WARMTH}
    with pytest.raises(
        InputError, match=r"1 to 5, but holds 8, 9 in 16 rows.*missing=\{'a': \[9\]\}.*keep_codes"
    ):
        as_table(data)
    assert gaps(as_table(data, missing={"a": [9]})) == [16, 0]
    assert gaps(as_table(data, keep_codes=True)) == [0, 0]
    assert as_table(data, exclude=["a"]).notes == ()
    alone = as_variable(data["a"], "x")
    assert gaps(alone) == [0] and alone.notes[0].topic is Topic.DOUBT


def test_declared_codes_need_no_note_and_leave_the_input_alone():
    data = {"T": coded(WARMTH, 5.55), "RH": coded(WARMTH, 5.55)}
    assert as_table(data, missing=[5.55]).notes == ()
    assert gaps(as_table(data, missing={"T": 5.55})) == [8, 0]
    assert data["T"][0] == 5.55


@pytest.mark.parametrize(
    "words", [[".a", ".b"], ["Refused", "Don't know", "Not applicable", "DK/NA"], [": c", "(D)"]]
)
def test_words_for_no_answer_leave_a_scale_numeric(saved, words):
    cells = [*words * 10, *(str(int(value)) for value in SCALE[:60])]
    table = load_table(saved("v,w\n" + "".join(f"{cell},{i % 7}.5\n" for i, cell in enumerate(cells))))
    assert_array_equal(table.values[0], [*[np.nan] * 10 * len(words), *SCALE[:60]])
    assert repr(words[0]) in str(table.notes[0])


@pytest.mark.parametrize(
    "low", ["<1.0", "< 1", "≤0.5", "ND", "n.d.", "<LOD", "<BG", "BDL", "Target not detected"]
)
def test_values_at_a_limit_rank_beyond_the_measured(column, low):
    cells = [low, "trace", ">500", "TNTC", *LEAD, *[low] * 50]
    with pytest.warns(UserWarning, match="at a limit"):
        below, trace, above, countless, *rest = column(cells)
    assert 0 < below < trace < LEAD.min() and above == countless > 500
    assert rest == [*LEAD, *[below] * 50]
    assert_array_equal(as_variable(list(map(str, cells)), "v").values[0, 4:], rest)


@pytest.mark.filterwarnings("ignore:Ranked")
def test_limits_among_other_values(column):
    assert column(["<5", "<2", "3.5", "8.25"]) == [1, 1, 3.5, 8.25]
    assert column(["0", "<5", "7", "12"]) == [0, 2.5, 7, 12]
    assert column(["<0,5", "1,5", "2,25"]) == [0.25, 1.5, 2.25]
    assert column(["<-40", "-12.5", "3.5"])[0] < -40
    assert column([*range(20, 80), "90+"])[-1] > 90
    assert column(["<5", "5-10", ">10"] * 3) == ["<5", "5-10", ">10"] * 3


@pytest.mark.parametrize("word", ["Undetermined", "Not detected", "ND"])
def test_cycles_that_never_came_are_missing_and_their_cause_is_named(saved, word):
    rows = [
        f"{int(i % 2 or i % 20 == 0)},{word if i % 2 == 0 else 20 + i / 9:.12},{WARMTH[i]}\n"
        for i in range(120)
    ]
    table = load_table(saved("infected,ct,other\n" + "".join(rows)))
    assert gaps(table) == [0, 60, 0]
    assert "Whether 'ct' is missing depends strongly on 'infected'" in str(table.notes[-1])


@pytest.mark.parametrize(
    "flags",
    [[" p", " e", ""], [" bp", "", ""], [" p", " e"], ["*", "**", ""], ["E", "", ""], [" (r)", "[1]", "²"]],
)
def test_flags_do_not_change_a_number(column, flags):
    assert column([f"{value}{flags[i % len(flags)]}" for i, value in enumerate(LEAD)]) == list(LEAD)


def test_t_among_other_letters_is_no_trace(column):
    with pytest.warns(UserWarning, match="4 other cells"):
        assert column([*LEAD, *"QRST"])[-1] is None


def test_letters_that_are_no_flags(column):
    for labels in (
        ["12.5 N", "3.1 S"] * 3,
        ["1 a", "1 b", "2 a"] * 3,
        [f"{i}{'AB'[i % 2]}" for i in range(30)],
    ):
        assert column(labels) == labels
    with pytest.warns(UserWarning, match="'1.5 M'"):
        assert column([*LEAD, "1.5 M"])[-1] is None
