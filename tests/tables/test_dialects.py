"""Tables written in many dialects are read back, and any bytes give a table or one clear error."""

import bz2
import csv
import datetime as dt
import gzip
import io
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gsquared.io.reading import load_table, read_table

ROWS = st.lists(
    st.tuples(
        st.sampled_from(["a b", "c,d", 'e"f', "g;h", "i\nj", "é", "k|l"]),
        st.floats(allow_nan=False, allow_infinity=False) | st.none(),
        st.integers(-(2**62), 2**62),
        st.dates(dt.date(1970, 1, 1), dt.date(2060, 1, 1)),
    ),
    min_size=2,
    max_size=12,
)
DIALECTS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "decimal": st.sampled_from(".,"),
        "missing": st.sampled_from(["", "NA", "n/a", "-", ".", "#N/A", "null"]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]),
        "above": st.sampled_from(["", "Results\n\n", "# made by a script\n", "Exported: today\nBy: us\n\n"]),
        "below": st.sampled_from(["", "\n\n", "\nSource: a survey\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]),
        "pack": st.sampled_from([bytes, gzip.compress, bz2.compress, lzma.compress]),
    }
)
NAMES = ["label", "réal", "whole", "day"]
# Settles the decimal mark and the order of dates.
FIRST = ("a b", 0.5, 1, dt.date(2024, 1, 31))


def written(rows, separator, quoting, line_end, decimal, missing, date, above, below, encoding, pack):
    text = io.StringIO()
    text.write(above)
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerow(NAMES)
    for label, real, whole, day in rows:
        number = missing if real is None else repr(real).replace(".", decimal)
        # The line break inside a label stays as it is, whatever ends the lines.
        writer.writerow([label.replace("\n", "\0"), number, whole, day.strftime(date)])
    lines = text.getvalue().replace("\n", line_end)
    lines = lines.replace('"i\0j"', "i\0j").replace("i\0j", '"i\nj"') + below.replace("\n", line_end)
    return pack(lines.encode(encoding))


@settings(max_examples=200)
@given(rows=ROWS, dialect=DIALECTS)
@pytest.mark.filterwarnings("ignore:Left out the summaries")
def test_what_is_written_is_read_back(tmp_path_factory, rows, dialect):
    path = tmp_path_factory.getbasetemp() / "round_trip"
    path.write_bytes(written([FIRST, *rows], **dialect))
    frame = read_table(path, keep_codes=True)
    assert (frame.columns, frame.rows()) == (NAMES, [FIRST, *rows])


CELLS = ["9" * 30, "99999999999:00", "9999-12-31 23:59:59.123456789"]
CELLS += [
    "",
    "1",
    "2.5",
    "1,5",
    "-9",
    "99",
    "<1",
    "3 p",
    "1e999",
    "ND",
    "Total",
    "x",
    "id",
    "#",
    '"',
    "2024-01-31",
    "25:61",
]


@settings(max_examples=150)
@given(
    rows=st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=8),
    separator=st.sampled_from(",;\t "),
    transpose=st.booleans(),
)
def test_any_text_gives_a_table_or_a_clear_error(tmp_path_factory, rows, separator, transpose):
    path = tmp_path_factory.getbasetemp() / "anything"
    path.write_text("\n".join(map(separator.join, rows)))
    try:
        table = load_table(path, transpose=transpose)
    except ValueError as error:
        assert str(error)[0].isupper() or str(error)[0] == "'"
        assert str(error).endswith(".") and "--" not in str(error)
    else:
        assert table.values.shape == (len(table.columns), table.rows)
