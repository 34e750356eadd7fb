"""Timing our code beside its peers. Each module of jobs has a `races()` that yields Race objects."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field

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


@dataclass
class Race:
    job: str
    ours: Callable[[], object] | Entrant
    peers: dict[str, Callable[[], object] | Entrant] = field(default_factory=dict)
    target: float | None = None  # the least ratio of the fastest peer's time to ours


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


def _shown(time_taken):
    unit, name = (1, "s") if time_taken >= 1 else (1e-3, "ms") if time_taken >= 1e-3 else (1e-6, "us")
    return f"{float(f'{time_taken / unit:.3g}'):g} {name}"


def report(races, only=""):
    """Run the races whose job contains `only`, and print a Markdown table."""
    print("| Job | Ours | Fastest peer | Its time | Ratio | Target |\n|---|---|---|---|---|---|")
    for race in races:
        if only not in race.job:
            continue
        cells = [race.job, _shown(ours := seconds(race.ours))]
        if race.peers:
            best, name = min((seconds(peer), name) for name, peer in race.peers.items())
            verdict = (
                "" if race.target is None else f"{race.target:.3g}" + " missed" * (best / ours < race.target)
            )
            cells += [name, _shown(best), f"{best / ours:.2f}", verdict]
        print("| " + " | ".join(cells + [""] * (6 - len(cells))) + " |", flush=True)
