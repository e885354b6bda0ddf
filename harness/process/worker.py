"""The main loop of a worker process: it constructs one service object, then calls its methods on request."""

import ctypes
import faulthandler
import os
import pickle
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

HEADER_BYTES = 8  # the header holds the message's length
# Header values that are too small to be a length. Each is a notice to the supervisor, and has no body.
RESTART_TIMEOUT, SUSPEND_TIMEOUT, HAS_CHILDREN = NOTICES = range(3)
_PR_SET_CHILD_SUBREAPER = 36
_COMPILER_PATHS = ("<frozen importlib", "/numba/", "/llvmlite/", "/jax/", "/torch/_dynamo/", "/torch/_inductor/")

_socket: socket.socket


def encode_message(message: Any) -> bytes:
    body = pickle.dumps(message, protocol=5)
    return len(body).to_bytes(HEADER_BYTES) + body


def main(socket_descriptor: int) -> None:
    global _socket
    faulthandler.enable()
    with suppress(OSError):  # if memory runs out between two checks, Linux should kill this process and no other
        Path("/proc/self/oom_score_adj").write_text("1000")
    if (
        sys.platform == "linux"
    ):  # orphaned descendants become children of this process, so that the supervisor finds them
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _socket = socket.socket(fileno=socket_descriptor)
    _socket.set_inheritable(False)
    requests, service = _socket.makefile("rb"), None
    while header := requests.read(HEADER_BYTES):
        method, arguments = pickle.loads(requests.read(int.from_bytes(header)))
        if service is None:
            service, reply = method(*arguments), None
        else:
            reply = getattr(service, method)(*arguments)
        if _may_have_children():
            _send_notice(HAS_CHILDREN)
        _socket.sendall(encode_message(reply))


def _may_have_children() -> bool:
    """Check for child processes with one system call, since listing them takes milliseconds."""
    if sys.platform != "linux":
        return True
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _send_notice(notice: int) -> None:
    _socket.sendall(notice.to_bytes(HEADER_BYTES))


@contextmanager
def suspend_timeout() -> Iterator[None]:
    """Suspend the request's timeout inside this context, and restart it on exit."""
    _send_notice(SUSPEND_TIMEOUT)
    try:
        yield
    finally:
        _send_notice(RESTART_TIMEOUT)


@contextmanager
def extend_timeout_while_compiling() -> Iterator[None]:
    """Restart the request's timeout whenever this thread's stack shows an import or a compiler, and so not a hang."""
    stop_event, thread_id = threading.Event(), threading.get_ident()

    def monitor_stack() -> None:
        while not stop_event.wait(0.5):
            frame: Any = sys._current_frames()[thread_id]
            while frame and not any(part in frame.f_code.co_filename for part in _COMPILER_PATHS):
                frame = frame.f_back
            if frame:
                _send_notice(RESTART_TIMEOUT)

    monitor_thread = threading.Thread(target=monitor_stack, daemon=True)
    monitor_thread.start()
    try:
        yield
    finally:
        stop_event.set()
        monitor_thread.join()
