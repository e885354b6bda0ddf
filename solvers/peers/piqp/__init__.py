"""The adapter for PIQP."""

from __future__ import annotations

import harness


@harness.solver(
    "piqp",
    kernels={"linear", "poly", "rbf"},
    hard_margin=True,
    sparse=True,
    tolerances=[10.0**-k for k in range(1, 13)],
    peer=True,
    optional=True,
    requires=["piqp"],
    install="pip install piqp",
    note="A general QP solver, given the same dual as osqp-dual. The adapter fits the model's scale and intercept.",
)
def piqp(problem: harness.Problem, tol: float) -> harness.Solution:
    """PIQP's proximal interior point method on the dual QP.

    Schwan and others, "PIQP: a proximal interior-point quadratic programming solver", 2023. `tol` bounds its relative
    duality gap and residuals.
    """
    from ..._common.blas import limit_threads_for_problem
    from .driver import solve

    with limit_threads_for_problem(problem):
        return solve(problem, tol)
