"""What differs on Windows, simulated."""

import io
import os
import signal
import sys
from types import SimpleNamespace

import polars as pl
import pytest
import typer.core

from gsquared.cli import wording
from gsquared.cli.main import main
from gsquared.messages import Option
from gsquared.system.resources import usable_cores


@pytest.fixture
def folder(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(rng.normal(size=(20, 3)), schema=["gene_a", "gene_b", "β"]).write_csv("gene_table.csv")


def test_a_pattern_for_columns_is_not_matched_against_files(folder, run_cli, monkeypatch):
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert "gene_a,gene_b,20" in run_cli("screen", "gene_table.csv", "--columns", "gene_*").out


@pytest.mark.parametrize(("terminal", "expected"), [(False, "β".encode()), (True, rb"\u03b2")])
def test_any_name_prints_whatever_the_code_page(terminal, expected, folder, monkeypatch):
    class Stream(io.TextIOWrapper):
        def isatty(self):
            return terminal

    stream = Stream(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(sys, "argv", ["gsquared", "test", "gene_table.csv", "-x", "β", "-y", "gene_a"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert expected in stream.buffer.getvalue()


def test_advice_is_quoted_for_the_command_prompt(monkeypatch):
    monkeypatch.setattr(wording, "sys", SimpleNamespace(platform="win32"))
    assert wording.as_flag(Option("types", {"size": ["low", "high"]})) == '--type "size=low<high"'
    assert wording.as_flag(Option("target", "age")) == "--target age"


def test_it_runs_without_the_calls_that_only_posix_has(folder, run_cli, monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.delattr(signal, "siginterrupt", raising=False)
    assert 1 <= usable_cores() <= os.cpu_count()
    assert run_cli("screen", "gene_table.csv", "-o", "out.csv").status == 0
