"""Measures the peak resident memory of one call. Runs in the worker process."""

import ctypes
import re
import resource
import sys
from pathlib import Path

import psutil

_IS_LINUX = sys.platform == "linux"
_CLEAR_REFS_FILE = Path("/proc/self/clear_refs")
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # glibc only


def release_free_memory() -> None:
    """Return freed memory to the system. Otherwise the next call could reuse it without raising the measured peak."""
    if _malloc_trim:
        _malloc_trim(0)


def reset_peak_memory() -> int | None:
    """Reset the peak and return the resident bytes, or None if the system (an emulated Linux) has no peak counter."""
    release_free_memory()
    try:
        if _IS_LINUX:
            _CLEAR_REFS_FILE.write_text("5")
        read_peak_memory()
    except (OSError, IndexError):
        return None
    return int(psutil.Process().memory_info().rss)


def read_peak_memory() -> int:
    """Return the peak resident bytes since `reset_peak_memory`; on macOS, which cannot reset it, since start-up."""
    if _IS_LINUX:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
