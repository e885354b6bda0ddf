"""Files that are easy to misread. Optima are from scikit-learn, or from an interior point method in 120 digits."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness.cli.main import execute_command


@pytest.fixture
def solve(tmp_path, monkeypatch, capsys):
    shutil.copytree(Path(__file__).with_name("data"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run_solve(line):
        status = execute_command(["solve", "--model", "m", "--data", *shlex.split(line)])
        assert Path("m").exists() == (status == 0)
        return status, "".join(capsys.readouterr())

    return run_solve


IRIS = "iris --positive versicolor --negative virginica --kernel poly --degree 7 --gamma 4000 --coef0 0 -C 0.7"


@pytest.mark.parametrize(
    ("line", "optimum", "tolerance"),
    [
        ("label_named_not_last.csv", 6.142483, 2e-6),
        ("two_points.csv --kernel poly --degree 2 --gamma 0.5 --coef0 0 --solver smo", 6.24999998e-10, 1e-4),
        ("timestamp_ms.csv --solver smo", 10.234837, 1e-6),
        ("timestamp_ms.csv", 10.234837, 1e-6),
        (IRIS, 2.31028e-32, 1e-5),
        (f"{IRIS} --solver osqp-dual", 2.31028e-32, 1e-5),
    ],
)
def test_the_optimum_is_found(solve, line, optimum, tolerance):
    status, output = solve(line)
    assert status == 0
    assert float(re.search(r"^primal objective +(\S+)", output, re.M)[1]) == pytest.approx(optimum, tolerance, 0)


@pytest.mark.parametrize(
    "line",
    [
        "age_salary.csv --kernel poly",
        "age_salary.csv --kernel poly --solver cvxpy-primal",
        "one_feature.csv --kernel poly --degree 4 --gamma 0.96 --coef0 0 -C 100 --solver smo",
        "one_feature.csv --kernel poly --degree 4 --gamma 0.96 --coef0 0 -C 100 --solver cvxpy-primal",
    ],
)
def test_an_unproven_answer_exits_1_with_no_model_and_the_advice_to_scale(solve, line):
    status, output = solve(line)
    assert (status, "no model is written" in output, "--scale standard" in output) == (1, True, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("unclosed_quote.csv --label y --drop note", "line 14: a quote opens"),
        ("thousands.csv", "'1,200' may have a decimal separator or a thousands separator"),
        ("id_column.csv --label diagnosis --kernel rbf", "column 1 ('id') may identify the rows"),
        ("precomputed.svm", "precomputed kernel"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_cause(solve, line, message):
    status, output = solve(line)
    assert (status, message in output) == (2, True)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("id_column.csv --label diagnosis --kernel rbf --drop id", "training accuracy +91.67%"),
        ("id_column.csv --label diagnosis --kernel rbf --keep id", "× 3 features"),
        ("label_case.csv --positive Yes", r"positive .*\(30 rows\); negative 'No' \(370\)"),
        ("label_case.csv", r"positive .*\(30 rows\); negative 'No' \(370\)"),
        (
            "imbalanced.csv --label Churned --scale standard --holdout 0.2",
            r"test accuracy +93.33% .* no better than a constant's 93.33% \(always 'No'\)",
        ),
    ],
)
def test_the_output_describes_the_data_correctly(solve, line, expected):
    status, output = solve(line)
    assert status == 0
    assert re.search(expected, output)
