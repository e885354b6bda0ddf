"""The dual variables, and statistics of their distance from the optimum.

With coef = α∘y the dual is: maximise y·coef − ½ coefᵀK coef, with LOW ≤ coef ≤ HIGH and Σ coef = 0. Its gradient is
y − f, and it is optimal when no coefficient that can increase has a larger gradient than one that can decrease.
"""

from typing import NamedTuple

import numpy as np

from .._common.jit import FLOAT, MATRIX
from .compilation import Array, compile_for

# The first index of a `state` array; the second is the data row. DELTA is the change in COEF, summed separately so that
# steps below COEF's last digit still reach the gradient. ERROR bounds the rounding error of GRADIENT.
COEF, LOW, HIGH, GRADIENT, DELTA, ERROR = range(6)


class OptimalityStats(NamedTuple):
    violation: float  # of the maximal violating pair
    b: float
    gap: float  # P − D at that intercept, minus the part that the overshoot causes even at the optimum
    free_count: int
    violator_count: int  # rows at a bound that violate the KKT conditions
    free_alpha_sum: float
    dual: float  # D, if `state` holds all rows


def find_free_rows(state: Array) -> Array:
    return np.flatnonzero((state[LOW] < state[COEF]) & (state[COEF] < state[HIGH]))


@compile_for((MATRIX, FLOAT))
def compute_stats(state: Array, overshoot: float) -> tuple[float, float, float, int, int, float, float]:
    """Return the fields of OptimalityStats. P − D is a sum of one non-negative term per row, so it does not cancel."""
    coef, low, high, gradient = state[COEF], state[LOW], state[HIGH], state[GRADIENT]
    max_up, min_down, free_gradient_sum, free_count = -np.inf, np.inf, 0.0, 0
    for i in range(len(coef)):
        can_increase, can_decrease = coef[i] < high[i], coef[i] > low[i]
        max_up = max(max_up, gradient[i] if can_increase else -np.inf)
        min_down = min(min_down, gradient[i] if can_decrease else np.inf)
        free_gradient_sum += gradient[i] if can_increase & can_decrease else 0.0
        free_count += can_increase & can_decrease
    if max_up == -np.inf or min_down == np.inf:  # no pair can move
        max_up = min_down = min_down if max_up == -np.inf else max_up
    b = free_gradient_sum / free_count if free_count else (max_up + min_down) / 2
    gap, violator_count, free_alpha_sum, dual = 0.0, 0, 0.0, 0.0
    for i in range(len(coef)):
        residual = gradient[i] - b
        violator_count += ((coef[i] == low[i]) & (residual > 0)) | ((coef[i] == high[i]) & (residual < 0))
        residual -= overshoot if high[i] > 0 else -overshoot
        gap += residual * ((high[i] if residual > 0 else low[i]) - coef[i])
        free_alpha_sum += abs(coef[i]) if (coef[i] > low[i]) & (coef[i] < high[i]) else 0.0
        dual += abs(coef[i]) + coef[i] * gradient[i]
    return max_up - min_down, b, gap - overshoot * free_alpha_sum, free_count, violator_count, free_alpha_sum, dual / 2
