"""Checks the memory usage of a worker and its descendants. Runs in the supervising process."""

from collections.abc import Sequence
from contextlib import suppress

import psutil


def exceeds_memory_limit(processes: Sequence[psutil.Process], max_bytes: float) -> bool:
    """Return whether `processes` together use more than `max_bytes`, counting each shared page once.

    The sum of their resident set sizes (RSS) is an upper bound, and is fast to read. Reading the proportional set
    sizes (PSS) scans every page, so it is done only when that bound exceeds `max_bytes`.
    """
    resident_bytes = {}
    for process in processes:
        with suppress(psutil.Error):
            resident_bytes[process] = process.memory_info().rss
    if sum(resident_bytes.values()) <= max_bytes:
        return False
    proportional_bytes = 0
    for process in resident_bytes:
        with suppress(psutil.Error):
            usage = process.memory_full_info()
            proportional_bytes += getattr(usage, "pss", usage.uss)  # macOS reports only the private pages
    return bool(max(proportional_bytes, *resident_bytes.values()) > max_bytes)
