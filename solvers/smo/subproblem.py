"""Copies some rows of a `state` into the `substate` of a subproblem, and merges the result back."""

import numpy as np

from .._common.jit import INDICES, MATRIX, VECTOR
from .compilation import Array, compile_for
from .state import COEF, DELTA, ERROR, GRADIENT


@compile_for((MATRIX, INDICES))
def extract_substate(state: Array, rows: Array) -> Array:
    """Return the state of `rows`, with DELTA reset to 0."""
    substate = np.empty((len(state), len(rows)), np.float64)
    for field in range(len(state)):
        for t in range(len(rows)):
            substate[field, t] = 0.0 if field == DELTA else state[field, np.uint64(rows[t])]
    return substate


@compile_for((MATRIX, INDICES, MATRIX))
def merge_coefficients(state: Array, rows: Array, substate: Array) -> tuple[Array, Array]:
    """Copy the coefficients of `substate` into `state`. Return the rows that changed, and their changes."""
    changed_rows, deltas, count = np.empty(len(rows), np.int64), np.empty(len(rows), np.float64), 0
    for t in range(len(rows)):
        state[COEF, rows[t]] = substate[COEF, t]
        state[DELTA, rows[t]] += substate[DELTA, t]
        changed_rows[count], deltas[count] = rows[t], substate[DELTA, t]
        count += substate[DELTA, t] != 0
    return changed_rows[:count], deltas[:count]


@compile_for((MATRIX, INDICES, MATRIX))
def merge_gradients(state: Array, rows: Array, substate: Array) -> Array:
    """Copy the gradients of `substate` into `state`. Return the other rows, which are stale. `rows` must be sorted."""
    stale_rows, t = np.empty(state.shape[1] - len(rows), np.int64), 0
    for i in range(state.shape[1]):
        if t < len(rows) and rows[t] == i:
            state[GRADIENT, i], state[ERROR, i] = substate[GRADIENT, t], substate[ERROR, t]
            t += 1
        else:
            stale_rows[i - t] = i
    return stale_rows


@compile_for((MATRIX, INDICES, VECTOR, VECTOR))
def update_gradients(state: Array, rows: Array, f_change: Array, error_bounds: Array) -> None:
    for t in range(len(rows)):
        state[GRADIENT, np.uint64(rows[t])] -= f_change[t]
        state[ERROR, np.uint64(rows[t])] += error_bounds[t]
