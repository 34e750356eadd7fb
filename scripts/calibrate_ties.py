"""The checks of calibrate.py for tied columns and for the sieve (docs/calibration.md)."""

import numpy as np
from calibrate_rows import row
from scipy.special import ndtr
from tied_cases import column, every_table, exact_ratios, null_rates, one_against_many, tested

from gsquared.dataset.tile import Tile
from gsquared.inference.nulls import Exchangeable
from gsquared.measures.block import THE_PAIR, Block
from gsquared.measures.g2.measure import G2
from gsquared.measures.registry import get_measure

CASES = [
    *(("continuous", kind) for kind in ("rounded", "80% zeros", "3% flag", "5 levels")),
    *((kind, kind) for kind in ("Poisson", "five-point scale", "genotype", "80% zeros", "97% zeros")),
    *((kind, kind) for kind in ("rare at both ends", "3% flag", "5 levels")),
    *(("80% zeros", kind) for kind in ("3% flag", "5 levels")),
]
# Each takes sorted normal x, its quantile, normal noise and a strength.
SHAPES = {
    "line": lambda x, u, e, s: s * x + e,
    "U": lambda x, u, e, s: 0.7 * s * x**2 + e,
    "slow wave": lambda x, u, e, s: 1.4 * s * np.sin(4 * np.pi * u) + e,
    "fast wave": lambda x, u, e, s: 1.4 * s * np.sin(16 * np.pi * u) + e,
    "step": lambda x, u, e, s: 3.3 * s * (u > 0.9) + e,
    "spike": lambda x, u, e, s: 4.6 * s * (abs(u - 0.7) < 0.025) + e,
    "funnel": lambda x, u, e, s: e * np.exp(0.7 * s * x),
    "bow tie": lambda x, u, e, s: e * np.exp(1.2 * s * abs(x)),
    "quiet stretch": lambda x, u, e, s: e * np.exp(-4.6 * s * (abs(u - 0.4) < 0.025)),
}


def in_words(ratios):
    return " / ".join(f"{ratio:.2f}" for ratio in ratios)


def rates(name="g2"):
    rng, sizes, measure = np.random.default_rng(0), (12, 23, 60, 225, 2000), get_measure(name)
    row("x", "y", *(f"n = {n:,}" for n in sizes))
    for kinds in ("continuous", "continuous"), *CASES:
        if measure.takes_categories or "5 levels" not in kinds:
            found = (
                null_rates(kinds, n, rng, [0.05, 1e-3, 1e-4], 10**6 // (1 + 3 * (n > 1000)), measure)
                for n in sizes
            )
            row(*kinds, *(in_words(ratios) for _, ratios in found))


def deep_ties(*sizes):
    """Ten million data sets a cell, so ten are expected at 1e-6."""
    rng, sizes, totals = np.random.default_rng(1), list(map(int, sizes)) or [40, 400], []
    row("x", "y", *(f"n = {n:,}" for n in sizes))
    for kinds in CASES:
        totals.append([null_rates(kinds, n, rng, [1e-4, 1e-5, 1e-6], 10**7)[1] for n in sizes])
        row(*kinds, *map(in_words, totals[-1]))
    row("All", "", *map(in_words, np.mean(totals, axis=0)))


def exact(margins=1000):
    """For random margins, the worst ratio at any p-value that can occur, from listing every table."""
    rng, bands = np.random.default_rng(0), [(1e-3, 0.1), (1e-6, 1e-3), (0, 1e-6)]

    def sizes(n, fewest):
        count = rng.integers(fewest, 7)
        return rng.multinomial(n - count, rng.dirichlet(np.full(count, rng.choice([0.15, 0.5, 3])))) + 1

    row("Pair", *(f"{low:g} to {high:g}" for low, high in bands))
    for categorical in (False, False), (True, False), (True, True):
        worst = []
        while len(worst) < int(margins):
            n = rng.choice([10, 12, 16, 23, 40, 60, 120, 300, 2000])
            if tables := every_table(*(sizes(n, 2 + each) for each in categorical), categorical):
                found, ratios = exact_ratios(*tables)
                worst.append([ratios[(found > low) & (found <= high)].max(initial=0) for low, high in bands])
        cells = (np.quantile(each[each > 0], [0.5, 0.99, 1]) for each in np.transpose(worst))
        row(" and ".join("a category" if each else "a number" for each in categorical), *map(in_words, cells))


def related(shape, strength, rng, count, n):
    x, noise = np.sort(rng.normal(size=(count, n))), rng.normal(size=(count, n))
    return SHAPES[shape](x, ndtr(x), noise, strength)


def power_ties(count=400):
    """At 0.001, beside 20,000 permutations of the statistic, where the better first passes 0.6."""
    rng, measure, count = np.random.default_rng(0), G2(), int(count)
    row("Shape", *(f"n = {n}" for n in (60, 700)))
    power = np.zeros((len(SHAPES), 2, len(CASES), 2))
    for size, n in enumerate((60, 700)):
        for case, kinds in enumerate(CASES):
            x, y = (np.sort(column(kind, rng, n)) for kind in kinds)
            categorical = [kind.endswith("levels") for kind in kinds]
            prepared = measure.prepare(one_against_many(x, [y], categorical)[0])
            null = measure.evaluate(prepared, THE_PAIR, Exchangeable(1).permutations(n, 0, 20_000))[0]
            for place, shape in enumerate(SHAPES):
                for strength in 3 / n**0.5 * 1.3 ** np.arange(11):
                    ys = y[related(shape, strength, rng, count, n).argsort().argsort()]
                    statistic, found = tested(*one_against_many(x, ys, categorical))
                    both = np.mean(found <= 1e-3), np.mean(statistic > np.sort(null)[-20] * (1 + 2e-5))
                    power[place, size, case] = both
                    if max(both) > 0.6:
                        break
    for shape, cells in (*zip(SHAPES, power.mean(axis=2), strict=True), ("All", power.mean(axis=(0, 2)))):
        row(shape, *map(in_words, cells))


def sieve(tiles=150):
    """Pairs that the sieve drops, of those whose p-values reach its level but not a thousandth of that."""
    rng, measure, levels = np.random.default_rng(0), G2(), (1e-3, 1e-4, 1e-8)
    square = Tile(range(256), range(256, 512)).pairs()

    def missed(block, pairs):
        found, counts = tested(block, pairs)[1], np.zeros((len(levels), 2), int)
        for place, level in enumerate(levels):
            if (near := (found <= level) & (found > level / 1000)).any():
                rough = measure.sift(block, pairs.take(near), level)
                counts[place] = np.count_nonzero(rough >= 0), near.sum()
        return counts

    row("n", "Pairs", *(f"{level:g}" for level in levels))
    for n in 150, 500, 3000:
        noise = sum(missed(Block.of_columns(rng.normal(size=(512, n))), square) for _ in range(int(tiles)))
        shaped = sum(
            missed(*one_against_many(np.arange(n), related(shape, s, rng, 1000, n), [False, False]))
            for shape in SHAPES
            for s in np.geomspace(3, 20, 16) / n**0.5
        )
        for name, counts in ("independent", noise), ("related", shaped):
            row(n, name, *(f"{lost} of {total:,}" if total else "" for lost, total in counts))


CHECKS = rates, deep_ties, exact, power_ties, sieve
