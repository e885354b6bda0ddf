"""Measures the wall time and CPU time of one solver call. Runs in the solver worker."""

import resource
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter, process_time

from harness.process.worker import suspend_timeout


class CallTimer:
    def __init__(self) -> None:
        self.seconds = self._cpu_seconds = 0.0
        self._start_times: tuple[float, float] | None = None  # CPU time and wall time

    @property
    def cpu_share(self) -> float:
        """CPU time divided by wall time, at most 1. It is lower if the call waited."""
        return min(1.0, self._cpu_seconds / self.seconds) if self.seconds else 1.0

    def start(self) -> None:
        self._start_times = _read_cpu_seconds(), perf_counter()

    def stop(self) -> None:
        now = perf_counter()
        if self._start_times:
            self.seconds += now - self._start_times[1]
            self._cpu_seconds += _read_cpu_seconds() - self._start_times[0]
        self._start_times = None

    @contextmanager
    def pause(self) -> Iterator[None]:
        self.stop()
        with suspend_timeout():
            yield
        self.start()


def _read_cpu_seconds() -> float:
    child_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process_time() + child_usage.ru_utime + child_usage.ru_stime
