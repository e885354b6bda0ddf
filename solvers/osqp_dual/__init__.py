"""The dual QP in OSQP."""

from __future__ import annotations

import harness


@harness.solver(
    "osqp-dual",
    kernels=("linear", "poly", "rbf"),
    hard_margin=True,
    sparse=True,
    tolerances=[10.0 ** (-k / 2) for k in range(2, 19)],
    requires=("osqp",),
)
def osqp_dual(problem: harness.Problem, tol: float, *, polish: bool = True) -> harness.Solution:
    """The dual QP by OSQP's ADMM, with w lifted in for the linear kernel; tol bounds the relative duality gap."""
    from .._common.blas import limit_threads_for_problem
    from .driver import solve

    with limit_threads_for_problem(problem):
        return solve(problem, tol, polish)
