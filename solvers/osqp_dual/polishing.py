"""OSQP's polishing step, on the free rows only. OSQP's own implementation would factorise all of P again."""

import numpy as np
from scipy.linalg import lapack

from .._common.arrays import Indices, Vector
from .._common.feature_space import FeatureSpace
from .._common.incumbent import Incumbent

# Try this many active sets at most, while the violations number at most this fraction of the free rows.
_MAX_ATTEMPTS, _MAX_VIOLATION_FRACTION = 3, 0.25


def set_to_bounds(alpha: Vector, active_bounds: Vector, C: float) -> Vector:
    """Return `alpha` with 0 where `active_bounds` is −1, and C where it is +1. It is 0 for a free row."""
    return np.where(active_bounds == 0, alpha, np.where(active_bounds > 0, C, 0.0))


def polish_solution(
    incumbent: Incumbent, alpha: Vector, active_bounds: Vector, C: float, tol: float, max_free_rows: float
) -> None:
    """Solve the KKT equations for the estimate `active_bounds`. If it is wrong in a few rows, correct it and retry."""
    space, y = incumbent.space, incumbent.y
    for _ in range(_MAX_ATTEMPTS):
        is_free = active_bounds == 0
        if incumbent.gap <= tol or not 0 < np.count_nonzero(is_free) <= max_free_rows:
            return
        if (result := _solve_kkt(space, y, set_to_bounds(alpha, active_bounds, C), np.flatnonzero(is_free))) is None:
            return
        alpha, margins = result
        is_violated = np.where(is_free, (alpha < 0) | (alpha > C), active_bounds * (margins - 1) > 0)
        if np.count_nonzero(is_violated) > _MAX_VIOLATION_FRACTION * np.count_nonzero(is_free):
            return
        incumbent.update_model(space.combine_rows(alpha * y))
        incumbent.update_alpha(alpha)
        if not is_violated.any():
            return
        active_bounds = np.where(is_violated, is_free * np.sign(alpha), active_bounds)


def _solve_kkt(space: FeatureSpace, y: Vector, alpha: Vector, free_rows: Indices) -> tuple[Vector, Vector] | None:
    """Return α and all margins, after changing α at `free_rows` so that their margins are 1 and Σ α_i y_i = 0."""
    K = space.compute_kernel_block(free_rows)
    K[np.diag_indices_from(K)] += 1e-11 * K.diagonal().max() + 1e-200
    L, error_code = lapack.dpotrf(K.T, lower=True, overwrite_a=True)
    if error_code:
        return None
    intercept_direction = lapack.dpotrs(L, np.ones(len(free_rows)), lower=True)[0]
    coef, b = alpha * y, 0.0
    margins = y * space.compute_scores(space.combine_rows(coef))
    for _ in range(2):  # the second iteration removes the error of the regularisation
        step = lapack.dpotrs(L, (y * (1 - margins))[free_rows], lower=True)[0]
        b_step = (step.sum() + coef.sum()) / intercept_direction.sum()
        coef[free_rows] += step - b_step * intercept_direction
        b += b_step
        margins = y * (space.compute_scores(space.combine_rows(coef)) + b)
    return coef * y, margins
