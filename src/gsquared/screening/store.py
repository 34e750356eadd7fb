"""Where finished tiles wait for their q-values: in memory, or in a folder that outlives the run."""

import hashlib
import json
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from gsquared.inference.corrections import Counted
from gsquared.io.writing import atomic_path
from gsquared.measures.block import Block
from gsquared.screening.pieces import Piece
from gsquared.screening.scoring import Job, Scores, score_pairs
from gsquared.screening.selection import Keep
from gsquared.screening.tiles import Tile, Tiling

FORMAT = 1
MANIFEST = "gsquared-checkpoint.json"
_BYTES_IN_MEMORY = 300_000_000


class Store(ExitStack):
    """With a checkpoint, every tile is a file in it. Otherwise only what memory should not hold is."""

    def __init__(self, checkpoint: Path | None = None, prefix: str = "tile") -> None:
        super().__init__()
        self._folder, self._prefix = checkpoint, prefix
        self._room = 0 if checkpoint else _BYTES_IN_MEMORY
        self._held: dict[int, Scores | None] = {}

    def add(self, piece: Piece) -> None:
        self._room -= 1 + sum(column.nbytes for column in piece.scores.values())
        if self._room >= 0:
            self._held[piece.number] = piece.scores
            return
        if self._folder is None:
            self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="gsquared-")))
        _write(piece, self._path(piece.number))
        self._held[piece.number] = None

    def recover(self, number: int) -> Piece | None:
        """A tile that an earlier run finished, unless its file is absent or damaged."""
        if self._folder is None or not self._path(number).exists():
            return None
        try:
            piece = _read(number, self._path(number))
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError, OSError):
            return None
        self._held[number] = None
        return piece

    def __iter__(self) -> Iterator[Scores]:
        for number in sorted(self._held):
            yield self._held.pop(number) or _read(number, self._path(number)).scores

    def _path(self, number: int) -> Path:
        assert self._folder is not None
        return self._folder / f"{self._prefix}-{number}.npz"


def open_checkpoint(folder: Path, job: Job, block: Block, keep: Keep, tiling: Tiling) -> tuple[Store, Tiling]:
    """The folder's store, and the tiling that it was begun with."""
    mine = {"format": FORMAT, **_fingerprints(job, block, keep, tiling.whole)}
    sample = _sample(job, block, tiling.whole)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / MANIFEST).exists():
        with atomic_path(folder / MANIFEST) as temporary:
            temporary.write_text(json.dumps(mine | {"tile": [tiling.height, tiling.width], "sample": sample}))
    try:
        found = json.loads((folder / MANIFEST).read_text())
        differing = next((key for key in mine if found[key] != mine[key]), None)
        if not differing and not np.allclose(found["sample"], sample, 1e-4, 1e-5 * np.abs(sample).max()):
            differing = "code for the measure"
        height, width = (0, 0) if differing else found["tile"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(
            f"{folder / MANIFEST} is not readable as a checkpoint. Choose another folder."
        ) from None
    if differing:
        cause = "in a newer format" if differing == "format" else f"from other {differing}"
        raise ValueError(
            f"The checkpoint in {folder} was made {cause}. Repeat that run, or choose another folder."
        )
    # Two different runs may start on an empty folder together. With this in their names, files never mix.
    prefix = hashlib.sha256(json.dumps(found, sort_keys=True).encode()).hexdigest()[:16]
    return Store(folder, f"tile-{prefix}"), replace(tiling, height=height, width=width)


def _fingerprints(job: Job, block: Block, keep: Keep, whole: Tile) -> dict[str, str]:
    data = hashlib.sha256(str(block.values.shape).encode())
    for part in block.values, block.starts, block.categorical:
        data.update(np.ascontiguousarray(part).data)
    scheme = job.scheme and [job.scheme.seed, job.scheme.n_resamples, job.scheme.block_size]
    strata = None if job.scheme is None or job.scheme.strata is None else job.scheme.strata.tolist()
    sides = [[side.start, side.stop] for side in whole]
    options = {field.name: getattr(job.measure, field.name) for field in fields(job.measure)}
    settings = json.dumps([job.measure.name, options, scheme, strata, vars(keep), sides], default=_described)
    return {"data": data.hexdigest(), "settings": hashlib.sha256(settings.encode()).hexdigest()}


def _described(option: object) -> str:
    """With a function's code, and without an address in memory, which differs from one run to the next."""
    code = getattr(option, "__code__", None)
    return re.sub(r" at 0x[0-9a-fA-F]+[^>]*", "", repr([option, code and (code.co_code, code.co_consts)]))


def _sample(job: Job, block: Block, whole: Tile) -> list[float]:
    """The statistics of a few pairs, which show whether the measure has been edited."""
    scores = score_pairs(Job(job.measure, job.effort, details=False), block, whole.sample())
    return np.nan_to_num(scores["statistic"], posinf=0, neginf=0).tolist()


def _write(piece: Piece, path: Path) -> None:
    failed = np.isnan(piece.scores["statistic"])
    reasons, which = np.unique(piece.scores["reason"][failed].astype(str), return_inverse=True)
    arrays: Scores = piece.scores | {
        "reason": which,
        "_reasons": reasons,
        "_totals": [piece.pairs, piece.scored],
    }
    with atomic_path(path) as temporary:
        np.savez(temporary, _pvalues=piece.settled.pvalues, _counts=piece.settled.counts, **arrays)


def _read(number: int, path: Path) -> Piece:
    # The archive's checksums catch damage, and nothing in it is ever unpickled.
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        scores = dict(archive)
    reason = np.empty(len(scores["n"]), object)
    reason[np.isnan(scores["statistic"])] = scores.pop("_reasons")[scores["reason"]]
    settled, (pairs, scored) = Counted(scores.pop("_pvalues"), scores.pop("_counts")), scores.pop("_totals")
    return Piece(number, int(pairs), int(scored), settled, scores | {"reason": reason})
