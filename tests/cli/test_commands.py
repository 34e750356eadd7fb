import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gsquared as gs

COMMAND = [sys.executable, "-m", "gsquared"]


@pytest.fixture
def file(tmp_path, rng):
    x, noise = rng.normal(size=(2, 60))
    columns = {"id": np.arange(1, 61), "x": x, "=curve": x**2 + noise / 5, "[red]noise\x1b": noise}
    pl.DataFrame(columns | {"site": ["north", "south"] * 30}).write_csv(tmp_path / "table.csv")
    return tmp_path / "table.csv"


def parsed(result):
    assert result.status == 0, result.err
    return pl.read_csv(io.StringIO(result.out))


def test_a_pipe_gets_csv_and_notes_go_to_standard_error(run_cli, file):
    result = run_cli("screen", file)
    assert parsed(result).row(0)[:3] == ("x", "'=curve", 60) and len(parsed(result)) == 6
    assert "Skipped 'id'" in result.err and "Pairs scored: 6 of 6" in result.err


def test_a_terminal_gets_a_table_with_names_as_they_are(run_cli, file, monkeypatch):
    monkeypatch.setenv("COLUMNS", "150")
    shown = run_cli("screen", file, terminal=True).out
    assert "[red]noise\\x1b" in shown and "=curve" in shown and "x,y" not in shown


@pytest.mark.parametrize(
    ("suffix", "read"), [("csv", pl.read_csv), ("parquet", pl.read_parquet), ("json", pl.read_json)]
)
def test_output_files_match_python(run_cli, file, suffix, read):
    output = file.with_name(f"out.{suffix}")
    result = run_cli("screen", file, "--target", "x", "--option", "penalty=2", "--jobs", "2", "-o", output)
    expected = gs.screen(file, target="x", exclude="id", penalty=2)
    assert result.out == "" and read(output)["n", "statistic", "qvalue"].equals(
        expected["n", "statistic", "qvalue"]
    )


def test_strata_blocks_second_files_and_several_measures(run_cli, file):
    assert len(parsed(run_cli("screen", file, "--strata", "site", "--resamples", 19))) == 3
    assert parsed(run_cli("screen", file, "--block-size", 5, "--resamples", 19))["pvalue"][0] == 0.05
    assert len(parsed(run_cli("screen", file, "--against", file, "--no-pvalues"))) == 16
    first = parsed(run_cli("screen", file, "--measure", "g2,g2m", "--top", 1)).row(0, named=True)
    table = gs.read_table(file)
    assert first["g2m"] == pytest.approx(gs.score(table["x"], table["=curve"], "g2m"), abs=1e-5)


def test_one_test_as_text_and_as_json(run_cli, file):
    table = gs.read_table(file)
    expected = gs.independence_test(table["x"], table["=curve"], strata=table["site"], n_resamples=99)
    arguments = "test", file, "-x", "x", "-y", "=curve", "--strata", "site", "--resamples", 99
    facts = json.loads(run_cli(*arguments, "--json").out)
    assert (facts["statistic"], facts["pvalue"], facts["n"]) == (expected.statistic, 0.01, 60)
    assert facts["chance_level"] < facts["confidence_low"] < facts["statistic"] <= facts["confidence_high"]
    assert f"{expected.statistic:.3f}" in run_cli(*arguments, "--measure", "g2,g2m").out


def test_a_terminal_leads_with_what_correlation_would_miss(run_cli, file, monkeypatch):
    monkeypatch.setenv("COLUMNS", "150")
    first, second = run_cli("screen", file, terminal=True).out.split("Pair by pair")
    assert "A correlation matrix would miss" in first and "U or hump" in first
    assert "none" in second and "none" not in first


def test_shapes_sorting_and_a_report(run_cli, file):
    page = file.with_name("out.html")
    arguments = "--shape", "u-or-hump,oscillating", "--sort", "nonlinearity", "--per-column", 1
    assert parsed(run_cli("screen", file, *arguments, "--report", page))["shape"].to_list() == ["U or hump"]
    assert "--sort nonlinearity --per-column 1" in page.read_text("utf-8")


@pytest.mark.parametrize(("x", "measure"), [("x", "g2"), ("x,id", "cdc")])
def test_one_test_as_a_picture(run_cli, file, x, measure):
    picture = file.with_name("out.png")
    result = run_cli("test", file, "-x", x, "-y", "=curve", "--measure", measure, "--plot", picture)
    assert ("U or hump" in result.out) == (measure == "g2") and picture.read_bytes().startswith(b"\x89PNG")


def test_measures_and_version(run_cli):
    assert parsed(run_cli("measures"))["name"].to_list() == gs.measure_names()
    assert run_cli("--version").out == f"gsquared {gs.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["screen"], "a file or --example"),
        (["screen", "absent.csv"], "absent.csv"),
        (["screen", "FILE", "--target", "sit"], "Did you mean 'site'"),
        (["screen", "FILE", "--measure", "g22"], "Did you mean 'g2'"),
        (["screen", "FILE", "--option", "margin=raw"], "Did you mean 'margins'"),
        (["screen", "FILE", "--columns", "x"], "no pair of columns"),
        (["screen", "FILE", "-o", "out.xyz"], ".parquet"),
        (["screen", "FILE", "--report", "out.pdf"], ".html"),
        (["screen", "FILE", "--shape", "wavy"], "oscillating"),
        (["test", "FILE", "-x", "x", "-y", "site", "--plot", "out.txt"], ".png"),
        (["screen", "FILE", "-o", "FILE"], "would be overwritten"),
        (["test", "FILE", "-x", "x,id", "-y", "site", "--measure", "g2"], "single columns"),
    ],
)
def test_a_mistake_gets_one_message(run_cli, file, arguments, message):
    result = run_cli(*(file if argument == "FILE" else argument for argument in arguments))
    assert result.status == 1 and message in result.err and result.out == ""


def test_help_imports_nothing_heavy():
    code = "import sys, gsquared.cli.main; print({'numpy', 'numba', 'polars', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_long_run_quietly_and_writes_nothing(tmp_path, rng):
    pl.DataFrame(rng.normal(size=(400, 4000))).write_parquet(tmp_path / "wide.parquet")
    arguments = ["screen", "wide.parquet", "-o", "out.csv", "--top", "5", "--jobs", "1"]
    with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("left" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == 130 and "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["wide.parquet"]


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    # Plain files stand where the cache folders would go, which stops even root.
    shutil.copytree(
        Path(gs.__file__).parent, tmp_path / "gsquared", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [
        tmp_path / "home",
        *(path.with_name("__pycache__") for path in tmp_path.rglob("__init__.py")),
    ]:
        folder.touch()
    environment = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    code = "import gsquared as gs; print(gs.__file__, gs.score(range(9), range(9)))"
    output = subprocess.check_output(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=environment | {"HOME": str(tmp_path / "home")},
        text=True,
    )
    assert output.split() == [str(tmp_path / "gsquared" / "__init__.py"), "1.0"]


@pytest.mark.slow
def test_several_processes_start_together_on_a_cold_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [*COMMAND, "screen", "--example"]
    processes = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(3)]
    outputs = {process.communicate()[0] for process in processes}
    warm = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert outputs == {warm.stdout} and b"Compiling" not in warm.stderr
