import math
from decimal import Decimal, getcontext
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.svm import SVC

import harness
from harness import RBF, InvalidSolution, Linear, Polynomial, Problem, Solution, certify

THREE_POINTS = Problem([[1], [3], [5]], [-1, 1, 1], C=10)
XOR = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [1, -1, -1, 1]
KERNELS = st.sampled_from([Linear(), Polynomial(2, 0.5, 1), Polynomial(5, 1, 0), RBF(0.3), RBF(40)])


def build_random_case(seed, kernel, C=1.0, shift=0.0, row_count=9, matrix_type=np.array):
    rng = np.random.default_rng(seed)
    y = np.resize([1.0, -1.0, 1.0], row_count)
    X = rng.normal(size=(row_count, 3)) + 0.5 * y[:, None] + shift
    return Problem(matrix_type(X), y, C=C, kernel=kernel), rng.uniform(-0.1, 1.1, row_count) * min(C, 1e6)


def compute_exact_gram(problem):
    """Return K as exact fractions. The RBF exponential is computed to 60 digits."""
    getcontext().prec = 60
    rows, kernel = [[Fraction(v) for v in row] for row in problem.to_dense().X], problem.kernel

    def compute_entry(x, z):
        if kernel.name == "rbf":
            exponent = -Fraction(kernel.gamma) * sum((a - b) ** 2 for a, b in zip(x, z, strict=True))
            return Fraction((Decimal(exponent.numerator) / exponent.denominator).exp())
        dot = sum(a * b for a, b in zip(x, z, strict=True))
        if kernel.name == "linear":
            return dot
        return (Fraction(kernel.gamma) * dot + Fraction(kernel.coef0)) ** kernel.degree

    return np.array([[compute_entry(x, z) for z in rows] for x in rows])


def test_three_points_match_their_closed_form():
    certificate = certify(THREE_POINTS, Solution(w=[1], b=-2, alpha=[0.5, 0.5, 0]))
    assert (certificate.primal, certificate.dual, certificate.hinge, certificate.margin) == (0.5, 0.5, 0.05, 1)
    assert certificate.lower <= 0.5 <= certificate.upper
    assert certificate.gap < 1e-12
    assert certificate.functional_margins.tolist() == certificate.geometric_margins.tolist() == [1, 1, 3]
    assert certificate.roles.tolist() == ["free", "free", "non-support"]
    assert len(certificate.kkt) == 7
    assert all(residual == (0, 0) for residual in certificate.kkt.values())


def test_xor_with_a_hard_margin_matches_its_closed_form():
    certificate = certify(Problem(*XOR, C=math.inf, kernel=Polynomial(2)), Solution(alpha=[1 / 8] * 4, b=0))
    assert (certificate.primal, certificate.dual, certificate.hinge) == (0.25, 0.25, None)
    assert certificate.geometric_margins == pytest.approx([math.sqrt(2)] * 4)


def test_each_residual_of_a_wrong_solution_matches_its_closed_form():
    # Σ α y x = −1 + 36 − 5 = 30; f = x/2 − 1 gives margins ½, ½, 3/2 and slacks ½, ½, 0; P = ⅛ + 10.
    certificate = certify(THREE_POINTS, Solution(w=[0.5], b=-1, alpha=[1, 12, -1]))
    assert certificate.primal == 10.125
    assert certificate.slacks.tolist() == [0.5, 0.5, 0]
    assert {name: residual.absolute for name, residual in certificate.kkt.items()} == {
        "primal_feasibility": 0,
        "stationarity": 29.5,
        "dual_box": 2,
        "dual_equality": 10,
        "complementarity_margin": 0.5,
        "complementarity_slack": 4.5,
        "violating_pair": 58,  # y − g is −31, −89, −149; only row 1 can increase, and rows 1 and 2 can decrease
    }
    assert certificate.kkt["dual_box"].scaled == 0.2
    assert certificate.dual == 0  # projected to (1, 1, 0): 2 − ½ · 2²
    assert certificate.repair == pytest.approx(12 / 14)
    assert certificate.gap == math.inf


