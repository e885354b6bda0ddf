"""Runs OSQP (Stellato and others, 2020) in batches of iterations, and stops on the duality gap."""

import math
import signal
import threading
from typing import Any

import numpy as np
import osqp

import harness

from .._common.dual_qp import build_dual_qp
from .._common.feature_space import build_feature_space, compute_variance
from .._common.incumbent import Incumbent
from .._common.infeasibility import OVERLAP_DISTANCE, OverlapDetector, reject_rbf_overlap
from .._common.objectives import estimate_alpha_scale
from .._common.rescaling import confirm_overlap
from .._common.size_limits import check_kkt_size
from .polishing import polish_solution, set_to_bounds

_MAX_GRAM_ROWS, _MAX_OPERATIONS = 4000, 3e10
# The iteration budget is about this many multiplications, clipped to this range of iterations.
_BUDGET_OPERATIONS, _MIN_ITERATIONS, _MAX_ITERATIONS = 4e8, 2000, 50_000
# A run may take this many times its budget, as long as each doubling of its iterations halves the gap.
_MAX_BUDGET_FACTOR = 4
# OSQP's default ρ and its limits. Passing another ρ to setup would factorise twice, so α is scaled to suit this one.
_DEFAULT_RHO, _MIN_RHO, _MAX_RHO = 0.1, 1e-6, 1e6
# OSQP saves the previous SIGINT handler in one global, so overlapping calls would never restore Python's.
_SIGNAL_HANDLER_LOCK = threading.Lock()
_SETTINGS = {
    "verbose": False,
    "scaling": 0,
    "sigma": 1e-9,
    "adaptive_rho": 0,
    # OSQP runs its termination tests at the end of a batch even when they are off, so their tolerances are unreachable.
    "check_termination": 0,
    "eps_abs": 1e-300,
    "eps_rel": 0.0,
    "eps_prim_inf": 1e-300,
    "eps_dual_inf": 1e-300,
}


@np.errstate(all="ignore")  # an overflow leaves a gap that does not meet `tol`
@confirm_overlap
def solve(problem: harness.Problem, tol: float, should_polish: bool) -> harness.Solution:
    check_kkt_size(problem, _MAX_OPERATIONS)
    space = build_feature_space(problem, _MAX_GRAM_ROWS)
    reject_rbf_overlap(problem, space)
    incumbent, C, variance = Incumbent(problem, space), problem.C, compute_variance(space)
    detector = OverlapDetector(problem, space) if problem.hard_margin else None
    alpha_scale = _DEFAULT_RHO * (10 / variance if problem.hard_margin else estimate_alpha_scale(C, variance))
    iterations = _run_admm(incumbent, detector, C, alpha_scale, 0.01 * tol * min(1 / C, variance), tol, should_polish)
    if incumbent.gap > max(tol, 1e-3) and 1e6 < C * variance < math.inf:
        # The hard margin is the same problem if no α reaches C, and its scale does not depend on C.
        retry_detector = OverlapDetector(problem, space)
        iterations += _run_admm(incumbent, retry_detector, math.inf, 1 / variance, 0.0, tol, should_polish)
    if detector is not None and incumbent.model is None:
        detector.reject_overlap()
    return incumbent.build_final_solution(tol, iterations)


def _run_admm(
    incumbent: Incumbent, detector: OverlapDetector | None, C: float, alpha_scale: float, kernel_tol: float,
    tol: float, should_polish: bool,
) -> int:  # fmt: skip
    """Iterate until the gap meets `tol`, the classes overlap, or the budget is spent. Return the iteration count."""
    space, y, n = incumbent.space, incumbent.y, len(incumbent.y)
    qp = build_dual_qp(space, y, C, alpha_scale, kernel_tol)
    budget = min(max(_BUDGET_OPERATIONS / qp.iteration_cost, _MIN_ITERATIONS), _MAX_ITERATIONS)
    batch_size = min_batch_size = min(max(300_000 // qp.iteration_cost, 10), 40)  # amortises computing the gap
    solver = osqp.OSQP(algebra="builtin")
    try:
        solver.setup(qp.P, qp.q, qp.A, qp.lower, qp.upper, max_iter=batch_size, **_SETTINGS)
    except osqp.OSQPException:  # rounding has made the matrix indefinite, or its entries exceed OSQP's infinity
        return 0
    rho, iterations, checkpoint_iterations, checkpoint_gap = _DEFAULT_RHO, 0, 0, math.inf
    while iterations < max(budget, min(2 * checkpoint_iterations, _MAX_BUDGET_FACTOR * budget)):
        result = _run_batch(solver)
        iterations += batch_size
        x, box_duals = result.x[:n], result.y[:n]
        alpha = alpha_scale * x
        active_bounds = np.where(np.abs(box_duals) > 1e-9 * rho * np.abs(x).max(), np.sign(box_duals), 0.0)
        incumbent.update_model(space.combine_rows(alpha * y))  # slightly outside the box, but the more accurate model
        incumbent.update_alpha(set_to_bounds(alpha, active_bounds, C))
        if should_polish:  # LAPACK is some 20 times as fast as OSQP, so this costs no more than the batch did
            polish_solution(incumbent, alpha, active_bounds, C, tol, (20 * batch_size * qp.iteration_cost) ** (1 / 3))
        if incumbent.gap <= tol:
            break
        if incumbent.gap < checkpoint_gap / 2:
            checkpoint_iterations, checkpoint_gap = iterations, incumbent.gap
        if detector is not None:
            detector.update_witness(x)
            if detector.distance <= 1e-2 * OVERLAP_DISTANCE:
                break
        batch_size = max(min_batch_size, iterations // 3)
        solver.update_settings(max_iter=batch_size)
        # ADMM is fastest when ρ balances the box's multipliers and the variables. A new ρ costs a factorisation.
        new_rho = 0.7 * float(np.linalg.norm(box_duals)) / (float(np.linalg.norm(x.clip(0, C / alpha_scale))) or 1.0)
        new_rho = min(max(new_rho, rho / 100, _MIN_RHO), rho * 100, _MAX_RHO)
        if not 1 / 3 < new_rho / rho < 3:
            rho = new_rho
            try:
                solver.update_settings(rho=rho)
            except osqp.OSQPException:  # the new factorisation failed
                break
    return iterations


def _run_batch(solver: osqp.OSQP) -> Any:
    """Run `max_iter` iterations. OSQP replaces the SIGINT handler meanwhile, so raise a Ctrl-C again afterwards."""
    with _SIGNAL_HANDLER_LOCK:
        result = solver.solve(raise_error=False)
    if result.info.status_val == osqp.SolverStatus.OSQP_SIGINT:
        signal.raise_signal(signal.SIGINT)
    return result
