"""Measures problems on a cluster node, inside a Dask worker. Solvers run in subprocesses, which can be killed.

Cancelling a Dask task would not stop a solver that ran in the Dask worker itself.
"""

import fcntl
import os
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from harness.process.supervisor import Supervisor
from harness.runner.plan import Plan, RunConfiguration, StoredRecords
from harness.runner.problem_runner import ProblemRunner
from harness.runner.solver_bundle import SolverBundle, locate_module
from harness.spec.case import Case
from harness.storage.digest import compute_digest
from harness.storage.schema import Entry

_IDLE_TIMEOUT = 120.0  # seconds without a task, after which a run's workers are killed


@dataclass(frozen=True)
class ClusterJob:
    """What all tasks of a run share. `configuration` includes the source files, since there may be no shared disk."""

    configuration: RunConfiguration
    run_id: str
    hostname_salt: str  # never stored, so that a stored node name does not reveal the hostname


@dataclass(frozen=True, repr=False)
class ProblemTask:
    """Measures every solver on one problem. It is a callable object so that Dask does not traverse its arguments."""

    job: ClusterJob
    name: str
    case: Case
    records: StoredRecords

    def __call__(self) -> list[Entry]:
        with _lock_machine():
            if self.job.run_id in _cancelled_run_ids:
                return []
            if self.job.run_id not in _sessions:
                _sessions[self.job.run_id] = _NodeSession(self.job)
            return _sessions[self.job.run_id].run_task(self)


class _NodeSession:
    """One run's workers on this node. It persists between tasks, so that each solver starts only once."""

    def __init__(self, job: ClusterJob) -> None:
        self._run_id, self.supervisor = job.run_id, Supervisor()
        self.idle_timer = threading.Timer(_IDLE_TIMEOUT, _close_session, [job.run_id])
        bundles = [self._unpack_bundle(bundle) for bundle in job.configuration.bundles]
        reference_bundles = [self._unpack_bundle(bundle) for bundle in job.configuration.reference_bundles]
        plan = Plan(replace(job.configuration, bundles=bundles, reference_bundles=reference_bundles))
        node_name = f"node-{compute_digest(job.hostname_salt, socket.gethostname())[:6]}"
        self._runner = ProblemRunner(self.supervisor, plan, job.run_id, node_name)

    def run_task(self, task: ProblemTask) -> list[Entry]:
        self.idle_timer.cancel()
        try:
            return list(self._runner.measure_problem(task.name, task.case, task.records, self._raise_if_cancelled))
        finally:
            self.idle_timer = threading.Timer(_IDLE_TIMEOUT, _close_session, [self._run_id])
            self.idle_timer.daemon = True
            self.idle_timer.start()

    def _raise_if_cancelled(self, step: str) -> None:
        if self._run_id in _cancelled_run_ids:
            raise InterruptedError(f"run {self._run_id} was cancelled before the step {step!r}")

    def _unpack_bundle(self, bundle: SolverBundle) -> SolverBundle:
        """Return `bundle` with paths on this node: its installed files if identical (for numba's cache), or copies."""
        files = bundle.sources
        paths = {
            name: path for name in files if (path := locate_module(name)) and path.read_bytes() == files[name].content
        }
        if len(paths) < len(files):
            for name, (path, content) in files.items():
                package = name.split(".") if path.stem == "__init__" else name.split(".")[:-1]
                paths[name] = self.supervisor.temporary_directory.joinpath(bundle.fingerprint, *package, path.name)
                paths[name].parent.mkdir(parents=True, exist_ok=True)
                paths[name].write_bytes(content)
        return replace(bundle, sources={name: file._replace(path=paths[name]) for name, file in files.items()})


_sessions: dict[str, _NodeSession] = {}  # by run id
_cancelled_run_ids: set[str] = set()


def cancel_run(run_id: str) -> None:
    """Kill a run's workers once the current solver has returned. Dask calls this, so it must not block."""
    _cancelled_run_ids.add(run_id)
    threading.Thread(target=_close_session, args=[run_id], daemon=True).start()


def _close_session(run_id: str) -> None:
    with _lock_machine():
        if session := _sessions.pop(run_id, None):
            session.idle_timer.cancel()
            session.supervisor.close()


@contextmanager
def _lock_machine() -> Iterator[None]:
    """Allow one task at a time on this machine, across Dask workers and threads. Process exit releases the lock."""
    path = Path(tempfile.gettempdir()) / f"svm-harness-{os.getuid()}.lock"
    with open(os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)) as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        yield
