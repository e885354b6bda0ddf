"""Runs that are killed at random times. HARNESS_KILLS sets the number of kills; use 200 for a stress test."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from collections import Counter

import psutil
import pytest

from harness.storage.reader import list_record_files, read_results

KILL_COUNT = int(os.environ.get("HARNESS_KILLS", "4"))
PLUGIN = """
    import time
    import harness

    @harness.dataset("line")
    def generate_line(*, offset=1):
        return [[-1.0], [1.0], [1.0 + offset]], [-1, 1, 1]

    def solve_exactly(problem, tol):
        time.sleep(0.002)
        return harness.Solution(w=[1.0], b=0.0)

    harness.solver("first")(lambda problem, tol: solve_exactly(problem, tol))
    harness.solver("second")(lambda problem, tol: solve_exactly(problem, tol))
"""


@pytest.fixture
def start_run(write, tmp_path):
    write("plugin.py", PLUGIN)
    (tmp_path / "temporary").mkdir()

    def start_process(problem_count, *flags, **options):
        write("many.toml", f'[[problem]]\ndata = "line"\noptions = {{offset = {list(range(1, problem_count + 1))}}}')
        arguments = "run --suite many.toml --plugin plugin.py --solver first --solver second --target 1e-4 --repeats 2"
        environment = os.environ | {"TMPDIR": str(tmp_path / "temporary"), "KILL_TEST": str(tmp_path)}
        command = [sys.executable, "-m", "harness", *arguments.split(), "--out", "out", *flags]
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=tmp_path, env=environment, **streams, **options)

    return start_process


def read_record_lines(output_directory):
    return [line for path in list_record_files(output_directory) for line in path.read_bytes().splitlines()]


def assert_results_complete(output_directory, problem_count):
    results = read_results(output_directory)
    assert results.damaged_records == []
    assert Counter(result.status for result in results.results) == {"certified": 2 * problem_count}
    return results


def assert_cleaned_up(tmp_path):
    def list_run_pids():
        processes = psutil.process_iter(["environ"])
        return [p.pid for p in processes if (p.info["environ"] or {}).get("KILL_TEST") == str(tmp_path)]

    deadline = time.monotonic() + 20
    while list_run_pids() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert list_run_pids() == []
    assert list((tmp_path / "temporary").glob("svm-harness-*")) == []


def test_random_kills_neither_lose_nor_repeat_a_record(start_run, tmp_path):
    rng, problem_count, previous_lines = random.Random(0), 8 * KILL_COUNT, []
    for _ in range(KILL_COUNT):
        with start_run(problem_count) as run:
            if rng.random() < 0.8:  # mostly while records are being written; otherwise while it starts
                next(line for line in run.stderr if "certified" in line)
                time.sleep(rng.uniform(0, 0.06))
            else:
                next(run.stderr)
                time.sleep(rng.uniform(0, 0.8))
            signal_number = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
            run.send_signal(signal_number)
            assert "Traceback" not in run.stderr.read()
            assert run.wait() == (130 if signal_number == signal.SIGINT else -signal_number)
        lines = read_record_lines(tmp_path / "out")
        assert lines[: len(previous_lines)] == previous_lines
        previous_lines = lines
    with start_run(problem_count) as run:
        run.communicate()
    assert run.returncode == 0
    assert assert_results_complete(tmp_path / "out", problem_count).superseded_count == 0
    assert_cleaned_up(tmp_path)


def test_a_full_disk_leaves_intact_records_and_an_error_without_a_traceback(start_run, tmp_path):
    with start_run(12, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))) as run:
        stderr = run.communicate()[1]
    assert run.returncode == 2
    assert "--out out" in stderr
    assert "Traceback" not in stderr
    assert read_results(tmp_path / "out").damaged_records == []
    with start_run(12) as run:
        run.communicate()
    assert assert_results_complete(tmp_path / "out", 12).superseded_count == 0


def test_concurrent_runs_into_one_directory_do_not_corrupt_it(start_run, tmp_path):
    with start_run(9, "--shard", "1/2") as first_run, start_run(9, "--shard", "2/2") as second_run:
        first_run.communicate(), second_run.communicate()
    assert (first_run.returncode, second_run.returncode) == (0, 0)
    assert assert_results_complete(tmp_path / "out", 9).superseded_count == 0
