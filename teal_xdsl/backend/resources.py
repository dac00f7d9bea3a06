"""The processors and the memory that this process may use, which in a container are not the machine's."""

import ctypes
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from teal_xdsl.plumbing.system import require_supported_system

PROCESS = Path("/proc/self")
_PINNING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
_OPENMP_LIBRARY = re.compile(r"(?m) (/.*/lib(?:gomp|iomp5|omp)\b[^/\n]*)$")


def usable_cores() -> int:
    """How many threads can run at once. Part of a core in a quota counts as a whole one."""
    require_supported_system()
    return min([len(os.sched_getaffinity(0) | openmp_processors()), *_cpu_quotas()])


@cache
def memory_limit() -> int:
    """In bytes: the machine's memory, or the least limit of a control group around this process."""
    require_supported_system()
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _control_groups("memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min(limits)


def openmp_processors() -> set[int]:
    """Those of OpenMP's places. Once it has pinned this thread to one, only it knows the others."""
    if not any(name in os.environ for name in _PINNING_VARIABLES):
        return set()
    processors: set[int] = set()
    for path in set(_OPENMP_LIBRARY.findall(_text(PROCESS / "maps"))):
        with suppress(OSError, AttributeError):
            openmp = ctypes.CDLL(path, os.RTLD_NOLOAD)
            for place in range(openmp.omp_get_num_places()):
                numbers = (ctypes.c_int * openmp.omp_get_place_num_procs(place))()
                openmp.omp_get_place_proc_ids(place, numbers)
                processors.update(numbers)
    return processors


def _cpu_quotas() -> Iterator[int]:
    for group in _control_groups("cpu"):
        version_1 = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        for numbers in (version_1, _numbers(group / "cpu.max")):
            if len(numbers) == 2:
                quota, period = numbers
                yield math.ceil(quota / period)


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those around it, in either version of cgroups."""
    memberships = re.findall(r"(?m)^\d+:([^:]*):(.*)$", _text(PROCESS / "cgroup"))
    groups = {name: Path(path) for names, path in memberships for name in names.split(",")}
    mounts = re.findall(
        r"(?m)^(?:\S+ ){3}(\S+) (\S+) .*- (cgroup2?) \S+ (\S+)$", _text(PROCESS / "mountinfo")
    )
    for root, folder, version, options in mounts:
        if version == "cgroup" and controller not in options.split(","):
            continue
        own = groups.get(controller if version == "cgroup" else "", Path())
        # In a container, what is mounted is often not the whole tree but the container's own group.
        mounted = _unescaped(root)
        for group in (own, *own.parents):
            if group.is_relative_to(mounted):
                yield _unescaped(folder) / group.relative_to(mounted)


def _unescaped(path: str) -> Path:
    return Path(re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), path))


def _numbers(path: Path) -> list[int]:
    """Without `max` and `-1`, which stand for no limit."""
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
