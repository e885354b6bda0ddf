"""Compiled row operations for dense and sparse matrices. A model is one vector z = (w, b), so a row acts as (x, 1)."""

import numpy as np
import scipy.sparse as sp
from numba import types

from .._common.arrays import Indices, Matrix, PackedRows, Vector, pack_rows
from .._common.jit import CONST_VECTOR, FLOAT, INDICES, INT, PACKED_ROWS, VECTOR, jit
from .._common.prefetch import prefetch


class PackedMatrix:
    """An n × p matrix and its labels, in the form that the compiled loops take. The values are not copied."""

    def __init__(self, X: Matrix, y: Vector) -> None:
        self.X, self.y, self.is_sparse, self.arrays = X, y, sp.issparse(X), pack_rows(X)
        self.n, self.p = X.shape
        self.entry_count = self.arrays[0].size
        self.row_cost = self.entry_count / self.n + 16  # of one visit to a row, in entries
        self.all_indices = np.arange(self.n)

    def compute_margins(self, z: Vector, indices: Indices) -> Vector:
        """Return y_i (x_i·w + b) for each i in `indices`."""
        margins = np.empty(len(indices))
        _compute_margins(self.arrays, self.y, indices, z, margins)
        return margins

    def combine_rows(self, alpha: Vector, indices: Indices) -> Vector:
        """Return Σ α_k y_i (x_i, 1), where i = indices[k]."""
        row_sum = np.zeros(self.p + 1)
        _combine_rows(self.arrays, self.y, indices, alpha, row_sum)
        return row_sum

    def compute_moments(self, indices: Indices) -> tuple[Vector, Vector]:
        """Return Σ x_i and Σ x_i² over `indices`, for each column."""
        sums, square_sums = np.zeros(self.p), np.zeros(self.p)
        _accumulate_moments(self.arrays, indices, sums, square_sums)
        return sums, square_sums


@jit(FLOAT(FLOAT, FLOAT), forceinline=True)
def clip_to_box(value: float, upper: float) -> float:
    """Clip `value` to [0, upper]. Written with `min` and `max`, this would vectorise badly."""
    value = value if value > 0 else 0.0
    return value if value < upper else upper


@jit(FLOAT(CONST_VECTOR, CONST_VECTOR))
def compute_dot(a: Vector, b: Vector) -> float:
    """Return a·b over the length of `a`. Unlike BLAS, this wakes no threads."""
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@jit(FLOAT(PACKED_ROWS, INT, CONST_VECTOR), forceinline=True)
def compute_row_dot(arrays: PackedRows, i: int, w: Vector) -> float:
    values, columns, starts = arrays
    start, stop = starts[i], starts[i + 1]
    total = 0.0
    if len(columns):
        for k in range(start, stop):
            total += values[k] * w[columns[k]]
    else:
        for j in range(stop - start):
            total += values[start + j] * w[j]
    return total


@jit(types.void(PACKED_ROWS, INT, FLOAT, VECTOR), forceinline=True)
def add_row(arrays: PackedRows, i: int, scale: float, w: Vector) -> None:
    values, columns, starts = arrays
    start, stop = starts[i], starts[i + 1]
    if len(columns):
        for k in range(start, stop):
            w[columns[k]] += scale * values[k]
    else:
        for j in range(stop - start):
            w[j] += scale * values[start + j]


@jit(types.void(PACKED_ROWS, CONST_VECTOR, INDICES, CONST_VECTOR, VECTOR))
def _compute_margins(arrays: PackedRows, y: Vector, indices: Indices, z: Vector, out: Vector) -> None:
    b = z[-1]
    for k in range(len(indices)):
        out[k] = y[indices[k]] * (compute_row_dot(arrays, indices[k], z) + b)


@jit(types.void(PACKED_ROWS, CONST_VECTOR, INDICES, CONST_VECTOR, VECTOR))
def _combine_rows(arrays: PackedRows, y: Vector, indices: Indices, alpha: Vector, out: Vector) -> None:
    for k in range(len(indices)):
        if alpha[k] != 0:
            coef = alpha[k] * y[indices[k]]
            add_row(arrays, indices[k], coef, out)
            out[-1] += coef


@jit(types.void(PACKED_ROWS, INDICES, VECTOR, VECTOR))
def _accumulate_moments(arrays: PackedRows, indices: Indices, sums: Vector, square_sums: Vector) -> None:
    values, columns, starts = arrays
    for i in indices:
        start = starts[i]
        for k in range(starts[i + 1] - start):
            j = columns[start + k] if len(columns) else k
            sums[j] += values[start + k]
            square_sums[j] += values[start + k] ** 2


@jit(types.void(PACKED_ROWS, INT), forceinline=True)
def prefetch_row(arrays: PackedRows, i: int) -> None:
    """Prefetch the start of row `i`. The hardware prefetcher loads the rest of a long row."""
    values, columns, starts = arrays
    for offset in range(0, 48, 16):
        position = np.int64(starts[i]) + offset
        prefetch(values, position)
        prefetch(values, position + 8)
        prefetch(columns, position if len(columns) else 0)
