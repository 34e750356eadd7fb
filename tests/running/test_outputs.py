"""The input is never replaced, and a write that fails says which file and leaves nothing."""

import errno
import os
import sys
from pathlib import Path

import polars as pl
import pytest

import gsquared as gs
from gsquared.io import writing
from gsquared.io.writing import check_output, write_table

pytestmark = pytest.mark.filterwarnings("ignore::gsquared.TableWarning")


@pytest.fixture
def data(tmp_path, rng):
    pl.DataFrame(rng.normal(size=(20, 3))).write_csv(path := tmp_path / "data.csv")
    before = path.read_bytes()
    yield path
    assert path.read_bytes() == before


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("role", ["table", "against", "groups", "metadata"])
def test_a_report_may_not_replace_any_input(data, link, role):
    link(data, page := data.with_suffix(".html"))
    with pytest.raises(ValueError, match="would be overwritten"):
        gs.report(**{"table": gs.example(), "path": page, role: data})


def test_the_output_may_not_replace_standard_input(data, run_cli, monkeypatch):
    with data.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "would be overwritten" in run_cli("screen", "-", "-o", data).err
        assert run_cli("screen", "-", "-o", data.with_name("other.csv")).status == 0


@pytest.mark.parametrize("suffix", [*writing.SUFFIXES, "streamed.parquet"])
def test_a_full_disk_gives_one_line_that_names_the_file(suffix, tmp_path, rng, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(
        "gsquared.screening.screen.MOST_RANKED_IN_PARQUET", 10 if "streamed" in suffix else 10**6
    )
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # the limit would cut it short
    table, output = rng.normal(size=(20, 40)), tmp_path / f"out{suffix}"
    gs.screen(table, measure="pearson", output=output)
    old, limits = output.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError) as raised:
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        try:
            gs.screen(table, measure="pearson", output=output)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert str(raised.value) == f"Cannot write {output}: File too large."
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]


def in_use(*arguments):
    raise PermissionError(errno.EACCES, "Permission denied")


def test_a_file_that_windows_has_locked_is_refused_before_the_work(data, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="Close it if a program has it open"):
        patch.setattr(Path, "open", in_use)
        check_output(data)


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_file_locked_during_the_work_does_not_lose_the_result(refusals, tmp_path, monkeypatch):
    (output := tmp_path / "out.csv").write_text("old")
    replace, tries = Path.replace, []

    def replace_unless_locked(source, target):
        tries.append(target)
        return in_use() if target == output and len(tries) <= refusals else replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    monkeypatch.setattr(writing, "_PAUSES", (0, 0, 0))
    if refusals == 2:
        write_table(pl.DataFrame({"a": [1]}), output)
        assert [file.read_text() for file in tmp_path.iterdir()] == ["a\n1\n"]
        return
    with pytest.raises(PermissionError, match="may have it open") as raised:
        write_table(pl.DataFrame({"a": [1]}), output)
    (spare,) = set(tmp_path.iterdir()) - {output}
    assert (output.read_text(), spare.read_text()) == ("old", "a\n1\n") and str(spare) in str(raised.value)
