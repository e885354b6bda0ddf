import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import harness
from harness.cli.main import execute_command

needs_libsvm = pytest.mark.skipif(
    not (shutil.which("svm-predict") and shutil.which("svm-scale")), reason="needs LIBSVM's svm-predict and svm-scale"
)


@pytest.fixture
def solve(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("three.csv").write_text("x,y\n1,no\n3,yes\n5,yes\n")

    def run_solve(line):
        status = execute_command(["solve", *shlex.split(line)])
        output = capsys.readouterr()
        return status, output.out + output.err

    return run_solve


def test_it_prints_the_known_optimum(solve):
    status, output = solve("--data three.csv -C 10 --solver libsvm")
    assert status == 0
    for name, value in (("primal objective", 0.5), ("dual objective", 0.5), ("intercept", -2), ("margin", 1)):
        assert float(re.search(rf"^{name} +(\S+)", output, re.MULTILINE)[1]) == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize(("alpha", "verdict"), [([0.5, 0.5, 0], "pass"), ([0, 0, 0], "fail"), (None, "no_multipliers")])
def test_it_prints_the_kkt_verdict_and_calls_only_a_finite_gap_proven(solve, alpha, verdict):
    harness.solver("fixed-answer")(lambda problem, tol: harness.Solution(w=[1.0], b=-2.0, alpha=alpha))
    output = solve("--data three.csv -C 10 --solver fixed-answer")[1]
    assert re.search(rf"^KKT verdict +{verdict}", output, re.MULTILINE)
    assert ("(relative, proven)" in output) == (verdict == "pass")


@needs_libsvm
@pytest.mark.parametrize(
    ("flags", "steps", "zero_based"),
    [
        ("", [SVC(kernel="linear")], True),
        ("--scale standard", [StandardScaler(), SVC(kernel="linear")], False),
        ("--kernel rbf --gamma 0.3", [SVC(gamma=0.3)], True),
        ("--kernel rbf --scale standard", [StandardScaler(), SVC()], False),
        ("--kernel rbf --scale maxabs", [MaxAbsScaler(), SVC()], True),
        ("--kernel rbf --drop 2", [FunctionTransformer(lambda X: X[:, [0, 2]]), SVC()], False),
        ("--kernel poly --scale range", [MinMaxScaler((-1, 1)), SVC(kernel="poly", gamma=1, coef0=1)], False),
    ],
)
def test_the_printed_libsvm_commands_give_our_predictions(solve, flags, steps, zero_based):
    rng = np.random.default_rng(0)
    X = rng.normal(1, [1, 2, 3], (160, 3)) * (rng.random((160, 3)) < 0.8)
    y = np.where(X[:, 0] + X[:, 2] ** 2 / 5 + rng.normal(size=160) > 2, 7, 2)
    dump_svmlight_file(X[:80], y[:80], "train", zero_based=zero_based)
    dump_svmlight_file(X[80:], y[80:], "my test", zero_based=zero_based)
    status, output = solve(f"--data train --test 'my test' --solver libsvm --model 'my model' {flags}")
    assert status == 0
    for command in re.findall(r"^  (svm-.*)", output, re.MULTILINE):
        subprocess.run(command, shell=True, check=True, capture_output=True)
    predicted = np.loadtxt("my model.predictions")
    assert predicted.tolist() == make_pipeline(*steps).fit(X[:80], y[:80]).predict(X[80:]).tolist()
    assert re.search(rf"test accuracy .*\({(predicted == y[80:]).sum()} of 80\)", output)


@needs_libsvm
def test_text_labels_become_signs_and_the_mapping_is_printed(solve):
    assert (
        "predicts 1 for 'no' and -1 for 'yes'" in solve("--data three.csv --positive no --model m --solver libsvm")[1]
    )
    Path("rows").write_text("0 1:0\n0 1:9\n")
    subprocess.run(["svm-predict", "rows", "m", "out"], check=True, capture_output=True)
    assert Path("out").read_text().split() == ["1", "-1"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model three.csv", "is an input file"),
        ("--model link", "is an input file"),
        ("--model m --test m.range --kernel rbf --scale range", "is an input file"),
        ("--model m.range", "exists and is not a LIBSVM model"),
        ("--model absent/m", "does not exist"),
        ("-C 1 -C 2", "make 2 problems"),
        ("--solver smoo", "did you mean 'smo'"),
        ("--solver newton --kernel rbf", "declined"),
        ("--data-seed 1 --data-seed 2", "make 2 problems"),
        ("--label x --label y", "--label is given 2 times"),
        ("--tol 0", "--tol must be"),
    ],
)
def test_bad_input_exits_2_and_changes_no_file(solve, flags, message):
    Path("link").symlink_to("three.csv")
    shutil.copy("three.csv", "m.range")
    original_files = {path: path.read_bytes() for path in Path().iterdir()}
    status, output = solve(f"--data three.csv {flags}")
    assert (status, message in output) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == original_files


def test_only_a_model_that_solve_wrote_is_replaced_and_its_range_file_is_removed(solve):
    assert solve("--data three.csv --kernel rbf --scale range --model m")[0] == 0
    assert Path("m.range").exists()
    assert solve("--data three.csv --model m")[0] == 0
    assert ("kernel_type linear" in Path("m").read_text(), Path("m.range").exists()) == (True, False)
    Path("theirs").write_text("svm_type c_svc\nkernel_type linear\nSV\n1 1:1 \n")
    assert solve("--data three.csv --model theirs")[0] == 2


@needs_libsvm
@pytest.mark.parametrize(
    "text",
    [
        "# rows\n-1 1:-2 2:1 # first\n1 1:2 2:1\n",
        "-1 qid:1 1:-2 2:1\n1 qid:1 1:2 2:1\n",
        "no 1:-2 2:1\nyes 1:2 2:1\n",
        "-1 2:1 1:-2\n1 2:1 1:2\n",
        "\ufeff-1 1:-2 2:1\r1 1:2 2:1\r",
        "-1 1:-2 2:1\n\n1 1:2 2:1\n",
    ],
    ids=["comments", "qid", "text labels", "unsorted", "byte-order mark", "empty line"],
)
@pytest.mark.parametrize("flags", ["", "--kernel rbf --scale standard"])
def test_the_printed_commands_work_on_text_that_libsvm_cannot_read(solve, text, flags):
    Path("train").write_text(text)
    for command in re.findall(r"^  (svm-.*)", solve(f"--data train --model m {flags}")[1], re.MULTILINE):
        output = subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout
    assert (Path("m.predictions").read_text().split(), "100% (2/2)" in output) == (["-1", "1"], True)


@pytest.mark.parametrize(("w", "status"), [(1.0, 0), (1.1, 1)])
def test_a_model_without_multipliers_is_written_only_if_a_reference_bound_proves_it(solve, w, status):
    harness.solver("fixed-answer")(lambda problem, tol: harness.Solution(w=[w]))  # the optimum is w = 1
    assert solve("--data three.csv -C 10 --solver fixed-answer --model m")[0] == status
    assert Path("m").exists() == (status == 0)


def test_overlapping_classes_have_no_hard_margin_model(solve):
    Path("both.csv").write_text("5,0\n5,1\n")
    status, output = solve("--data both.csv -C inf --solver cvxpy-primal --model m")
    assert (status, "Not separable." in output, Path("m").exists()) == (1, True, False)
