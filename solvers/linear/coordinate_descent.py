"""`dual-cd`: dual coordinate descent with shrinking, and an augmented Lagrangian on Σ α_i y_i = 0.

After Hsieh, Chang, Lin, Keerthi and Sundararajan, "A dual coordinate descent method for large-scale linear SVM" (2008).
The rows are implicitly centred on their mean μ: with v = Σ α_i y_i x_i and s = Σ α_i y_i, the model is
f(x) = (x − μ)·(v − s μ) + b + ρ s. After centring, w need not compensate for the intercept, so ρ can be small. The
multiplier b moves by ρ s/2 after each sweep, and is the intercept once s = 0.
"""

import math

import numpy as np
from numba import types

import harness

from .._common.arrays import Indices, PackedRows, Vector
from .._common.jit import CONST_VECTOR, FLOAT, INDICES, INT, PACKED_ROWS, VECTOR, jit
from .._common.prefetch import prefetch
from .duality_gap import ObjectiveBounds, compute_primal
from .packed_matrix import PackedMatrix, add_row, clip_to_box, compute_dot, compute_row_dot, prefetch_row
from .preprocessing import preprocess_problem, sample_indices

_MAX_STALLED_PASSES = 1000  # passes over the data within which the gap must halve
_MIN_STALLED_ENTRIES = 1e8  # its minimum in entries visited, which gives small problems some tenths of a second
_RELAXATION_FACTOR = 1.35  # successive over-relaxation; any factor below 2 still increases D
_MIN_RELATIVE_GAP = 1e-13  # a smaller gap is rounding error
_SHRINK_FRACTION = 0.2  # a row at a bound is deactivated if its gradient exceeds this fraction of the worst violation


