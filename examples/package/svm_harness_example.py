"""An installed plugin is imported by every command, so it imports its libraries inside its functions."""

from __future__ import annotations

import harness


@harness.solver("precomputed", kernels={"linear", "poly", "rbf"}, sparse=True, requires=["sklearn"])
def precomputed(problem: harness.Problem, tol: float) -> harness.Solution:
    """LIBSVM on a kernel matrix that is computed first, within the timed call."""
    import numpy as np
    from sklearn.svm import SVC

    if len(problem.y) > 10_000:
        raise harness.Unsupported("it holds the whole kernel matrix, for at most 10,000 rows")
    model = SVC(C=problem.C, kernel="precomputed", tol=tol, max_iter=10_000_000)
    model.fit(problem.kernel(problem.X, problem.X), problem.y)
    alpha = np.zeros(len(problem.y))
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    return harness.Solution(alpha=alpha, b=model.intercept_[0], converged=model.fit_status_ == 0)
