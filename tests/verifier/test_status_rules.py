import math

import pytest

from harness import RBF, InvalidSolution, Polynomial, Problem
from harness.verifier.bounds import OptimumBounds
from harness.verifier.infeasibility import verify_witness
from harness.verifier.status_rules import InfeasibilityClaim, SolutionBounds, classify_claim, classify_solution

XOR = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [1, -1, -1, 1]
TIGHT, WIDE = OptimumBounds(100, 100.0001), OptimumBounds(99, 101)


def build_bounds(P, error_bound=0.0, lower=0.0, objective=None):
    return SolutionBounds(P, P + error_bound, P + error_bound, lower, lower or None, objective)


@pytest.mark.parametrize(
    ("bounds", "optimum_bounds", "expected_status"),
    [
        (build_bounds(100.009), TIGHT, "certified"),
        (build_bounds(100.011), TIGHT, "inaccurate"),
        (build_bounds(100, error_bound=1), TIGHT, "inaccurate"),
        (build_bounds(100.001), WIDE, "unverified"),
        (build_bounds(100.001, lower=100), WIDE, "certified"),
        (build_bounds(102), WIDE, "inaccurate"),
        (build_bounds(100.001), OptimumBounds(), "unverified"),
        (build_bounds(math.inf), OptimumBounds(), "inaccurate"),
        (build_bounds(100.001, objective=99.991), TIGHT, "certified"),
        (build_bounds(100.001, objective=99.989), TIGHT, "invalid"),
        (build_bounds(100.001, objective=100.012), TIGHT, "invalid"),
        (build_bounds(100.001, objective=-100), TIGHT, "invalid"),
        (build_bounds(100.001, lower=90, objective=90), TIGHT, "certified"),  # its own dual objective
        (build_bounds(100.001, lower=90, objective=95), TIGHT, "invalid"),
        (build_bounds(150, objective=150), TIGHT, "inaccurate"),
        (build_bounds(150, objective=100), TIGHT, "inaccurate"),
        (build_bounds(150, objective=10), TIGHT, "invalid"),
        (build_bounds(100.001, objective=99.5), WIDE, "unverified"),
    ],
)
def test_the_bounds_determine_the_status_at_a_target_of_1e_4(bounds, optimum_bounds, expected_status):
    assert classify_solution(bounds, optimum_bounds, 1e-4)[0] == expected_status


def test_a_separating_model_refutes_any_witness():
    assert classify_claim(InfeasibilityClaim(1e20, is_accepted=True), OptimumBounds())[0] == "certified"
    assert classify_claim(InfeasibilityClaim(1e20, is_accepted=True), OptimumBounds(0, 1e30))[0] == "invalid"
    assert classify_claim(InfeasibilityClaim(5, is_accepted=False), OptimumBounds())[0] == "inaccurate"


@pytest.mark.parametrize("shift", [0, 1e6])
def test_the_intersection_of_xors_diagonals_is_an_accepted_witness(shift):
    X = [[a + shift, b + shift] for a, b in XOR[0]]
    assert verify_witness(Problem(X, XOR[1], C=math.inf), [3, 7, 7, 3]).is_accepted
    assert not verify_witness(Problem(X, XOR[1], C=math.inf), [3, 7, 7, 3.001]).is_accepted


def test_a_witness_proves_two_over_delta_squared():
    hull_bound = verify_witness(Problem(*XOR, C=math.inf, kernel=Polynomial(2)), [1, 1, 1, 1])
    assert not hull_bound.is_accepted
    assert 0.25 * (1 - 1e-12) < hull_bound.lower <= 0.25


def test_under_rbf_only_one_point_with_both_labels_is_a_witness():
    assert verify_witness(Problem([[1], [1], [5]], [1, -1, 1], C=math.inf, kernel=RBF(1)), [1, 1, 0]).is_accepted
    assert not verify_witness(
        Problem([[1], [1 + 1e-9], [5]], [1, -1, 1], C=math.inf, kernel=RBF(1)), [1, 1, 0]
    ).is_accepted


@pytest.mark.parametrize("witness", [[1, 0, 0, 1], [1, -1, -1, 1], [1, 1], [1, 1, 1, math.nan]])
def test_a_malformed_witness_is_rejected(witness):
    with pytest.raises(InvalidSolution):
        verify_witness(Problem(*XOR, C=math.inf), witness)
