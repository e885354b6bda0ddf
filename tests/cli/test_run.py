import csv
import io
import subprocess
import sys

import pytest

from harness.cli.main import execute_command


def test_the_quick_suite_runs_from_any_directory_into_one_that_git_ignores(cli, tmp_path):
    process = cli("run", "--suite", "quick", "--repeats", "1", "--target", "1e-4")
    assert process.returncode == 0, process.stderr
    lines = process.stdout.splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 80
    (directory,) = (tmp_path / "results").iterdir()
    assert (directory / ".gitignore").read_text() == "*\n"
    rows = list(csv.DictReader(io.StringIO(cli("report", directory, "--format", "csv").stdout)))
    assert {"smo", "osqp-dual", "cvxpy-primal", "subgradient", "libsvm"} <= {row["solver"] for row in rows}
    assert {row["status"] for row in rows if row["solver"] == "smo"} == {"certified"}
    assert not {"crashed", "invalid"} & {row["status"] for row in rows}
    assert all(bool(row["seconds"]) == (row["status"] == "certified") for row in rows)


def test_a_false_optimum_fails_the_run_with_an_error(cli, write):
    write("false.toml", "[[problem]]\nname = 'two'\nX = [[-1.0], [1.0]]\ny = [-1, 1]\noptimum = 0.6")
    process = cli("run", "--suite", "false.toml", "--solver", "newton", "--repeats", "1")
    assert process.returncode == 1
    assert "contradict" in process.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "--suite"),
        ("--suite al", "did you mean 'all'"),
        ("--suite quick --solver smoo", "did you mean 'smo'"),
        ("--suite quick --solver smo:speed=9", "speed"),
        ("--suite quick --problem nothing", "nothing"),
        ("--suite quick --shard 3/2", "K/N"),
        ("--suite quick --timeout soon", "10m"),
        ("--suite quick --repeats few", "--repeats"),
        ("--suite quick --plugin absent.py", "absent.py"),
        ("--suite quick --out good.svm", "is a file"),
        ("--suit quick", "--suit"),
        ("--data one.svm", "class"),
        ("--data nan.svm", "nan"),
        ("--data good.svm -C 0", "C"),
        ("--data good.svm --kernel poly --coef0 -1", "convex"),
        ("--data absent.svm", "absent.svm"),
    ],
)
def test_bad_input_prints_one_line_and_writes_nothing(arguments, cause, write, tmp_path, monkeypatch, capsys):
    write("good.svm", "1 1:1\n-1 1:2\n"), write("one.svm", "1 1:1\n1 1:2\n"), write("nan.svm", "1 1:nan\n-1 1:2\n")
    monkeypatch.chdir(tmp_path)
    assert execute_command(["run", *arguments.split()]) == 2
    lines = [line for line in capsys.readouterr().err.splitlines() if not line.startswith("warning: ")]
    assert len(lines) == 1
    assert cause.lower() in lines[0].lower()
    assert not (tmp_path / "results").exists()


def test_listing_imports_no_numerical_library():
    code = "import sys, harness.cli.main as m; m.execute_command(['list']); print(*sys.modules, file=sys.stderr)"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "osqp-dual" in process.stdout
    assert not {"numpy", "numba", "cvxpy", "sklearn", "pandas"} & set(process.stderr.split())
