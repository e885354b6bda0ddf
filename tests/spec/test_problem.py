import math

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from harness import RBF, InputError, Linear, Polynomial, Problem

X = [[0.0, 1.0], [2.0, 0.0], [3.0, 3.0]]


@pytest.mark.parametrize("labels", [[0, 1, 1], [-1, 1, 1], ["ham", "spam", "spam"], [False, True, True], [2.0, 4, 4]])
def test_the_larger_label_is_positive(labels):
    assert Problem(X, labels).y.tolist() == [-1, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1, 1, 1]}, "two classes"),
        ({"y": [1, 2, 3]}, "1, 2, 3"),
        ({"y": [1, -1]}, "3 rows"),
        ({"y": [1, math.nan, -1]}, "row 2"),
        ({"X": [[0, 1], [2, math.nan], [3, 3]]}, "row 2, feature 2"),
        ({"X": sp.csr_array([[0, 1], [0, 0], [math.inf, 3]])}, "row 3, feature 1"),
        ({"X": [1, 2, 3]}, "two dimensions"),
        ({"X": [["a"], ["b"], ["c"]]}, "real numbers"),
        ({"X": np.array(X) * 1j}, "complex"),
        ({"X": np.array(X) * 1e200}, "exceeds 1e.290; rescale"),
        ({"X": np.array(X) * 1e40, "kernel": Polynomial(7)}, "exceeds 1e.290; rescale"),
        ({"C": 0}, "C must"),
        ({"C": math.nan}, "C must"),
        ({"kernel": "rbf"}, "kernel must"),
    ],
)
def test_invalid_input_is_rejected_with_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Problem(**{"X": X, "y": [-1, 1, 1]} | arguments)


@pytest.mark.parametrize(
    "build_kernel", [lambda: Polynomial(coef0=-1), lambda: Polynomial(2.5), lambda: RBF(0), lambda: RBF("x")]
)
def test_a_kernel_that_is_not_positive_semidefinite_is_rejected(build_kernel):
    with pytest.raises(InputError):
        build_kernel()


@pytest.mark.parametrize("matrix_type", [np.array, sp.csr_array, sp.csr_matrix, sp.coo_array])
def test_a_problem_is_read_only_and_the_source_array_is_not(matrix_type):
    source = matrix_type(X)
    problem = Problem(source, [-1, 1, 1])
    assert not (problem.X.data if problem.sparse else problem.X).flags.writeable
    assert not problem.y.flags.writeable
    assert (source.data if problem.sparse else source).flags.writeable


def test_unsorted_and_repeated_sparse_entries_are_summed():
    non_canonical = sp.csr_array(([1.0, 2.0, 3.0, 4.0], [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    assert Problem(non_canonical, [1, -1]).X.indices.tolist() == [0, 1, 0]
    assert Problem(non_canonical, [1, -1]).X.data.tolist() == [2, 4, 4]


@given(
    seed=st.integers(0, 999),
    feature_count=st.sampled_from([1, 3, 40, 200]),
    shift=st.sampled_from([0, 1e6]),
    spread=st.sampled_from([1, 1e4]),
    matrix_types=st.tuples(*[st.sampled_from([np.array, sp.csr_array])] * 2),
)
def test_kernels_match_their_formulas_at_any_offset_and_scale(seed, feature_count, shift, spread, matrix_types):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(6, feature_count)) * (rng.random((6, feature_count)) < 0.02)
    A[:, 0] = shift + spread * rng.normal(size=6)
    B = A + 0.1 * rng.normal(size=A.shape) * (A != 0)
    left, right = matrix_types[0](A), matrix_types[1](B)
    products = np.array([[math.fsum(a * b) for b in B] for a in A])
    distances = np.array([[math.fsum((a - b) ** 2) for b in B] for a in A])
    np.testing.assert_allclose(Linear()(left, right), products, rtol=1e-11)
    np.testing.assert_allclose(Polynomial(3, 0.5, 2)(left, right), (0.5 * products + 2) ** 3, rtol=1e-10)
    np.testing.assert_allclose(RBF(0.7)(left, right), np.exp(-0.7 * distances), rtol=1e-12, atol=1e-19)
