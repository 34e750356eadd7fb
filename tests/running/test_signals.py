"""Ctrl-C always works, nothing is left behind, and a forked process never hangs."""

import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial

import polars as pl
import pytest

import gsquared as gs
from gsquared.data import EXAMPLE_PATH
from gsquared.io.writing import atomic_path, temporary_folder

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals, and forks")

STUCK_WRITING = """
import sys, time, polars
from gsquared.cli.main import main
from gsquared.io.writing import temporary_folder, write_table

def stick(frame, path, **options):
    path.write_text("half")
    with temporary_folder(path.parent):
        print("ready", file=sys.stderr, flush=True)
        time.sleep(60)

polars.DataFrame.write_csv = stick
"""


@contextmanager
def running(arguments, folder):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job would start with Ctrl-C ignored.
    listening = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, **pipes, **listening) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("call", "ending", "status"),
    [
        ("main()", "SIGINT", 130),
        ("main()", "SIGTERM", -15),
        ("write_table(polars.DataFrame(), 'out.csv')", "SIGHUP", -1),
    ],
)
def test_a_signal_while_writing_leaves_the_old_file_and_no_other(call, ending, status, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    arguments = "screen", "--example", "--columns", "temp*", "--measure", "pearson", "--no-pvalues"
    with running(["-c", STUCK_WRITING + call, *arguments, "-o", "out.csv"], tmp_path) as process:
        assert "ready\n" in process.stderr
        assert len(list(tmp_path.iterdir())) == 3
        process.send_signal(getattr(signal, ending))
        assert process.wait(30) == status and "Traceback" not in process.stderr.read()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("call", "status"), [("from gsquared.cli.main import main; main()", 130), ("gs.read_table('-')", -2)]
)
def test_ctrl_c_ends_a_wait_for_standard_input(call, status, tmp_path):
    with running(["-c", f"import gsquared as gs; {call}", "screen", "-"], tmp_path) as process:
        # More than a pipe holds, so this returns only once the program is reading.
        process.stdin.write("1,2\n" * 100_000)
        process.stdin.flush()
        for _ in range(60):
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
                break
        assert process.poll() == status


def test_a_programs_own_handler_is_left_alone(tmp_path):
    with temporary_folder(tmp_path):
        assert signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL
    assert signal.signal(signal.SIGTERM, print) is signal.SIG_DFL
    try:
        with temporary_folder(tmp_path):
            assert signal.getsignal(signal.SIGTERM) is print
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_ending_a_forked_child_spares_the_parents_files(tmp_path):
    with atomic_path(tmp_path / "out.csv") as temporary:
        temporary.write_text("whole")
        child = multiprocessing.get_context("fork").Process(target=signal.raise_signal, args=[signal.SIGTERM])
        child.start()
        child.join(30)
    assert child.exitcode == -15 and (tmp_path / "out.csv").read_text() == "whole"


@pytest.mark.filterwarnings("ignore:.*fork", "ignore::gsquared.TableWarning")
def test_a_forked_pool_raises_at_once_where_polars_would_hang(tmp_path):
    gs.screen(EXAMPLE_PATH, measure="pearson", pvalues=False)
    numbers, text = {"a": range(3, 9), "b": [1, 5, 2, 6, 3, 3]}, [f"{i}.5" for i in range(6)]
    calls = [
        partial(gs.screen, EXAMPLE_PATH),
        partial(gs.screen, numbers | {"c": text}),
        partial(gs.screen, numbers, output=tmp_path / "out.parquet"),
        partial(gs.screen, pl.DataFrame(numbers | {"c": list("uvuvuv")})),
        partial(gs.matrix, pl.LazyFrame(numbers)),
        partial(gs.run_study, "cdc-null"),
        gs.example,
    ]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for call in calls:
            with pytest.raises(RuntimeError, match=r'get_context\("spawn"\)'):
                pool.apply_async(call).get(30)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere importing Polars counts as using it")
def test_a_pool_forked_before_polars_is_used_reads_files():
    code = (
        "import multiprocessing, polars, gsquared as gs\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool:\n"
        "    print(len(pool.apply_async(gs.example).get(30)))"
    )
    assert subprocess.check_output([sys.executable, "-W", "ignore", "-c", code]).strip() == b"1461"
