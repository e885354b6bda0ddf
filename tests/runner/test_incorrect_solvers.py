"""Solvers that return wrong solutions or make false claims, benchmarked on problems with known optima."""

import math
import time

import numpy as np
import pytest

import harness
from harness import Problem, Solution
from harness.storage.reader import read_results

# x = 1, 3, 5. With C = 10 or ∞: w = 1, b = −2, P = ½. With C = ¼: α = (¼, ¼, 0), w = ½, b = −½, P = ⅜.
X, Y = [[1.0], [3.0], [5.0]], [-1, 1, 1]
PROBLEMS = {"soft": Problem(X, Y, C=0.25), "hard": Problem(X, Y, C=math.inf)}


def get_optimum(problem):
    if problem.hard_margin:
        return {"w": [1.0], "b": -2.0, "alpha": np.array([0.5, 0.5, 0])}
    return {"w": [0.5], "b": -0.5, "alpha": np.array([0.25, 0.25, 0])}


def claim_not_separable(witness):
    raise harness.NotSeparable(witness)


def raise_error(error):
    raise error


def solve_with_cache(problem, tol, cached_penalties=set()):  # noqa: B006
    if problem.C not in cached_penalties and len(problem.y) == 3:
        cached_penalties.add(problem.C)
        time.sleep(0.3)
    return Solution(**get_optimum(problem))


SOLVERS = {
    "correct": lambda p, tol: Solution(**get_optimum(p), objective=0.5 if p.hard_margin else 0.375),
    "wraps-newton": lambda p, tol: harness.solve(p, "newton", tol),
    "no-intercept": lambda p, tol: Solution(w=get_optimum(p)["w"]),
    "ignores-C": lambda p, tol: Solution(alpha=[0.5, 0.5, 0], b=-2, converged=True),
    "flipped-b": lambda p, tol: Solution(w=get_optimum(p)["w"], b=-get_optimum(p)["b"]),
    "outside-box": lambda p, tol: Solution(alpha=[9, 12, -3], b=-2),
    "bad-w": lambda p, tol: Solution(**get_optimum(p) | {"w": [-1.0]}),
    "nan": lambda p, tol: Solution(w=[math.nan], b=0),
    "nan-when-loose": lambda p, tol: Solution(w=[math.nan]) if tol > 0.05 else Solution(**get_optimum(p)),
    "raises-when-loose": lambda p, tol: raise_error(ValueError()) if tol > 0.05 else Solution(**get_optimum(p)),
    "false-objective": lambda p, tol: Solution(**get_optimum(p), objective=0.01),
    "false-not-separable": lambda p, tol: claim_not_separable([1, 1, 0]),
    "no-witness": lambda p, tol: claim_not_separable(None),
    "not-a-solution": lambda p, tol: ([1.0], -2.0),
    "gives-up": lambda p, tol: raise_error(harness.GaveUp("stuck")),
    "declines": lambda p, tol: raise_error(harness.Unsupported("too large")),
    "writes-to-X": lambda p, tol: p.X.fill(0),
    "cached": solve_with_cache,
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("incorrect")
    solvers = [harness.solver(f"incorrect-{name}", hard_margin=True)(function) for name, function in SOLVERS.items()]
    harness.run(PROBLEMS, solvers, targets=[1e-4], repeats=2, out=output_directory)
    return {
        (result.solver.removeprefix("incorrect-"), result.problem): result
        for result in read_results(output_directory).results
    }


@pytest.mark.parametrize(
    ("solver", "soft_status", "hard_status"),
    [
        ("correct", "certified", "certified"),
        ("wraps-newton", "certified", "certified"),
        ("no-intercept", "certified", "certified"),
        ("ignores-C", "inaccurate", "certified"),
        ("flipped-b", "inaccurate", "inaccurate"),
        ("outside-box", "inaccurate", "inaccurate"),
        ("bad-w", "inaccurate", "inaccurate"),
        ("nan", "invalid", "invalid"),
        ("nan-when-loose", "certified", "certified"),
        ("raises-when-loose", "certified", "certified"),
        ("false-objective", "invalid", "invalid"),
        ("false-not-separable", "invalid", "invalid"),
        ("no-witness", "invalid", "invalid"),
        ("not-a-solution", "invalid", "invalid"),
        ("gives-up", "inaccurate", "inaccurate"),
        ("declines", "unsupported", "unsupported"),
        ("writes-to-X", "crashed", "crashed"),
    ],
)
def test_each_solver_gets_its_status_and_only_a_certified_solution_has_a_time(
    results, solver, soft_status, hard_status
):
    for problem, status in (("soft", soft_status), ("hard", hard_status)):
        assert results[solver, problem].status == status
        assert (results[solver, problem].timing is not None) == (status == "certified")


def test_an_inaccurate_result_has_its_accuracy_and_its_convergence_claim(results):
    result = results["ignores-C", "soft"]
    assert result.answer.accuracy == pytest.approx(0.5 / 0.375 - 1, rel=1e-4)
    assert "claimed to have converged" in result.reason


def test_a_supplied_intercept_a_cached_solution_and_a_declined_problem_are_flagged(results):
    assert results["no-intercept", "soft"].answer.intercept_supplied
    assert results["cached", "soft"].timing.too_fast
    assert results["declines", "soft"].declared


def test_a_valid_witness_is_certified_and_proves_a_lower_bound(tmp_path):
    @harness.solver("valid-witness", hard_margin=True)
    def return_witness(problem, tol):
        raise harness.NotSeparable([1, 2, 1])

    harness.run([Problem(X, [1, -1, 1], C=math.inf)], [return_witness], targets=[1e-4], repeats=1, out=tmp_path)
    (result,) = read_results(tmp_path).results
    assert (result.status, result.answer.not_separable, result.answer.accuracy) == ("certified", True, None)
    assert result.answer.lower > 1e20
