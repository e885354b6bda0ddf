"""The limits of the Linux control groups that contain this process, as containers, systemd and Slurm set them."""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_MEMBERSHIP_FILE, _MOUNT_DIRECTORY = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def read_memory_limit() -> float:
    """Return the lowest memory limit in bytes, or inf."""
    file_names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [_read_numbers(directory / name) for directory in _list_directories("memory") for name in file_names]
    return min((limit[0] for limit in limits if limit), default=math.inf)


def read_cpu_quota() -> float:
    """Return the lowest CPU quota in cores, or inf."""
    file_names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")  # cpu.max holds both quota and period
    pairs = [[n for name in file_names for n in _read_numbers(path / name)] for path in _list_directories("cpu")]
    return min((pair[0] / pair[1] for pair in pairs if len(pair) == 2), default=math.inf)


def _list_directories(controller: str) -> Iterator[Path]:
    """Yield this process's group and its ancestors, whose limits all apply, in cgroup versions 1 and 2.

    A container may mount its own group as the root, in which case only the last of these exists.
    """
    for line in _read_text(_MEMBERSHIP_FILE).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = _MOUNT_DIRECTORY / (controller if controllers else "")
            path = PurePosixPath(group).relative_to("/")
            yield from (mount / ancestor for ancestor in (path, *path.parents))


def _read_numbers(path: Path) -> list[int]:
    """Return the file's numbers without "max" and "-1", which mean no limit."""
    return [int(token) for token in _read_text(path).split() if token.isdecimal()]


def _read_text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
