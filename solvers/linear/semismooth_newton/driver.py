"""Chooses the linear algebra for the problem's shape and a starting point, then runs stages of increasing σ."""

import math
from collections.abc import Iterator

import numpy as np

import harness

from ..._common.arrays import Vector
from ..._common.blas import limit_threads_for_shape
from ..._common.infeasibility import OVERLAP_DISTANCE, has_both_classes, is_witness_provable, normalize_witness
from ..._common.objectives import compute_relative_gap
from ..._common.rescaling import confirm_overlap
from ..duality_gap import ObjectiveBounds, compute_primal
from ..packed_matrix import PackedMatrix, compute_dot
from ..preprocessing import PreprocessedProblem, preprocess_problem, sample_indices
from .lagrangian import AugmentedLagrangian
from .row_basis import ModelRestorer, reduce_by_cholesky, reduce_by_qr
from .systems import DirectSystem, IterativeSystem, NewtonSystem

_MAX_FACTOR_SIDE, _MAX_QR_ENTRIES = 4096, 1 << 25
_MAX_CG_PASSES = 30_000  # over the data, for conjugate gradients when the matrix is too large to factorise
_MAX_STAGES, _MAX_STALLED_STAGES = 100, 8
_MIN_RELATIVE_GAP = 1e-12  # more work is unlikely to improve a smaller gap
_STAGE_TOLERANCE = 0.07  # the `inner_tol` to which a stage is minimised
# With a direct system, the search for a hard margin continues until the class means are this close, relative to the
# data's standard deviation. That is far below OVERLAP_DISTANCE, because a huge column can make a real margin look thin.
_MIN_RESOLVABLE_DISTANCE = 1e-14


@np.errstate(all="ignore")  # an overflow leaves a gap that does not meet `tol`
@confirm_overlap
def solve(problem: harness.Problem, tol: float) -> harness.Solution:
    data = preprocess_problem(problem)
    with limit_threads_for_shape(data.matrix.n, data.matrix.p):
        return _solve_preprocessed(data, problem.C, tol)


def _solve_preprocessed(data: PreprocessedProblem, C: float, tol: float) -> harness.Solution:
    bounds = ObjectiveBounds(data.matrix, C, tol, data.reduced_matrix.center)
    step_count, witness, radius = 0, None, math.sqrt(data.variance)
    for system, restore_model in _generate_systems(data.matrix):
        lagrangian = _initialize_lagrangian(system, C, data.variance)
        if restore_model is None:
            _run_stages(lagrangian, bounds)
        else:
            _run_stages(lagrangian, basis_bounds := ObjectiveBounds(system.matrix, C, tol))
            bounds.update(restore_model(basis_bounds.z), basis_bounds.alpha)
        step_count += lagrangian.step_count
        if bounds.is_converged or bounds.gap <= _MIN_RELATIVE_GAP:
            break
        if math.isinf(bounds.upper) and _is_witness(data.matrix, lagrangian.alpha, data.variance):
            witness = lagrangian.alpha
    if witness is not None and math.isinf(bounds.upper) and is_witness_provable(data.problem, witness, radius):
        raise harness.NotSeparable(witness)
    return data.build_solution(bounds, step_count)


def _generate_systems(matrix: PackedMatrix) -> Iterator[tuple[NewtonSystem, ModelRestorer | None]]:
    """Yield the applicable Newton systems, cheapest first. Each is used only if those before it did not converge."""
    side, pass_cost = min(matrix.n, matrix.p), matrix.n * matrix.row_cost + matrix.p
    if side > _MAX_FACTOR_SIDE:
        yield IterativeSystem(matrix, _MAX_CG_PASSES * pass_cost), None
        return
    direct_cost = side**3 / 3  # about the cost of a whole solve by factorisation, in entries visited
    if direct_cost > 300 * pass_cost:
        yield IterativeSystem(matrix, direct_cost), None
    if matrix.p <= max(matrix.n, 64):
        yield DirectSystem(matrix), None
        return
    for reduce_matrix in [reduce_by_cholesky] + ([reduce_by_qr] if matrix.n * matrix.p <= _MAX_QR_ENTRIES else []):
        narrow_matrix, restore_model = reduce_matrix(matrix)
        yield DirectSystem(narrow_matrix), restore_model


