"""Measure how well the p-values and intervals hold, and print the tables of docs/calibration.md.

python scripts/calibrate.py rates [MEASURE]   false-positive rates over n and kinds of column
python scripts/calibrate.py values [MEASURE]  the same for the measures that see values, not ranks
python scripts/calibrate.py deep [ROWS]       the far tail of G-squared's shipped table
python scripts/calibrate.py deep_ties [ROWS]  the far tail for tied columns, and likewise: exact, power_ties
python scripts/calibrate.py sieve             the pairs that the sieve misses
python scripts/calibrate.py structure         block_size and strata
python scripts/calibrate.py intervals         coverage of the confidence interval
python scripts/calibrate.py grid              what G-squared's grid of cuts loses (docs/g-squared.md)
python scripts/calibrate.py classes           independent categories and flags
python scripts/calibrate.py mean              the test of the mean alone (docs/g-squared.md)
python scripts/calibrate.py shuffles FILE     discoveries in a table whose columns are shuffled
python scripts/calibrate.py series [TRIALS]   unrelated series, and likewise:
                                              power, panels, copies, independent, series_peers, sorted_tables,
                                              series_intervals, subjects SAMPLES METADATA
python scripts/calibrate.py given [SCREENS]   tests given covariates, and likewise:
                                              given_real, given_series, given_power, given_counts FILE
"""

import sys
from itertools import product

import calibrate_g2
import calibrate_given
import calibrate_rows
import calibrate_ties
import numpy as np
from calibrate_rows import row
from make_null_table import simulate
from scipy.signal import lfilter
from tied_cases import COLUMNS

import gsquared as gs
from gsquared.dataset.building import table_dataset
from gsquared.dataset.options import RowOptions, Scope
from gsquared.dataset.tile import Tile
from gsquared.inference.budget import PermutationBudget
from gsquared.inference.options import NullOptions
from gsquared.io.reading import as_table
from gsquared.measures.g2.null_table import untied_pvalues
from gsquared.measures.registry import get_measure
from gsquared.screening.runner import Runner, make_executor
from gsquared.screening.scoring import Job
from gsquared.studies.curves import POWER_CURVES

LEVELS = np.array([0.05, 1e-3, 1e-4])


def values(*names):
    """Each pair of a table of independent columns has a null of its own here, from the fewest draws."""
    rng, columns = np.random.default_rng(0), range(450)
    kinds = {"normal": COLUMNS["continuous"], "skewed": lambda rng, n: rng.lognormal(0, 2, n)}
    kinds["80% zeros"], pairs = COLUMNS["80% zeros"], Tile(columns, columns).pairs()
    row("measure", *kinds)
    for measure in map(get_measure, names or gs.measure_names()):
        if not measure.rank_based:
            job, cells = Job(measure, PermutationBudget(10**9, 60, wanted_draws=1), NullOptions(0)), []
            for draw in kinds.values():
                table = as_table(np.array([draw(rng, 60) for _ in columns]).T)
                dataset = table_dataset(table, Scope(), RowOptions())
                found = Runner(make_executor(None)).score_listed("", job, dataset, pairs, 2000).pvalue
                cells.append(" / ".join(f"{np.mean(found <= level) / level:.2f}" for level in LEVELS))
            row(measure.name, *cells)


def deep(most_rows=2000):
    levels = np.array([0.05, 1e-3, 1e-4, 1e-5, 1e-6])
    row("n", "draws", *levels, "count at 1e-6")
    for n, millions in (10, 40), (12, 100), (16, 60), (23, 100), (60, 60), (225, 20), (2000, 8):
        if n > int(most_rows):
            break
        below = np.zeros(len(levels), int)
        for seed in range(1, millions + 1):
            found = untied_pvalues(-np.expm1(-2 * simulate(n, 10**6, seed) / n), n)
            below += [(found <= level).sum() for level in levels]
        row(
            n,
            f"{millions} million",
            *(f"{ratio:.2f}" for ratio in below / levels / millions / 1e6),
            below[-1],
        )


def structure(trials=1000):
    rng, batch = np.random.default_rng(0), np.arange(200) % 5
    series = lfilter([1], [1, -0.9], rng.normal(size=(trials, 2, 1200)))[..., 200:]
    shifted = rng.normal(size=(trials, 2, 200)) + batch
    for label, data, settings in (
        ("AR(1)", series, [{}, *({"block_size": size, "n_resamples": 199} for size in (50, 100))]),
        ("batch shift", shifted, [{}, {"strata": batch, "n_resamples": 199}]),
    ):
        for setting in settings:
            tests = [gs.independence_test(x, y, rng=seed, **setting) for seed, (x, y) in enumerate(data)]
            option = setting.get("block_size", "strata" if setting else "none")
            row(label, option, f"{np.mean([test.pvalue <= 0.05 for test in tests]):.1%}")


def intervals(trials=200):
    rng = np.random.default_rng(0)
    curves = {"line": lambda x: x * 12**0.5, "sine": lambda x: np.sin(2 * np.pi * x) * 2**0.5}
    row("shape", "G2", "large-sample value", "n", "coverage", "mean width")
    for shape, curve in curves.items():
        for strength in 0.3, 0.7:

            def sample(n, curve=curve, strength=strength):
                x = rng.random(n)
                return x, curve(x) + rng.normal(size=n) * (1 / strength - 1) ** 0.5

            limit = gs.score(*sample(4_000_000))
            for n in 225, 2000:
                low, high = np.array(
                    [gs.independence_test(*sample(n)).confidence_interval() for _ in range(trials)]
                ).T
                covered = np.mean((low <= limit) & (limit <= high))
                row(shape, strength, f"{limit:.3f}", n, f"{covered:.0%}", f"{np.mean(high - low):.3f}")


def grid(samples=10):
    rng, everywhere = np.random.default_rng(0), np.linspace(0, 1, 100_001)
    row("n", "median", "95%", "worst", "the worst's shape")
    for n in 500, 1000, 8000:
        errors = []
        for (name, curve), strength, _ in product(POWER_CURVES.items(), (0.1, 0.5, 0.9), range(samples)):
            x = rng.random(n)
            y = curve(x) / curve(everywhere).std() + rng.normal(size=n) * (1 / strength - 1) ** 0.5
            errors.append((abs(gs.score(x, y) - gs.score(x, y, max_cuts=None)), f"{name}, at {strength}"))
        row(
            n,
            *(f"{error:.2g}" for error in np.quantile([e for e, _ in errors], [0.5, 0.95, 1])),
            max(errors)[1],
        )


def shuffles(path, count=20):
    values = as_table(path).values
    discoveries, high, below = [], [], []
    for seed in range(count):
        frame = gs.screen(np.random.default_rng(seed).permuted(values, axis=1).T, rng=seed, n_jobs=1)
        discoveries.append((frame["qvalue"] <= 0.05).sum())
        high.append((frame.filter(frame["n"] >= 30)["statistic"] > 0.5).mean())
        below.append([(frame["pvalue"] <= level).mean() / level for level in LEVELS])
    print("P-values at or below each level, over the level:", np.mean(below, axis=0).round(2))
    print(f"Discoveries: {discoveries}. Pairs of 30 or more rows that score above 0.5: {np.mean(high):.3%}")


if __name__ == "__main__":
    checks = {
        check.__name__: check
        for group in (
            (values, deep, structure, intervals, grid, shuffles),
            calibrate_rows.CHECKS,
            calibrate_given.CHECKS,
            calibrate_g2.CHECKS,
            calibrate_ties.CHECKS,
        )
        for check in group
    }
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    checks[sys.argv[1]](*sys.argv[2:])
