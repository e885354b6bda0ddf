"""An active-set method for a block on which pair updates converge slowly, after Scheinberg (JMLR 7, 2006).

The rows of the *basis* have equal gradients. Another row enters along the direction that keeps them equal, until its
gradient equals theirs or some row reaches a bound. The step count does not depend on the conditioning of K, and a
singular K only gives a direction without curvature. R is the Cholesky factor of K + ridge × 11ᵀ on the basis; as Σ coef
is fixed, the ridge changes no step. `solved_ones` is R⁻ᵀ1.
"""

import numpy as np

from .._common.jit import FLOAT, INDICES, MATRIX, VECTOR
from .compilation import Array, compile_for, jit_internal
from .state import COEF, DELTA, GRADIENT, HIGH, LOW, compute_stats
from .stopping import STOP_CRITERIA, StopCriteria

_EPS = float(np.finfo(float).eps)


@jit_internal
def _add_scaled(out: Array, factor: float, vector: Array) -> None:
    for k in range(len(out)):
        out[k] += factor * vector[k]


@jit_internal
def _compute_dot(a: Array, b: Array) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@jit_internal
def _remove_from_basis(R: Array, solved_ones: Array, basis: Array, size: int, position: int) -> None:
    """Remove column `position` from R, and restore its triangular form with Givens rotations."""
    for r in range(size):
        row = R[r]
        for k in range(max(position, r - 1), size - 1):
            row[np.uint64(k)] = row[np.uint64(k + 1)]
    for r in range(position, size - 1):
        basis[r] = basis[r + 1]
        upper, lower = R[r][r : size - 1], R[r + 1][r : size - 1]
        norm = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cos, sin = upper[0] / norm, lower[0] / norm
        for k in range(len(upper)):
            upper[k], lower[k] = cos * upper[k] + sin * lower[k], cos * lower[k] - sin * upper[k]
        u, v = solved_ones[r], solved_ones[r + 1]
        solved_ones[r], solved_ones[r + 1] = cos * u + sin * v, cos * v - sin * u


@jit_internal
def _compute_direction(R: Array, solved_ones: Array, column: Array, direction: Array) -> None:
    """Store the basis's change as the entering row increases by 1. Its `column` of K + ridge becomes R⁻ᵀ column."""
    size = len(column)
    for r in range(size):
        column[r] /= R[r, r]
        _add_scaled(column[r + 1 :], -column[r], R[r][r + 1 :])
    shift = (1 - _compute_dot(column, solved_ones)) / _compute_dot(solved_ones[:size], solved_ones)
    total = 1.0
    for r in range(size - 1, -1, -1):
        right_side = column[r] + shift * solved_ones[r]
        direction[r] = -(right_side + _compute_dot(direction[r + 1 : size], R[r][r + 1 :])) / R[r, r]
        total += direction[r]
    direction[0] -= total
    direction[size] = 1.0


@jit_internal
def _select_entering_row(state: Array, basis: Array, b: float) -> int:
    """Return the row whose gradient is furthest from b in a feasible direction, or −1 if that row is in `basis`."""
    max_violation, entering_row = 0.0, -1
    for t in range(state.shape[1]):
        residual = state[GRADIENT, t] - b
        if abs(residual) > max_violation and state[COEF, t] != state[HIGH if residual > 0 else LOW, t]:
            max_violation, entering_row = abs(residual), t
    for t in basis:
        if t == entering_row:
            return -1
    return entering_row


@jit_internal
def _apply_step(K: Array, starts: Array, state: Array, rows: Array, direction: Array, f_change: Array) -> int:
    """Take the best step along `direction`. Return the index in `rows` of a row that reached its bound, or −1."""
    for t in range(len(f_change)):
        f_change[t] = 0.0
    for r in range(len(rows)):
        _add_scaled(f_change, direction[r], K[starts[rows[r]] :])
    derivative = curvature = curvature_error = 0.0
    for r, t in enumerate(rows):
        derivative += direction[r] * (state[GRADIENT, t] - state[GRADIENT, rows[0]])
        curvature += direction[r] * f_change[t]
        curvature_error += _EPS * direction[r] ** 2 * K[starts[t] + t]
    sign = 1.0 if derivative > 0 else -1.0
    step, blocking_index = abs(derivative) / max(curvature, curvature_error, 1e-300), -1
    for r, t in enumerate(rows):
        slack = abs(state[HIGH if sign * direction[r] > 0 else LOW, t] - state[COEF, t])
        if direction[r] != 0 and slack <= step * abs(direction[r]):
            step, blocking_index = slack / abs(direction[r]), r
    for r, t in enumerate(rows):
        delta = sign * step * direction[r]
        state[DELTA, t] += delta
        state[COEF, t] = min(max(state[COEF, t] + delta, state[LOW, t]), state[HIGH, t])
        if r == blocking_index:
            state[COEF, t] = state[HIGH if sign * direction[r] > 0 else LOW, t]
    _add_scaled(state[GRADIENT], -sign * step, f_change)
    return blocking_index


@compile_for((VECTOR, INDICES, MATRIX, STOP_CRITERIA, FLOAT, MATRIX))
def solve_by_active_set(K: Array, starts: Array, state: Array, criteria: StopCriteria, ridge: float, R: Array) -> int:
    """Improve `state` in place, and return the step count. R is an uninitialised square matrix of the block's size."""
    n = state.shape[1]
    basis, solved_ones, column = np.empty(n + 1, np.int64), np.empty(n + 1, np.float64), np.empty(n + 1, np.float64)
    direction, f_change, max_steps = np.empty(n + 1, np.float64), np.empty(n, np.float64), 20 * n + 100
    size, entering_row = n - n, -1  # a literal 0 would compile every callee twice
    for step_count in range(max_steps):
        if entering_row < 0:
            violation, b, gap = compute_stats(state, criteria.overshoot)[:3]
            entering_row = _select_entering_row(state, basis[:size], state[GRADIENT, basis[0]] if size else b)
            if entering_row < 0 or not (violation > criteria.violation and gap > criteria.gap):
                return step_count
        basis[size], blocking_index = entering_row, -1
        for r in range(size):
            column[r] = K[starts[entering_row] + basis[r]] + ridge
        if size:
            _compute_direction(R, solved_ones, column[:size], direction)
            blocking_index = _apply_step(K, starts, state, basis[: size + 1], direction, f_change)
        if 0 <= blocking_index < size:
            _remove_from_basis(R, solved_ones, basis, size, blocking_index)
            size -= 1
            continue
        if blocking_index < 0:
            diagonal = K[starts[entering_row] + entering_row] + ridge
            R[size, size] = np.sqrt(max(diagonal - _compute_dot(column[:size], column), _EPS * diagonal))
            for r in range(size):
                R[r, size] = column[r]
            solved_ones[size] = (1 - _compute_dot(column[:size], solved_ones)) / R[size, size]
            size += 1
        entering_row = -1
    return max_steps
