import pytest

from harness.process.supervisor import Supervisor, Worker, WorkerCrashError, WorkerMemoryError, WorkerTimeoutError


@pytest.mark.parametrize(
    ("code", "timeout", "expected_error", "expected_message"),
    [
        ("import time; time.sleep(60)", 0.1, WorkerTimeoutError, "within 0.1 s"),
        ("import time; data = b'1' * 150_000_000; time.sleep(60)", 30, WorkerMemoryError, "more than 0.1 GB"),
        ("import os; os._exit(3)", 30, WorkerCrashError, "exited with status 3"),
    ],
)
def test_a_failed_request_raises_its_cause_and_kills_the_worker(code, timeout, expected_error, expected_message):
    with Supervisor() as supervisor:
        worker = Worker(supervisor, threads=1, memory_limit=100_000_000)
        worker.request(__import__, "builtins")  # the module is the service
        with pytest.raises(expected_error, match=expected_message):
            worker.request("exec", code, {}, timeout=timeout)
        assert not worker.is_alive
