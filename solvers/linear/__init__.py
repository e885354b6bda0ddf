"""Two solvers for the linear kernel, with an intercept that is not penalised."""

from __future__ import annotations

import harness


@harness.solver("newton", kernels={"linear"}, hard_margin=True, sparse=True, reference=True, priority=2)
def newton(problem: harness.Problem, tol: float) -> harness.Solution:
    """Semismooth Newton on an augmented Lagrangian; nearly indifferent to C and to feature scales."""
    from .semismooth_newton.driver import solve

    return solve(problem, tol)


def is_wide_and_sparse(problem: harness.Problem) -> bool:
    """Return whether a factorisation would cost many passes over the data, as it does for text."""
    row_count, feature_count = problem.X.shape
    return problem.sparse and min(row_count, feature_count) >= 1000 and problem.X.nnz < 0.05 * row_count * feature_count


@harness.solver("dual-cd", kernels={"linear"}, sparse=True, reference=True, priority=1, suits=is_wide_and_sparse)
def dual_cd(problem: harness.Problem, tol: float) -> harness.Solution:
    """Dual coordinate descent with shrinking and an exact intercept; for wide sparse data."""
    from .coordinate_descent import solve

    return solve(problem, tol)
