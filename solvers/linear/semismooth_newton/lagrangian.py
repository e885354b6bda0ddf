"""The augmented Lagrangian method, with semismooth Newton steps on a working set.

After Yan and Li, "An efficient augmented Lagrangian method for support vector machine" (arXiv 1912.06800). For
multipliers `center` and a penalty σ, let u = center + σ (1 − margins) and α = clip(u, 0, C). The augmented Lagrangian
is convex and piecewise quadratic in z = (w, b), with gradient (w, 0) − Σ α_i y_i (x_i, 1). Only the free rows, those
with 0 < u < C, enter its Hessian, and their margins lie in a band of width C/σ.
"""

import math

import numpy as np

from ..._common.arrays import Indices, Vector
from ..packed_matrix import compute_dot
from .steps import find_rows_near_band, search_line, update_multipliers
from .systems import NewtonSystem

_MAX_WORKING_SETS = 60  # in one minimisation
_MAX_STEPS_PER_WORKING_SET = 200
_MAX_TOTAL_STEPS = 600  # in one minimisation; approached only when the steps follow rounding noise
_STEP_OVERHEAD = 20_000  # the interpreter's cost for one step, in entries visited


class AugmentedLagrangian:
    """The function and a point z. `margins`, `u`, `alpha` and `row_sum` = Σ α_i y_i (x_i, 1) are updated incrementally.

    If u were recomputed from the margins instead, σ would amplify their rounding errors in α.
    """

    def __init__(self, system: NewtonSystem, C: float, variance: float, sigma: float, z: Vector) -> None:
        self.system, self.C, self.variance, self.sigma, self.z = system, C, variance, sigma, z
        self.matrix, n, all_indices = system.matrix, system.matrix.n, system.matrix.all_indices
        self.margins = self.matrix.compute_margins(z, all_indices) if z.any() else np.zeros(n)
        self.u = sigma * (1 - self.margins)
        self.alpha, self.center, self.row_sum = np.zeros(n), np.zeros(n), np.zeros(len(z))
        self.step_count, self._should_predict = 0, False
        self._drift: Vector | None = None  # an estimate of the remaining change in each margin
        self._previous_free_rows = all_indices[:0]  # when σ was last increased
        self._squared_distance = 0.0  # ‖α − center‖² on the rows of the last `_update_alpha`
        self._update_alpha(all_indices, self.u)

    def start_stage(self, sigma_factor: float, *, should_recenter: bool = True) -> None:
        """Multiply σ by `sigma_factor` and, with `should_recenter`, set `center` to α."""
        self._previous_free_rows = np.flatnonzero((self.alpha > 0) & (self.alpha < self.C))
        self._should_predict = True
        if should_recenter:
            self.center = self.alpha.copy()
        if self._drift is not None:
            self._drift *= 0.5
        self.sigma *= sigma_factor
        self.u = self.center + self.sigma * (1 - self.margins)
        self._update_alpha(self.matrix.all_indices, self.u)

    def refresh_sums(self, margins: Vector) -> None:
        """Discard the rounding errors that the running sums have accumulated."""
        self.margins, self.row_sum = margins, self.matrix.combine_rows(self.alpha, self.matrix.all_indices)

    def minimize(self, inner_tol: float = 0.0, gradient_tol: float = 0.0) -> None:
        """Iterate until α is within about √inner_tol · ‖α − center‖ of its limit, or ‖gradient‖² ≤ `gradient_tol`."""
        matrix, start_margins, max_steps = self.matrix, self.margins.copy(), self.step_count + _MAX_TOTAL_STEPS
        # A smaller working set would save little compared with the other costs of a step.
        min_size = (_STEP_OVERHEAD + 0.3 * self.system.solve_cost) / matrix.row_cost
        for _ in range(_MAX_WORKING_SETS):
            can_shrink = 2 * min_size <= matrix.n
            indices, radius = self._select_working_set(min_size) if can_shrink else (matrix.all_indices, math.inf)
            start_z, gradient, u = self.z, self._compute_gradient(), self.u[indices]
            is_probe = can_shrink and inner_tol > 0 and len(indices) == matrix.n  # one good step shows the rows to omit
            z_change, margin_change, is_done = self._run_steps(indices, u, radius, inner_tol, gradient_tol, is_probe)
            if len(indices) == matrix.n:
                self.u = u
            elif z_change.any():
                # The omitted rows were assumed to stay at their bounds. If they do not, shorten the step.
                margin_change = matrix.compute_margins(z_change, matrix.all_indices)
                new_u = self.u - self.sigma * margin_change
                new_u[indices] = u
                if self._update_alpha(matrix.all_indices, new_u) > inner_tol * self._squared_distance:
                    is_done, min_size = False, 2 * max(min_size, len(indices))
                    derivative, curvature = compute_dot(gradient, z_change), compute_dot(z_change[:-1], z_change)
                    if (t := search_line(self.u, margin_change, self.sigma, self.C, derivative, curvature, 1)) < 1:
                        self.z, new_u = start_z + t * z_change, self.u - t * self.sigma * margin_change
                        self.margins -= (1 - t) * margin_change
                        self._update_alpha(matrix.all_indices, new_u)
                self.u = new_u
            else:
                return
            self.margins += margin_change
            if inner_tol:
                self._drift = self.margins - start_margins if is_done else margin_change
            if is_done or self.system.is_exhausted or self.step_count >= max_steps:
                return

    def _select_working_set(self, min_size: float) -> tuple[Indices, float]:
        """Return at least `min_size` rows that may soon be free, and the margin change up to which they suffice."""
        matrix, sigma = self.matrix, self.sigma
        if self._drift is None:
            return matrix.all_indices, math.inf
        drift = self._drift[self._previous_free_rows] if len(self._previous_free_rows) > 8 else self._drift
        sample = self.u[:: 1 + matrix.n // 1024]
        rank = int(len(sample) * min_size / matrix.n)
        min_radius = np.partition(np.maximum(-sample, sample - self.C), rank)[rank] / sigma
        radius = max(math.sqrt(compute_dot(drift, drift) / len(drift)), min_radius)
        indices = np.empty(matrix.n, np.int64)
        count = find_rows_near_band(self.u, self._drift, self.C, sigma, radius, self.system.is_free, indices)
        return (matrix.all_indices, math.inf) if 3 * count > 2 * matrix.n else (indices[:count], radius)

    def _run_steps(
        self, indices: Indices, u: Vector, radius: float, inner_tol: float, gradient_tol: float, is_probe: bool
    ) -> tuple[Vector, Vector, bool]:
        """Take Newton steps on the rows `indices`, and update their `u` in place.

        Return the change in z, the change in those rows' margins, and whether the minimum over them was reached.
        """
        matrix, system, sigma, C, variance = self.matrix, self.system, self.sigma, self.C, self.variance
        z_change, margin_change = np.zeros(matrix.p + 1), np.zeros(len(indices))
        unchanged_count, min_change = 0, 1e-28 * compute_dot(self.alpha, self.alpha)
        for _ in range(_MAX_STEPS_PER_WORKING_SET):
            gradient = self._compute_gradient()
            if gradient_tol and compute_dot(gradient[:-1], gradient) + variance * gradient[-1] ** 2 <= gradient_tol:
                return z_change, margin_change, True
            is_predictor, self._should_predict = self._should_predict, False
            if is_predictor:  # increasing σ moves rows out of the band that the step will bring back, so keep them free
                rows = self._previous_free_rows
                step = system.solve(sigma, matrix.combine_rows(self.u[rows] - self.alpha[rows], rows) - gradient)
            else:
                unchanged_count = 0 if system.update_free_rows(indices, u, C) else unchanged_count + 1
                if unchanged_count > 3:  # one step solves a quadratic, and the others have refined it
                    return z_change, margin_change, True
                step = system.solve(sigma, -gradient)
            if not (derivative := compute_dot(gradient, step)) < 0:
                if is_predictor:
                    continue
                return z_change, margin_change, True
            margin_step, max_t = matrix.compute_margins(step, indices), 1e6 if math.isinf(radius) else 4.0
            t = search_line(u, margin_step, sigma, C, derivative, compute_dot(step[:-1], step), max_t)
            step *= t
            margin_step *= t
            self.z, self.step_count = self.z + step, self.step_count + 1
            z_change += step
            margin_change += margin_step
            u -= sigma * margin_step
            is_negligible = 0 < self._update_alpha(indices, u) <= min_change or t == 0
            if not is_predictor and (-derivative * sigma <= inner_tol * self._squared_distance or is_negligible):
                return z_change, margin_change, True
            if (is_probe and t > 0.3) or system.is_exhausted:
                break
            if compute_dot(margin_change, margin_change) > 4 * len(indices) * radius**2:
                break
        return z_change, margin_change, False

    def _update_alpha(self, indices: Indices, u: Vector) -> float:
        squared_change, self._squared_distance = update_multipliers(
            self.matrix.arrays, self.matrix.y, indices, u, self.center, self.C, self.alpha, self.row_sum
        )
        return float(squared_change)

    def _compute_gradient(self) -> Vector:
        gradient = self.z - self.row_sum
        gradient[-1] = -self.row_sum[-1]
        return gradient
