"""The Newton system (I + σ Σ (x_i, 1)(x_i, 1)ᵀ) d = r over the free rows, where I omits the intercept."""

from typing import Any

import numpy as np
from numba import types
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dposv

from ..._common.arrays import Indices, PackedRows, Vector
from ..._common.jit import CONST_VECTOR, FLOAT, INDICES, INT, MATRIX, PACKED_ROWS, VECTOR, jit
from ..packed_matrix import PackedMatrix, add_row, compute_dot, compute_row_dot

_BLOCK_ENTRIES = 1 << 16  # gathered for one BLAS call
_MAX_CG_ITERATIONS, _CG_TOLERANCE = 1000, 0.2


class DirectSystem:
    """Solves by Cholesky factorisation. The sum `gram` is updated by the rows that enter or leave the free set."""

    def __init__(self, matrix: PackedMatrix) -> None:
        self.matrix, side = matrix, matrix.p + 1
        self.gram, self.factor = np.zeros((side, side)), np.zeros((side, side))  # lower triangles
        self.max_diagonal = np.zeros(side)  # since `gram` was last rebuilt
        self.is_free, self.changed_rows = np.zeros(matrix.n, np.bool_), np.empty(matrix.n, np.int64)
        self.block = np.empty((min(matrix.n, max(256, _BLOCK_ENTRIES // side)), side))
        self.uses_sparse_updates = matrix.is_sparse and 5 * matrix.entry_count < matrix.n * matrix.p
        self.free_count, self.is_exhausted = 0, False
        self.solve_cost = side**3 / 30  # in entries visited

    def update_free_rows(self, indices: Indices, u: Vector, C: float) -> int:
        """Find the free rows among `indices`; no other row may be free. Return how many entered or left the set."""
        add_count, drop_count, self.free_count = _find_changed_rows(indices, u, C, self.is_free, self.changed_rows)
        if add_count + drop_count > self.free_count or (drop_count and _has_cancelled(self.gram, self.max_diagonal)):
            self.gram[:] = self.max_diagonal[:] = 0
            self._add_rows(indices[self.is_free[indices]], 1.0)
        else:
            self._add_rows(self.changed_rows[:add_count], 1.0)
            self._add_rows(self.changed_rows[len(self.changed_rows) - drop_count :], -1.0)
        return int(add_count + drop_count)

    def solve(self, sigma: float, residual: Vector) -> Vector:
        for ridge in (1e-15, 1e-13, 1e-10, 1e-6, 1.0):
            _assemble_matrix(self.gram, self.max_diagonal, 1 / sigma, ridge, self.free_count, self.factor)
            _, step, error_code = dposv(self.factor.T, residual, 0, 1)
            if not error_code:
                return step / sigma
        return np.zeros_like(residual)

    def _add_rows(self, indices: Indices, sign: float) -> None:
        if self.uses_sparse_updates:
            _add_sparse_rows(self.matrix.arrays, indices, sign, self.gram)
            return
        for start in range(0, len(indices), len(self.block)):
            block_indices = indices[start : start + len(self.block)]
            _gather_rows(self.matrix.arrays, block_indices, self.block)
            dsyrk(sign, self.block[: len(block_indices)].T, 1.0, self.gram.T, overwrite_c=1)


class IterativeSystem:
    """Solves by conjugate gradients, after eliminating the intercept, which centres the free rows.

    `budget` is the total number of entries that it may visit before it `is_exhausted`.
    """

    def __init__(self, matrix: PackedMatrix, budget: float) -> None:
        self.matrix, self.budget, self.solve_cost = matrix, budget, 20.0 * matrix.p
        self.free_rows, self.is_free = matrix.all_indices[:0], np.zeros(matrix.n, np.bool_)

    @property
    def is_exhausted(self) -> bool:
        return self.budget < 0

    def update_free_rows(self, indices: Indices, u: Vector, C: float) -> int:
        self.free_rows = indices[(u > 0) & (u < C)]
        return 1  # report a change, because a step is never exact

    def solve(self, sigma: float, residual: Vector) -> Vector:
        matrix, free_count = self.matrix, max(1, len(self.free_rows))
        sums, square_sums = matrix.compute_moments(self.free_rows)
        mean = sums / free_count
        diagonal = 1 + sigma * np.maximum(square_sums - sums * mean, 0)
        # With fewer rows than columns, most eigenvalues are 1. Scaling only the largest columns keeps them clustered.
        if free_count < matrix.p and (used_diagonal := diagonal[diagonal > 1]).size:
            diagonal = np.maximum(diagonal, 100 * np.median(used_diagonal[:: 1 + len(used_diagonal) // 1000]))
        step, scratch = np.zeros(matrix.p + 1), np.zeros((3, matrix.p))
        scratch[0] = residual[:-1] - residual[-1] * mean
        iterations = _solve_by_cg(matrix.arrays, self.free_rows, sigma, mean, 1 / diagonal, scratch, step)
        self.budget -= (iterations + 3) * (2 * free_count * matrix.row_cost + 3 * matrix.p)
        step[-1] = residual[-1] / (sigma * free_count) - compute_dot(mean, step)
        return step


NewtonSystem = DirectSystem | IterativeSystem


@jit(types.UniTuple(INT, 3)(INDICES, CONST_VECTOR, FLOAT, types.bool_[::1], INDICES))
def _find_changed_rows(indices: Indices, u: Vector, C: float, is_free: Any, out: Indices) -> tuple[int, int, int]:
    """Update `is_free`. The rows that become free fill `out` from the front, and those that cease to from the back."""
    add_count = drop_count = free_count = 0
    for k in range(len(indices)):
        i, is_now_free = indices[k], (u[k] > 0) & (u[k] < C)
        free_count += is_now_free
        if is_now_free != is_free[i]:
            is_free[i] = is_now_free
            out[add_count if is_now_free else len(out) - 1 - drop_count] = i
            add_count += is_now_free
            drop_count += not is_now_free
    return add_count, drop_count, free_count


@jit(types.bool_(MATRIX, CONST_VECTOR))
def _has_cancelled(gram: Vector, max_diagonal: Vector) -> bool:
    """Return whether subtraction has cancelled so much of `gram` that its rounding errors matter."""
    has_cancelled = False
    for j in range(len(max_diagonal)):
        has_cancelled |= 1e-13 * max_diagonal[j] < gram[j, j] < 1e-5 * max_diagonal[j]
    return has_cancelled


@jit(types.void(MATRIX, VECTOR, FLOAT, FLOAT, INT, MATRIX))
def _assemble_matrix(gram: Vector, max_diagonal: Vector, shift: float, ridge: float, count: int, out: Vector) -> None:
    """Store the system's matrix divided by σ = 1 / shift, with a ridge as large as the rounding errors of `gram`."""
    for j in range(len(max_diagonal)):
        for k in range(j):
            out[j, k] = gram[j, k]
        max_diagonal[j] = max(max_diagonal[j], gram[j, j])
        out[j, j] = gram[j, j] + ridge * max_diagonal[j] + shift
    out[-1, -1] = max(count, 1) * (1 + ridge)


@jit(types.void(PACKED_ROWS, INDICES, FLOAT, MATRIX))
def _add_sparse_rows(arrays: PackedRows, indices: Indices, sign: float, gram: Vector) -> None:
    values, columns, starts = arrays
    b_index = len(gram) - 1
    for i in indices:
        for k in range(starts[i], starts[i + 1]):
            j, value = columns[k], sign * values[k]
            for earlier_k in range(starts[i], k):
                gram[j, columns[earlier_k]] += value * values[earlier_k]
            gram[j, j] += value * values[k]
            gram[b_index, j] += value
    gram[b_index, b_index] += sign * len(indices)


@jit(types.void(PACKED_ROWS, INDICES, MATRIX))
def _gather_rows(arrays: PackedRows, indices: Indices, block: Vector) -> None:
    for k in range(len(indices)):
        row = block[k]
        for j in range(len(row)):
            row[j] = 0.0
        add_row(arrays, indices[k], 1.0, row)
        row[-1] = 1.0


@jit(INT(PACKED_ROWS, INDICES, FLOAT, CONST_VECTOR, CONST_VECTOR, MATRIX, VECTOR))
def _solve_by_cg(
    arrays: PackedRows, rows: Indices, sigma: float, mean: Vector, scaling: Vector, scratch: Vector, step: Vector
) -> int:
    """Solve (I + σ Σ (x_i − mean)(x_i − mean)ᵀ) step = scratch[0], preconditioned by `scaling`. Return the iterations.

    Stop once the residual has fallen by `_CG_TOLERANCE` and the quadratic no longer falls fast (Nash's test).
    """
    residual, direction, product = scratch[0], scratch[1], scratch[2]
    initial_error = 0.0  # an error is the residual's squared norm, weighted by `scaling`
    for j in range(len(mean)):
        initial_error += residual[j] ** 2 * scaling[j]
    error, beta, total_decrease = initial_error, 0.0, 0.0
    for iteration in range(_MAX_CG_ITERATIONS):
        for j in range(len(mean)):
            product[j] = direction[j] = residual[j] * scaling[j] + beta * direction[j]
        offset = compute_dot(mean, direction)
        for i in rows:  # these factors sum to 0, so the mean need not be subtracted from the rows again
            add_row(arrays, i, sigma * (compute_row_dot(arrays, i, direction) - offset), product)
        curvature = compute_dot(direction, product)
        if not curvature > 0:
            return iteration
        step_size, previous_error, error = error / curvature, error, 0.0
        for j in range(len(mean)):
            step[j] += step_size * direction[j]
            residual[j] -= step_size * product[j]
            error += residual[j] ** 2 * scaling[j]
        beta, total_decrease = error / previous_error, total_decrease + step_size * previous_error
        is_slow = (iteration + 1) * step_size * previous_error <= 0.5 * total_decrease
        if is_slow and error <= _CG_TOLERANCE * _CG_TOLERANCE * initial_error:
            return iteration + 1
    return _MAX_CG_ITERATIONS
