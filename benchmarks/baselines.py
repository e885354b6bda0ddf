"""The direct use of each library, as a baseline for the built-in solver that uses the same library.

    python -m harness run --plugin benchmarks/baselines.py --suite results/baselines/suite.toml

Each baseline has its library's defaults, except where a default would stop it short of the tolerance asked for. None
returns an intercept, so the verifier computes the best one, as the built-in solvers do for their own models.
"""

from __future__ import annotations

import warnings

import harness

KERNELS = ("linear", "poly", "rbf")


@harness.solver("osqp-direct", kernels=KERNELS, hard_margin=True, sparse=True, optional=True, peer=True)
def osqp_direct(problem: harness.Problem, tol: float) -> harness.Solution:
    """The textbook dual, with Q = (y yᵀ)∘K, passed to OSQP with polishing on."""
    import numpy as np
    import osqp
    import scipy.sparse as sp

    y, n = problem.y, len(problem.y)
    if n > 4000:
        raise harness.Unsupported(f"it holds the whole kernel matrix, for at most 4,000 rows, not {n:,}")
    P = sp.csc_matrix(np.triu(problem.kernel(problem.X, problem.X) * np.outer(y, y)))
    A = sp.csc_matrix(sp.vstack([sp.eye(n), y[None]]))
    lower, upper = np.zeros(n + 1), np.append(np.full(n, problem.C), 0.0)
    solver = osqp.OSQP()
    solver.setup(
        P, -np.ones(n), A, lower, upper, eps_abs=tol, eps_rel=tol, max_iter=20_000, polishing=True, verbose=False
    )
    result = solver.solve(raise_error=False)
    if result.info.status.startswith("dual infeasible"):
        raise harness.NotSeparable(result.dual_inf_cert)
    return harness.Solution(alpha=result.x, converged=result.info.status == "solved", iterations=result.info.iter)


@harness.solver(
    "cvxpy-direct",
    kernels=KERNELS,
    hard_margin=True,
    sparse=True,
    tolerances=[10.0**-k for k in range(1, 11)],
    optional=True,
    peer=True,
)
def cvxpy_direct(problem: harness.Problem, tol: float, *, threads: int = 1) -> harness.Solution:
    """The textbook primal in cvxpy with Clarabel; other kernels through K's eigenvectors, less its null space."""
    import cvxpy as cp
    import numpy as np

    F, y, is_linear = problem.X, problem.y, problem.kernel.name == "linear"
    if not is_linear:
        values, vectors = np.linalg.eigh(problem.kernel(F, F))
        is_significant = values > len(y) * np.finfo(float).eps * values[-1]
        F = vectors[:, is_significant] * np.sqrt(values[is_significant])
    w, b = cp.Variable(F.shape[1]), cp.Variable()
    objective, margins = cp.sum_squares(w) / 2, cp.multiply(y, F @ w + b)
    if not problem.hard_margin:
        slack = cp.Variable(len(y), nonneg=True)
        objective, margins = objective + problem.C * cp.sum(slack), margins + slack
    constraint = margins >= 1
    program = cp.Problem(cp.Minimize(objective), [constraint])
    program.solve(cp.CLARABEL, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol, max_threads=threads)
    if w.value is None:
        raise harness.NotSeparable(constraint.dual_value)
    return harness.Solution(w=w.value if is_linear else None, alpha=constraint.dual_value)


@harness.solver("sgd-classifier", sparse=True, tolerances=[2.0**-k for k in range(14)], optional=True, peer=True)
def sgd_classifier(problem: harness.Problem, tol: float, *, seed: int = 0, average: bool = False) -> harness.Solution:
    """scikit-learn's SGDClassifier on the same objective, for 1/tol passes; `average` averages over their last half."""
    from sklearn.linear_model import SGDClassifier

    n, epoch_count = len(problem.y), round(1 / tol)
    model = SGDClassifier(
        loss="hinge",
        alpha=1 / (n * problem.C),
        max_iter=epoch_count,
        tol=None,  # its own test stops at the first plateau, far from the optimum
        average=max(n * epoch_count // 2, 1) if average else False,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(problem.X, problem.y)
    return harness.Solution(w=model.coef_[0], iterations=epoch_count)
