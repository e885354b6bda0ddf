"""Passes the dual QP to PIQP, which takes the box constraints separately from the equalities."""

from dataclasses import replace

import numpy as np
import piqp

import harness

from ..._common.arrays import Vector
from ..._common.dual_qp import DualQP, build_dual_qp
from ..._common.feature_space import build_feature_space, compute_variance
from ..._common.incumbent import Incumbent
from ..._common.infeasibility import OverlapDetector, reject_rbf_overlap
from ..._common.size_limits import check_kkt_size

_MAX_GRAM_ROWS, _MAX_OPERATIONS = 8000, 5e10


def solve(problem: harness.Problem, tol: float) -> harness.Solution:
    check_kkt_size(problem, _MAX_OPERATIONS)
    space = build_feature_space(problem, _MAX_GRAM_ROWS)
    reject_rbf_overlap(problem, space)
    y, C, variance = problem.y, problem.C, compute_variance(space)
    alpha_scale = 1 / variance if problem.hard_margin else min(C, 1.0)
    qp = build_dual_qp(space, y, C, alpha_scale, kernel_tol=0.01 * tol * min(1 / C, variance))
    x, is_solved, iterations = _run_piqp(qp, len(y), tol)
    alpha, incumbent = alpha_scale * x, Incumbent(problem, space)
    incumbent.update_model(space.combine_rows(alpha * y))
    incumbent.update_alpha(alpha)
    if problem.hard_margin and incumbent.model is None:
        detector = OverlapDetector(problem, space)
        detector.update_witness(alpha)
        detector.reject_overlap()
        return harness.Solution(alpha=alpha, converged=False, iterations=iterations)  # a smaller `tol` may succeed
    # The objective comes from this adapter's arithmetic, so it is not reported as PIQP's.
    return replace(incumbent.build_solution(iterations), converged=is_solved, objective=None)


def _run_piqp(qp: DualQP, n: int, tol: float) -> tuple[Vector, bool, int]:
    """Return the first n variables, whether PIQP reports them as optimal, and its iteration count."""
    no_bounds = np.full(len(qp.q) - n, np.inf)
    P, A = qp.P, qp.A[n:]
    is_dense = not len(no_bounds) and P.nnz > 0.05 * n * n
    solver = piqp.DenseSolver() if is_dense else piqp.SparseSolver()
    if is_dense:
        P, A = P.toarray(order="F"), A.toarray(order="F")  # PIQP reads only the upper triangle of P
    settings = solver.settings
    settings.eps_rel = settings.eps_duality_gap_rel = tol
    settings.eps_abs = settings.eps_duality_gap_abs = 1e-3 * tol
    solver.setup(P, qp.q, A, qp.lower[n:], x_l=np.r_[qp.lower[:n], -no_bounds], x_u=np.r_[qp.upper[:n], no_bounds])
    status = solver.solve()
    return np.array(solver.result.x[:n]), status == piqp.PIQP_SOLVED, solver.result.info.iter
