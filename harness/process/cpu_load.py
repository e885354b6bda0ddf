"""Detects CPU usage by processes other than the supervising process and its workers."""

import os
import time
from contextlib import suppress

import psutil

from harness.process.supervisor import Supervisor

_MIN_WINDOW_SECONDS = 0.5  # the system counts CPU time in ticks of 10 ms, so a shorter window is mostly noise
_MAX_EXTERNAL_CORES = 0.25


class CpuLoadMeter:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor, self._external_cores = supervisor, 0.0
        self._window_start, self._external_seconds = time.monotonic(), self._read_external_seconds()

    def detect_cpu_contention(self, threads: int) -> bool:
        """Return whether, in the last window, other processes used cores that a worker with `threads` threads needs."""
        now = time.monotonic()
        if now - self._window_start >= _MIN_WINDOW_SECONDS:
            external_seconds = self._read_external_seconds()
            self._external_cores = (external_seconds - self._external_seconds) / (now - self._window_start)
            self._window_start, self._external_seconds = now, external_seconds
        spare_cores = max(0, (psutil.cpu_count() or 1) - threads)  # half count, since they may be SMT siblings
        return self._external_cores > _MAX_EXTERNAL_CORES + spare_cores / 2

    def _read_external_seconds(self) -> float:
        """Return the CPU seconds of all other processes since boot, including the hypervisor's steal time."""
        times = psutil.cpu_times()
        total_seconds = sum(getattr(times, mode, 0.0) for mode in ("user", "nice", "system", "steal"))
        internal_seconds = sum(os.times()[:4])
        for worker in self._supervisor.workers:
            with suppress(psutil.Error):
                internal_seconds += sum(worker.process_info.cpu_times()[:4])
        return float(total_seconds - internal_seconds)
