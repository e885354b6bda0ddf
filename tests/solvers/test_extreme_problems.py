"""Every built-in solver, on problems at the limits of float64. HARNESS_FUZZ=5000 runs that many seeds for each."""

import math
import os
import signal
import threading
from itertools import product

import numpy as np
import osqp
import pytest
import scipy.sparse as sp

import harness
from harness.verifier.infeasibility import verify_witness

SEED_COUNTS = {"smo": 400, "newton": 400, "dual-cd": 50, "osqp-dual": 50, "cvxpy-primal": 120, "subgradient": 60}


def generate_problem(seed):
    """Return a small problem with extreme scales, offsets, duplicates and empty rows or columns, or None if invalid."""
    rng = np.random.default_rng(seed)
    row_count, feature_count = rng.choice([2, 3, 4, 7, 20, 60, 150]), rng.choice([1, 2, 3, 8, 40, 400])
    y = np.r_[1, -1, rng.choice([1, -1], row_count - 2, p=rng.choice([[0.5, 0.5], [0.1, 0.9]]))]
    X = rng.normal(size=(row_count, feature_count)) + rng.choice([0, 0.5, 4]) * y[:, None]
    if rng.random() < 0.25:
        X = X.round()

    def draw_factors(probability):
        """Return a column mask, and one factor for all columns, one for each, or one for a single column."""
        if rng.random() > probability:
            return np.zeros(feature_count, bool), 1.0
        mask = np.arange(feature_count) < rng.choice([1, feature_count])
        return mask, 10.0 ** rng.uniform(-12, 18, rng.choice([1, feature_count]))

    mask, scales = draw_factors(0.7)
    X *= np.where(mask, scales, 1)
    mask, offsets = draw_factors(0.4)
    X += np.where(mask, offsets, 0)
    X *= rng.random(X.shape) < rng.choice([1, 1, 0.9, 0.3, 0.01])
    for matrix in (X, X.T):
        if rng.random() < 0.25:
            matrix[rng.integers(len(matrix), size=len(matrix) // 2)] = matrix[0]
        if rng.random() < 0.25:
            matrix[rng.random(len(matrix)) < 0.3] = 0
    gamma = rng.choice([1.0, 1 / (X.var() * feature_count or 1), 10 ** rng.uniform(-6, 4)])
    polynomial = harness.Polynomial(rng.integers(1, 11), gamma, rng.choice([0.0, 1.0, 100.0]))
    kernel = [harness.Linear(), harness.Linear(), polynomial, harness.RBF(gamma)][rng.integers(4)]
    C = rng.choice([1.0, 1.0, 10 ** rng.uniform(-8, 10), 10 ** rng.uniform(-2, 3), math.inf])
    try:
        return harness.Problem(sp.csr_array(X) if rng.random() < 0.4 else X, y, C, kernel)
    except harness.InputError:
        return None


def find_fault(problem, solver, tol):
    """Return what is wrong with the solver's outcome, or None."""
    try:
        solution = harness.solve(problem, solver, tol)
    except harness.Unsupported:
        return None
    except harness.GaveUp as error:
        return None if any(fix in str(error) for fix in ("--scale", "another solver")) else f"no fix in: {error}"
    except harness.NotSeparable as error:
        return (
            None
            if problem.hard_margin and verify_witness(problem, error.witness).is_accepted
            else "an unproven witness"
        )
    certificate = harness.certify(problem, solution)
    zero_objective = 2 * problem.C * min((problem.y > 0).sum(), (problem.y < 0).sum())
    if certificate.primal > zero_objective * (1 + 1e-13) or certificate.primal == math.inf:
        return f"P = {certificate.primal}, and w = 0 gives {zero_objective}"
    return f"converged with a gap of {certificate.gap}" if solution.converged and certificate.gap > tol else None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("solver", SEED_COUNTS)
def test_each_outcome_is_a_true_claim_or_a_clear_error(solver):
    problems = {
        seed: generate_problem(seed) for seed in range(int(os.environ.get("HARNESS_FUZZ", SEED_COUNTS[solver])))
    }
    faults = {
        seed: find_fault(problem, solver, [1e-2, 1e-4, 1e-6, 1e-9][seed % 4])
        for seed, problem in problems.items()
        if problem
    }
    assert {seed: fault for seed, fault in faults.items() if fault} == {}


@pytest.mark.parametrize("solver", SEED_COUNTS)
def test_a_nearly_empty_matrix_has_its_closed_form_optimum(solver):
    problem = harness.Problem(np.eye(20, 5000), np.resize([0, 1], 20))
    assert harness.certify(problem, harness.solve(problem, solver)).primal == pytest.approx(10, rel=1e-3)


def test_polynomial_values_that_overflow_the_gradients_give_a_clear_error():
    X = np.c_[[99999999.412928, 100000000.99462408, 100000000.0770672, 100000000.3419223], np.full(4, 1.01e8)]
    with pytest.raises(harness.GaveUp, match=r"max K\(x, x\) = 1.1e\+173.*--scale standard"):
        harness.solve(harness.Problem(X, [1, -1, -1, -1], 0.1, harness.Polynomial(10, 10.0, 100.0)), "smo")


@pytest.mark.parametrize("solver", ["newton", "smo"])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_a_nanosecond_column_gives_the_model_of_a_scaled_one_and_no_false_claim(solver, storage):
    rng = np.random.default_rng(0)
    y, timestamps = np.resize([0, 1], 200), rng.uniform(size=200)
    scores = rng.normal(size=200) + y
    problem, scaled_problem = (
        harness.Problem(storage(np.c_[scores, 1.7e18 + 3e16 * timestamps]), y),
        harness.Problem(np.c_[scores, 1e4 * timestamps], y),
    )
    solution = harness.solve(problem, solver)
    assert solution.converged is False
    expected = harness.certify(scaled_problem, harness.solve(scaled_problem, "cvxpy-primal", 1e-8)).primal
    assert harness.certify(problem, solution).primal == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("solver", "kernel"),
    [
        ("newton", harness.Linear()),
        *product(["smo", "osqp-dual", "cvxpy-primal"], [harness.Linear(), harness.Polynomial(2)]),
    ],
)
def test_a_timestamp_column_does_not_make_separable_classes_overlap(solver, kernel):
    rng = np.random.default_rng(0)
    y = np.resize([-1, 1], 60)
    problem = harness.Problem(np.c_[1.7e12 + 3e10 * rng.random(60), y + 0.5 * rng.random(60)], y, math.inf, kernel)
    if kernel.name == "linear":
        assert harness.predict(problem, harness.solve(problem, solver), problem.X).tolist() == y.tolist()
    else:
        with pytest.raises(harness.GaveUp, match="--scale standard"):
            harness.solve(problem, solver)


def test_ctrl_c_inside_osqp_raises_keyboard_interrupt(monkeypatch):
    original_solve = osqp.OSQP.solve

    def solve_until_interrupted(solver, **options):
        solver.update_settings(max_iter=2 * 10**6)
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        return original_solve(solver, **options)

    monkeypatch.setattr(osqp.OSQP, "solve", solve_until_interrupted)
    X = np.random.default_rng(0).normal(size=(200, 2))
    with pytest.raises(KeyboardInterrupt):
        harness.solve(harness.Problem(X, np.arange(200) % 2, kernel=harness.RBF(1)), "osqp-dual")
