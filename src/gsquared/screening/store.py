"""Where finished tiles wait for their q-values: in memory, or in a folder that outlives the run."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from gsquared.inference.corrections import Counted
from gsquared.io.writing import atomic_path, temporary_folder
from gsquared.measures.block import Pairs
from gsquared.screening.pair_scores import ARRAYS, PairScores
from gsquared.screening.tile_results import TileResult
from gsquared.tables.limits import how_many_fit

_BYTES_IN_MEMORY = 300_000_000
_DAMAGED = zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError, OSError
_NOT_STORED = "reason", "qvalue"

# Given a tile's number: the file of an earlier format that holds the same values, if there may be one.
Inherited = Callable[[int], Path | None]


class Store(ExitStack):
    """With a checkpoint, every tile is a file in it. Otherwise only what memory should not hold is."""

    def __init__(
        self, checkpoint: Path | None = None, prefix: str = "tile", inherited: Inherited | None = None
    ) -> None:
        super().__init__()
        self._folder, self._prefix, self._inherited = checkpoint, prefix, inherited
        self._room = 0 if checkpoint else _BYTES_IN_MEMORY
        self._in_memory = 0
        self._held: dict[int, PairScores | Path] = {}

    def add(self, tile: TileResult) -> None:
        self._in_memory += 1 + tile.scores.nbytes
        if self._in_memory <= self._room and not how_many_fit(self._in_memory, 1):
            self._room = 0
        if self._in_memory <= self._room:
            self._held[tile.number] = tile.scores
            return
        if self._folder is None:
            self._folder = self.enter_context(temporary_folder())
        self._held[tile.number] = path = tile_path(self._folder, self._prefix, tile.number)
        _write(tile, path)

    def recover(self, number: int) -> TileResult | None:
        """A tile that an earlier run finished, unless its file is absent or damaged."""
        if self._folder is None:
            return None
        for path in (
            tile_path(self._folder, self._prefix, number),
            self._inherited and self._inherited(number),
        ):
            try:
                if path and path.exists():
                    tile, self._held[number] = _read(number, path), path
                    return tile
            except _DAMAGED:
                continue
        return None

    def __iter__(self) -> Iterator[PairScores]:
        for number in sorted(self._held):
            held = self._held.pop(number)
            yield _read(number, held).scores if isinstance(held, Path) else held


def tile_path(folder: Path, prefix: str, number: int) -> Path:
    return folder / f"{prefix}-{number}.npz"


def _write(tile: TileResult, path: Path) -> None:
    scores = tile.scores
    reasons, which = np.unique(scores.reason[~scores.scored].astype(str), return_inverse=True)
    arrays: dict[str, Any] = {name: getattr(scores, name) for name in ARRAYS if name not in _NOT_STORED}
    arrays |= scores.details | {
        "reason": which,
        "_reasons": reasons,
        "_totals": [tile.n_pairs, tile.n_scored],
    }
    if tile.plain:
        arrays |= {"_plain_pvalues": tile.plain.pvalues, "_plain_counts": tile.plain.counts}
    with atomic_path(path) as temporary:
        np.savez(temporary, _pvalues=tile.settled.pvalues, _counts=tile.settled.counts, **arrays)


def _read(number: int, path: Path) -> TileResult:
    # The archive's checksums catch damage, and nothing in it is ever unpickled.
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        stored = dict(archive)
    scores, reasons = PairScores.blank(Pairs(stored["x"], stored["y"]), {}), stored.pop("reason")
    for name in stored.keys() & ARRAYS:
        getattr(scores, name)[:] = stored.pop(name)
    scores.reason[~scores.scored] = stored.pop("_reasons")[reasons]
    settled, (n_pairs, n_scored) = (
        Counted(stored.pop("_pvalues"), stored.pop("_counts")),
        stored.pop("_totals"),
    )
    plain = (
        Counted(stored.pop("_plain_pvalues"), stored.pop("_plain_counts"))
        if "_plain_counts" in stored
        else None
    )
    stored.pop("grouped", None)  # format 1 had it
    scores.details = stored
    return TileResult(number, int(n_pairs), int(n_scored), settled, plain, scores)
