import csv
import io
import json

import polars as pl
import pytest

from gsquared.io.writing import atomic_path, check_output, csv_text, write_table

FRAME = pl.DataFrame({"=name": ["=1+1", "+a", "-b", "@c", " =d", "e-f", None], "v": [-1.5] * 7})
GUARDED = [["'=name", "v"], *([cell, "-1.5"] for cell in ["'=1+1", "'+a", "'-b", "'@c", "' =d", "e-f", ""])]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(FRAME["=name"].drop_nulls())])
def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path, dtype):
    frame = FRAME.cast({"=name": dtype})
    assert list(csv.reader(io.StringIO(csv_text(frame)))) == GUARDED
    for name, separator in ("a.csv", ","), ("a.TSV", "\t"):
        write_table(frame, tmp_path / name)
        assert list(csv.reader((tmp_path / name).read_text().splitlines(), delimiter=separator)) == GUARDED


def test_other_formats_are_exact(tmp_path):
    write_table(FRAME, tmp_path / "a.parquet")
    write_table(FRAME, tmp_path / "a.json")
    assert pl.read_parquet(tmp_path / "a.parquet").equals(FRAME)
    assert json.loads((tmp_path / "a.json").read_text()) == FRAME.to_dicts()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_replacing_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "a.csv", tmp_path / "link.csv"
    path.touch(0o640)
    link.symlink_to(path)
    write_table(FRAME, link)
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == (csv_text(FRAME), 0o640)


@pytest.mark.parametrize(
    ("name", "message"), [("a.xls", "End the name"), ("no/a.csv", "not exist"), ("", "folder")]
)
def test_bad_places_are_refused(tmp_path, name, message):
    with pytest.raises(ValueError, match=message):
        check_output(tmp_path / name)
