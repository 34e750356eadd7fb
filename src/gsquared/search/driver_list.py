"""The chosen drivers as they are listed, and what a reader should be told of the list."""

import math
from typing import NamedTuple

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.inference.budget import PermutationBudget
from gsquared.measures.block import Pairs
from gsquared.measures.g2.measure import G2
from gsquared.measures.shapes import NONE, SHAPES
from gsquared.messages import Note, Option, Topic
from gsquared.numerics.arrays import Ints
from gsquared.screening.scoring import Job, score_pairs
from gsquared.search import effects
from gsquared.search.effects import Effect
from gsquared.search.forward import MOST_DRIVERS, Choice
from gsquared.search.options import DriverOptions
from gsquared.tables.names import listing

_LIKELY_REAL = 0.3  # a p-value
_GIVES_AWAY, _FORMULA, _MOST_IN_FORMULA = 0.98, 0.99, 3


class Driver(NamedTuple):
    """Columns are numbered as the dataset's variables."""

    variable: int
    gain: float
    total: float
    alone: float
    pvalue: float
    shape: str
    interacts_with: list[str]  # names, since covariates may be among them
    stand_ins: list[int]
    effect: Effect | None  # on the result's rows. None for a column that only makes up `top`


def list_drivers(
    searched: Dataset, choice: Choice, variables: Ints, n_searched: int, alpha: float
) -> list[Driver]:
    """`variables` are the numbers that the searched columns have in the whole dataset."""
    model, chosen, target = choice.model, choice.drivers, len(variables)
    if not (listed := chosen + choice.runners_up):
        return []
    names = searched.names[:-1] + [column.name for column in searched.design.covariate_columns]
    job = Job(G2(), PermutationBudget(len(listed), searched.n_rows), details=False, adjusted=False)
    pairs = Pairs(np.array(listed), np.full(len(listed), target))
    alone = score_pairs(job, searched, pairs).statistic.tolist()
    own, partners = effects.own_effects(model, chosen), effects.interactions(model, chosen)
    shapes = effects.shapes(model, chosen, own, partners)
    totals = _totals(searched, choice, n_searched, alpha)
    gains, total = np.diff(totals, prepend=0).tolist(), totals[-1] if totals else 0.0
    idle = [pvalue > alpha and not gain for pvalue, gain in zip(choice.pvalues, gains, strict=True)]
    return [
        Driver(
            int(variables[column]),
            gains[at],
            totals[at],
            alone[at],
            choice.pvalues[at],
            SHAPES[NONE] if idle[at] else shapes[at],
            [] if idle[at] else [names[other] for other in partners[at]],
            variables[choice.stand_ins[column].columns].tolist(),
            own[at],
        )
        for at, column in enumerate(chosen)
    ] + [
        Driver(int(variables[column]), 0.0, total, alone[at], 1.0, SHAPES[NONE], [], [], None)
        for at, column in enumerate(choice.runners_up, len(chosen))
    ]


def _totals(searched: Dataset, choice: Choice, n_searched: int, alpha: float) -> list[float]:
    model, drivers = choice.model, choice.drivers
    given = [column for column in model.columns if column not in drivers]
    of_mean = np.maximum.accumulate(np.append(0, effects.running_totals(model, searched, given, drivers)))
    # Holding out rows cannot undo the luck of having been the best of many columns, or pairs, on all of them.
    luck, left, totals = 4 * math.log(n_searched) / searched.n_rows, 1.0, []
    for at, (column, pvalue) in enumerate(zip(drivers, choice.pvalues, strict=True)):
        share = (of_mean[at + 1] - of_mean[at]) / (1 - of_mean[at] + 1e-12)
        if pvalue <= alpha:
            left *= (1 - share) * (1 - effects.spread_share(model, column))
        elif pvalue <= _LIKELY_REAL or share > 2 * luck:
            left *= 1 - share
        totals.append(float(1 - left))
    return totals


def leak_notes(dataset: Dataset, drivers: list[Driver], alpha: float) -> list[Note]:
    names = [dataset.names[each.variable] for each in drivers]
    leaks = [
        dataset.names[each.variable] for each in drivers if each.alone >= _GIVES_AWAY and each.pvalue <= alpha
    ]
    totals = [each.total for each in drivers[:_MOST_IN_FORMULA]]
    if leaks := leaks or names[: bool(totals) and totals[0] >= _GIVES_AWAY]:
        text = f"{listing(leaks)} {'gives' if len(leaks) == 1 else 'each give'} {dataset.names[-1]!r} away."
    elif totals and totals[-1] >= _FORMULA:
        count = 1 + sum(total < _FORMULA for total in totals)
        text = f"Together, {listing(names[:count])} give {dataset.names[-1]!r} away, as a formula would."
    else:
        return []
    advice = " Leave out any column that is made from the target, or is known only afterwards, with "
    return [Note(Topic.DOUBT, text + advice, Option("exclude"), ".")]


def length_notes(drivers: list[Driver], options: DriverOptions) -> list[Note]:
    texts = []
    if options.top and len(drivers) < options.top:
        texts.append(f"Only {len(drivers):,} columns could be used.")
    if extra := sum(each.effect is None for each in drivers):
        texts.append(f"The model could take no more, so the last {extra:,} columns are ranked by themselves.")
    elif not options.top and len(drivers) >= MOST_DRIVERS:
        texts.append(f"The search stopped at its limit of {MOST_DRIVERS} drivers.")
    return [Note(Topic.SKIPPED, text) for text in texts]
