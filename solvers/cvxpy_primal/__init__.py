"""The primal with slacks, through cvxpy and Clarabel."""

from __future__ import annotations

import harness


@harness.solver(
    "cvxpy-primal",
    kernels=("linear", "poly", "rbf"),
    hard_margin=True,
    sparse=True,
    tolerances=[10.0**-k for k in range(10)],
    reference=True,
    priority=0,
    requires=("cvxpy", "clarabel"),
)
def cvxpy_primal(problem: harness.Problem, tol: float, *, threads: int = 1) -> harness.Solution:
    """The primal QP in cvxpy, by Clarabel's interior point method; other kernels through a factor of K."""
    from .._common.blas import limit_threads_for_problem
    from .driver import solve

    with limit_threads_for_problem(problem):
        return solve(problem, tol, threads)
