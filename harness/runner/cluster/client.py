"""Distributes a run's problems over the hosts of a Dask cluster, one at a time on each. Runs in the main process."""

import logging
import queue
import secrets
import warnings
from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from harness.runner.cluster import node
from harness.runner.plan import RunConfiguration, StoredRecords
from harness.spec.case import Case
from harness.spec.errors import InputError
from harness.storage.machine import inspect_machine
from harness.storage.schema import Entry

_CONNECT_TIMEOUT = 10  # seconds
_HOST_POLL_SECONDS = 5  # between checks for hosts that have joined


def run_on_cluster(
    cluster: Any,
    cases: Iterator[tuple[str, Case]],
    configuration: RunConfiguration,
    records: Mapping[str, StoredRecords],
    run_id: str,
) -> Generator[Entry | str, None, None]:
    """Yield each problem's entries, then its name. `cluster` is a scheduler's address or a `distributed.Client`."""
    try:
        import distributed
    except ImportError:
        raise InputError('a cluster needs Dask: in the clone, run pip install ".[cluster]"') from None
    with ExitStack() as stack:
        client = cluster
        if isinstance(cluster, str):
            logger = logging.getLogger("distributed.client")  # it logs a traceback when it cannot reconnect
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
            try:
                client = distributed.Client(cluster, timeout=_CONNECT_TIMEOUT, set_as_default=False)
                stack.enter_context(client)
            except (OSError, ValueError) as error:
                raise InputError(f"cannot reach a Dask scheduler at {cluster}: {error}") from None
        stack.enter_context(_report_lost_scheduler(client))
        _check_release(_fetch_scheduler_release(client), "the scheduler")
        pool, job = _HostPool(client), node.ClusterJob(configuration, run_id, secrets.token_hex())
        active_tasks: dict[str, tuple[str, str]] = {}  # the problem name and host, by task key
        finished_tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
        stack.callback(_cancel_run, client, run_id)
        has_more_cases = True
        while has_more_cases or active_tasks:
            while has_more_cases and len(active_tasks) < max(1, len(pool.list_hosts())):
                if (next_case := next(cases, None)) is None:
                    has_more_cases = False
                    break
                name, case = next_case
                host = pool.choose_host(records[name], busy_hosts=[host for _, host in active_tasks.values()])
                with warnings.catch_warnings():
                    # The data is part of the task, so that the scheduler can send it again if a Dask worker dies.
                    warnings.filterwarnings("ignore", "Sending large graph")
                    placement = {"workers": [host], "allow_other_workers": True} if host else {}
                    task = client.submit(node.ProblemTask(job, name, case, records[name]), pure=False, **placement)
                active_tasks[task.key] = name, host
                task.add_done_callback(finished_tasks.put)
            try:
                task = finished_tasks.get(timeout=_HOST_POLL_SECONDS if active_tasks else 0)
            except queue.Empty:
                continue
            name, _ = active_tasks.pop(task.key)
            try:
                yield from task.result()
            except (distributed.KilledWorker, CancelledError) as error:
                raise InputError(f"the cluster lost problem {name}; run again to resume: {error}") from None
            yield name


class _HostPool:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._machine_ids: dict[str, str] = {}  # by host

    def list_hosts(self) -> set[str]:
        workers = self._client.scheduler_info(n_workers=-1).get("workers")
        if workers is None:
            raise ConnectionError("the scheduler has closed")
        for address, worker in workers.items():
            if worker["host"] not in self._machine_ids:
                with suppress(OSError, KeyError):  # the Dask worker has just disconnected
                    self._machine_ids[worker["host"]] = self._fetch_machine_id(address)
        return {worker["host"] for worker in workers.values()} & self._machine_ids.keys()

    def choose_host(self, records: StoredRecords, busy_hosts: list[str]) -> str:
        """Return the least busy host, preferring one with the machine id of `records`, which can then be reused."""
        stored_ids, task_counts = {result.machine for result in records.results}, Counter(busy_hosts)
        hosts = sorted(self.list_hosts())
        return min(hosts, key=lambda host: (self._machine_ids[host] not in stored_ids, task_counts[host]), default="")

    def _fetch_machine_id(self, address: str) -> str:
        release = self._client.run(version, "svm-harness", workers=[address], on_error="return")[address]
        if isinstance(release, OSError):
            raise release
        _check_release(release, f"the worker at {address}")
        return str(self._client.run(inspect_machine, workers=[address])[address].id)


def _fetch_scheduler_release(client: Any) -> object:
    """Return the scheduler's svm-harness version, or the error. It needs the package to unpickle each task."""
    try:
        return client.run_on_scheduler(version, "svm-harness")
    except PackageNotFoundError as error:
        return error


def _check_release(release: object, host: str) -> None:
    if release != (expected := version("svm-harness")):
        actual = release if isinstance(release, str) else "none"
        raise InputError(f"install svm-harness {expected} on {host}; it has {actual}")


@contextmanager
def _report_lost_scheduler(client: Any) -> Iterator[None]:
    """Convert to InputError the exceptions, of many types, that Dask's client raises after losing its connection."""
    from distributed.comm import CommClosedError

    try:
        yield
    except Exception as error:
        if client.status == "running" and not isinstance(error, ConnectionError | CommClosedError):
            raise
        raise InputError("lost the connection to the Dask scheduler; run again to resume") from None


def _cancel_run(client: Any, run_id: str) -> None:
    with suppress(Exception):  # the cluster is unreachable; each node closes its session after an idle timeout
        client.run(node.cancel_run, run_id, on_error="ignore")
