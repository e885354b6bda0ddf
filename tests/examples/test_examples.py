import os
import re
import shutil
import tomllib
from pathlib import Path

import pytest

import harness

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_suite_benchmarks_the_example_solvers_on_the_example_data(cli, tmp_path):
    plugins = [f"--plugin={EXAMPLES / name}" for name in ("one_file.py", "generator.py", "data_set.py")]
    process = cli("run", "--suite", EXAMPLES / "suite.toml", *plugins, "--repeats", 1, "--target", 1e-4, "--out", "out")
    assert process.returncode == 0, process.stderr
    table = harness.load_results(tmp_path / "out")
    statuses = table.groupby("solver").status.agg(set)
    assert table.problem.nunique() == 3
    assert statuses["pairwise"] == statuses["admm"] == statuses["libsvm"] == {"certified"}
    assert "inaccurate" in statuses["pairwise:steps=5"]


def test_the_package_is_found_through_the_entry_point_that_it_declares(cli, write, tmp_path):
    project = tomllib.loads((EXAMPLES / "package/pyproject.toml").read_text())
    ((group, entry_points),) = project["project"]["entry-points"].items()
    for module in project["tool"]["setuptools"]["py-modules"]:  # what pip would do, without its need for a network
        shutil.copy(EXAMPLES / f"package/{module}.py", tmp_path)
    write("example-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: example\nVersion: 1\n")
    write("example-1.dist-info/entry_points.txt", "\n".join([f"[{group}]", *map(" = ".join, entry_points.items())]))
    write("three.csv", "1,-1\n3,1\n5,1\n")
    arguments = "solve", "--data", "three.csv", "--solver", "precomputed", "-C", 10
    process = cli(*arguments, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert process.returncode == 0, process.stderr
    assert "Ran precomputed at" in process.stdout
    for name, expected in (("primal objective", 0.5), ("intercept", -2)):  # the margins are at x = 1 and x = 3: w = 1
        assert float(re.search(rf"^{name} +(\S+)", process.stdout, re.M)[1]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.skipif(not shutil.which("svm-train"), reason="svm-train is not installed (libsvm-tools)")
def test_the_program_runs_in_a_worker(cli, tmp_path):
    solver = "--plugin", EXAMPLES / "svm-train.toml", "--solver", "svm-train:shrinking=0"
    process = cli("run", "--suite", "textbook", "--problem", "three-points", *solver, "--repeats", 1, "--out", "out")
    assert process.returncode == 0, process.stderr
    assert set(harness.load_results(tmp_path / "out").status) == {"certified"}
