"""A faulty solver fails only its own result, and leaves no process running."""

import ctypes
import getpass
import os
import signal
import socket
import subprocess
import sys
import time
import uuid

import numpy as np
import psutil
import pytest

import harness
from harness import Problem, Solution
from harness.storage.reader import read_results

FAULT_PROBLEM, NORMAL_PROBLEM = (
    Problem([[-1.0], [1.0], [2.0]], [-1, 1, 1], name="fault"),
    Problem([[-1.0], [1.0]], [-1, 1], name="normal"),
)
ORPHAN_TAG = f"orphan-{uuid.uuid4().hex}"


def hang_in_c():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    ctypes.PyDLL(None).sleep(600)  # holds the GIL


def flood_stdout():
    while True:
        os.write(1, b"x" * 65536)


def exhaust_memory():
    return [np.ones(10_000_000) for _ in range(40)]


def spawn_children(tag):
    sleep_command = [sys.executable, "-c", "import time; time.sleep(600)", tag]
    subprocess.Popen(sleep_command, start_new_session=True)
    subprocess.Popen(sleep_command, env={})


def share_memory_with_forks():
    shared_array = np.ones(15_000_000)
    children = [os.fork() or (time.sleep(0.5), os._exit(int(shared_array[0]))) for _ in range(8)]
    for child in children:
        os.waitpid(child, 0)


def detach_large_child():
    """Start a grandchild that outlives the call, and return as soon as it has allocated its memory."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.setsid()
        if not os.fork():
            data = b"1" * 720_000_000
            os.write(writer, data[:1])
            time.sleep(600)
        os._exit(0)
    os.waitpid(child, 0)
    os.read(reader, 1)


def reject_trim_threshold():
    assert "MALLOC_TRIM_THRESHOLD_" not in os.environ


def raise_private_details():
    raise RuntimeError(
        f"{getpass.getuser()}@{socket.gethostname()} cannot open {os.path.expanduser('~/my data/x.bin')!r}"
    )


FAULTS = {
    "hangs": (hang_in_c, "timeout"),
    "floods-stdout": (flood_stdout, "timeout"),
    "segfaults": (lambda: ctypes.string_at(0), "crashed"),
    "exits": (lambda: os._exit(0), "crashed"),
    "calls-sys-exit": (lambda: sys.exit(3), "crashed"),
    "exhausts-memory": (exhaust_memory, "out_of_memory"),
    "fails-to-allocate": (lambda: np.empty(2**57), "out_of_memory"),
    "forks-and-aborts": (lambda tag=ORPHAN_TAG: (spawn_children(tag), os.abort()), "crashed"),
    "forks-and-returns": (lambda tag=ORPHAN_TAG: spawn_children(tag), "certified"),
    "shares-120MB-with-8-forks": (share_memory_with_forks, "certified"),
    "detaches-720MB": (detach_large_child, "out_of_memory"),
    "needs-default-allocator": (reject_trim_threshold, "certified"),
    "raises-private-details": (raise_private_details, "crashed"),
    "allocates-80MB": (lambda: np.ones(10_000_000), "certified"),
}


def build_faulty_solver(name, fault):
    @harness.solver(name)
    def solver(problem, tol):
        if len(problem.y) == 3:
            fault()
        return Solution(w=[1.0], b=0.0)

    return solver


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("faults")
    solvers = [build_faulty_solver(name, fault) for name, (fault, _) in FAULTS.items()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")  # as Dask's nanny does
        harness.run(
            [FAULT_PROBLEM, NORMAL_PROBLEM],
            solvers,
            targets=[1e-4],
            repeats=1,
            timeout=3,
            memory="700MB",
            out=directory,
        )
    return directory


@pytest.fixture(scope="module")
def results(output_directory):
    return {(result.solver, result.problem): result for result in read_results(output_directory).results}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_fails_only_its_own_result_with_the_expected_status(results, name):
    assert results[name, "fault"].status == FAULTS[name][1]
    assert results[name, "normal"].status == "certified"


def test_no_descendant_outlives_the_run(output_directory):
    orphans = [p.info["cmdline"] for p in psutil.process_iter(["cmdline"]) if ORPHAN_TAG in (p.info["cmdline"] or [])]
    assert orphans == []


def test_a_crash_reason_has_the_signal_or_the_redacted_traceback(results):
    assert "signal 11" in results["segfaults", "fault"].reason
    assert "RuntimeError: <user>@<host> cannot open 'x.bin'" in results["raises-private-details", "fault"].reason
    assert 'File "test_supervisor.py"' in results["raises-private-details", "fault"].reason


def test_peak_memory_covers_only_the_measured_call(results):
    assert results["allocates-80MB", "fault"].peak_memory == pytest.approx(80e6, abs=8e6)
    assert results["allocates-80MB", "normal"].peak_memory < 8e6


def test_no_output_file_contains_an_absolute_path(output_directory):
    for path in filter(os.path.isfile, output_directory.rglob("*")):
        for private_path in (os.getcwd() + "/", sys.prefix + "/", str(output_directory)):
            assert private_path not in path.read_text(), path.name


def test_an_idle_worker_is_stopped_while_another_solver_runs(tmp_path):
    pid_file = tmp_path / "pid"

    @harness.solver("writes-pid")
    def write_pid(problem, tol):
        pid_file.write_text(str(os.getpid()))
        return Solution(w=[1.0], b=0.0)

    @harness.solver("inspects-worker")
    def inspect_worker(problem, tol):
        time.sleep(0.05)
        is_stopped = psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_STOPPED
        return Solution(w=[1.0 if is_stopped else 0.0], b=0.0)

    table = harness.run([NORMAL_PROBLEM], [write_pid, inspect_worker], targets=[1e-4], repeats=2, out=tmp_path / "out")
    assert list(table.status) == ["certified", "certified"]


@pytest.mark.parametrize("is_orphan", [False, True])
def test_a_child_in_a_new_session_is_stopped_while_another_solver_runs(tmp_path, is_orphan):
    pid_file = tmp_path / "pid"

    @harness.solver("starts-child", tolerances=[1e-9])
    def start_child(problem, tol):
        if not pid_file.exists():
            code = f"import os, time\nif {is_orphan} and os.fork(): os._exit(0)\n"
            code += "print(os.getpid(), flush=True); time.sleep(600)"
            child = subprocess.Popen(
                [sys.executable, "-c", code], stdout=subprocess.PIPE, start_new_session=True, env={}
            )
            pid_file.write_bytes(child.stdout.readline())
        return Solution(w=[1.0], b=0.0)

    @harness.solver("inspects-child", tolerances=[1e-9])
    def inspect_child(problem, tol):
        time.sleep(0.05)
        is_stopped = psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_STOPPED
        return Solution(w=[float(is_stopped)], b=0.0)

    table = harness.run([NORMAL_PROBLEM], [start_child, inspect_child], targets=[1e-4], repeats=2, out=tmp_path / "out")
    assert list(table.status) == ["certified", "certified"]
    pid = int(pid_file.read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
