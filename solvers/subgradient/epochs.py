"""The inner loop of `subgradient`: shuffled passes over dense rows, CSR rows or the rows of a Gram matrix."""

from typing import Any

import numpy as np
from numba import types

from .._common.arrays import Vector
from .._common.jit import CONST_VECTOR, FLOAT, INT, PACKED_ROWS, VECTOR, jit
from .._common.prefetch import prefetch

_LOOKAHEAD = 4  # rows between a prefetch and its use


@jit(FLOAT(
    *PACKED_ROWS, types.boolean, CONST_VECTOR, CONST_VECTOR, CONST_VECTOR, FLOAT, FLOAT, CONST_VECTOR, INT, FLOAT,
    VECTOR, VECTOR, VECTOR, types.uint64,
))  # fmt: skip
def run_epochs(
    values: Vector, columns: Any, starts: Any, is_gram: bool, y: Vector, mean_dots: Vector, squared_distances: Vector,
    C: float, intercept_weight: float, rates: Vector, burn_in: int, b: float,
    row_sum: Vector, coef: Vector, coef_total: Vector, seed: Any,
) -> float:  # fmt: skip
    """Run one epoch for each of `rates`, and return b. Add each epoch's mean `coef` after `burn_in` to `coef_total`.

    The model is Σ coef_i (φ(x_i) − μ) for the mean row μ; `mean_dots` is φ(x_i)·μ, `squared_distances` ‖φ(x_i) − μ‖².
    `row_sum` omits μ, so that sparse rows stay sparse: it is Σ coef_i x_i, or K coef for a Gram matrix.
    """
    n, is_sparse = len(y), len(columns) > 0
    order = np.zeros(n + 2 * _LOOKAHEAD, np.uint32)
    mean_squared_norm = coef_sum = model_dot_mean = 0.0  # ‖μ‖², Σ coef_i, and w·μ
    for i in range(n):
        order[i] = i
        mean_squared_norm += mean_dots[i] / n
        coef_sum += coef[i]
        model_dot_mean += coef[i] * mean_dots[i]
    model_dot_mean -= coef_sum * mean_squared_norm
    for epoch in range(len(rates)):
        decay, max_step = 1 - rates[epoch], rates[epoch] * C
        coef_sum *= decay
        model_dot_mean *= decay
        for j in range(len(row_sum)):
            row_sum[j] *= decay
        averaging_weight = 1.0 if epoch >= burn_in else 0.0
        for i in range(n):
            coef[i] *= decay
            coef_total[i] += averaging_weight * coef[i]
        for position in range(n):  # Fisher-Yates, on Knuth's 64-bit linear congruential generator
            seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            swap_position = position + np.int64(((seed >> np.uint64(32)) * np.uint64(n - position)) >> np.uint64(32))
            order[position], order[swap_position] = order[swap_position], order[position]
        for position in range(n):
            i, near_row, far_row = order[position], order[position + _LOOKAHEAD], order[position + 2 * _LOOKAHEAD]
            prefetch(starts, np.int64(far_row))
            prefetch(y, np.int64(far_row))
            prefetch(mean_dots, np.int64(far_row))
            prefetch(values, starts[near_row])
            prefetch(values, starts[near_row] + np.uint64(8))
            start, length, score = starts[i], starts[i + 1] - starts[i], 0.0
            if is_gram:
                score = row_sum[i]
            elif not is_sparse:
                for k in range(length):
                    score += values[start + k] * row_sum[k]
            else:
                prefetch(columns, starts[near_row])
                for k in range(length):
                    score += values[start + k] * row_sum[columns[start + k]]
            loss = 1 - y[i] * (score - coef_sum * mean_dots[i] - model_dot_mean + b)
            if loss <= 0:
                continue
            step = y[i] * min(max_step, loss / (squared_distances[i] + intercept_weight))
            if is_sparse:
                for k in range(length):
                    row_sum[columns[start + k]] += step * values[start + k]
            else:
                for k in range(length):
                    row_sum[k] += step * values[start + k]
            b += step * intercept_weight
            coef_sum += step
            model_dot_mean += step * (mean_dots[i] - mean_squared_norm)
            coef[i] += step
            coef_total[i] += averaging_weight * step * (n - position) / n
    return b