@np.errstate(all="ignore")  # an overflow leaves a gap that does not meet `tol`
def solve(problem: harness.Problem, tol: float) -> harness.Solution:
    data = preprocess_problem(problem)
    matrix, C = data.matrix, problem.C
    bounds, descent = ObjectiveBounds(matrix, C, tol, data.reduced_matrix.center), CoordinateDescent(matrix, C)
    stall_limit = max(_MAX_STALLED_PASSES * matrix.n, int(_MIN_STALLED_ENTRIES / matrix.row_cost))  # in row visits
    active_rows, target_gap, shrink_fraction = matrix.all_indices.copy(), math.inf, _SHRINK_FRACTION
    previous_gap, checkpoint_gap, max_total_visits = math.inf, math.inf, stall_limit
    while True:
        max_visits = min(stall_limit // 8, max(matrix.n, descent.visit_count // 2))
        descent.run_sweeps(active_rows, target_gap, shrink_fraction, max_visits)
        z = descent.compute_model()
        margins, squared_norm = matrix.compute_margins(z, matrix.all_indices), compute_dot(z[:-1], z)
        upper, _ = compute_primal(squared_norm, margins, descent.alpha, C, 0.0)
        lower = descent.estimate_dual(squared_norm)
        gap = abs(upper - lower)
        is_stalled = descent.visit_count >= max_total_visits or not math.isfinite(gap)
        if gap <= max(0.8 * tol, _MIN_RELATIVE_GAP) * lower or is_stalled:
            bounds.update(z, descent.alpha, margins)
            if bounds.is_converged or is_stalled or bounds.gap <= _MIN_RELATIVE_GAP:
                return data.build_solution(bounds, descent.sweep_count)
            gap = bounds.upper - bounds.lower
        if gap < 0.5 * checkpoint_gap:
            checkpoint_gap, max_total_visits = gap, descent.visit_count + stall_limit
        if gap >= previous_gap:  # the inactive rows may be cancelling the progress on the active ones
            shrink_fraction = min(3 * shrink_fraction, 1e6)
        target_gap, previous_gap = max(0.05 * gap, min(0.4 * tol * lower, 0.5 * gap)), gap
        active_rows = descent.select_active_rows(margins, shrink_fraction)


class CoordinateDescent:
    """The multipliers α, and the running sums that are updated with them."""

    def __init__(self, matrix: PackedMatrix, C: float) -> None:
        self.matrix, self.C, n = matrix, C, matrix.n
        sample = sample_indices(n, max(1024, n // 8))  # any μ is exact; one near the mean converges fast
        self.mean = matrix.combine_rows(matrix.y[sample] / len(sample), sample)[:-1]
        self.mean_dots, self.squared_distances = np.empty(n), np.empty(n)
        _compute_centering_terms(matrix.arrays, self.mean, self.mean_dots, self.squared_distances)
        # Small compared with a row's curvature, yet enough to move b by about 1 when every α is at a bound.
        self.rho = float(self.squared_distances.mean()) * max(0.02, 2 / n) + 1 / (C * n)
        self.offset = compute_dot(self.mean, self.mean) + self.rho
        self.alpha, self.v = np.zeros(n), np.zeros(matrix.p)
        self.scalars = np.array([0.0, 0.0, matrix.y.mean()])  # s, v·μ and b
        self.visit_count = self.sweep_count = 0

    def run_sweeps(self, active_rows: Indices, target_gap: float, shrink_fraction: float, max_visits: int) -> None:
        """Sweep `active_rows` until their part of the gap is below `target_gap`, or for about `max_visits` rows."""
        matrix = self.matrix
        sweep_count, visit_count = _run_sweeps(
            matrix.arrays, matrix.y, self.mean_dots, self.squared_distances, self.C, self.rho, self.offset,
            target_gap, shrink_fraction, max_visits, self.sweep_count, active_rows, self.alpha, self.v, self.scalars,
        )  # fmt: skip
        self.sweep_count += sweep_count
        self.visit_count += visit_count + matrix.n + int((50_000 + matrix.p) / matrix.row_cost)  # with the gap check

    def compute_model(self) -> Vector:
        s, _, b = self.scalars
        z = np.empty(self.matrix.p + 1)
        np.multiply(self.mean, -s, out=z[:-1])
        z[:-1] += self.v
        z[-1] = b - compute_dot(self.mean, z)
        return z

    def estimate_dual(self, squared_norm: float) -> float:
        """Estimate D after α is made feasible, given ‖w‖² = `squared_norm`."""
        s, _, b = self.scalars
        return float(self.alpha.sum() - 0.5 * squared_norm - b * s)

    def select_active_rows(self, margins: Vector, shrink_fraction: float) -> Indices:
        """Return the free rows, and the rows at a bound that violate the KKT conditions or nearly do."""
        slack = np.where(self.alpha == 0, margins - 1, np.where(self.alpha == self.C, 1 - margins, -abs(margins - 1)))
        max_violation, s = -slack.min(), self.scalars[0]
        if max_violation <= 0 and s:
            # No α can change until b does, so move b directly to the first row that would bring s towards 0.
            can_reduce_s = (self.matrix.y * s > 0) == (self.alpha > 0)
            self.scalars[2] += math.copysign(slack[can_reduce_s].min(initial=1.0), s)
            return self.matrix.all_indices.copy()
        return np.flatnonzero(slack <= 1.5 * shrink_fraction * max_violation)


@jit(types.void(PACKED_ROWS, CONST_VECTOR, VECTOR, VECTOR))
def _compute_centering_terms(arrays: PackedRows, mean: Vector, mean_dots: Vector, squared_distances: Vector) -> None:
    """Store x_i·μ in `mean_dots`, and ‖x_i − μ‖² in `squared_distances`."""
    values, _, starts = arrays
    mean_squared_norm = compute_dot(mean, mean)
    for i in range(len(mean_dots)):
        squared_norm = 0.0
        for k in range(starts[i], starts[i + 1]):
            squared_norm += values[k] * values[k]
        mean_dots[i] = compute_row_dot(arrays, i, mean)
        squared_distances[i] = max(0.0, squared_norm - 2 * mean_dots[i] + mean_squared_norm)


@jit(INT(INDICES, INT, INT))
def _shuffle_prefix(indices: Indices, count: int, rng_state: int) -> int:
    """Permute the first `count` indices with a 48-bit congruential generator, and return its new state."""
    for k in range(1, count):
        rng_state = (rng_state * 0x5DEECE66D + 11) & 0xFFFFFFFFFFFF
        j = ((rng_state >> 17) * (k + 1)) >> 31
        indices[k], indices[j] = indices[j], indices[k]
    return rng_state


@jit(types.UniTuple(INT, 2)(PACKED_ROWS, *[CONST_VECTOR] * 3, *[FLOAT] * 5, INT, INT, INDICES, *[VECTOR] * 3))
def _run_sweeps(
    arrays: PackedRows, y: Vector, mean_dots: Vector, squared_distances: Vector, C: float, rho: float, offset: float,
    target_gap: float, shrink_fraction: float, max_visits: int, rng_state: int, active_rows: Indices,
    alpha: Vector, v: Vector, scalars: Vector,
) -> tuple[int, int]:  # fmt: skip
    """Minimise over each active α_i in turn, with shrinking. Return the numbers of sweeps and of row visits."""
    s, v_dot_mean, b = scalars[0], scalars[1], scalars[2]
    active_count, sweep_count, visit_count, shrink_threshold = len(active_rows), 0, 0, math.inf
    while active_count and visit_count < max_visits:
        rng_state = _shuffle_prefix(active_rows, active_count, rng_state)
        kept_count, gap, max_violation = 0, 0.0, 0.0
        for k in range(active_count):
            if k + 8 < active_count:  # the order is random, so each row would otherwise be a cache miss
                future_row = active_rows[k + 8]
                prefetch(arrays[2], future_row)
                prefetch(y, future_row)
                prefetch(mean_dots, future_row)
                prefetch(alpha, future_row)
                prefetch_row(arrays, active_rows[k + 3])
            i = active_rows[k]
            gradient = y[i] * (compute_row_dot(arrays, i, v) - v_dot_mean + s * (offset - mean_dots[i]) + b) - 1
            old_alpha = alpha[i]
            if (old_alpha == 0 and gradient > shrink_threshold) or (old_alpha == C and gradient < -shrink_threshold):
                continue
            active_rows[kept_count] = i
            kept_count += 1
            new_alpha = clip_to_box(old_alpha - _RELAXATION_FACTOR * gradient / (squared_distances[i] + rho), C)
            if new_alpha != old_alpha:
                gap += gradient * (old_alpha if gradient > 0 else old_alpha - C)
                max_violation = max(max_violation, abs(gradient))
                coef = (new_alpha - old_alpha) * y[i]
                add_row(arrays, i, coef, v)
                alpha[i], s, v_dot_mean = new_alpha, s + coef, v_dot_mean + coef * mean_dots[i]
        b += 0.5 * rho * s  # a full step would oscillate in combination with over-relaxation
        sweep_count, visit_count = sweep_count + 1, visit_count + active_count
        active_count, shrink_threshold = kept_count, shrink_fraction * max_violation
        if max_violation == 0 or gap + rho * abs(s) * C * math.sqrt(active_count) <= target_gap:
            break
    scalars[0], scalars[1], scalars[2] = s, v_dot_mean, b
    return sweep_count, visit_count
