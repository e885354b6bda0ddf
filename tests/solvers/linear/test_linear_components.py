"""The compiled loops of the linear solvers, compared with NumPy equivalents."""

import numpy as np
import pytest
import scipy.sparse as sp
from harness_solvers.linear.duality_gap import compute_primal, project_alpha
from harness_solvers.linear.packed_matrix import PackedMatrix
from harness_solvers.linear.preprocessing import sample_indices
from harness_solvers.linear.semismooth_newton import row_basis, steps, systems
from scipy.optimize import minimize_scalar

N, P = 60, 12


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[(np.asarray, 1), (sp.csr_array, 0.6), (sp.csr_array, 0.1)])
def data(request, rng):
    """Return a PackedMatrix, and the dense matrix whose rows are (x_i, 1)."""
    storage, density = request.param
    X = rng.standard_normal((N, P)) * (rng.random((N, P)) < density)
    return PackedMatrix(storage(X), rng.choice([-1.0, 1.0], N)), np.c_[X, np.ones(N)]


def test_products_match_numpy(data, rng):
    matrix, A = data
    indices, z, alpha = np.arange(0, N, 3), rng.standard_normal(P + 1), rng.random(N // 3)
    assert matrix.compute_margins(z, indices) == pytest.approx(matrix.y[indices] * (A[indices] @ z))
    assert matrix.combine_rows(alpha, indices) == pytest.approx((alpha * matrix.y[indices]) @ A[indices])
    assert np.allclose(
        matrix.compute_moments(indices), [A[indices, :-1].sum(axis=0), (A[indices, :-1] ** 2).sum(axis=0)]
    )


def test_updating_the_multipliers_clips_them_and_updates_the_row_sum(data, rng):
    matrix, A = data
    u, old_alpha, center = rng.standard_normal(N), rng.random(N), rng.random(N)
    alpha, row_sum, new_alpha = old_alpha.copy(), (old_alpha * matrix.y) @ A, np.clip(u, 0, 1)
    squared_norms = steps.update_multipliers(
        matrix.arrays, matrix.y, matrix.all_indices, u, center, 1.0, alpha, row_sum
    )
    assert np.array_equal(alpha, new_alpha)
    assert row_sum == pytest.approx((new_alpha * matrix.y) @ A)
    assert squared_norms == pytest.approx([((new_alpha - old_alpha) ** 2).sum(), ((new_alpha - center) ** 2).sum()])


def test_both_systems_solve_for_the_current_free_rows(data, rng):
    matrix, A = data
    direct_system, iterative_system, u = (
        systems.DirectSystem(matrix),
        systems.IterativeSystem(matrix, np.inf),
        rng.uniform(-0.5, 1.5, N),
    )
    for _ in range(5):
        u += 0.2 * rng.standard_normal(N)
        free_rows, residual = A[(u > 0) & (u < 1)], rng.standard_normal(P + 1)
        hessian = np.diag([1.0] * P + [0.0]) + 3 * free_rows.T @ free_rows
        expected = np.linalg.solve(hessian, residual)
        direct_system.update_free_rows(matrix.all_indices, u, 1.0)
        iterative_system.update_free_rows(matrix.all_indices, u, 1.0)
        assert direct_system.solve(3.0, residual) == pytest.approx(expected)
        error = iterative_system.solve(3.0, residual) - expected
        assert error @ hessian @ error < 0.2 * expected @ hessian @ expected


@pytest.mark.parametrize("derivative", [-0.1, -30, -1000])
def test_the_line_search_finds_the_minimum(rng, derivative):
    u, margin_step = rng.standard_normal((2, N))

    def compute_value(t):
        new_u = u - 2 * t * margin_step
        alpha = np.clip(new_u, 0, 1)
        return (derivative + np.clip(u, 0, 1) @ margin_step) * t + t * t / 2 + alpha @ (new_u - alpha / 2) / 2

    minimum = minimize_scalar(compute_value, bounds=(0, 2000), method="bounded").fun
    t = steps.search_line(u, margin_step, 2.0, 1.0, derivative, 1.0, 1e6)
    assert compute_value(t) - minimum <= 0.01 * (compute_value(0) - minimum)


def test_the_working_set_holds_the_free_rows_and_rows_near_the_band(rng):
    (u, drift), is_free, out = rng.standard_normal((2, N)), rng.random(N) < 0.2, np.empty(N, np.int64)
    count = steps.find_rows_near_band(u, drift, 1.0, 0.3, 0.5, is_free, out)
    assert np.array_equal(out[:count], np.flatnonzero(is_free | (np.maximum(-u, u - 1) <= 0.3 * (0.5 + abs(drift)))))


def test_a_model_is_scaled_up_only_if_that_lowers_the_objective():
    margins, alpha = np.array([0.8, 2.0]), np.array([0.5, 0.0])
    assert compute_primal(4.0, margins, alpha, 1.0, 0.0) == pytest.approx((2.2, 1))
    assert compute_primal(4.0, margins, alpha, 100.0, 0.0) == pytest.approx((2 / 0.64, 1.25))


@pytest.mark.parametrize("deviation", [0.1, 100])
def test_projected_multipliers_are_feasible(rng, deviation):
    y = np.where(np.arange(N) % 3, 1.0, -1.0)
    alpha = project_alpha(np.clip(0.5 + deviation * rng.standard_normal(N), 0, 1), y, 1.0)
    assert alpha @ y == pytest.approx(0, abs=1e-12)
    assert 0 <= alpha.min() < alpha.max() <= 1


def test_a_sample_does_not_alias_with_alternating_labels():
    indices = sample_indices(8000, 1000)
    assert (np.diff(indices) > 0).all()
    assert (indices % 2).mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("reduce_matrix", [row_basis.reduce_by_cholesky, row_basis.reduce_by_qr])
def test_a_row_basis_preserves_products_and_norms(rng, reduce_matrix):
    X, y = np.tile(rng.standard_normal((5, 40)), (2, 1)), rng.choice([-1.0, 1.0], 10)
    narrow_matrix, restore_model = reduce_matrix(PackedMatrix(X, y))
    z = rng.standard_normal(narrow_matrix.p + 1)
    assert np.allclose(narrow_matrix.X @ narrow_matrix.X.T, X @ X.T)
    assert X @ restore_model(z)[:-1] == pytest.approx(narrow_matrix.X @ z[:-1])
    assert np.linalg.norm(restore_model(z)) == pytest.approx(np.linalg.norm(z))
