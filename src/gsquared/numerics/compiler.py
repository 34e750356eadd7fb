"""The one way that kernels are compiled: lazily, without the GIL, and cached on disk."""

import gc
import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba.extending

from gsquared.numerics.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parents[2]
_PACKAGE_IMPORT = re.compile(rb"^from (gsquared[\w.]*) import (\w*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, with IEEE arithmetic."""
    return _compile(function, fastmath=False)


def called_kernel(function: Function) -> Function:
    """Like `kernel`, but not copied into its callers: for where the copies would slow compiling."""
    return _compile(function, fastmath=False, inline=False)


def reordering_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN checks still work."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator for operations written in LLVM. Callers leave out the definition's first argument."""
    return numba.extending.intrinsic(definition)


def index(number: Any) -> int:
    """Inside a kernel, a plain 64-bit integer: a literal or a narrower one would compile the callee again."""
    return int(number)


@numba.extending.type_callable(index)
def _type_index(context: Any) -> Callable[..., Any]:
    return lambda number: numba.int64


@numba.extending.lower_builtin(index, numba.types.Number)
def _lower_index(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    return context.cast(builder, arguments[0], call.args[0], numba.int64)


def _compile(function: Function, fastmath: bool | set[str], inline: bool = True) -> Function:
    options: dict[str, Any] = {
        "nogil": True,
        # Otherwise fresh and cached code call different copies of a kernel, which round differently.
        "forceinline": inline,
        "error_model": "numpy",
        "fastmath": fastmath,
        "no_cfunc_wrapper": True,
        # Kernels allocate nothing, so their views of arrays need no reference counts, which are slow.
        "_nrt": False,
    }
    compiled = numba.njit(**options)(function)
    compiled.compile = _without_collection()(compiled.compile)
    with suppress(RuntimeError, OSError):  # no folder is writable
        compiled._cache = KernelCache(function, source_digest(Path(function.__code__.co_filename)))
    return compiled


@contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and looking for garbage among them is a tenth of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@cache
def source_digest(path: Path) -> str:
    """A fingerprint of a file and of every module of this package that it imports, at any depth."""
    files, pending = {}, [path]
    while pending:
        file = pending.pop()
        if file not in files and file.is_file():
            files[file], imports = _read(file)
            pending += imports
    return hashlib.sha256(b"".join(sorted(files.values()))).hexdigest()[:12]


@cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    source = file.read_bytes()
    imports = []
    for module, name in _PACKAGE_IMPORT.findall(source):
        stem = _SOURCE_ROOT.joinpath(*module.decode().split("."))
        imports += [stem.with_suffix(".py"), stem / f"{name.decode()}.py"]
    return hashlib.sha256(source).digest(), imports
