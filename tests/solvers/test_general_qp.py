"""osqp-dual and cvxpy-primal, against closed forms, LIBSVM and the verifier."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC

import harness
from harness import RBF, Linear, Polynomial, Problem
from harness.verifier.infeasibility import verify_witness

pytestmark = pytest.mark.parametrize("solver", ["osqp-dual", "cvxpy-primal"])
for_both_storages = pytest.mark.parametrize("storage", [np.asarray, sp.csr_array], ids=["dense", "sparse"])

_rng = np.random.default_rng(0)
Z, z = _rng.standard_normal((40, 2)), _rng.choice([-1, 1], 40)
W = Z + 0.7 * z[:, None]
XOR, XOR_LABELS = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]]), [1, -1, -1, 1]


def make_column(*x):
    return np.array(x, dtype=float)[:, None]


def solve_and_certify(problem, solver, tol=1e-8, **options):
    return harness.certify(problem, harness.solve(problem, solver, tol=tol, **options))


@for_both_storages
@pytest.mark.parametrize(
    ("X", "y", "C", "kernel", "optimum"),
    [
        (make_column(1, 3, 5), [-1, 1, 1], 10, Linear(), 0.5),
        (make_column(100, 102), [-1, 1], 1, Linear(), 0.5),
        (make_column(0, 0.001), [-1, 1], math.inf, Linear(), 2e6),
        (make_column(1, 1), [1, -1], 1, Linear(), 2),
        (make_column(1, 1), [1, -1], 1, RBF(1), 2),
        (np.zeros((3, 5)), [1, -1, 1], 1, Linear(), 2),
        (make_column(0, 1, 3, 10), [-1, -1, 1, 1], 0.001, Linear(), 0.003928),
        (XOR, XOR_LABELS, math.inf, Polynomial(2), 0.25),
        (make_column(0, 1), [1, -1], math.inf, RBF(1), 1 / (1 - math.exp(-1))),
    ],
)
def test_closed_forms_are_reproduced(solver, storage, X, y, C, kernel, optimum):
    certificate = solve_and_certify(Problem(storage(X), y, C, kernel), solver)
    assert certificate.primal == pytest.approx(optimum, rel=1e-6)
    assert certificate.dual == pytest.approx(optimum, rel=1e-6)


def test_the_signs_of_w_b_and_alpha_are_the_textbook_ones(solver):
    solution = harness.solve(Problem(make_column(1, 3, 5), [-1, 1, 1], 10), solver, tol=1e-9)
    assert [*solution.w, solution.b, *solution.alpha] == pytest.approx([1, -2, 0.5, 0.5, 0], abs=1e-6)
    assert solution.converged
    assert solution.objective == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("kernel", "svc_options"),
    [
        (Linear(), {"kernel": "linear"}),
        (Polynomial(3, 0.5), {"kernel": "poly", "gamma": 0.5, "coef0": 1}),
        (RBF(0.7), {"gamma": 0.7}),
    ],
)
def test_predictions_agree_with_libsvm(solver, kernel, svc_options):
    problem = Problem(W, z, 2, kernel)
    actual = harness.decision_function(problem, harness.solve(problem, solver, tol=1e-9), Z)
    assert actual == pytest.approx(SVC(C=2, tol=1e-8, **svc_options).fit(W, z).decision_function(Z), abs=2e-3)


@for_both_storages
@pytest.mark.parametrize("X", [W, np.tile(W, 30)], ids=["tall", "wide"])
def test_a_shift_does_not_change_the_objective(solver, storage, X):
    certificate = solve_and_certify(Problem(storage(X + 1e6), z), solver)
    assert certificate.primal == pytest.approx(solve_and_certify(Problem(X, z), solver).primal, rel=1e-6)


@pytest.mark.parametrize(
    "problem",
    [
        Problem(Z * [1, 1e4], z),
        Problem(Z, z, 1e6),
        Problem(Z + 4 * z[:, None], z, 1e12),
        Problem(W, z, 1e-9),
        Problem(Z, z, math.inf, RBF(1)),
        Problem(Z, z, 1, RBF(1e4)),
        Problem(sp.csr_array((W.ravel(), [7, 4_999_999] * 40, range(0, 81, 2))), z),
    ],
    ids=["huge column", "huge C", "huge C, separable", "tiny C", "hard RBF", "narrow RBF", "empty columns"],
)
def test_ill_scaled_problems_are_certified(solver, problem):
    assert solve_and_certify(problem, solver).gap < 1e-6


def test_huge_polynomial_values_reach_the_hard_margin_optimum(solver):
    problem = Problem(make_column(1e3, 2e3, -1e3, -3e3), [1, -1, 1, -1], 1, Polynomial(7))
    optimum = 2.8869967032386476e-41  # from the KKT equations in rational arithmetic; rows 0, 1 and 3 are on the margin
    certificate = solve_and_certify(problem, solver, tol=1e-8)
    assert [certificate.primal, certificate.dual] == pytest.approx([optimum, optimum], rel=1e-5, abs=0)


@for_both_storages
@pytest.mark.parametrize(
    ("X", "y", "kernel"),
    [
        (make_column(1, 1), [1, -1], Linear()),
        (make_column(2, 0, 1, 0), [1, 1, 1, -1], RBF(1)),
        (XOR, XOR_LABELS, Linear()),
        (W + 1000, z, Linear()),
        (Z, z, Polynomial(2)),
        (np.tile(np.arange(30.0), (3, 1)) * make_column(1, 2, 3), [1, -1, 1], Linear()),
    ],
)
def test_overlapping_classes_give_a_witness_that_the_verifier_accepts(solver, storage, X, y, kernel):
    problem = Problem(storage(X), y, math.inf, kernel)
    with pytest.raises(harness.NotSeparable) as error_info:
        harness.solve(problem, solver, tol=1e-2)
    assert verify_witness(problem, error_info.value.witness).is_accepted


def test_an_unreachable_tolerance_returns_the_best_solution_as_not_converged(solver):
    problem = Problem(W, z)
    solution = harness.solve(problem, solver, tol=1e-30)
    assert solution.converged is False
    assert harness.certify(problem, solution).gap < 1e-8


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (Problem(np.arange(4001.0)[:, None], np.arange(4001) % 2, kernel=RBF(1)), "at most 4,000 rows"),
        (Problem(sp.eye_array(20_000, format="csr"), np.arange(20_000) % 2), "operations"),
        (Problem(np.zeros((2_000_000, 1)), np.arange(2_000_000) % 2), "entries"),
    ],
)
def test_a_problem_too_large_is_declined_with_the_reason(solver, problem, reason):
    with pytest.raises(harness.Unsupported, match=reason):
        harness.solve(problem, solver)


@settings(max_examples=40, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    shape=st.tuples(st.integers(2, 50), st.integers(1, 60)),
    C=st.sampled_from([1e-3, 1, 100]),
    kernel=st.sampled_from([Linear(), Polynomial(2, 0.3), RBF(0.2)]),
    storage=st.sampled_from([np.asarray, sp.csr_array]),
)
def test_random_problems_with_duplicates_and_empty_rows_are_certified(solver, seed, shape, C, kernel, storage):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal(shape) * (rng.random(shape) < 0.4)
    y = np.r_[1, -1, rng.choice([-1, 1], len(X) - 2)]
    assert solve_and_certify(Problem(storage(X[rng.integers(len(X), size=len(X))]), y, C, kernel), solver).gap < 1e-6
