"""Starts worker processes and enforces their timeouts and memory limits. Runs in the main process or a cluster node.

A worker that hangs, crashes or exceeds its memory limit fails one request, and is killed with all its descendants.
"""

import os
import pickle
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from harness.process import reaper
from harness.process.memory_limit import exceeds_memory_limit
from harness.process.worker import HAS_CHILDREN, HEADER_BYTES, NOTICES, SUSPEND_TIMEOUT, encode_message
from harness.spec.resources import MEMORY_LIMIT_VARIABLE

STARTUP_TIMEOUT = 300.0  # seconds for imports and compilation
_POLL_SECONDS = 0.05  # between checks of a worker's memory
_POLLS_PER_SCAN = 4  # scanning for a worker's descendants takes CPU time from it, so not every poll does that
_MAX_OUTPUT_BYTES = 8000
_THREAD_VARIABLES = [f"{prefix}_NUM_THREADS" for prefix in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "RAYON")]
# Dask's nanny sets this, also in the process that starts it. It slows down glibc's allocator, and therefore workers.
_TRIM_VARIABLE = "MALLOC_TRIM_THRESHOLD_"
_BOOTSTRAP_CODE = (
    "import sys; fd, *sys.path[:] = sys.argv[1:]; del sys.argv[1:]; import harness.process.worker as w; w.main(int(fd))"
)


class WorkerError(Exception):
    """A request failed. Each cause has a subclass."""


class WorkerTimeoutError(WorkerError):
    """The worker did not reply within the request's timeout."""


class WorkerMemoryError(WorkerError):
    def __init__(self, memory_limit: float) -> None:
        super().__init__(f"used more than {memory_limit / 1e9:.3g} GB")


class WorkerCrashError(WorkerError):
    """The worker exited, was killed or closed its socket before it replied."""


