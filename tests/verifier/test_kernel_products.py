import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from harness import RBF, Polynomial
from harness.verifier import kernel_products
from harness.verifier.kernel_loops import apply_exp


def test_the_compiled_exponential_matches_numpy_to_two_ulps():
    x = np.concatenate([np.random.default_rng(0).uniform(-190, 1, 100_000), [0.0, -1e-300]])
    actual = x.copy()
    apply_exp(actual, np.empty(len(x)))
    np.testing.assert_array_max_ulp(actual, np.exp(x), 2)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    kernel=st.sampled_from([RBF(0.1), RBF(3), Polynomial(1, 2, 0), Polynomial(4, 0.5, 1)]),
    density=st.sampled_from([0.05, 1]),
    shift=st.sampled_from([0, 1e4]),
    matrix_types=st.tuples(*[st.sampled_from([np.array, sp.csr_array])] * 2),
)
def test_the_compiled_product_matches_the_kernel_formula(seed, kernel, density, shift, matrix_types):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 20)) * (rng.random((600, 20)) < density)
    X[:, 0] += shift
    rows, weights = X[::2] * (1 + 1e-6), rng.normal(size=(600, 3)) * (rng.random((600, 1)) < 0.9)
    if kernel.name == "rbf":
        K = np.exp(-kernel.gamma * cdist(rows, X, "sqeuclidean"))
    else:
        K = (kernel.gamma * rows @ X.T + kernel.coef0) ** kernel.degree
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel_products, "_MIN_COMPILED_ENTRY_COUNT", 0)
        actual = kernel_products.multiply_kernel(kernel, matrix_types[0](rows), matrix_types[1](X), weights)
    assert (np.abs(actual - K @ weights) <= 5e-14 * np.abs(K) @ np.abs(weights) + 1e-18).all()
