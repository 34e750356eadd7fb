"""The answer that a screen leads with. The terminal, notebooks and the report all show this."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gsquared.api import summary
from gsquared.measures.block import Pairs
from gsquared.messages import InputError, Note, Option, Topic, by_urgency
from gsquared.numerics.arrays import Ints
from gsquared.screening.overview import Overview
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.result import ScreenResult
from gsquared.screening.runner import Runner
from gsquared.search.drivers import DriversResult, find_drivers
from gsquared.search.network import GLANCED_ROWS, NetworkResult, find_network
from gsquared.search.options import DriverOptions, NetworkOptions
from gsquared.tables.names import listing

_MISSED = 8
# Past these, a network would hold up the summary by many seconds.
_MOST_LINKED, _MOST_LINKED_VALUES = 400, 150_000


@dataclass(frozen=True)
class Findings:
    notes: tuple[Note, ...]  # the most pressing first
    headline: str
    target: str | None
    drivers: DriversResult | None
    duplicates: list[list[str]]  # clusters of near-duplicates, the largest first
    network: NetworkResult | None
    missed: PairScores  # the leading pairs that a correlation matrix would miss
    missed_text: str | None


def findings_of(result: ScreenResult, runner: Runner) -> Findings:
    """Worked out once, though the terminal and the report may both ask."""
    return result.dataset.remembered((Findings, id(result)), lambda: _findings(result, runner))


def _findings(result: ScreenResult, runner: Runner) -> Findings:
    dataset, overview = result.dataset, result.overview
    target = None if dataset.target is None else dataset.names[dataset.target]
    drivers, network = _drivers(result, runner), _network(result, runner)
    notes = [*dataset.notes, *filter(None, [result.rows_note]), *_code_notes(result)]
    if search := drivers or network:
        notes += _search_notes(search)
    missed, missed_text = PairScores.blank(Pairs.consecutive(0), {}), None
    duplicates: list[list[str]] = []
    if overview and result.options.measure.has_shapes:
        missed, missed_text = overview.missed(_MISSED), summary.missed(overview)
        duplicates = [[dataset.names[variable] for variable in each] for each in overview.clusters()]
    headline = _headline(result, target, drivers)
    return Findings(by_urgency(notes), headline, target, drivers, duplicates, network, missed, missed_text)


def _may_search(result: ScreenResult) -> bool:
    """The searches know nothing of sets, strata, blocks or lags."""
    design, testing = result.dataset.design, result.options.testing
    if not (result.overview and testing) or testing.block_size or result.dataset.block.has_sets:
        return False
    return design.strata is None and not design.max_lag


def _drivers(result: ScreenResult, runner: Runner) -> DriversResult | None:
    if _may_search(result) and result.dataset.target is not None:
        # A table that the search refuses, as for too few rows, still has its pairs to show.
        with suppress(InputError):
            return find_drivers(result.dataset, DriverOptions(alpha=result.options.family.alpha), runner)
    return None


def _network(result: ScreenResult, runner: Runner) -> NetworkResult | None:
    dataset, overview = result.dataset, result.overview
    if not (overview and _may_search(result)) or dataset.whole.xs != dataset.whole.ys:
        return None
    variables = _one_of_each_cluster(overview, dataset.block.size)
    too_large = (
        len(variables) > _MOST_LINKED
        or len(variables) * min(dataset.n_rows, GLANCED_ROWS) > _MOST_LINKED_VALUES
    )
    if result.totals.discoveries > 1 and len(variables) > 2 and not too_large:
        with suppress(InputError):
            options = NetworkOptions(result.options.family.alpha)
            return find_network(dataset, options, runner, variables, glance=True)
    return None


def _one_of_each_cluster(overview: Overview, size: int) -> Ints:
    """Links within a cluster of near-duplicates would only repeat it."""
    left_out = np.concatenate([overview.code_like, *(each[1:] for each in overview.clusters())])
    return np.setdiff1d(np.arange(size), left_out)


def _code_notes(result: ScreenResult) -> list[Note]:
    names = [result.dataset.names[v] for v in result.overview.code_like] if result.overview else []
    if not names:
        return []
    text = f"The whole numbers in {listing(names)} look like codes. If their order means nothing, use "
    return [Note(Topic.DOUBT, text, Option("types", dict.fromkeys(names[:4], "category")), ".")]


def _search_notes(search: DriversResult | NetworkResult) -> list[Note]:
    """A screen has said what the rows are, and has no options for a search's limits."""
    notes = [note for note in search.notes if note.topic is Topic.DOUBT]
    if len(search.rows) < search.dataset.n_rows:
        what = "drivers" if isinstance(search, DriversResult) else "direct links"
        counts = f"{len(search.rows):,} of the {search.dataset.n_rows:,} rows"
        notes.append(Note(Topic.GUESSED, f"The {what} were found in {counts}."))
    return notes


def _headline(result: ScreenResult, target: str | None, drivers: DriversResult | None) -> str:
    totals = result.totals
    if not result.options.testing:
        return f"{summary.counted(totals.scored, 'pair')} scored, and none tested."
    if target is None:
        return f"{summary.related(totals)}."
    count = f"{totals.discoveries:,}" if totals.discoveries else "none"
    text = f"{target} is related to {count} of {summary.counted(totals.scored, 'column')}."
    if not (drivers and (found := drivers.drivers)):
        return text
    verb = "explains" if len(found) == 1 else "explain"
    whole = "it" if result.dataset.design.covariates is None else "what the covariates leave"
    return f"{text} {summary.counted(len(found), 'driver')} {verb} {found[-1].total:.0%} of {whole}."
