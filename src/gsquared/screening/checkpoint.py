"""A checkpoint folder's manifest, which ties its tiles to one dataset and one set of options."""

import hashlib
import json
import re
from dataclasses import MISSING, fields, is_dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.io.writing import atomic_path
from gsquared.screening.format_1 import format_1_settings, may_read_differently, unchanged_tiles
from gsquared.screening.scoring import Job, score_pairs
from gsquared.screening.selection import TileFilter
from gsquared.screening.store import Store, tile_path
from gsquared.screening.tiles import Tiling
from gsquared.tables.storage import spans_of

FORMAT = 2
MANIFEST = "gsquared-checkpoint.json"


def open_checkpoint(
    folder: Path, job: Job, dataset: Dataset, keep: TileFilter, tiling: Tiling
) -> tuple[Store, Tiling]:
    """The folder's store, and the tiling that it was begun with."""
    settings = job.measure, job.testing, keep, dataset.design, dataset.whole
    mine = {"format": FORMAT, "data": _data_digest(dataset), "settings": _digest(settings)}
    sample = _sample(job, dataset)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / MANIFEST).exists():
        with atomic_path(folder / MANIFEST) as temporary:
            temporary.write_text(json.dumps(mine | {"tile": [tiling.height, tiling.width], "sample": sample}))
    try:
        found = json.loads((folder / MANIFEST).read_text())
        expected = mine
        if found["format"] == 1:
            expected = mine | {"format": 1, "settings": _sha256(format_1_settings(job, dataset, keep, _code))}
        differing = next((key for key in expected if found[key] != expected[key]), None)
        if not differing and not np.allclose(found["sample"], sample, 1e-4, 1e-5 * np.abs(sample).max()):
            differing = "code for the measure"
        height, width = (0, 0) if differing else found["tile"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(
            f"{folder / MANIFEST} is not readable as a checkpoint. Choose another folder."
        ) from None
    if differing and found["format"] == 1 and may_read_differently(dataset):
        # Its fingerprints cannot tell another table from today's reading of the same one.
        return Store(
            folder,
            _prefix(found | mine | {"sample": _rounded(sample), "tile": [tiling.height, tiling.width]}),
        ), tiling
    if differing:
        cause = "in a newer format" if differing == "format" else f"from other {differing}"
        raise ValueError(
            f"The checkpoint in {folder} was made {cause}. Repeat that run, or choose another folder."
        )
    tiling = replace(tiling, height=height, width=width)
    if found["format"] == FORMAT:
        return Store(folder, _prefix(found)), tiling
    unchanged = unchanged_tiles(job, dataset, keep, tiling)

    def inherited(number: int) -> Path | None:
        return tile_path(folder, _prefix(found), number) if number in unchanged else None

    return Store(folder, _prefix(found | mine), inherited), tiling


def _prefix(manifest: dict[str, Any]) -> str:
    """Two different runs may start on an empty folder together. With this in their names, files never mix."""
    return f"tile-{_sha256(json.dumps(manifest, sort_keys=True))[:16]}"


def _rounded(sample: list[float]) -> list[str]:
    return [f"{statistic:.3g}" for statistic in sample]


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _data_digest(dataset: Dataset) -> str:
    block = dataset.block
    digest = hashlib.sha256(str(block.stored.shape).encode())
    values = (block.stored[span] for span in spans_of(block.stored))
    for part in chain(values, [block.starts, block.categorical]):
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


def _digest(settings: object) -> str:
    return _sha256(json.dumps(settings, default=_described))


def _described(setting: object) -> object:
    """Option groups give every field that is not at its default, so a new option spoils no old folder."""
    if is_dataclass(setting):
        values = ((field, getattr(setting, field.name)) for field in fields(setting))
        changed = {f.name: v for f, v in values if f.default is MISSING or _digest(v) != _digest(f.default)}
        return [getattr(setting, "name", None), changed]
    if isinstance(setting, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(setting).data).hexdigest()
    return setting.item() if isinstance(setting, np.generic) else _code(setting)


def _code(option: object) -> str:
    """With a function's code, and without an address in memory, which differs from one run to the next."""
    code = getattr(option, "__code__", None)
    return re.sub(r" at 0x[0-9a-fA-F]+[^>]*", "", repr([option, code and (code.co_code, code.co_consts)]))


def _sample(job: Job, dataset: Dataset) -> list[float]:
    """The statistics of a few pairs, which show whether the measure has been edited."""
    scores = score_pairs(Job(job.measure, job.budget, details=False), dataset, dataset.whole.sample())
    return np.nan_to_num(scores.statistic, posinf=0, neginf=0).tolist()
