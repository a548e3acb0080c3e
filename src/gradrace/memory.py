"""How much memory this process may use before it is killed or refused more."""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

MEMBERSHIPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


class Limit(NamedTuple):
    size: float  # bytes
    source: str


def limit() -> Limit:
    """The tightest limit. Only Linux has others than the machine's."""
    if sys.platform != "linux":
        return _machine()
    return min([_machine(), *_cgroups(), *_ulimits()])


@functools.cache
def _machine() -> Limit:
    return Limit(psutil.virtual_memory().total, "this machine's memory")


@functools.cache
def _cgroups() -> list[Limit]:
    """Containers and SLURM set a limit on the process's control group, or on any group above it."""
    sizes = [file.read_text(encoding="ascii").strip() for file in _cgroup_files() if file.exists()]
    return [Limit(int(size), "this container's or job's memory") for size in sizes if size != "max"]


def _cgroup_files() -> Iterator[Path]:
    lines = MEMBERSHIPS.read_text(encoding="utf-8").splitlines() if MEMBERSHIPS.exists() else []
    for line in lines:
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name).relative_to("/")
        for folder in (group, *group.parents):
            if not controllers:  # version 2
                yield CGROUPS / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield CGROUPS / "memory" / folder / "memory.limit_in_bytes"


def _ulimits() -> Iterator[Limit]:
    """These count address space, of which the libraries and threads have taken much already."""
    import resource  # Windows has none

    for kind, flag, used in (
        (resource.RLIMIT_AS, "-v", "vms"),
        (resource.RLIMIT_DATA, "-d", "data"),
    ):
        allowed, _ = resource.getrlimit(kind)
        if allowed != resource.RLIM_INFINITY:
            left = allowed - getattr(psutil.Process().memory_info(), used)
            yield Limit(max(left, 0), f"the memory that ulimit {flag} leaves")
