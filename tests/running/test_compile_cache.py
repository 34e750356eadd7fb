"""Whatever happens to the compile cache, the run goes on."""

import inspect
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.caching import FunctionCache

SOURCE = """
from gsquared.numerics.compiler import kernel

@kernel
def first_twice(values):
    return 2 * values[0]

if __name__ == "__main__":
    import numpy
    print(first_twice(numpy.ones(1)), sum(first_twice.stats.cache_hits.values()))
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "small_kernel.py").write_text(SOURCE)
    yield tmp_path / "small_kernel.py"
    sys.modules.pop("small_kernel", None)


def fresh_kernel():
    """As a new process would find it."""
    sys.modules.pop("small_kernel", None)
    return __import__("small_kernel").first_twice


def came_from_cache(kind=np.float64):
    kernel = fresh_kernel()
    assert kernel(np.full(1, 3, kind)) == 6
    return bool(kernel.stats.cache_hits)


def files(source):
    return sorted(source.parent.rglob("*.nb?"))


def start(source, variables=(), **options):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | dict(variables)
    return subprocess.Popen(
        [sys.executable, source], env=environment, stdout=subprocess.PIPE, text=True, **options
    )


def test_numba_still_has_the_private_parts_that_we_use(source):
    changed = "Numba has changed. Bring numerics/compiler.py and numerics/kernel_cache.py into line with it."
    own = numba.njit(cache=True)(fresh_kernel().py_func)
    assert isinstance(getattr(own, "_cache", None), FunctionCache), changed
    methods = own._cache._cache_file.load, own._cache._cache_file.save
    parameters = [list(inspect.signature(method).parameters) for method in methods]
    assert parameters == [["key"], ["key", "data"]], changed
    assert not came_from_cache() and came_from_cache(), changed
    assert [file.suffix for file in files(source)] == [".nbc"], changed
    kernel = fresh_kernel()
    kernel(np.ones(1, np.float32))
    code = kernel.inspect_llvm(kernel.signatures[0])
    assert "@NRT_incref" not in code and "alwaysinline" in code and "@cfunc." not in code, changed


@pytest.mark.parametrize(
    "damaged",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: bytes(len(content)),
        lambda content: content[:900] + bytes([content[900] ^ 1]) + content[901:],
    ],
    ids=["emptied", "truncated", "zeroed", "one bit"],
)
def test_a_damaged_file_is_compiled_again_and_repaired(source, damaged):
    came_from_cache()
    (file,) = files(source)
    file.write_bytes(damaged(file.read_bytes()))
    assert not came_from_cache() and came_from_cache()


def test_a_file_that_can_be_neither_read_nor_written_is_passed_over(source):
    came_from_cache()
    (file,) = files(source)
    file.unlink()
    file.mkdir()
    assert not came_from_cache()


def test_code_for_other_arguments_is_never_used(source):
    came_from_cache(np.float64), came_from_cache(np.int32)
    first, second = files(source)
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1]), second.write_bytes(contents[0])
    assert not came_from_cache(np.float64) and not came_from_cache(np.int32)


def test_a_full_quota_leaves_the_run_uncached_and_no_file_behind(source):
    resource = pytest.importorskip("resource")
    run = start(source, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048)))
    assert run.communicate()[0].split() == ["2.0", "0"] and files(source) == []


def test_unlike_processors_that_compile_at_once_each_get_their_own_code(source):
    processors = [{}, {"NUMBA_CPU_NAME": "generic"}]
    for run in [start(source, variables) for variables in processors]:
        assert run.communicate()[0].split() == ["2.0", "0"]
    together = files(source)
    assert len(together) == 2
    for file in together:
        file.unlink()
    assert start(source, processors[1]).communicate()[0].split() == ["2.0", "0"]
    assert files(source)[0] in together and not came_from_cache()
