"""The KKT verdict. On x = 1, 3, 5 with C = ¼ the optimum is w = ½, b = −½, α = (¼, ¼, 0) and P = ⅜."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import RBF, Linear, Polynomial, Problem, Solution, certify

PROBLEM = Problem([[1.0], [3.0], [5.0]], [-1, 1, 1], C=0.25)


@pytest.mark.parametrize(
    ("alpha", "expected"),
    [
        ([0.25, 0.25, 0], "pass"),
        ([0.25 + 1e-6, 0.25, -1e-6], "pass"),
        (None, "no_multipliers"),
        ([0, 0, 0], "fail"),
        ([12.5, 12.5, 0], "fail"),  # its projection is the optimal α
        ([0.25, 0.25, -0.01], "fail"),  # likewise
        ([0.2, 0.2, 0], "fail"),  # feasible, with D = 0.32
    ],
)
def test_the_optimal_model_passes_only_with_optimal_multipliers(alpha, expected):
    assert certify(PROBLEM, Solution(w=[0.5], b=-0.5, alpha=alpha)).judge_kkt(1e-4) == expected


def test_the_gap_splits_into_stationarity_and_complementarity():
    errors = certify(PROBLEM, Solution(w=[0.5], b=-0.5, alpha=[0.2, 0.2, 0])).kkt_errors
    # Σ α_i y_i x_i = 0.4, so stationarity is ½ · 0.1². The first row has ξ = 1, so complementarity is (C − 0.2) · 1.
    assert errors == pytest.approx((0, 0.055 / 0.32, 0.005 / 0.32, 0.05 / 0.32))


def test_one_multiplier_outside_its_box_fails_among_thousands_of_feasible_ones():
    y = np.resize([1.0, -1.0], 4000)
    problem, alpha = Problem(np.ones((4000, 1)), y), np.ones(4000)  # every α is at C = 1, and w = 0
    assert certify(problem, Solution(w=[0.0], alpha=alpha)).judge_kkt(1e-2) == "pass"
    alpha[0] = 2
    assert certify(problem, Solution(w=[0.0], alpha=alpha)).judge_kkt(1e-2) == "fail"


@given(
    seed=st.integers(0, 10**6),
    kernel=st.sampled_from([Linear(), Polynomial(2, 0.5, 1.0), RBF(0.3)]),
    C=st.sampled_from([0.01, 1.0, 100.0, math.inf]),
)
def test_the_two_terms_sum_to_the_difference_of_the_objectives(seed, kernel, C):
    rng = np.random.default_rng(seed)
    y = np.resize([1.0, -1.0], 12)
    X = rng.normal(0, 0.3, (12, 3)) + 2 * y[:, None]
    K = kernel(X, X)
    coef, class_alpha = y * rng.uniform(0.5, 1.5, 12), rng.uniform(0, 1e-3, 6)
    alpha = np.column_stack([class_alpha, class_alpha[::-1]]).ravel()  # feasible: both classes have the same sum
    margins = y * (K @ coef + 0.1)
    regulariser = coef @ K @ coef / 2
    primal = regulariser / margins.min() ** 2 if C == math.inf else regulariser + C * np.maximum(0, 1 - margins).sum()
    dual = alpha.sum() - (alpha * y) @ K @ (alpha * y) / 2
    errors = certify(Problem(X, y, C, kernel), Solution(coef=coef, b=0.1, alpha=alpha)).kkt_errors
    assert errors.stationarity + errors.complementarity == pytest.approx((primal - dual) / dual, rel=1e-9)
    assert errors.gap == pytest.approx((primal - dual) / dual, rel=1e-9)
