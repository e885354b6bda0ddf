"""A whole solver: python -m harness check pairwise --plugin one_file.py"""

import numpy as np

import harness


@harness.solver("pairwise", kernels={"linear", "poly", "rbf"})
def pairwise(problem: harness.Problem, tol: float, *, steps: int = 50_000) -> harness.Solution:
    """Plain SMO on the maximal violating pair, with the whole kernel matrix in memory."""
    y, K = problem.y, problem.kernel(problem.X, problem.X)
    low, high = np.sort([0 * y, problem.C * y], axis=0)
    coef, gradient = 0 * y, y  # coef is alpha * y
    for _ in range(steps):
        i, j = np.where(coef < high, gradient, -np.inf).argmax(), np.where(coef > low, gradient, np.inf).argmin()
        if (violation := gradient[i] - gradient[j]) <= tol:
            break
        step = min(violation / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12), high[i] - coef[i], coef[j] - low[j])
        coef[i], coef[j], gradient = coef[i] + step, coef[j] - step, gradient - step * (K[i] - K[j])
    return harness.Solution(alpha=coef * y, converged=violation <= tol)
