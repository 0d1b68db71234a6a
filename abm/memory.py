"""How much more memory this process may take."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of Linux's control groups: where they are mounted, the files of the limit and
# of the use, and the statistic for the part of that use which the kernel can reclaim.
_VERSIONS = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def free() -> int:
    """The bytes left by the machine, by `ulimit`, and by a container or a cluster's job."""
    return max(0, min([psutil.virtual_memory().available, *_under_ulimit(), *_in_cgroups()]))


def _under_ulimit() -> Iterator[int]:
    if sys.platform == "linux":  # Other systems do not enforce these limits.
        import resource

        for kind, use in (resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data"):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - getattr(psutil.Process().memory_info(), use)


def _in_cgroups() -> Iterator[int]:
    for folder, limit, (_, use, reclaimable) in _limited_groups(MEMBERSHIP, CGROUPS):
        with contextlib.suppress(OSError):
            statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            yield limit - int((folder / use).read_text()) + int(statistics.get(reclaimable, 0))


@functools.cache
def _limited_groups(membership: Path, root: Path) -> list[tuple[Path, int, tuple[str, ...]]]:
    """The groups that hold this process and have a limit. A parent's limit binds its children."""
    found: list[tuple[Path, int, tuple[str, ...]]] = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, name = line.split(":", 2)
        if files := _VERSIONS.get(controller):
            group = Path(name.lstrip("/"))
            for folder in (root / controller / part for part in (group, *group.parents)):
                with contextlib.suppress(OSError, ValueError):  # No limit reads as "max".
                    found.append((folder, int((folder / files[0]).read_text()), files))
    return [group for group in found if group[1] < psutil.virtual_memory().total]
