import json
import shutil
import sys

import numpy as np
import pytest
import scipy.sparse as sp

import harness
from harness import external

needs_libsvm = pytest.mark.skipif(not shutil.which("svm-train"), reason="svm-train is not installed (libsvm-tools)")
THREE_POINTS = harness.Problem([[1], [3], [5]], [-1, 1, 1], C=10)


@needs_libsvm
@pytest.mark.parametrize("to_matrix", [np.array, sp.csr_array])
@pytest.mark.parametrize("kernel", [harness.Linear(), harness.Polynomial(2, 0.3, 1.5), harness.RBF(0.7)])
def test_svm_train_is_certified_on_duplicate_and_empty_rows(kernel, to_matrix):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(30, 3)) * (rng.random((30, 3)) < 0.5))[rng.integers(0, 30, 80)]
    problem = harness.Problem(to_matrix(np.pad(X, ((0, 0), (0, 1)))), np.resize([-1, 1, 1], 80), C=2, kernel=kernel)
    solution = harness.solve(problem, external.register("external", ["svm-train"]), 1e-7)
    assert harness.certify(problem, solution).gap < 1e-5


def test_arguments_reach_the_program_unchanged_and_without_a_shell(write, tmp_path):
    write(
        "my tools/train.py",
        """
        import json, pathlib, sys
        pathlib.Path("arguments.json").write_text(json.dumps(sys.argv[1:-2]))
        pathlib.Path(sys.argv[-1]).write_text("rho -2\\nlabel -1 1\\nSV\\n0.5 1:1\\n-0.5 1:3\\n")
        """,
    )
    command = json.dumps([sys.executable, "train.py", "$HOME; touch x", "{word}", "{other}", "-o{threads}"])
    solver = external.load(write("my tools/p.toml", f'name = "p"\ncommand = {command}\noptions = {{ word = "a" }}'))
    solution = harness.solve(THREE_POINTS, solver, 0.01, word="b `c`")
    arguments = json.loads((tmp_path / "my tools/arguments.json").read_text())
    assert arguments == ["$HOME; touch x", "b `c`", "{other}", "-o1", "-s", "0", "-t", "0", "-c", "10.0", "-e", "0.01"]
    assert harness.certify(THREE_POINTS, solution).primal == 0.5
    assert "file input and output" in solver.harness_solver.note


@pytest.mark.parametrize(
    ("code", "message"), [("exit('no licence')", "status 1; output: no licence"), ("pass", "wrote no model")]
)
def test_the_error_for_a_failing_program_includes_its_status_and_output(code, message):
    with pytest.raises(RuntimeError, match=message):
        harness.solve(THREE_POINTS, external.register("failing", [sys.executable, "-c", code]))


def test_the_error_for_a_missing_program_includes_its_install_command():
    with pytest.raises(harness.Unsupported, match="no-such-program is not installed: make it"):
        harness.solve(THREE_POINTS, external.register("absent", ["no-such-program"], install="make it"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name = "a"\ncommand = "svm-train -q"', "a list of arguments"),
        ('name = "a"\ncommand = []', "a list of arguments"),
        ('name = "a"\ncommand = ["svm-train", "-m", 100]', "write command"),
        ('name = "a"\ncomand = ["x"]', "did you mean 'command'"),
        ('command = ["x"]', "`name` is missing; write name = "),
        ('name = "a"\ncommand = ["x"]\nkernels = ["sigmoid"]', "unknown kernel"),
        ('name = "a"\ncommand = ["x"]\noptions = { h = 1 }', "has no effect"),
        ('name = "a"\ncommand = ["x"]\noptions = { h = [1] }', r"`options` has the wrong type \({'h': \[1\]}\); write"),
        ('name = "a"\ncommand = ["x"]\npeer = "yes"', "write peer = true"),
        ("name = ", "line 1|end of document"),
    ],
)
def test_an_invalid_declaration_is_rejected_with_its_file_and_the_cause(write, text, cause):
    with pytest.raises(harness.InputError, match=rf"bad\.toml: .*({cause})"):
        external.load(write("bad.toml", text))
