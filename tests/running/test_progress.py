"""Long work shows its time remaining, before any pair has finished."""

import re
import threading
from contextvars import copy_context
from types import SimpleNamespace

import numpy as np
import pytest

import gsquared as gs
from gsquared.measures import registry
from gsquared.numerics.meter import Meter, metered, running_meter, spend
from gsquared.screening import progress
from gsquared.screening.remaining import Stage

SECOND = 1e9


def watched(work):
    """The meter after the work, which is given it."""
    meter, context = Meter(), copy_context()
    context.run(running_meter.set, meter)
    context.run(work, meter)
    return meter


def test_the_estimate_starts_from_the_forecast_and_follows_the_pace():
    def work(meter):
        stage = Stage("Scoring", 6, meter, now=100)
        with metered(lambda: 20 * SECOND, pairs=2):
            assert stage.seconds_left(101) == pytest.approx(59)
            spend(SECOND)
            assert stage.seconds_left(102) == pytest.approx(118)
            assert stage.seconds_left(103) == pytest.approx(117)
        stage.finished(2, 130)
        assert stage.seconds_left(131) == pytest.approx(59)
        assert stage.seconds_left(200) is None

    watched(work)


def test_one_slow_pair_among_quick_ones_sets_the_estimate():
    def work(meter):
        stage = Stage("Scoring", 3, meter, now=0)
        stage.finished(2, 1)
        with metered(lambda: 600 * SECOND, pairs=1):
            spend(2 * SECOND)
            assert stage.seconds_left(2) == pytest.approx(598)

    watched(work)


@pytest.mark.parametrize(("measure", "width"), [("mic", 1), ("mi", 1), ("dcor", 2), ("kendall", 1)])
def test_a_related_pair_spends_what_was_expected_on_any_threads(measure, width, rng, monkeypatch):
    monkeypatch.setattr("gsquared.inference.permutation._PART_NANOSECONDS", 1e5)
    x, accounts = rng.normal(size=(100, width)), []

    class Remembering(set):
        def add(self, account):
            accounts.append((account, account.expected))
            super().add(account)

    def work(meter):
        meter.accounts = Remembering()
        gs.independence_test(x, x**3, measure, n_resamples=64, n_jobs=2)

    meter = watched(work)
    ((account, forecast),) = accounts
    assert account.spent == pytest.approx(forecast) == meter.spent and not meter.accounts


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("through", ["test", "screen", "python"])
def test_time_remaining_shows_while_the_only_pair_is_under_way(
    through, terminal, run_cli, monkeypatch, capsys
):
    for name in "_TICK_SECONDS", "_BAR_AFTER_SECONDS", "_LOG_AFTER_SECONDS":
        monkeypatch.setattr(progress, name, 0.002)
    monkeypatch.setattr(progress.Console, "is_terminal", terminal)
    monkeypatch.setenv("TERM", "xterm")
    shown, when = threading.Event(), progress._when

    def noticing(stage, now, left):
        if left:
            shown.set()
        return when(stage, now, left)

    class Slow(gs.Measure):
        def nanoseconds(self, rows):
            return 60 * SECOND

        def prepare(self, block):
            return block

        def evaluate(self, block, pairs, orders):
            assert not running_meter.get().left() or shown.wait(30)
            return np.zeros((pairs.size, 1 if orders is None else len(orders)))

        __module__ = "gsquared.pretended"  # so that no trial comes first
        converges = False

    monkeypatch.setattr(progress, "_when", noticing)
    monkeypatch.setitem(registry._MEASURES, "slow", Slow)
    common = "--example", "--measure", "slow", "--resamples", 3
    if through == "python":
        gs.independence_test(range(9), range(9), Slow, n_resamples=3, progress=True)
        messages = capsys.readouterr().err
    else:
        chosen = ("-x", "wind", "-y", "temp_max") if through == "test" else ("--columns", "wind,temp_max")
        messages = run_cli(through, *common, *chosen).err
    assert shown.is_set() and re.search(r"about 0:0[3467]:\d\d left", messages)


def test_compiling_is_announced_and_not_taken_for_the_pace(monkeypatch, capsys):
    monkeypatch.setattr(progress._WorkClock, "told", False)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now))
    now = 50
    clock = progress._WorkClock()
    for now, happening in (51, clock.on_start), (55, clock.on_start), (58, clock.on_end), (60, clock.on_end):  # noqa: B007
        happening(None)
    now = 62
    assert clock.now() == 3 and capsys.readouterr().err.count("Compiling") == 1


def test_short_work_shows_nothing_and_leaves_no_thread(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LOG_AFTER_SECONDS", 600)
    before = set(threading.enumerate())
    with progress.shown_progress() as report:
        report("Scoring", 0, 0)
    assert capsys.readouterr().err == "" and set(threading.enumerate()) <= before