def test_without_alpha_there_is_no_dual_and_no_residual_that_needs_it():
    certificate = certify(THREE_POINTS, Solution(w=[1]))
    assert (certificate.dual, certificate.gap, list(certificate.kkt)) == (None, math.inf, ["primal_feasibility"])
    assert (certificate.b, certificate.intercept_supplied) == (-2, True)


def test_a_hard_margin_model_is_divided_by_its_smallest_margin():
    problem = Problem([[0], [0.001]], [-1, 1], C=math.inf)
    certificate = certify(problem, Solution(w=[2], b=-0.001))
    assert certificate.primal == pytest.approx(2e6)
    assert certificate.kkt["primal_feasibility"].absolute == pytest.approx(0.999)
    assert certify(problem, Solution(w=[2], b=0)).primal == math.inf


@pytest.mark.parametrize(
    "solution",
    [
        Solution(w=[math.nan]),
        Solution(w=[1], b=math.inf),
        Solution(w=[1, 2]),
        Solution(alpha=[1, 1]),
        Solution(w=[1j]),
        Solution(w=["1"]),
        Solution(b=1),
        ([1], -2),
    ],
)
def test_a_malformed_solution_is_rejected(solution):
    with pytest.raises(InvalidSolution):
        certify(THREE_POINTS, solution)


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(), RBF(1)])
def test_an_overflowing_solution_gives_trivial_bounds(kernel):
    certificate = certify(Problem(*XOR, C=math.inf, kernel=kernel), Solution(alpha=[1e300, 1e308, 0, 1e308], b=0))
    assert (certificate.lower, certificate.upper, certificate.gap) == (0, math.inf, math.inf)


@given(
    seed=st.integers(0, 999),
    kernel=KERNELS,
    C=st.sampled_from([1e-3, 1.0, 1e6]),
    shift=st.sampled_from([0, 1e3]),
    matrix_type=st.sampled_from([np.array, sp.csr_array]),
)
def test_the_bounds_enclose_exact_rational_arithmetic(seed, kernel, C, shift, matrix_type):
    problem, alpha = build_random_case(seed, kernel, C, shift, matrix_type=matrix_type)
    if seed % 2 and not shift and C <= 1:  # near the optimum, where terms cancel
        svc = SVC(C=C, kernel="precomputed").fit(kernel(problem.X, problem.X), problem.y)
        alpha = np.zeros(9)
        alpha[svc.support_] = np.abs(svc.dual_coef_[0])
    y, K, b = problem.y.astype(int).astype(object), compute_exact_gram(problem), 0.25
    if kernel.name == "linear":
        w = (alpha * problem.y) @ problem.X
        exact_w = np.array([Fraction(v) for v in w])
        exact_X = np.array([[Fraction(v) for v in x] for x in problem.to_dense().X])
        squared_norm, values = exact_w @ exact_w, exact_X @ exact_w
    else:
        w, coef = None, np.array([Fraction(a) for a in alpha]) * y
        squared_norm, values = coef @ K @ coef, K @ coef
    P = squared_norm / 2 + Fraction(C) * sum(max(0, 1 - m) for m in y * (values + Fraction(b)))
    a = np.array([min(max(Fraction(v), Fraction(0)), Fraction(C)) for v in alpha])
    min_class_sum = min(a[y > 0].sum(), a[y < 0].sum())
    a = np.array([v * min_class_sum / a[y == sign].sum() if v else v for v, sign in zip(a, y, strict=True)])
    D = a.sum() - (a * y) @ K @ (a * y) / 2
    certificate = certify(problem, Solution(w=w, alpha=alpha, b=b))
    assert certificate.upper >= P
    assert certificate.lower <= max(0, D)
    if not shift and C <= 1:
        assert (certificate.upper, certificate.dual) == pytest.approx((float(P), float(D)), rel=1e-9)


