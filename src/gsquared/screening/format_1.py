"""Resuming a checkpoint of format 1."""

import json
from collections.abc import Callable
from dataclasses import fields

from gsquared.dataset.dataset import Dataset
from gsquared.measures.usability import is_built_in
from gsquared.screening.scoring import Job
from gsquared.screening.selection import TileFilter
from gsquared.screening.tiles import Tiling


def format_1_settings(
    job: Job, dataset: Dataset, keep: TileFilter, described: Callable[[object], str]
) -> str:
    """The text whose digest a format 1 manifest holds."""
    testing, strata = job.testing, dataset.design.strata
    kept: dict[str, object] = {
        "top": keep.depth,
        "min_statistic": keep.min_statistic,
        "max_qvalue": keep.max_qvalue,
    }
    if keep.every_discovery or (keep.depth and keep.ranking.sort != "statistic"):
        kept |= {
            "top": None,
            "depth": keep.depth,
            "sort": keep.ranking.sort,
            "every_discovery": keep.every_discovery,
        }
    options = {field.name: getattr(job.measure, field.name) for field in fields(job.measure)}
    if is_built_in(job.measure) and options.get("part") == "both":
        del options["part"]  # format 1 has no such option
    settings = [
        job.measure.name,
        options,
        testing and [testing.seed, testing.n_resamples, testing.block_size],
        None if testing is None or strata is None else strata.tolist(),
        kept,
        [[side.start, side.stop] for side in dataset.whole],
    ]
    return json.dumps(settings, default=described)


def may_read_differently(dataset: Dataset) -> bool:
    """Whether the same input may have given other values, rows or statistics in format 1."""
    design, block = dataset.design, dataset.block
    rearranged = any(codes is not None for codes in (design.strata, design.subject, design.time))
    return bool(rearranged or dataset.notes or block.ties.key.any() or block.present is not None)


def unchanged_tiles(job: Job, dataset: Dataset, keep: TileFilter, tiling: Tiling) -> set[int]:
    """The tiles whose stored values are still those that would be computed: untied, independent rows."""
    block, structured = dataset.block, job.testing and dataset.diagnosis.structured
    if structured or dataset.design.strata is not None or block.has_sets or block.present is not None:
        return set()
    if keep.sieve_level:  # the pairs that it drops now count by rough p-values
        return set()
    untied = (block.ties.key == 0) & (block.n_rows > 10) & ~block.categorical
    return {number for number, tile in enumerate(tiling) if untied[tile.xs].all() and untied[tile.ys].all()}