def _initialize_lagrangian(system: NewtonSystem, C: float, variance: float) -> AugmentedLagrangian:
    """Start with every row free or, on tall data, from the solution on a sample, which avoids the costliest stages."""
    matrix = system.matrix
    sample_size = max(matrix.n // 8, 4 * matrix.p, 500)
    if 3 * sample_size > matrix.n or isinstance(system, IterativeSystem):
        return AugmentedLagrangian(system, C, variance, min(C / 1.3, 1e3 / variance), np.zeros(matrix.p + 1))
    sample, weight = sample_indices(matrix.n, sample_size), matrix.n / sample_size
    sample_system = DirectSystem(PackedMatrix(matrix.X[sample], matrix.y[sample]))
    sample_lagrangian = _initialize_lagrangian(sample_system, C * weight, variance / weight)
    stage_count = 1 if sample_lagrangian.z.any() else 2
    sample_lagrangian.minimize(0.1)
    for _ in range(stage_count):
        if sample_system.free_count <= 2 * matrix.p:  # a narrower band would overfit the sample
            break
        sample_lagrangian.start_stage(4, should_recenter=False)
        sample_lagrangian.minimize(0.1)
    return AugmentedLagrangian(system, C, variance, sample_lagrangian.sigma / weight, sample_lagrangian.z)


def _run_stages(lagrangian: AugmentedLagrangian, bounds: ObjectiveBounds) -> None:
    """Improve `bounds` until they meet their tolerance, or rounding errors prevent progress."""
    matrix, best_estimate, best_gap, stall_count = lagrangian.matrix, math.inf, math.inf, 0
    min_distance = _MIN_RESOLVABLE_DISTANCE if isinstance(lagrangian.system, DirectSystem) else OVERLAP_DISTANCE / 2
    min_distance *= math.sqrt(lagrangian.variance)
    for _ in range(_MAX_STAGES):
        previous_step_count = lagrangian.step_count
        lagrangian.minimize(_STAGE_TOLERANCE)
        stage_steps = lagrangian.step_count - previous_step_count
        squared_norm, alpha_sum = compute_dot(lagrangian.z[:-1], lagrangian.z), float(lagrangian.alpha.sum())
        # These bounds would hold if the gradient were 0. The true gap is larger by ½‖gradient‖².
        upper, _ = compute_primal(squared_norm, lagrangian.margins, lagrangian.alpha, lagrangian.C, 0.0)
        lower = 0.5 * squared_norm + alpha_sum - compute_dot(lagrangian.alpha, lagrangian.margins)
        gap_estimate = abs(compute_relative_gap(upper, lower))
        if gap_estimate <= max(0.8 * bounds.tol, _MIN_RELATIVE_GAP):
            lagrangian.minimize(gradient_tol=max(0.0, 0.85 * bounds.tol - gap_estimate) * lower)
            margins = matrix.compute_margins(lagrangian.z, matrix.all_indices)
            bounds.update(lagrangian.z, lagrangian.alpha, margins)
            if bounds.is_converged:
                return
            lagrangian.refresh_sums(margins)
            stall_count, best_gap = 0 if bounds.gap < 0.5 * best_gap else stall_count + 2, min(best_gap, bounds.gap)
        else:
            stall_count = 0 if gap_estimate < 0.9 * best_estimate or gap_estimate > 0.1 else stall_count + 1
            best_estimate = min(best_estimate, gap_estimate)
        may_overlap = math.isinf(upper) and 2 * math.sqrt(squared_norm) < min_distance * alpha_sum
        if may_overlap and _is_witness(matrix, lagrangian.alpha, lagrangian.variance):
            return
        if stall_count >= _MAX_STALLED_STAGES or lagrangian.system.is_exhausted:
            break
        lagrangian.start_stage(6 if stage_steps <= 2 else 3 if stage_steps <= 5 else 2)
    lagrangian.minimize(1e-18)
    bounds.update(lagrangian.z, lagrangian.alpha)


def _is_witness(matrix: PackedMatrix, alpha: Vector, variance: float) -> bool:
    """Return whether the class means, weighted by `alpha`, are within OVERLAP_DISTANCE standard deviations."""
    if not has_both_classes(alpha, matrix.y):
        return False
    difference = matrix.combine_rows(normalize_witness(alpha, matrix.y), matrix.all_indices)[:-1]
    return bool(compute_dot(difference, difference) <= OVERLAP_DISTANCE**2 * variance)
