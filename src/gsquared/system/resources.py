"""The cores and memory that this job may use, which in a container or under SLURM are not the host's.

The libraries that count these read only the top control group. SLURM and systemd set their limits lower down.
"""

import math
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

_MEMBERSHIP, _CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of control groups: the files of limits, that of the use, and how memory.stat names totals.
_MEMORY_FILES = (
    (("memory.max", "memory.high"), "memory.current", ""),
    (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_"),
)


def usable_cores() -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(visible, _slurm_cores() or visible, *_core_quotas())


def available_memory() -> int:
    """The bytes that this process can still take."""
    import psutil

    used = psutil.Process().memory_info()
    rooms = [psutil.virtual_memory().available, *_room_in_control_groups(), *_room_under_ulimit(used)]
    if megabytes := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE"):
        rooms.append(megabytes * 2**20 - used.rss)
    return max(int(min(rooms)), 0)


def _slurm_cores() -> int:
    return _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE")


def _slurm(name: str) -> int:
    """0 for no limit. Not every site enforces these, so no control group need show them."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


@cache
def _core_quotas() -> list[int]:
    quotas = (
        _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        for group in _control_groups("cpu")
    )
    return [sys.maxsize, *(math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2)]


def _room_in_control_groups() -> Iterator[int]:
    for group in _control_groups("memory"):
        for limit_files, use_file, total in _MEMORY_FILES:
            if limits := _numbers(*(group / name for name in limit_files)):
                words = _words(group / "memory.stat")
                counts = dict(zip(words[::2], words[1::2], strict=False))
                # Cached files count as used, but give way.
                cached = sum(int(counts.get(f"{total}{age}_file", 0)) for age in ("active", "inactive"))
                yield min(limits) - sum(_numbers(group / use_file)) + cached


def _room_under_ulimit(used: Any) -> Iterator[int]:
    """Grid Engine and LSF limit a job in this way. Only Linux enforces it."""
    if sys.platform == "linux":
        import resource

        for kind, taken in (resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - taken


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's own and each above it. A container may show its own as the top."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top, own = _CONTROL_GROUPS / (controllers and controller), PurePosixPath(path.lstrip("/"))
            yield from (top / group for group in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    """Without the "max" or -1 that stands for no limit."""
    return [int(word) for file in files for word in _words(file) if word.isdecimal()]


def _words(file: Path) -> list[str]:
    return _text(file).split()


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