@given(seed=st.integers(0, 999), kernel=KERNELS, C=st.sampled_from([0.01, 1.0, 100.0, math.inf]))
def test_weak_duality_holds_between_any_two_solutions(seed, kernel, C):
    problem, alpha = build_random_case(seed, kernel, C)
    certificates = [certify(problem, Solution(alpha=np.abs(alpha) * scale)) for scale in np.geomspace(1e-9, 1, 10)]
    assert max(certificate.lower for certificate in certificates) <= min(
        certificate.rescaled_upper for certificate in certificates
    )


@given(seed=st.integers(0, 999), kernel=KERNELS)
def test_permuting_and_duplicating_rows_change_no_objective(seed, kernel):
    problem, alpha = build_random_case(seed, kernel)
    row_indices = np.random.default_rng(seed).permutation(18) % 9
    doubled_problem = Problem(problem.X[row_indices], problem.y[row_indices], C=0.5, kernel=kernel)
    original, duplicated = (
        certify(problem, Solution(alpha=alpha)),
        certify(doubled_problem, Solution(alpha=alpha[row_indices] / 2)),
    )
    assert (duplicated.primal, duplicated.dual) == pytest.approx((original.primal, original.dual), rel=1e-10)


@given(seed=st.integers(0, 999), kernel=st.sampled_from([Linear(), RBF(0.3)]))
def test_shifting_the_data_changes_no_objective(seed, kernel):
    problem, alpha = build_random_case(seed, kernel)
    alpha = np.clip(alpha, 0.01, 1)
    alpha /= 6 * np.where(problem.y > 0, alpha[problem.y > 0].sum(), alpha[problem.y < 0].sum())
    original = certify(problem, Solution(alpha=alpha))
    shifted = certify(Problem(problem.X + 1e4, problem.y, kernel=kernel), Solution(alpha=alpha))
    assert (shifted.upper, shifted.lower) == pytest.approx((original.upper, original.lower), rel=1e-9)


@given(seed=st.integers(0, 999), C=st.sampled_from([0.01, 1.0, 100.0]))
def test_the_verifier_finds_the_optimal_intercept_and_scale(seed, C):
    problem, _ = build_random_case(seed, Linear(), C)
    w = np.random.default_rng(seed).normal(size=3)

    def compute_primal(t, b):
        return 0.5 * t * t * w @ w + C * np.maximum(0, 1 - problem.y * (abs(t) * problem.X @ w + b)).sum()

    certificate = certify(problem, Solution(w=w))
    assert certificate.primal == pytest.approx(min(compute_primal(1, b) for b in problem.y - problem.X @ w))
    # The same problem in the single feature w·x / ‖w‖, as a smooth program in t, b and the slacks.
    g = problem.X @ w
    result = minimize(
        lambda v: 0.5 * v[0] ** 2 * (w @ w) / C + v[2:].sum(),
        np.r_[0, 0, np.ones(9)],
        bounds=[(0, None), (None, None)] + [(0, None)] * 9,
        constraints={"type": "ineq", "fun": lambda v: problem.y * (v[0] * g + v[1]) - 1 + v[2:]},
        tol=1e-12,
    )
    assert certificate.rescaled_upper == pytest.approx(compute_primal(*result.x[:2]), rel=1e-5)


@pytest.mark.parametrize("matrix_type", [np.array, sp.csr_array])
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2, 0.5, 1), RBF(0.3)])
def test_many_tiles_agree_with_libsvms_decision_function(kernel, matrix_type):
    problem, _ = build_random_case(0, kernel, C=0.05, row_count=2600, matrix_type=matrix_type)
    X = problem.to_dense().X
    svc = SVC(C=0.05, kernel=kernel.name, tol=1e-6, **vars(kernel)).fit(X, problem.y)
    alpha = np.zeros(2600)
    alpha[svc.support_] = np.abs(svc.dual_coef_[0])
    solution, X_new = Solution(alpha=alpha, b=svc.intercept_), X[:700] + 0.1
    np.testing.assert_allclose(
        harness.decision_function(problem, solution, X_new), svc.decision_function(X_new), atol=1e-9
    )
    assert (harness.predict(problem, solution, matrix_type(X_new)) == svc.predict(X_new)).all()
    certificate = certify(problem, solution)
    assert certificate.gap < 1e-5
    assert certificate.support.sum() == len(svc.support_)
