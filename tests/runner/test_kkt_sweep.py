"""Solvers with an exact model and multipliers of known error. On x = ±1 with C = 1, w = 1, α = (½, ½) and P = ½."""

import math
import time

import pytest

import harness
from harness import Problem, Solution
from harness.cli.main import execute_command

PROBLEM = Problem([[-1.0], [1.0]], [-1, 1])


def build_solution(gap, **fields):
    """Return a solution with a relative duality gap of about `gap` = e²: α = (1 − e)/2 has D = (1 − e²)/2."""
    return Solution(**{"w": [1.0], "b": 0.0, "alpha": [(1 - math.sqrt(gap)) / 2] * 2} | fields)


def solve_until_timeout(problem, tol):
    time.sleep(60 if tol < 1e-3 and len(problem.y) == 2 else 0)
    return build_solution(0.25)


def yield_improving_multipliers(problem, tol):
    for exponent in range(12):
        time.sleep(0.05 if exponent else 0)
        yield build_solution(0.5 * 10.0**-exponent)


SOLVERS = {
    "lagging": lambda problem, tol: build_solution(tol / 2),
    "abrupt": lambda problem, tol: build_solution(1.0 if tol > 1e-9 else 0.0),
    "zero": lambda problem, tol: build_solution(1.0),
    "outside-box": lambda problem, tol: build_solution(0.0, alpha=[50, 50]),
    "nan": lambda problem, tol: build_solution(0.0, alpha=[math.nan, 0.5]),
    "seed-dependent": lambda problem, tol, *, seed=0: build_solution(float(seed == 2 and tol == 1)),
    "primal": lambda problem, tol: Solution(w=[1.0], b=0.0),
    "low-objective": lambda problem, tol: build_solution(0.0, objective=0.991 * 0.5),
    "timeout": solve_until_timeout,
    "generator": yield_improving_multipliers,
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    solvers = [harness.solver(f"kkt-{name}")(function) for name, function in SOLVERS.items()]
    output_directory = tmp_path_factory.mktemp("kkt")
    table = harness.run([PROBLEM], solvers, targets=[1e-2, 1e-6], repeats=2, timeout=1, out=output_directory)
    return table.assign(solver=table.solver.str.removeprefix("kkt-")).set_index(["solver", "target"])


@pytest.mark.parametrize(
    ("solver", "kkt_status", "kkt_tol"),
    [("lagging", "pass", 1e-6), ("abrupt", "pass", 1e-9), ("seed-dependent", "pass", 0.316)]
    + [(solver, "fail", None) for solver in ("zero", "outside-box", "nan", "timeout")]
    + [("primal", "no_multipliers", None)],
)
def test_the_multipliers_decide_the_kkt_verdict_and_never_the_timed_tolerance(table, solver, kkt_status, kkt_tol):
    row = table.loc[solver, 1e-6]
    assert (row.status, row.tol, row.kkt_status) == ("certified", 1, kkt_status)
    assert kkt_tol is None or row.kkt_tol == kkt_tol


def test_the_residuals_belong_to_the_solution_that_decides_the_verdict(table):
    row = table.loc["lagging", 1e-2]
    assert (row.kkt_tol, row.kkt_feasibility) == (1e-2, 0)
    assert row.kkt_gap == pytest.approx(0.005 / 0.995)
    assert row.kkt_stationarity == pytest.approx(math.sqrt(0.005))


def test_a_generator_continues_untimed_until_its_multipliers_pass(table):
    row = table.loc["generator", 1e-6]
    assert (row.kkt_status, row.kkt_gap) == ("pass", pytest.approx(5e-7, rel=1e-3))
    assert row.dual == pytest.approx(0.25)  # the timed solution is the first yield


def test_a_reported_objective_is_invalid_at_the_targets_that_it_misses(table):
    assert list(table.loc["low-objective"].status) == ["certified", "invalid"]


def test_strict_fails_on_a_kkt_failure_alone(write, tmp_path, monkeypatch, capsys):
    harness.solver("strict-zero", tolerances=[1e-9])(lambda problem, tol: build_solution(1.0))
    monkeypatch.chdir(write("two.svm", "-1 1:-1\n1 1:1\n").parent)
    arguments = ["run", "--data", "two.svm", "--solver", "strict-zero", "--repeats", "1", "--out", "out"]
    assert (execute_command(arguments), execute_command([*arguments, "--strict"])) == (0, 1)
    output = capsys.readouterr().out
    assert "strict-zero: 3 KKT fail" in output and "No failures" not in output
