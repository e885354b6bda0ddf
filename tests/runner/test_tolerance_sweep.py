"""Solvers whose error is a known function of `tol`, on x = ±1 with C = 1: w = √(1 + e) has accuracy e."""

import itertools
import math
import time

import pytest

import harness
from harness import Problem, Solution
from harness.storage.reader import read_results

PROBLEM = Problem([[-1.0], [1.0]], [-1, 1])


def build_solution(error):
    return Solution(w=[math.sqrt(1 + error)], b=0.0)


def solve_until_timeout(problem, tol):
    time.sleep(60 if tol < 1e-3 else 0)
    return build_solution(tol / 2)


def solve_with_scaled_tolerance(problem, tol):
    return build_solution(tol * 1e-5)


def yield_halving_errors(problem, tol):
    w = [0.0]  # one buffer, reused
    for k in itertools.count():
        w[0] = math.sqrt(1 + 2.0**-k)
        yield Solution(w=w, b=0.0)


def yield_then_hang(problem, tol):
    yield build_solution(1e-3)
    time.sleep(60 if len(problem.y) == 2 else 0)


def yield_many_solutions(problem, tol):
    for k in range(5000, 0, -1):
        yield build_solution(k * 5e-7)


SOLVERS = {
    "proportional": lambda problem, tol: build_solution(2 * tol),
    "error-floor": lambda problem, tol: build_solution(max(tol, 3e-4)),
    "overshoots": lambda problem, tol: build_solution(2e-6 if tol > 2e-6 else tol / 2),
    "seed-dependent": lambda problem, tol, *, seed=0: build_solution(tol / 2 if seed == 0 else 2 * tol),
    "times-out": solve_until_timeout,
    "halving": yield_halving_errors,
    "hangs-after-yield": yield_then_hang,
    "many-yields": yield_many_solutions,
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Each solver's results, from the loosest target to the tightest."""
    output_directory = tmp_path_factory.mktemp("sweep")
    solvers = [harness.solver(name)(function) for name, function in SOLVERS.items()]
    solvers.append(harness.solver("custom-tolerances", tolerances=[500, 5, 0.05])(solve_with_scaled_tolerance))
    harness.run([PROBLEM], solvers, repeats=3, timeout=2, out=output_directory)
    entries = sorted(read_results(output_directory).results, key=lambda result: -result.target)
    return {name: [result for result in entries if result.solver == name] for name in [*SOLVERS, "custom-tolerances"]}


def test_the_loosest_tolerance_that_meets_each_target_is_timed(results):
    assert [result.tol for result in results["proportional"]] == [3.16e-3, 3.16e-5, 3.16e-7]
    assert [len(result.timing.samples) for result in results["proportional"]] == [3, 3, 3]
    assert results["proportional"][0].answer.accuracy == pytest.approx(6.32e-3, rel=1e-3)


def test_a_solver_may_declare_its_own_tolerances(results):
    assert [result.tol for result in results["custom-tolerances"]] == [500, 5, 0.05]


def test_three_decades_without_improvement_end_the_sweep(results):
    assert [result.status for result in results["error-floor"]] == ["certified", "inaccurate", "inaccurate"]
    assert 1e-8 <= min(point.tol for point in results["error-floor"][2].curve) <= 3.16e-7


def test_an_error_far_below_the_tolerance_does_not_count_as_a_stall(results):
    assert [result.tol for result in results["overshoots"]] == [1, 1, 1e-6]


def test_the_next_tolerance_is_timed_when_a_repeat_with_another_seed_misses(results):
    assert [result.tol for result in results["seed-dependent"]] == [3.16e-3, 3.16e-5, 3.16e-7]
    assert results["seed-dependent"][0].timing.seeds == [1, 2, 3]


def test_a_timeout_keeps_the_looser_targets_and_the_best_solution(results):
    assert [result.status for result in results["times-out"]] == ["certified", "timeout", "timeout"]
    assert results["times-out"][1].answer.accuracy == pytest.approx(5e-4, rel=1e-3)


def test_a_generator_is_timed_to_its_first_yield_that_meets_each_target(results):
    assert [result.answer.accuracy for result in results["halving"]] == pytest.approx([2**-7, 2**-14, 2**-20], abs=1e-7)
    samples = [result.timing.samples for result in results["halving"]]
    assert all(a < b < c for a, b, c in zip(*samples, strict=True))


def test_a_generator_that_times_out_keeps_what_it_yielded(results):
    assert [result.status for result in results["hangs-after-yield"]] == ["certified", "timeout", "timeout"]


def test_the_last_of_thousands_of_yields_is_verified(results):
    assert [result.status for result in results["many-yields"]] == ["certified"] * 3
