"""Minimise ½‖w‖² + C Σ ξ_i subject to y_i (F_i·w + b) + ξ_i ≥ 1 and ξ ≥ 0, where F Fᵀ is the kernel matrix."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

import harness

from .._common.arrays import Matrix, Vector
from .._common.feature_space import CenteredMatrix, build_feature_space, compute_variance
from .._common.incumbent import Incumbent
from .._common.infeasibility import OVERLAP_DISTANCE, OverlapDetector, reject_rbf_overlap
from .._common.kernel_factor import factorize_kernel
from .._common.objectives import compute_relative_gap, estimate_alpha_scale
from .._common.rescaling import confirm_overlap
from .._common.size_limits import check_kkt_size
from .._common.validation import MAX_ZERO_MODEL_GAP

_MAX_GRAM_ROWS, _MAX_OPERATIONS, _MAX_ITERATIONS = 4000, 5e10, 100
# Up to this size of the factor's dense block, QDLDL is faster than the supernodal solver that Clarabel may choose.
_MAX_QDLDL_BLOCK_SIZE = 120
# Clarabel's tolerances apply to its scaled residuals. In a successful run the true gap may be this many times larger.
_MAX_GAP_RATIO = 100
# Clarabel gets this fraction of `tol`, which costs about one iteration and nearly always brings the gap within `tol`.
_TOLERANCE_FRACTION = 0.1
# A smaller relative error is due to rounding, and another attempt would not reduce it.
_MIN_RETRY_ERROR = 1e-7


@dataclass(frozen=True)
class Attempt:
    """One formulation of the problem for Clarabel. The objective is divided by `alpha_scale`, the expected α."""

    C: float
    alpha_scale: float
    should_refine: bool  # use iterative refinement and full equilibration


@dataclass(frozen=True)
class ClarabelResult:
    w: Vector
    alpha: Vector  # Clarabel's infeasibility certificate, if it finds the constraints infeasible
    dual: float  # Clarabel's dual objective, or 0 unless its status is "Solved"
    iterations: int


@np.errstate(all="ignore")  # an overflow leaves a gap that does not meet `tol`
@confirm_overlap
def solve(problem: harness.Problem, tol: float, threads: int) -> harness.Solution:
    check_kkt_size(problem, _MAX_OPERATIONS)
    space = build_feature_space(problem, _MAX_GRAM_ROWS)
    reject_rbf_overlap(problem, space)
    y, C, variance, inner_tol = problem.y, problem.C, compute_variance(space), _TOLERANCE_FRACTION * tol
    incumbent = Incumbent(problem, space)
    detector = OverlapDetector(problem, space) if problem.hard_margin else None
    if isinstance(space, CenteredMatrix):
        F, factor = space.X, None
    else:  # a residual of τ on K's diagonal changes the objective by a relative τ C or so
        factor = factorize_kernel(space.K, 0.1 * inner_tol * min(1 / C, variance))
        F = factor.F
    iterations, is_solved, attempt_tol = 0, False, inner_tol
    for attempt in _generate_attempts(C, variance):
        for clarabel_tol in (attempt_tol, attempt_tol / _MAX_GAP_RATIO):  # retry if the true gap narrowly misses `tol`
            result = _run_clarabel(F, y, attempt, clarabel_tol, threads)
            iterations += result.iterations
            incumbent.update_model(result.w if factor is None else factor.compute_coefficients(result.w))
            if factor is not None and np.isfinite(result.alpha).all():  # better where the pivots are nearly dependent
                incumbent.update_model(result.alpha * y)
            incumbent.update_alpha(result.alpha)
            if not (result.dual and _MIN_RETRY_ERROR <= tol < incumbent.gap <= _MAX_GAP_RATIO * inner_tol):
                break
        # On unscaled data an inexact α gives a weak bound, so agreement with Clarabel's dual objective counts too.
        error = min(incumbent.gap, abs(compute_relative_gap(incumbent.primal, result.dual)))
        is_solved = error <= _MAX_GAP_RATIO * inner_tol
        if incumbent.model is not None and not incumbent.model.any() and incumbent.gap > max(tol, MAX_ZERO_MODEL_GAP):
            attempt_tol = min(inner_tol, 0.1 * MAX_ZERO_MODEL_GAP)  # returning w = 0 needs a tighter lower bound
        elif is_solved or error <= _MIN_RETRY_ERROR:
            break
        if detector is not None and incumbent.model is None:
            detector.update_witness(result.alpha)
            detector.reject_overlap(1e-2 * OVERLAP_DISTANCE)
    if detector is not None and incumbent.model is None:
        detector.reject_overlap()
    solution = incumbent.build_final_solution(tol, iterations)
    if is_solved and incumbent.gap > tol and not solution.converged:
        return replace(solution, converged=None)  # Clarabel met its own tolerance, so a smaller `tol` can still help
    return solution


def _generate_attempts(C: float, variance: float) -> Iterator[Attempt]:
    if C == math.inf:
        yield Attempt(C, 1 / variance, should_refine=False)
        yield Attempt(C, 1e6 / variance, should_refine=True)
        yield Attempt(1e14 / variance, 1e7 / variance, should_refine=True)  # its α is a witness if the classes overlap
        return
    yield Attempt(C, estimate_alpha_scale(C, variance), should_refine=False)
    if C * variance > 1e4:
        yield Attempt(math.inf, 1 / variance, should_refine=True)  # the same problem, if no α reaches C
    yield Attempt(C, estimate_alpha_scale(C, variance), should_refine=True)


def _run_clarabel(F: Matrix, y: Vector, attempt: Attempt, tol: float, threads: int) -> ClarabelResult:
    (n, p), G, alpha_scale = F.shape, sp.coo_array(F), attempt.alpha_scale
    slack_count = n if attempt.C < math.inf else 0
    # Scale w so that each column has a mean square of at most 1, and each w_j² has a weight of at most 1.
    w_scales = 1 / np.sqrt(np.bincount(G.col, G.data**2, p) / n + 1 / alpha_scale)
    slack_indices = np.arange(slack_count)
    values = np.concatenate([G.data * y[G.row] * w_scales[G.col], y, np.ones(2 * slack_count)])
    rows = np.concatenate([G.row, np.arange(n), slack_indices, n + slack_indices])
    columns = np.concatenate([G.col, np.full(n, p), p + 1 + slack_indices, p + 1 + slack_indices])
    A = sp.csc_array((values, (rows, columns)), shape=(n + slack_count, p + 1 + slack_count))
    # One variable z = (w, b, ξ) and one constraint: cvxpy's compilation time grows with the number of expressions.
    z = cp.Variable(A.shape[1])
    P = sp.csc_array((w_scales**2 / (2 * alpha_scale), (np.arange(p), np.arange(p))), shape=(z.size, z.size))
    cost = np.concatenate([np.zeros(p + 1), np.full(slack_count, attempt.C / alpha_scale)])
    lower = np.concatenate([np.ones(n), np.zeros(slack_count)])
    program = cp.Problem(cp.Minimize(cp.quad_form(z, P, assume_PSD=True) + cost @ z), [A @ z >= lower])
    settings = {
        "tol_gap_rel": tol,
        "tol_gap_abs": tol * 1e-3,
        "tol_feas": tol,
        "tol_infeas_abs": 1e-12,
        "tol_infeas_rel": 0.0 if slack_count else 1e-12,
        "max_iter": _MAX_ITERATIONS,
        "max_threads": threads,
        "iterative_refinement_enable": attempt.should_refine,
        "equilibrate_max_iter": 10 if attempt.should_refine else 2,
        "direct_solve_method": "qdldl" if min(n, p) <= _MAX_QDLDL_BLOCK_SIZE else "auto",
    }
    # Problem.solve would discard the last iterate of a run that stalls, which is often a good solution.
    data, chain, _ = program.get_problem_data(cp.CLARABEL, solver_opts=settings)
    result = chain.solve_via_data(program, data, solver_opts=settings)
    dual = alpha_scale * result.obj_val_dual if str(result.status) == "Solved" else 0.0
    w, alpha = w_scales * np.array(result.x[:p]), alpha_scale * np.array(result.z[:n])
    return ClarabelResult(w, alpha, dual, result.iterations)
