"""Starts, warms up, calls and restarts one solver's worker. Runs in the supervising process."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from harness.process.shared_data import SharedData
from harness.process.supervisor import Supervisor, Worker, WorkerError, WorkerMemoryError, WorkerTimeoutError
from harness.registry.solvers import Solver
from harness.runner.outcome import Failure, Outcome
from harness.runner.solver_bundle import SolverBundle
from harness.runner.solver_service import SolverService
from harness.spec.kernels import RBF, Kernel, Polynomial
from harness.spec.problem import Problem
from harness.spec.status import Status

_GRACE_SECONDS = 0.25  # added to the timeout, for the reply to arrive
_MIN_UNTIMED_TIMEOUT = 10.0  # seconds for warming up or releasing memory, excluding imports and compilation


class SolverClient:
    def __init__(self, supervisor: Supervisor, bundle: SolverBundle, *, threads: int, memory_limit: int) -> None:
        self.solver, self.threads = bundle.solver, threads
        self.cold_start: float | None = None  # seconds, for the kind of the most recent problem
        self._supervisor, self._bundle, self._memory_limit = supervisor, bundle, memory_limit
        self._worker: Worker | None = None
        self._has_problem = False
        self._retained_names: list[str] = []
        self._cold_starts: dict[tuple[str, bool, bool], float] = {}  # by problem kind, for the current worker
        self._warm_up_failures: dict[tuple[str, bool, bool], Failure] = {}

    def run(
        self,
        problem: Problem,
        shared_problem: SharedData,
        tol: float,
        *,
        timeout: float,
        seed: int = 0,
        measure_memory: bool = False,
        batch: bool = False,
        options: Mapping[str, Any] | None = None,
    ) -> Iterator[Outcome]:
        """Call the solver on `shared_problem`, a copy of `problem`. Yield one outcome, or several for a generator.

        A solver's fault is yielded as a Failure, never raised. `measure_memory` slows the call slightly. `batch` is for
        short calls: the outcome is the median of a few consecutive calls, after an untimed one.
        """
        if failure := self.warm_up(problem, timeout):
            yield Outcome(0.0, failure)
            return
        assert self._worker is not None
        remaining_seconds, outcome, self._has_problem = timeout, None, True
        try:
            arguments = self.solver.build_arguments(seed=seed, threads=self.threads) | dict(options or {})
            self._worker.request("prepare_call", shared_problem, tol, arguments, measure_memory, batch)
            while outcome is None or self.solver.is_generator:
                start_time = time.monotonic()
                reply: Outcome | None = self._worker.request("advance_call", timeout=remaining_seconds + _GRACE_SECONDS)
                remaining_seconds -= time.monotonic() - start_time
                if reply is None:
                    break
                outcome = reply
                if outcome.seconds > timeout:
                    raise WorkerTimeoutError
                if outcome.peak_memory and outcome.peak_memory > self._memory_limit:
                    raise WorkerMemoryError(self._memory_limit)
                yield outcome
                if remaining_seconds < 0 and self.solver.is_generator:
                    raise WorkerTimeoutError
        except WorkerError as error:
            status = _classify_worker_error(error)
            reason = f"reached the time limit of {timeout:g} s" if status == Status.TIMEOUT else str(error)
            yield Outcome(timeout - remaining_seconds, Failure(status, reason))
        else:
            if outcome is None:
                yield Outcome(0.0, Failure(Status.INVALID, "the generator yielded nothing"))

    def describe_retained_state(self) -> str:
        """Return a description of the variables that kept numeric data between calls in any worker, or ""."""
        if self._worker and self._worker.is_alive and not self._retained_names:
            with suppress(WorkerError):
                self._retained_names = self._worker.request("find_retained_state")
        names = ", ".join(self._retained_names[:3])
        return names and f"it keeps numeric data between calls, in {names}"

    def stop_worker(self) -> None:
        """Kill the worker, so that the next call starts a new process with an empty temporary directory."""
        if self._worker:
            self._worker.kill()

    def release_memory(self) -> None:
        if self._has_problem and self._worker and self._worker.is_alive:
            with suppress(WorkerError):
                self._worker.request("release_memory", timeout=_MIN_UNTIMED_TIMEOUT)
        self._has_problem = False

    def is_ready(self, problem: Problem) -> bool:
        return bool(self._worker and self._worker.is_alive) and _get_problem_kind(problem) in self._cold_starts

    def warm_up(self, problem: Problem, timeout: float) -> Failure | None:
        """Start the worker if needed, and call the solver once on a tiny problem of the same kind as `problem`."""
        kind, bundle = _get_problem_kind(problem), self._bundle
        if kind in self._warm_up_failures:
            return self._warm_up_failures[kind]
        start_time = time.perf_counter()
        try:
            if not (self._worker and self._worker.is_alive):
                self._cold_starts = {}
                self._worker = Worker(self._supervisor, threads=self.threads, memory_limit=self._memory_limit)
                self._worker.request(SolverService, self.solver, bundle.function, bundle.sources, bundle.loaded_files)
            if kind not in self._cold_starts:
                warm_up_worker(self._worker, self.solver, problem, self.threads, timeout)
                # The first kind's time includes the imports, which a new process would need for this kind too.
                self._cold_starts[kind] = time.perf_counter() - start_time + next(iter(self._cold_starts.values()), 0.0)
        except WorkerError as error:
            failure = Failure(_classify_worker_error(error), f"while warming up on a tiny problem: {error}")
            if failure.status == Status.TIMEOUT:  # cached, since every retry would take another full timeout
                self._warm_up_failures[kind] = failure
            return failure
        self.cold_start = self._cold_starts[kind]
        return None


def warm_up_worker(worker: Worker, solver: Solver, problem: Problem, threads: int, timeout: float) -> None:
    tol = min(solver.tolerances or [1e-2], key=lambda tol: abs(np.log(tol / 1e-2)))
    arguments = solver.build_arguments(seed=0, threads=threads)
    worker.request("warm_up", _build_tiny_problem(problem), tol, arguments, timeout=max(timeout, _MIN_UNTIMED_TIMEOUT))


def _classify_worker_error(error: WorkerError) -> Status:
    if isinstance(error, WorkerTimeoutError):
        return Status.TIMEOUT
    return Status.OUT_OF_MEMORY if isinstance(error, WorkerMemoryError) else Status.CRASHED


def _get_problem_kind(problem: Problem) -> tuple[str, bool, bool]:
    return problem.kernel.name, problem.sparse, problem.hard_margin


def _build_tiny_problem(problem: Problem) -> Problem:
    """Return a problem of the same kind as `problem` but with other data, so that caching its results gains nothing."""
    y = np.resize([1.0, -1.0], 30)
    X = np.random.default_rng(0).uniform(-0.5, 0.5, (30, 4))
    X[:, 0] += y * (0.8 if problem.hard_margin else 0.2)
    kernel: Kernel = problem.kernel
    if isinstance(kernel, RBF):
        kernel = RBF(0.5)
    elif isinstance(kernel, Polynomial):
        kernel = replace(kernel, gamma=0.5, coef0=1.0)
    C = problem.C if problem.hard_margin else 1.0
    return Problem(sp.csr_array(X) if problem.sparse else X, y, C=C, kernel=kernel)
