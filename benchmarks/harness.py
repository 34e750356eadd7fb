"""Timing our code beside its peers. Each module of jobs has a `races()` that yields Race objects."""

import os
import subprocess
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field

import psutil

# Peers and BLAS get one thread, as we do. This must precede their imports.
for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS":
    os.environ.setdefault(variable, "1")


@dataclass
class Entrant:
    """`run` does 1 / `scale` of the job, so that a slow peer can be timed on a sample of the pairs."""

    run: Callable[[], object]
    scale: float = 1.0
    # For work in another process, such as R's: `run` returns the seconds that it measured there.
    times_itself: bool = False


class Process(Entrant):
    """A whole command, start-up included. Its memory is the process's peak resident size."""

    def __init__(self, *command, runs=3, **environment):
        self.command, self.runs, self.environment = list(map(str, command)), runs, os.environ | environment
        self.peak_bytes = 0
        super().__init__(lambda: min(self._once() for _ in range(self.runs)), times_itself=True)

    def _once(self):
        start = time.perf_counter()
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(self.command, env=self.environment, **quiet) as process:
            # The system's own count of the peak would include this process's memory, from before the exec.
            watched = psutil.Process(process.pid)
            while process.poll() is None:
                self.peak_bytes = max(self.peak_bytes, watched.memory_info().rss)
                time.sleep(0.002 + (time.perf_counter() - start) / 500)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, self.command)
        return time.perf_counter() - start


@dataclass
class Race:
    job: str
    ours: Callable[[], object] | Entrant
    peers: dict[str, Callable[[], object] | Entrant] = field(default_factory=dict)
    target: float | None = None  # the least ratio of the fastest peer's time to ours


def once(run):
    """Too long to repeat, and timed after a warm-up on other jobs."""

    def timed():
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    return Entrant(timed, times_itself=True)


def seconds(entrant, budget=0.3):
    """The best of several runs. The first also warms up, so it only counts if it is the best."""
    entrant = entrant if isinstance(entrant, Entrant) else Entrant(entrant)
    if entrant.times_itself:
        return entrant.run() * entrant.scale
    times = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 500):
        start = time.perf_counter()
        entrant.run()
        times.append(time.perf_counter() - start)
    return min(times) * entrant.scale


def peak_megabytes(entrant):
    """For a call, the most that Python and NumPy hold at once beyond its input."""
    if isinstance(entrant, Process):
        return f"{entrant.peak_bytes / 1e6:,.0f}"
    if getattr(entrant, "times_itself", False):
        return ""
    tracemalloc.start()
    try:
        (entrant.run if isinstance(entrant, Entrant) else entrant)()
        return f"{tracemalloc.get_traced_memory()[1] / 1e6:,.0f}"
    finally:
        tracemalloc.stop()


def shown(time_taken):
    unit, name = (1, "s") if time_taken >= 1 else (1e-3, "ms") if time_taken >= 1e-3 else (1e-6, "us")
    return f"{float(f'{time_taken / unit:.3g}'):g} {name}"


def report(races, only=""):
    """Run the races whose job contains `only`, and print a Markdown table."""
    print("| Job | Ours | MB | Against | Its time | Ratio | Target |\n|---|---|---|---|---|---|---|")
    for race in races:
        if only not in race.job:
            continue
        cells = [race.job, shown(ours := seconds(race.ours)), peak_megabytes(race.ours)]
        if race.peers:
            best, name = min((seconds(peer), name) for name, peer in race.peers.items())
            verdict = (
                "" if race.target is None else f"{race.target:.3g}" + " missed" * (best / ours < race.target)
            )
            cells += [name, shown(best), f"{best / ours:.2f}", verdict]
        print("| " + " | ".join(cells + [""] * (7 - len(cells))) + " |", flush=True)
