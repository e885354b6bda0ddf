"""Sends requests to the verifier worker, and restarts it after a failure. Runs in the supervising process."""

from functools import partial
from typing import Any

from harness.process.supervisor import Supervisor, Worker
from harness.runner.verifier_service import VerifierService


class VerifierClient:
    def __init__(self, supervisor: Supervisor, *, threads: int, memory_limit: int, timeout: float) -> None:
        self._start_worker = partial(Worker, supervisor, threads=threads, memory_limit=memory_limit)
        self._worker = self._start_worker()  # eagerly, so that its start-up overlaps the first solver's
        self._timeout, self._has_service = timeout, False

    def request(self, method: str, *arguments: Any) -> Any:
        if not self._worker.is_alive:
            self._worker, self._has_service = self._start_worker(), False
        if not self._has_service:
            self._worker.request(VerifierService)
            self._has_service = True
        return self._worker.request(method, *arguments, timeout=self._timeout)
