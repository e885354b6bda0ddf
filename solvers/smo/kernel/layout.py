"""Chooses how to store the data: dense or sparse, and centred or not, whichever is faster and still accurate."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

import harness

from ..._common.arrays import Matrix, pack_rows
from ..._common.columns import ReducedMatrix, drop_empty_columns
from ..compilation import Array, compile_for
from .data import KERNEL_DATA_64, KernelData

# Sparse rows are converted to dense above the first density, and dense rows to sparse below the second.
_MAX_SPARSE_DENSITY, _MIN_DENSE_DENSITY = 0.5, 0.25
# ‖x‖² + ‖z‖² − 2x·z loses digits as the exponent γ‖x‖² grows. Above the first limit the rows are centred. Above the
# second, float32 is useless and float64 computes the differences x − z.
_MAX_UNCENTERED_EXPONENT, _MAX_DOT_EXPONENT = 16.0, 1e3


@dataclass(frozen=True)
class Layout:
    reduced_matrix: ReducedMatrix  # the rows of `data64`, if the kernel is linear
    data64: KernelData
    data32: KernelData | None = None  # None if float32 would not help

    def count_copied_bytes(self, problem: harness.Problem) -> int:
        """Return the size of the values and column indices that share no memory with `problem.X`."""
        originals = [problem.X.data, problem.X.indices] if problem.sparse else [problem.X]
        arrays = [self.data64.values, self.data64.columns] + ([] if self.data32 is None else [self.data32.values])
        return sum(a.nbytes for a in arrays if not any(np.may_share_memory(a, original) for original in originals))


def choose_layout(problem: harness.Problem, max_bytes: float) -> Layout:
    """Return a layout whose copies of the data take at most `max_bytes`. A copy that would not fit is not made."""
    matrix, kernel = drop_empty_columns(_choose_storage(problem, max_bytes)), problem.kernel
    X = matrix.X
    is_dense = isinstance(X, np.ndarray)
    can_center, fits_float32_copy = is_dense and 20 * X.size < max_bytes, 4 * X.size < max_bytes
    if isinstance(kernel, harness.Linear):
        matrix = matrix.subtract_mean() if can_center else matrix
        return Layout(matrix, _build_linear_data(matrix.X))

    data = _apply_kernel(_build_linear_data(X), kernel)
    if isinstance(kernel, harness.Polynomial):
        is_float32_accurate = 1e-8 < problem.max_diagonal < 1e12
    else:
        if is_dense and _compute_max_exponent(data) > _MAX_UNCENTERED_EXPONENT:
            data = _apply_kernel(_build_linear_data(matrix.subtract_mean().X), kernel) if can_center else data
            if _compute_max_exponent(data) > _MAX_DOT_EXPONENT:
                data = _build_linear_data(X)._replace(scale=-data.scale / 2, degree=0, uses_distances=True)
                return Layout(matrix, data)
        is_float32_accurate = _compute_max_exponent(data) < _MAX_DOT_EXPONENT
    # At an extreme gamma, the rows themselves might be outside the range of float32.
    if not (is_float32_accurate and fits_float32_copy and 1e-12 < kernel.gamma < 1e12):
        return Layout(matrix, data)
    values = data.values.astype(np.float32)
    values.flags.writeable = False
    return Layout(matrix, data, data._replace(values=values, offsets=data.offsets.astype(np.float32)))


def compute_diagonal(data: KernelData) -> Array:
    if data.degree == 0:
        return np.ones(len(data.offsets))
    return (data.scale * _compute_squared_norms(data) + 2 * data.offsets) ** data.degree


def _choose_storage(problem: harness.Problem, max_bytes: float) -> Matrix:
    X, entry_count = problem.X, problem.X.shape[0] * problem.X.shape[1]
    if problem.sparse:
        if X.nnz == 0:  # the compiled loops treat rows without column indices as dense
            return sp.csr_array(([0.0], ([0], [0])), shape=X.shape)
        prefers_dense = X.nnz > _MAX_SPARSE_DENSITY * entry_count or _is_far_from_origin(X.data, problem.kernel)
        return X.toarray() if prefers_dense and 20 * entry_count < max_bytes else X
    sample = X[:: len(X) // 64 + 1]
    if entry_count < 2**16 or not 0 < np.count_nonzero(sample) < _MIN_DENSE_DENSITY * sample.size:
        return X
    return X if 40 * np.count_nonzero(X) > max_bytes or _is_far_from_origin(X, problem.kernel) else sp.csr_array(X)


def _is_far_from_origin(values: Array, kernel: Any) -> bool:
    """Return whether the rows may need centring or explicit differences, both of which require dense storage."""
    gamma = {"linear": 1e-3, "poly": 0.0}[kernel.name] if kernel.name != "rbf" else kernel.gamma
    return bool(gamma * max(values.max(), -values.min()) ** 2 > _MAX_DOT_EXPONENT)


def _build_linear_data(X: Matrix) -> KernelData:
    (n, p), (values, columns, starts) = X.shape, pack_rows(X, np.int32, np.int64)
    max_row_length = p if isinstance(X, np.ndarray) else int(np.diff(starts).max())
    return KernelData(values, columns, starts, p, max_row_length, np.zeros(n), 1.0, 1, False)


def _apply_kernel(data: KernelData, kernel: Any) -> KernelData:
    if isinstance(kernel, harness.Polynomial):
        return data._replace(offsets=data.offsets + kernel.coef0 / 2, scale=kernel.gamma, degree=kernel.degree)
    base2_gamma = kernel.gamma / math.log(2)
    with np.errstate(over="ignore"):
        return data._replace(offsets=-base2_gamma * _compute_squared_norms(data), scale=2 * base2_gamma, degree=0)


def _compute_max_exponent(data: KernelData) -> float:
    return -math.log(2) * float(data.offsets.min())


@compile_for((KERNEL_DATA_64,))
def _compute_squared_norms(data: KernelData) -> Array:
    squared_norms = np.empty(len(data.offsets), np.float64)
    for i in range(len(squared_norms)):
        total = 0.0
        for k in range(data.starts[i], data.starts[i + 1]):
            total += data.values[np.uint64(k)] * data.values[np.uint64(k)]
        squared_norms[i] = total
    return squared_norms
