"""The compiled parts of a Newton step. Row i has the multiplier α_i = clip(u_i, 0, C), and is free if 0 < u_i < C."""

import math
from typing import Any

from numba import types

from ..._common.arrays import Indices, PackedRows, Vector
from ..._common.jit import CONST_VECTOR, FLOAT, INDICES, INT, PACKED_ROWS, VECTOR, jit
from ..packed_matrix import add_row, clip_to_box


@jit(FLOAT(CONST_VECTOR, CONST_VECTOR, FLOAT, FLOAT, FLOAT, FLOAT, FLOAT))
def search_line(
    u: Vector, margin_step: Vector, sigma: float, C: float, start_derivative: float, curvature: float, max_t: float
) -> float:
    """Return the t in [0, max_t] that minimises the augmented Lagrangian, where the margins grow by t · margin_step.

    With m = margin_step, the derivative is start_derivative + t · curvature − Σ m_i (clip(u_i − t σ m_i) − clip(u_i)).
    It is increasing and piecewise linear. Newton's method finds its root, safeguarded by the interval (low, high).
    """
    low, high, t = 0.0, math.inf, min(1.0, max_t)
    for _ in range(60):
        alpha_term = free_curvature = 0.0
        for k in range(len(u)):
            new_u = u[k] - t * sigma * margin_step[k]
            new_alpha = clip_to_box(new_u, C)
            alpha_term += margin_step[k] * (new_alpha - clip_to_box(u[k], C))
            free_curvature += margin_step[k] * margin_step[k] if new_alpha == new_u else 0.0
        derivative = start_derivative + t * curvature - alpha_term
        if abs(derivative) <= -1e-2 * start_derivative or (derivative < 0 and t == max_t):
            return t
        low, high = (t, high) if derivative < 0 else (low, t)
        t -= derivative / (curvature + sigma * free_curvature)
        if not low < t < min(high, 8 * low if math.isinf(high) else high):
            t = 8 * low if math.isinf(high) else 0.5 * (low + high) if low > 0 else 0.1 * high
        t = min(t, max_t)
    return low


@jit(types.UniTuple(FLOAT, 2)(PACKED_ROWS, CONST_VECTOR, INDICES, CONST_VECTOR, CONST_VECTOR, FLOAT, VECTOR, VECTOR))
def update_multipliers(
    arrays: PackedRows, y: Vector, indices: Indices, u: Vector, center: Vector, C: float, alpha: Vector, row_sum: Vector
) -> tuple[float, float]:
    """Set α = clip(u) at `indices`, and update row_sum = Σ α_i y_i (x_i, 1). Return ‖Δα‖² and ‖α − center‖² there."""
    squared_change = squared_distance = 0.0
    for k in range(len(indices)):
        i, new_alpha = indices[k], clip_to_box(u[k], C)
        squared_distance += (new_alpha - center[i]) ** 2
        if new_alpha != alpha[i]:
            coef = (new_alpha - alpha[i]) * y[i]
            add_row(arrays, i, coef, row_sum)
            row_sum[-1] += coef
            squared_change += coef * coef
            alpha[i] = new_alpha
    return squared_change, squared_distance


@jit(INT(CONST_VECTOR, CONST_VECTOR, FLOAT, FLOAT, FLOAT, types.bool_[::1], INDICES))
def find_rows_near_band(
    u: Vector, drift: Vector, C: float, sigma: float, radius: float, is_free: Any, out: Indices
) -> int:
    """List in `out` the rows with `is_free`, and those within radius + |drift_i| of the band. Return their number."""
    count = 0
    for i in range(len(u)):
        out[count] = i
        max_distance = sigma * (radius + abs(drift[i]))
        count += is_free[i] | ((u[i] >= -max_distance) & (u[i] <= C + max_distance))
    return count
