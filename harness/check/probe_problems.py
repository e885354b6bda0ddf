"""Probes: small, well-scaled problems on which each likely mistake changes the solution in a different way."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint, minimize

from harness.spec.arrays import to_dense
from harness.spec.kernels import RBF, Kernel, Linear, Polynomial
from harness.spec.problem import Problem
from harness.spec.solution import Solution
from harness.verifier.primal import compute_best_intercept

# No parameter is a library's default, and no convention for γ leaves its value unchanged.
KERNELS: dict[str, Kernel] = {"linear": Linear(), "poly": Polynomial(2, 0.12, 2.0), "rbf": RBF(0.08)}
SMALL_C, LARGE_C = 0.2, 4.0
SHIFT_TEST_NAME = "data shifted"


def build_probe(kernel: str, C: float, *, row_count: int, seed: int) -> Problem:
    """Return overlapping classes of unequal size, off the origin so that b ≠ 0, with zeros to test sparse storage."""
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(row_count) % 3 == 0, 1.0, -1.0)
    X = rng.normal(size=(row_count, 5)) + np.outer(y, [0.6, -0.4, 0.3, 0.2, 0.0]) + [1.0, -0.6, 0.0, 0.0, 0.0]
    X[np.abs(X) < 0.25] = 0.0
    return Problem(X, y, C, KERNELS[kernel], name=f"{kernel}, C = {C:g}")


def build_wide_probe(kernel: str) -> Problem:
    """Return a problem with few rows and many features, where computing K takes most of a loose solve's time."""
    rng = np.random.default_rng(0)
    y = np.resize([1.0, -1.0], 300)
    X = (rng.normal(size=(300, 4000)) + 0.5 * y[:, None]) / 30
    return Problem(X, y, 1.0, KERNELS[kernel])


@cache
def build_probe_pair(kernel: str) -> tuple[Problem, Problem]:
    """Return two probes with different rows, sizes and C. A mistake is reported only if it explains both."""
    return build_probe(kernel, SMALL_C, row_count=36, seed=1), build_probe(kernel, LARGE_C, row_count=42, seed=2)


def build_equivalent_problems(problem: Problem) -> dict[str, Problem]:
    """Return transformations of `problem` that have the same optimum, by test name."""
    X, y = problem.X, problem.y
    permutation = np.random.default_rng(0).permutation(len(y))
    problems = {
        "rows permuted": replace(problem, X=X[permutation], y=y[permutation]),
        "labels flipped": replace(problem, y=-y),
        "sparse rows": replace(problem, X=sp.csr_array(X)),
    }
    if problem.kernel.name != "poly":
        problems[SHIFT_TEST_NAME] = replace(problem, X=X + 2.0)
    return problems


def solve_exactly(problem: Problem, *, is_squared: bool = False, intercept_weight: float | None = None) -> Solution:
    """Return the optimum of a probe, or of a modified problem, from SciPy's SLSQP on the dual.

    is_squared: the loss is C Σ ξ², which adds I/(2C) to K and removes the upper bound on α.
    intercept_weight: b is the weight of a constant feature with this value, which adds its square to K and removes the
        equality constraint.
    """
    y, C, n = problem.y, problem.C, len(problem.y)
    K = problem.kernel(to_dense(problem.X), to_dense(problem.X))
    Q = np.outer(y, y) * (K + (intercept_weight or 0.0) ** 2) + (np.eye(n) / (2 * C) if is_squared else 0.0)
    scale = min(C, 1.0)  # SLSQP's tolerance is absolute, so its variable is a = α / scale
    result = minimize(
        lambda a: (scale * a @ Q @ a / 2 - a.sum(), scale * Q @ a - 1),
        np.zeros(n),
        jac=True,
        method="SLSQP",
        bounds=Bounds(0.0, math.inf if is_squared else C / scale),
        constraints=[LinearConstraint(y, 0.0, 0.0)] if intercept_weight is None else [],
        options={"ftol": 1e-13, "maxiter": 1000},
    )
    alpha = scale * result.x
    if intercept_weight is not None:
        return Solution(alpha=alpha, b=float(intercept_weight**2 * alpha @ y))
    values = K @ (alpha * y)
    if is_squared:  # each support vector has y f(x) = 1 − α/(2C)
        return Solution(alpha=alpha, b=float(np.average(y * (1 - alpha / (2 * C)) - values, weights=alpha)))
    return Solution(alpha=alpha, b=compute_best_intercept(values, y, C))
