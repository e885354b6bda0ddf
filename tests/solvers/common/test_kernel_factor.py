import numpy as np
import pytest
from harness_solvers._common.kernel_factor import factorize_kernel

import harness

X = np.random.default_rng(0).standard_normal((60, 2))


def build_factor(kernel, residual):
    K = kernel(X, X)
    return K, factorize_kernel(K, residual)


@pytest.mark.parametrize("gamma", [0.1, 1, 100])
@pytest.mark.parametrize("residual", [1e-2, 1e-8])
def test_the_factor_reproduces_k_to_about_its_residual(gamma, residual):
    K, factor = build_factor(harness.RBF(gamma), residual)
    assert np.abs(K - factor.F @ factor.F.T).max() <= 3 * residual


def test_a_polynomial_kernel_has_one_column_for_each_monomial():
    K, factor = build_factor(harness.Polynomial(3), 0.0)
    assert factor.F.shape == (60, 10)
    w = np.arange(10.0)
    assert K @ factor.compute_coefficients(w) == pytest.approx(factor.F @ w)


def test_a_kernel_smaller_than_the_residual_gives_the_zero_model():
    _, factor = build_factor(harness.RBF(1), 100.0)
    assert not factor.F.any()
    assert not factor.compute_coefficients(np.ones(1)).any()
