"""A real Dask scheduler and two workers on loopback, started in another directory than the plugin file's."""

import importlib.metadata
import json
import os
import signal
import subprocess
import sys

import pytest

import harness
from harness.storage.reader import read_results

distributed = pytest.importorskip("distributed", reason="the extra `cluster` is not installed")

PLUGIN = """
    import os, pathlib, time
    import harness
    from tuning import W

    @harness.dataset("line")
    def generate_line(*, offset=1):
        return [[-1.0], [1.0], [1.0 + offset]], [-1, 1, 1]

    @harness.solver("exact")
    def solve_exactly(problem, tol):
        if problem.X[2, 0] == 4 and (trigger := pathlib.Path(os.environ.get("KILL_TRIGGER", "none"))).exists():
            trigger.unlink()
            os.kill(os.getppid(), 9)  # the Dask worker that supervises this call
            time.sleep(60)
        return harness.Solution(w=[W], b=0.0)

    @harness.solver("crashing")
    def solve_or_crash(problem, tol):
        if problem.X[2, 0] == 3:
            os.abort()
        return harness.Solution(w=[2 * W], b=0.0)
"""


@pytest.fixture
def cluster(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    flags = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0", "--scheduler-file=address.json"]
    commands = [["scheduler", "--port", "0", *flags]] + [["worker", "--no-nanny", "--nthreads", "1", *flags]] * 2
    options = {
        "cwd": directory,
        "env": os.environ | {"KILL_TRIGGER": str(directory / "trigger")},
        "stderr": subprocess.DEVNULL,
    }
    processes = [subprocess.Popen([sys.executable, "-m", "dask", *command], **options) for command in commands]
    try:
        with distributed.Client(scheduler_file=directory / "address.json", timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield (
                client,
                json.loads((directory / "address.json").read_text())["address"],
                directory / "trigger",
                processes,
            )
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_statuses_of_a_local_run(cluster, cli, write, tmp_path, monkeypatch):
    client, address, trigger_file, (scheduler, *workers) = cluster
    write("plugin.py", PLUGIN)
    write("tuning.py", "W = 1.0\n")
    write("five.toml", '[[problem]]\ndata = "line"\noptions = {offset = [1, 2, 3, 4, 5]}')
    command = (
        "run --suite five.toml --plugin plugin.py --solver exact --solver crashing --target 1e-4 --repeats 2 --out"
    )
    assert cli(*command.split(), "local").returncode == 0
    trigger_file.touch()
    process = cli(*command.split(), "remote", "--cluster", address)
    assert process.returncode == 0, process.stderr
    assert sorted(str(worker.poll()) for worker in workers) == [str(-signal.SIGKILL), "None"]

    local_results, cluster_results = read_results(tmp_path / "local"), read_results(tmp_path / "remote")
    statuses = [
        sorted((r.problem, r.solver, r.status) for r in results.results) for results in (local_results, cluster_results)
    ]
    assert statuses[0] == statuses[1]
    assert {status for *_, status in statuses[1]} == {"certified", "inaccurate", "crashed"}
    assert all(result.node.startswith("node-") for result in cluster_results.results)
    assert "127.0.0.1" not in cluster_results.runs[0].command
    assert "kept" in cli(*command.split(), "remote", "--cluster", address).stderr
    assert read_results(tmp_path / "remote").superseded_count == 0

    inline_solver = harness.solver("inline")(lambda problem, tol: harness.Solution(w=[1.0], b=0.0))
    problem = harness.Problem([[-1.0], [1.0]], [-1, 1])
    table = harness.run([problem], [inline_solver], targets=[1e-4], repeats=1, cluster=client, out=tmp_path / "api")
    assert list(table.status) == ["certified"]

    with monkeypatch.context() as patch:
        patch.setattr(client, "run_on_scheduler", lambda *arguments: importlib.metadata.version("not-installed"))
        with pytest.raises(harness.InputError, match=r"install svm-harness .* on the scheduler; it has none"):
            harness.run([problem], [inline_solver], cluster=client, out=tmp_path / "not-installed")

    monkeypatch.setattr("harness.runner.cluster.client._CONNECT_TIMEOUT", 2)  # the client also reconnects for this long
    scheduler_killer = harness.solver("stops-the-scheduler")(lambda problem, tol, *, pid=scheduler.pid: os.kill(pid, 9))
    with pytest.raises(harness.InputError, match="run again to resume"):
        harness.run([problem], [scheduler_killer], targets=[1e-4], cluster=address, out=tmp_path / "lost")
