"""`newton` and `dual-cd`, checked against the verifier and closed-form solutions."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.verifier.infeasibility import verify_witness

for_both_solvers = pytest.mark.parametrize("solver", ["newton", "dual-cd"])
for_both_storages = pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])


def make_column(*values):
    return np.array(values, float)[:, None]


def make_blobs(n, p, separation=1.0, density=1.0, seed=0):
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(n) % 3, 1, -1)
    X = rng.standard_normal((n, p)) + separation * y[:, None] / math.sqrt(p)
    return X * (rng.random((n, p)) < density), y


def make_text_data(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = sp.random_array((n, p), density=20 / p, rng=rng, format="csr") / 3
    return X, X @ rng.standard_normal(p) > 0.3


def solve_and_certify(problem, solver, tol):
    solution = harness.solve(problem, solver, tol=tol)
    certificate = harness.certify(problem, solution)
    assert solution.converged
    assert certificate.gap <= tol
    assert solution.objective == pytest.approx(certificate.primal, rel=max(tol, 1e-7))
    return solution, certificate


@for_both_solvers
@for_both_storages
@pytest.mark.parametrize(
    ("X", "y", "C", "optimum"),
    [
        (make_column(1, 3, 5), [-1, 1, 1], 10, 0.5),
        (make_column(100, 102), [-1, 1], 1, 0.5),
        (make_column(1, 1), [1, -1], 1, 2),
        (make_column(0, 1, 3, 10), [-1, -1, 1, 1], 0.001, 0.003928),
        (np.zeros((5, 99)), [1, -1, 1, 1, 1], 1, 2),
    ],
)
def test_closed_form_optima_are_reached(solver, storage, X, y, C, optimum):
    _, certificate = solve_and_certify(harness.Problem(storage(X), y, C=C), solver, 1e-9)
    assert certificate.primal == pytest.approx(optimum, rel=1e-8)


@for_both_solvers
def test_the_intercept_is_not_penalised(solver):
    solution, _ = solve_and_certify(harness.Problem(make_column(100, 102), [-1, 1]), solver, 1e-10)
    assert [*solution.w, solution.b, *solution.alpha] == pytest.approx([1, -101, 0.5, 0.5], rel=1e-4)


@for_both_solvers
@for_both_storages
def test_shifting_the_data_does_not_change_the_optimum(solver, storage):
    X, y = make_blobs(40, 2)
    unshifted_primal, shifted_primal = (
        solve_and_certify(harness.Problem(storage(X + shift), y), solver, 1e-9)[1].primal for shift in (0, 1000)
    )
    assert shifted_primal == pytest.approx(unshifted_primal, rel=1e-8)


@for_both_storages
@pytest.mark.parametrize("shape", [(40, 2), (30, 200)])
@pytest.mark.parametrize(("scale", "C"), [(1e4, 1), (1e7, 1), (1, 1e6), (1, 1e-9)])
def test_newton_converges_at_any_scale(storage, shape, scale, C):
    X, y = make_blobs(*shape, separation=0)
    X[:, 0] *= scale
    solve_and_certify(harness.Problem(storage(X), y, C=C), "newton", 1e-9)


@pytest.mark.parametrize("C", [0.01, 100])
@pytest.mark.parametrize(("storage", "density"), [(np.asarray, 1), (sp.csr_array, 1), (sp.csr_array, 0.1)])
def test_newton_certifies_tall_data(storage, density, C):
    X, y = make_blobs(15_000, 30, density=density)
    solve_and_certify(harness.Problem(storage(X), y, C=C), "newton", 1e-9)


def test_newton_finds_a_class_that_its_sample_misses():
    X, _ = make_blobs(20_000, 5)
    solve_and_certify(harness.Problem(X, np.arange(len(X)) == np.argmax(X[:, 0]), C=100), "newton", 1e-9)


@for_both_solvers
@pytest.mark.parametrize("shape", [(1000, 3000), (5000, 8000), (200, 1_000_000)])
def test_wide_sparse_data_is_certified(solver, shape):
    solve_and_certify(harness.Problem(*make_text_data(*shape)), solver, 1e-8)


def test_a_thin_hard_margin_is_solved():
    _, certificate = solve_and_certify(harness.Problem(make_column(0, 0.001), [-1, 1], C=math.inf), "newton", 1e-9)
    assert certificate.primal == pytest.approx(2e6, rel=1e-8)


def test_a_huge_column_does_not_hide_a_hard_margin():
    X, y = make_blobs(40, 2, separation=0)
    solve_and_certify(harness.Problem(np.c_[1e9 * X[:, 0], y + 0.1 * X[:, 1]], y, C=math.inf), "newton", 1e-6)


def append_conflicting_row(X, y):
    return sp.vstack([X, X[[0]]]), np.append(y, ~y[0])


@pytest.mark.parametrize(
    "data",
    [
        (make_column(1, 1), [1, -1]),
        ([[1, 1], [1, -1], [-1, 1], [-1, -1]], [1, -1, -1, 1]),
        make_blobs(5000, 10),
        append_conflicting_row(*make_text_data(50, 500)),
        append_conflicting_row(*make_text_data(4500, 20_000)),
    ],
)
def test_overlapping_classes_give_a_witness(data):
    problem = harness.Problem(*data, C=math.inf)
    with pytest.raises(harness.NotSeparable) as error_info:
        harness.solve(problem, "newton", tol=1e-6)
    assert verify_witness(problem, error_info.value.witness).is_accepted


def test_dual_cd_reports_a_stall_as_not_converged():
    X, y = make_blobs(40, 2)
    problem = harness.Problem(X * [1, 300], y, C=10)
    solution = harness.solve(problem, "dual-cd", tol=1e-6)
    assert solution.converged is False
    assert harness.certify(problem, solution).gap > 1e-6


@for_both_solvers
def test_a_tolerance_below_rounding_error_gives_the_best_solution(solver):
    problem = harness.Problem(*make_blobs(100, 5))
    assert harness.certify(problem, harness.solve(problem, solver, tol=1e-30)).gap < 1e-11


@pytest.mark.parametrize(("scale", "C"), [(1e-100, 1e200), (1e100, 1), (1, 1e300), (1, 1e-300)])
def test_newton_gives_a_finite_model_at_extreme_scales(scale, C):
    X, y = make_blobs(20, 2)
    solution = harness.solve(harness.Problem(scale * X, y, C=C), "newton", tol=1e-6)
    assert np.isfinite([*solution.w, solution.b, *solution.alpha]).all()


@for_both_solvers
def test_two_calls_give_identical_results(solver):
    problem = harness.Problem(*make_blobs(3000, 10))
    first_solution, second_solution = (harness.solve(problem, solver, tol=1e-4) for _ in range(2))
    assert np.array_equal(first_solution.w, second_solution.w)
    assert np.array_equal(first_solution.alpha, second_solution.alpha)


@st.composite
def draw_problem(draw, C_values):
    n, p = draw(st.integers(2, 120)), draw(st.sampled_from([1, 3, 20, 150]))
    X, y = make_blobs(
        n, p, draw(st.sampled_from([0, 1, 5])), draw(st.sampled_from([0.1, 1])), draw(st.integers(0, 999))
    )
    if draw(st.booleans()):
        X = np.round(X)  # ties and duplicates
    return harness.Problem(sp.csr_array(X) if draw(st.booleans()) else X, y, C=draw(st.sampled_from(C_values)))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(draw_problem([1e-4, 1, 1e4, math.inf]), st.sampled_from([1e-1, 1e-4, 1e-9]))
def test_newton_meets_its_tolerance_or_proves_overlap(problem, tol):
    try:
        solve_and_certify(problem, "newton", tol)
    except harness.NotSeparable as error:
        assert problem.hard_margin
        assert verify_witness(problem, error.witness).is_accepted


@settings(derandomize=True, deadline=None, max_examples=60)
@given(draw_problem([1e-4, 0.1, 1]), st.sampled_from([1e-1, 1e-4, 1e-8]))
def test_dual_cd_meets_its_tolerance_at_a_moderate_penalty(problem, tol):
    solve_and_certify(problem, "dual-cd", tol)


def test_sparse_rows_with_offset_columns_have_the_optimum_of_dense_ones():
    rng = np.random.default_rng(0)
    indicators = sp.random_array((3000, 200), density=0.04, rng=rng, format="csr").ceil()
    y = np.sign(indicators @ rng.normal(size=200) + rng.normal(size=3000))
    X = sp.hstack([indicators, sp.csr_array(2000 + 5 * rng.normal(size=(3000, 2)))], format="csr")
    sparse_primal, dense_primal = (
        solve_and_certify(harness.Problem(rows, y), "newton", 1e-6)[1].primal for rows in (X, X.toarray())
    )
    assert sparse_primal == pytest.approx(dense_primal, rel=1e-6)
