import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.external.support_vector_matching import recover_solution

X, y = sp.csr_array([[1.0], [3.0], [5.0]]), np.array([-1.0, 1.0, 1.0])


@pytest.mark.parametrize(
    "text",
    [
        "svm_type c_svc\nrho 2\nlabel 1 -1\nSV\n0.5 1:3 \n-0.5 1:1 \n",
        "svm_type c_svc\nrho -2\nlabel -1 1\nSV\n0.5 1:1\n-0.5 1:3\n",
        "rho 2\r\nlabel 1 -1\r\nSV\r\n0.5 1:3\r\n-0.5 1:1\r\n",
    ],
)
def test_either_label_order_gives_the_same_model(text):
    solution = recover_solution(text.encode(), X, y)
    assert solution.alpha.tolist() == [0.5, 0.5, 0] and solution.b == -2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs lines"),
        ("label 1 -1\nSV\n0.5 1:3\n", "needs lines"),
        ("rho 2\nlabel 1 -1\nSV\n0.5 1:3.1\n", "no training row"),
        ("rho 2\nlabel 1 -1\nSV\n0.5 1:1\n", "no training row of its class"),
        ("rho 2\nlabel 1 -1\nSV\n-0.5 1:1\n-0.5 1:1\n", "more support vectors"),
    ],
)
def test_a_malformed_model_is_rejected_with_the_cause(text, cause):
    with pytest.raises(harness.InvalidSolution, match=cause):
        recover_solution(text.encode(), X, y)


@given(st.integers(0, 10_000), st.integers(1, 6), st.sampled_from([0, 1e-12]))
def test_rounded_shuffled_and_duplicated_vectors_are_matched_to_distinct_rows(seed, feature_count, jitter):
    rng = np.random.default_rng(seed)
    distinct_rows = (
        rng.normal(size=(8, feature_count))
        * 10.0 ** rng.integers(-6, 7, feature_count)
        * (rng.random((8, feature_count)) < 0.7)
    )
    rows = distinct_rows[rng.integers(0, 8, 30)] * (1 + jitter * rng.normal(size=(30, feature_count)))
    labels, alpha = np.resize([1.0, -1.0], 30), rng.random(30) * (rng.random(30) < 0.8)
    lines = [
        " ".join(
            [f"{alpha[i] * labels[i]:.17g}", *(f"{j + 1}:{value:.8g}" for j, value in enumerate(rows[i]) if value)]
        )
        for i in rng.permutation(np.flatnonzero(alpha))
    ]
    recovered_alpha = recover_solution(
        "\n".join(["rho 0", "label 1 -1", "SV", *lines]).encode(), sp.csr_array(rows), labels
    ).alpha
    assert sorted(recovered_alpha) == sorted(alpha)
    assert (abs((recovered_alpha - alpha) * labels @ rows) <= 1e-9 * abs(rows).max(axis=0)).all()
