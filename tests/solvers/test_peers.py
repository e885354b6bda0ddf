import math
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.registry.solvers import find_solver

KERNEL_PEERS = ["libsvm", "onedal", "onedal-f32", "piqp"]
PEERS = [*KERNEL_PEERS, "liblinear", "rehline"]
XOR = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1]


def solve_or_skip(problem, peer, tol=1e-7, **options):
    if reason := find_solver(peer).describe_missing_dependencies():
        pytest.skip(reason)
    return harness.solve(problem, peer, tol, **options)


def make_noise(seed=0, row_count=40, feature_count=2):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(row_count, feature_count)), np.resize([1, -1], row_count)


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("empty_column_count", [0, 200])  # 200 makes each adapter choose sparse rows
@pytest.mark.parametrize("peer", PEERS)
def test_four_points_give_the_closed_form(peer, empty_column_count, storage):
    problem = harness.Problem(
        storage(np.pad([[0.0], [1.0], [3.0], [5.0]], ((0, 0), (0, empty_column_count)))), [-1, -1, 1, 1], C=10
    )
    options = {} if peer in KERNEL_PEERS else {"intercept_scaling": 10}
    certificate = harness.certify(problem, solve_or_skip(problem, peer, **options))
    assert certificate.primal == pytest.approx(0.5, rel=1e-4)
    assert certificate.b == pytest.approx(-2, rel=1e-4)


@pytest.mark.parametrize("peer", KERNEL_PEERS)
@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([harness.RBF(0.3), harness.Polynomial(2, 0.4, 1.5)]), st.floats(0.1, 5))
def test_kernel_solutions_are_certified(peer, seed, kernel, C):
    problem = harness.Problem(*make_noise(seed), C=C, kernel=kernel)
    assert harness.certify(problem, solve_or_skip(problem, peer)).gap < 1e-3


@pytest.mark.parametrize("peer", ["libsvm", "piqp"])
def test_the_hard_margin_is_solved_or_proven_infeasible(peer):
    problem = harness.Problem(*XOR, C=math.inf, kernel=harness.Polynomial(2))
    assert harness.certify(problem, solve_or_skip(problem, peer)).primal == pytest.approx(0.25)
    with pytest.raises(harness.NotSeparable) as error_info:
        solve_or_skip(replace(problem, kernel=harness.Linear()), peer)
    assert error_info.value.witness / error_info.value.witness.sum() == pytest.approx([0.25] * 4, abs=1e-5)


@pytest.mark.parametrize("peer", ["libsvm", "liblinear", "rehline", "onedal-f32"])
def test_an_ill_conditioned_call_ends_as_not_converged(peer):
    X, y = make_noise()
    assert solve_or_skip(harness.Problem(X * [1, 1e4], y, C=1e6), peer).converged is False


@pytest.mark.parametrize("peer", ["liblinear", "rehline"])
def test_a_penalised_intercept_is_left_to_the_verifier_and_scaling_shrinks_the_error(peer):
    problem = harness.Problem([[10.0], [12.0]], [-1, 1])
    accurate_solution, biased_solution = (
        solve_or_skip(problem, peer, intercept_scaling=scaling) for scaling in (100, 1)
    )
    assert accurate_solution.b is None and "neighbouring problem" in find_solver(peer).note
    assert harness.certify(problem, accurate_solution).primal == pytest.approx(0.5, rel=1e-3)
    assert harness.certify(problem, biased_solution).primal > 1


def test_float32_overflow_is_reported():
    problem = harness.Problem([[1e3], [2e3], [-1e3], [-3e3]], [1, -1, 1, -1], kernel=harness.Polynomial(7))
    with pytest.raises(harness.GaveUp, match="float32"):
        solve_or_skip(problem, "libsvm")
    with pytest.raises(harness.Unsupported, match="float32"):
        solve_or_skip(problem, "onedal-f32")
