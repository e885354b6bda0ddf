import numpy as np
import pytest
from sklearn.datasets import load_wine, make_moons
from sklearn.preprocessing import scale

import harness


@pytest.fixture(scope="module")
def moons():
    return harness.Problem(*make_moons(200, noise=0.25, random_state=1), C=3, kernel=harness.RBF(1))


@pytest.mark.parametrize("polish", [True, False])
@pytest.mark.parametrize("tol", [1e-1, 1e-3, 1e-6])
def test_tol_bounds_the_gap_that_the_verifier_computes(moons, tol, polish):
    solution = harness.solve(moons, "osqp-dual", tol=tol, polish=polish)
    assert solution.converged
    assert harness.certify(moons, solution).gap <= tol * 1.001


def test_polishing_saves_iterations_where_the_kernel_has_full_rank():
    X, y = load_wine(return_X_y=True)
    problem = harness.Problem(scale(X), y == 1, C=10, kernel=harness.RBF(0.05))
    solutions = {polish: harness.solve(problem, "osqp-dual", tol=1e-6, polish=polish) for polish in (True, False)}
    assert solutions[True].iterations < solutions[False].iterations


def test_a_linear_problem_far_above_the_gram_limit_is_solved():
    rng = np.random.default_rng(0)
    y = rng.choice([-1, 1], 20_000)
    problem = harness.Problem(rng.standard_normal((len(y), 2)) + y[:, None], y)
    assert harness.certify(problem, harness.solve(problem, "osqp-dual", tol=1e-2)).gap <= 1e-2
