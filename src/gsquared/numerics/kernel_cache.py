"""Compiled kernels on disk. Whatever is wrong with a file or its folder only costs a compilation.

Numba's own cache numbers a function's files in one index, without a lock, so processes that compile at once
can be handed each other's code. Here a file's name says what it holds, and there is no index.
"""

import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from sys import implementation
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = 4


class KernelCache(FunctionCache):
    """Numba chooses the folder, makes the keys and packs the code. Only the files are ours."""

    def __init__(self, function: Callable[..., Any], source_digest: str) -> None:
        super().__init__(function)
        code = function.__code__
        name = f"{Path(code.co_filename).stem}.{code.co_name}"
        versions = source_digest, code.co_firstlineno, numba.__version__, implementation.cache_tag
        self._cache_file = _Files(Path(self.cache_path), name, versions)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _Files:
    """One for each key, which holds the arguments' types and the processor's name and features."""

    def __init__(self, folder: Path, name: str, versions: object) -> None:
        self._folder, self._name, self._versions = folder, name, versions

    def load(self, key: object) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        content = stored[_CHECKSUM_BYTES:]
        if not content or stored[:_CHECKSUM_BYTES] != _checksum(content):
            return None
        stored_key, code = pickle.loads(content)
        return code if stored_key == key else None  # two types can print alike

    def save(self, key: object, code: object) -> None:
        """Written in place, since the checksum shows a file that is unfinished or had two writers."""
        path, content = self._path(key), dumps((key, code))
        try:
            path.write_bytes(_checksum(content) + content)
        except OSError:
            path.unlink()

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(repr((self._versions, key)).encode()).hexdigest()
        return self._folder / f"{self._name}-{digest[:20]}.nbc"


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
