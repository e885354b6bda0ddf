import math

import numpy as np
import pytest
import scipy.sparse as sp
from harness_solvers._common.arrays import pack_rows
from harness_solvers._common.feature_space import build_feature_space, compute_centering_terms
from harness_solvers.subgradient import subgradient
from harness_solvers.subgradient.epochs import run_epochs
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import harness
from harness import RBF, Linear, Polynomial, Problem

for_both_storages = pytest.mark.parametrize("storage", [np.asarray, sp.csr_array], ids=["dense", "sparse"])
_rng = np.random.default_rng(0)
z = _rng.choice([-1, 1], 40)
W = _rng.standard_normal((40, 2)) + 0.7 * z[:, None]


def compute_primal(problem, **options):
    return harness.certify(problem, harness.solve(problem, "subgradient", **options)).primal


def compute_libsvm_bound(problem):
    K = problem.kernel(problem.X, problem.X)
    model = SVC(C=problem.C, kernel="precomputed", tol=1e-6).fit(K, problem.y)
    coef = model.dual_coef_[0]
    return np.abs(coef).sum() - coef @ K[np.ix_(model.support_, model.support_)] @ coef / 2


@for_both_storages
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2, 0.5), RBF(0.5)])
def test_every_kernel_approaches_libsvms_bound(storage, kernel):
    problem = Problem(storage(W), z, kernel=kernel)
    assert compute_primal(problem, tol=1e-3) == pytest.approx(compute_libsvm_bound(problem), rel=2e-3)


@pytest.mark.parametrize("load_dataset", [load_breast_cancer, load_wine, load_digits])
def test_scaled_real_data_reaches_one_per_cent(load_dataset):
    X, y = load_dataset(return_X_y=True)
    problem = Problem(scale(X[:600]), y[:600] % 2)
    assert compute_primal(problem, tol=1e-2) <= 1.01 * compute_libsvm_bound(problem)


@for_both_storages
@pytest.mark.parametrize(
    ("x", "y", "C", "optimum"),
    [([100, 102], [-1, 1], 1, 0.5), ([1, 1], [1, -1], 1, 2), ([0, 1, 3, 10], [-1, -1, 1, 1], 0.001, 0.003928)],
)
def test_the_intercept_is_free(storage, x, y, C, optimum):
    assert compute_primal(Problem(storage(np.array(x, float)[:, None]), y, C)) == pytest.approx(optimum, rel=1e-4)


def test_a_seed_determines_the_solution():
    w, same_seed_w, other_seed_w = (
        harness.solve(Problem(W, z), "subgradient", seed=seed, epochs=5).w for seed in (1, 1, 2)
    )
    assert w.tolist() == same_seed_w.tolist() != other_seed_w.tolist()


def test_solutions_improve_until_the_budget_ends_and_claim_no_more_than_they_reach():
    problem = Problem(W * [1, 1e4], z)
    solutions = list(subgradient(problem, 1e-9, epochs=3000))
    objectives = [solution.objective for solution in solutions]
    assert objectives == sorted(objectives, reverse=True)
    assert objectives == pytest.approx([harness.certify(problem, solution).primal for solution in solutions])
    assert (solutions[-1].iterations, solutions[-1].converged) == (3000, False)


def test_it_declines_the_hard_margin_and_a_huge_kernel_matrix():
    with pytest.raises(harness.Unsupported, match="hard margin"):
        harness.solve(Problem(W, z, math.inf), "subgradient")
    with pytest.raises(harness.Unsupported, match="at most 10,000 rows"):
        harness.solve(Problem(np.ones((10_001, 1)), np.arange(10_001) % 2, kernel=RBF(1)), "subgradient")


@pytest.mark.parametrize("option", ["seed", "epochs"])
def test_the_error_names_a_negative_option(option):
    with pytest.raises(harness.InputError, match=option):
        harness.solve(Problem(W, z), "subgradient", **{option: -1})


@pytest.mark.parametrize(
    ("storage", "kernel"), [(np.asarray, Linear()), (sp.csr_array, Linear()), (np.asarray, RBF(1))]
)
def test_the_compiled_epoch_matches_the_numpy_update_on_centred_rows(storage, kernel):
    X, n, C, rates, intercept_weight = np.maximum(W, 0), len(z), 2.0, np.array([0.3, 0.1]), 0.05
    problem = Problem(storage(X), z, C, kernel)
    space = build_feature_space(problem, n)
    is_gram = kernel.name != "linear"
    matrix, actual_coef, coef_total = space.K if is_gram else space.X, np.zeros(n), np.zeros(n)
    inputs = *pack_rows(matrix), is_gram, problem.y, *compute_centering_terms(space), C, intercept_weight, rates
    actual_b = run_epochs(*inputs, 1, 0, np.zeros(matrix.shape[1]), actual_coef, coef_total, 7)

    H = np.eye(n) - 1 / n
    K, coef, b, order, seed = H @ kernel(X, X) @ H, np.zeros(n), 0.0, list(range(n)), 7
    for rate in rates:
        coef, iterates = coef * (1 - rate), []
        for position in range(n):
            seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
            swap_position = position + ((seed >> 32) * (n - position) >> 32)
            order[position], order[swap_position] = order[swap_position], order[position]
        for i in order:
            step = z[i] * np.clip((1 - z[i] * (K[i] @ coef + b)) / (K[i, i] + intercept_weight), 0, rate * C)
            coef[i] += step
            b += step * intercept_weight
            iterates.append(coef.copy())
    assert [*actual_coef, actual_b] == pytest.approx([*coef, b])
    assert coef_total == pytest.approx(np.mean(iterates, axis=0))