class Supervisor:
    """Owns the workers and a temporary directory. A reaper process removes both if this process is killed."""

    def __init__(self) -> None:
        self.temporary_directory = Path(tempfile.mkdtemp(prefix="svm-harness-"))
        self.tag = uuid.uuid4().hex
        self.workers: set[Worker] = set()
        self.is_closed = False
        self._reaper = subprocess.Popen(
            [sys.executable, "-P", reaper.__file__, self.tag, self.temporary_directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        self.is_closed = True
        for worker in list(self.workers):
            worker.kill()
        reaper.kill_tagged_processes(self.tag)
        shutil.rmtree(self.temporary_directory, ignore_errors=True)
        self._reaper.kill()
        self._reaper.communicate()


class Worker:
    """A handle to a process that hosts one service object. Between requests, SIGSTOP pauses it and its descendants."""

    def __init__(self, supervisor: Supervisor, *, threads: int, memory_limit: int) -> None:
        self._supervisor, self._memory_limit = supervisor, memory_limit
        self._tag = f"{supervisor.tag}-{uuid.uuid4().hex}"
        self._output = b""
        self._descendants: list[psutil.Process] = []  # from the last scan
        self._temporary_directory = tempfile.mkdtemp(dir=supervisor.temporary_directory)
        environment = {key: value for key, value in os.environ.items() if key != _TRIM_VARIABLE}
        environment |= dict.fromkeys([*_THREAD_VARIABLES, "VECLIB_MAXIMUM_THREADS"], str(threads))
        environment |= {"TMPDIR": self._temporary_directory, reaper.TAG_VARIABLE: self._tag}
        self._socket, worker_socket = socket.socketpair()
        with worker_socket:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP_CODE, str(worker_socket.fileno()), *sys.path],
                env=environment | {MEMORY_LIMIT_VARIABLE: str(memory_limit)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                pass_fds=[worker_socket.fileno()],
                start_new_session=True,
            )
        supervisor.workers.add(self)
        self.process_info = psutil.Process(self._process.pid)
        assert self._process.stdout is not None
        self._output_pipe = self._process.stdout
        self._socket.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._selector.register(self._output_pipe, selectors.EVENT_READ)

    @property
    def is_alive(self) -> bool:
        return self in self._supervisor.workers

    def request(self, method: str | Callable[..., Any], *arguments: Any, timeout: float = STARTUP_TIMEOUT) -> Any:
        """Call the service's `method` (in the first request, its constructor). On WorkerError, the worker is killed.

        `timeout` restarts whenever the worker reports that it is importing or compiling, for up to STARTUP_TIMEOUT.
        """
        self._output, self._timeout = b"", timeout
        start_time = self._last_poll_time = time.monotonic()
        self._deadline, self._poll_count = start_time + timeout, 0
        has_children = False
        try:
            self._send_signal(signal.SIGCONT)
            self._send_bytes(encode_message((method, arguments)))
            while (header := int.from_bytes(self._receive_bytes(HEADER_BYTES))) in NOTICES:
                if header == HAS_CHILDREN:
                    has_children = True
                elif header == SUSPEND_TIMEOUT:
                    start_time = time.monotonic()
                    self._deadline = start_time + STARTUP_TIMEOUT + timeout
                else:
                    self._deadline = min(time.monotonic(), start_time + STARTUP_TIMEOUT) + timeout
            reply = pickle.loads(self._receive_bytes(header))
            self._descendants = self._descendants if has_children else []
            self._send_signal(signal.SIGSTOP)
            if has_children:
                self._stop_descendants()
                self._check_memory(include_descendants=True)
        except BaseException:
            self.kill()
            raise
        return reply

    def kill(self) -> None:
        if self.is_alive:
            self._send_signal(signal.SIGSTOP)
            self._stop_descendants()
            self._send_signal(signal.SIGKILL)
            self._process.wait()
            reaper.kill_tagged_processes(self._tag)
            shutil.rmtree(self._temporary_directory, ignore_errors=True)
            for resource in (self._selector, self._socket, self._output_pipe):
                resource.close()
            self._supervisor.workers.discard(self)

    def _send_signal(self, signal_number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies
            os.killpg(self._process.pid, signal_number)
        for process in self._descendants:
            with suppress(psutil.Error):
                process.send_signal(signal_number)

    def _stop_descendants(self) -> None:
        """Stop all descendants, also outside the process group. Scan until none is new, since one may have forked."""
        while self._scan_descendants():
            self._send_signal(signal.SIGSTOP)

    def _scan_descendants(self) -> bool:
        """Update `_descendants`, and return whether any is new."""
        previous_descendants = set(self._descendants)
        with suppress(psutil.Error):
            self._descendants = self.process_info.children(recursive=True) or self._descendants
        return not previous_descendants.issuperset(self._descendants)

    def _send_bytes(self, message: bytes) -> None:
        remainder = memoryview(message)
        while remainder:
            try:
                remainder = remainder[self._socket.send(remainder) :]
            except BlockingIOError:
                self._wait_for_socket(selectors.EVENT_WRITE)
            except ConnectionError:
                raise self._build_crash_error() from None

    def _receive_bytes(self, length: int) -> bytearray:
        message = bytearray()
        while len(message) < length:
            try:
                chunk = self._socket.recv(min(length - len(message), 2**20))
            except BlockingIOError:
                self._wait_for_socket(selectors.EVENT_READ)
                continue
            except ConnectionError:
                chunk = b""
            if not chunk:
                raise self._build_crash_error()
            message += chunk
        return message

    def _wait_for_socket(self, event: int) -> None:
        """Block until the socket is ready for `event`, and meanwhile enforce the timeout and the memory limit."""
        self._selector.modify(self._socket, event)
        while self._socket not in self._poll_streams(_POLL_SECONDS):
            now = time.monotonic()
            if self._process.poll() is not None:  # a child of the worker may keep the socket open after the exit
                raise self._build_crash_error()
            if now > self._deadline:
                raise WorkerTimeoutError(f"no answer within {self._timeout:.3g} s")
            if now - self._last_poll_time >= _POLL_SECONDS:
                self._last_poll_time, self._poll_count = now, self._poll_count + 1
                if is_scan_due := self._poll_count % _POLLS_PER_SCAN == 0:
                    self._scan_descendants()
                self._check_memory(include_descendants=is_scan_due)

    def _poll_streams(self, timeout: float) -> list[Any]:
        """Return the streams that become ready within `timeout` seconds, and drain the output pipe if it is one."""
        ready_streams = [key.fileobj for key, _ in self._selector.select(timeout)]
        if self._output_pipe in ready_streams:
            if not (chunk := self._output_pipe.read(2**16)):
                self._selector.unregister(self._output_pipe)
            self._output = (self._output + chunk)[-_MAX_OUTPUT_BYTES:]
        return ready_streams

    def _check_memory(self, *, include_descendants: bool) -> None:
        processes = [self.process_info, *(self._descendants if include_descendants else ())]
        if exceeds_memory_limit(processes, self._memory_limit):
            raise WorkerMemoryError(self._memory_limit)

    def _build_crash_error(self) -> WorkerCrashError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)
        self._poll_streams(0)
        if (exit_code := self._process.returncode) is None:
            cause = "closed its connection"
        elif exit_code >= 0:
            cause = f"exited with status {exit_code}"
        else:
            cause = f"was ended by signal {-exit_code} ({signal.strsignal(-exit_code)})"
        output = self._output.decode(errors="replace").partition("\nExtension modules:")[0].strip()[-1500:]
        return WorkerCrashError(f"the process {cause}" + (f"\n{output}" if output else ""))
