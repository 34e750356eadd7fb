"""The links that no other columns explain away. Python, the command line and the report come through here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from gsquared.dataset.dataset import Dataset
from gsquared.measures.shapes import NEAR_DUPLICATE, NONE, SHAPES
from gsquared.messages import InputError, Note, Option, Topic
from gsquared.numerics.arrays import Ints
from gsquared.numerics.blas import on_one_blas_thread
from gsquared.numerics.lazy import lazy
from gsquared.screening.explaining import named_classes
from gsquared.screening.runner import Runner
from gsquared.search.link_search import LinkSearch
from gsquared.search.links import Links
from gsquared.search.narrowing import FEWEST_SAMPLED, check_rows, check_size, sample_note, sampled_rows
from gsquared.search.options import NetworkOptions
from gsquared.search.row_evidence import (
    part_of,
    rows_notes,
    subject_labels,
)
from gsquared.tables.limits import check_memory
from gsquared.tables.names import listing

_FEWEST_COLUMNS = 600  # a test's rows cost as much in a narrow table as in one this wide
_BYTES_PER_PAIR = 200
GLANCED_ROWS, WEAKEST_GLANCED = 2000, 0.05


@dataclass(frozen=True, eq=False)
class NetworkResult:
    """Columns are numbered as the dataset's variables."""

    dataset: Dataset
    options: NetworkOptions
    variables: Ints  # that were searched
    rows: Ints  # that were searched
    links: Links  # those that were asked for, in order
    sets: list[tuple[int, ...]]  # the columns that came closest to explaining a link away
    discoveries: int
    notes: tuple[Note, ...]

    @property
    def names(self) -> list[str]:
        """Of the nodes."""
        return [self.dataset.names[variable] for variable in self.variables]

    @lazy
    def frame(self) -> pl.DataFrame:
        names, links = self.dataset.names, self.links

        def lookup(texts: Sequence[str | None], codes: Ints) -> pl.Series:
            return pl.Series(texts, dtype=pl.String).gather(codes.astype(np.uint32))

        columns = {"x": lookup(names, links.x), "y": lookup(names, links.y)}
        columns |= {name: pl.Series(getattr(links, name)) for name in ("statistic", "pvalue", "qvalue")}
        columns["shape"] = lookup(SHAPES, links.shape)
        columns["given"] = lookup(
            [", ".join(names[v] for v in each) or None for each in self.sets], links.given
        )
        shaped = links.take(which := np.flatnonzero(~np.isin(links.shape, (NONE, NEAR_DUPLICATE))))
        ends = zip(shaped.x.tolist(), shaped.y.tolist(), shaped.shape.tolist(), strict=True)
        if any(classes := [named_classes(self.dataset, *each) for each in ends]):
            codes = np.zeros(len(links.x), np.int64)
            codes[which] = np.arange(len(which)) + 1
            columns["classes"] = lookup([None, *classes], codes)
        return pl.DataFrame(columns)


@on_one_blas_thread
def find_network(
    dataset: Dataset,
    options: NetworkOptions,
    runner: Runner,
    variables: Ints | None = None,
    *,
    glance: bool = False,
) -> NetworkResult:
    """The time grows with the square of the columns. To bound it, give the `variables` to search among.

    A `glance` is several times quicker. It takes fewer rows, and passes over the weakest links.
    """
    if dataset.whole.xs != dataset.whole.ys or dataset.block.has_sets:
        raise InputError("A network takes the single columns of one table.")
    notes = rows_notes(dataset)
    variables = np.setdiff1d(
        np.arange(dataset.block.size) if variables is None else variables, subject_labels(dataset)
    )
    if len(variables) < 2:
        raise InputError("A network needs two columns.")
    check_rows(dataset, dataset.n_rows)
    most = max(options.max_values // max(len(variables), _FEWEST_COLUMNS), FEWEST_SAMPLED)
    rows = sampled_rows(dataset, np.arange(dataset.n_rows), GLANCED_ROWS if glance else most)
    notes += sample_note(len(rows), dataset.n_rows)
    check_size(len(rows), len(variables))
    level = options.alpha if options.max_qvalue is None else options.max_qvalue
    if every_pair := level >= 1 and not options.min_statistic:
        size = math.comb(len(variables), 2)
        check_memory(
            _BYTES_PER_PAIR * size, f"A result of {size:,} pairs", "Lower ", Option("max_qvalue"), "."
        )
    whole = len(variables) == dataset.block.size and len(rows) == dataset.n_rows
    search = LinkSearch(dataset if whole else part_of(dataset, variables, rows), options.alpha, runner)
    links, sets = search.run(WEAKEST_GLANCED * glance)
    discoveries = int(np.count_nonzero(links.qvalue <= options.alpha))
    links = links.with_every_other_pair(len(variables)) if every_pair else links
    links = links.take((links.qvalue <= level) & (links.statistic >= (options.min_statistic or 0)))
    links = links.ranked(options.alpha, search.neighbours).take(slice(options.top))
    links = links._replace(x=variables[links.x], y=variables[links.y])
    if determined := [dataset.names[variable] for variable in variables[search.determined]]:
        notes.append(Note(Topic.SKIPPED, f"Left out {listing(determined)}: determined by the covariates."))
    named_sets = [tuple(variables[list(each)].tolist()) for each in sets]
    return NetworkResult(dataset, options, variables, rows, links, named_sets, discoveries, tuple(notes))
