"""Products of the kernel matrix with a few vectors, computed tile by tile so that no n × n matrix is stored."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import scipy.sparse as sp

from harness.spec.arrays import Matrix, Vector, compute_squared_norms, to_dense
from harness.spec.kernels import RBF, RBF_CANCELLATION_LIMIT, Polynomial
from harness.spec.resources import count_cores

_TILE_SIZE = 256  # a tile of 256 × 256 takes 512 kB, and stays in the CPU cache between the passes over it
_MAX_TASK_ROW_COUNT = 64 * _TILE_SIZE  # rows in one task of the thread pool
_MIN_COMPILED_ENTRY_COUNT = 5_000_000  # from this many entries of K, threads and compiled loops are faster
_MAX_SPARSE_FRACTION = 0.25  # above this fraction of non-zeros, a dense product is faster than the sparse loop


def multiply_kernel(kernel: Polynomial | RBF, rows: Matrix, X: Matrix, weights: Vector) -> Vector:
    """Return K(rows, X) @ weights, for `weights` of shape (n, k). Rows of X with all-zero weights are skipped."""
    # A fixed shuffle mixes the signs, so partial sums stay small even if the data is sorted by class.
    support_indices = np.random.default_rng(0).permutation(np.flatnonzero(weights.any(axis=1)))
    support, weights = X[support_indices], weights[support_indices]
    if rows.shape[0] * len(support_indices) < _MIN_COMPILED_ENTRY_COUNT:
        return _multiply_by_definition(kernel, support, weights, rows)
    if not sp.issparse(support) or support.nnz > _MAX_SPARSE_FRACTION * np.prod(support.shape):
        support = to_dense(support)
    centre = None if sp.issparse(X) or isinstance(kernel, Polynomial) else X.mean(axis=0)
    return _multiply_in_threads(partial(_multiply_fused, kernel, support, weights, centre), rows)


def _multiply_by_definition(kernel: Polynomial | RBF, support: Matrix, weights: Vector, rows: Matrix) -> Vector:
    """Return K(rows, support) @ weights, calling `kernel` on each tile. Some solvers call the same `kernel` code."""
    result = np.zeros((rows.shape[0], weights.shape[1]))
    for z_slice in _slice_rows(support, 4 * _TILE_SIZE):
        tile = support[z_slice]
        for x_slice in _slice_rows(rows, _TILE_SIZE):
            result[x_slice] += kernel(rows[x_slice], tile) @ weights[z_slice]
    return result


def _multiply_fused(
    kernel: Polynomial | RBF, support: Matrix, weights: Vector, centre: Vector | None, rows: Matrix
) -> Vector:
    """Return K(rows, support) @ weights in compiled loops. K is a function of scale · x·z + x_term + z_term."""
    from harness.verifier.kernel_loops import accumulate_dense, accumulate_sparse

    x: Matrix = sp.csr_array(rows) if sp.issparse(support) else to_dense(rows)
    z = support
    if centre is not None:
        x, z = x - centre, z - centre
    if isinstance(kernel, RBF):
        degree, scale = 0, 2 * kernel.gamma
        x_terms, z_terms = -kernel.gamma * compute_squared_norms(x), -kernel.gamma * compute_squared_norms(z)
    else:
        degree, scale = kernel.degree, kernel.gamma
        x_terms, z_terms = np.zeros(x.shape[0]), np.full(z.shape[0], kernel.coef0)
    result, is_distant = np.zeros((x.shape[0], weights.shape[1])), x_terms < -RBF_CANCELLATION_LIMIT
    if is_distant.any():  # for these rows, the sum of the three terms would suffer cancellation
        result[is_distant] = _multiply_by_definition(kernel, support, weights, rows[is_distant])
        x, x_terms = x[~is_distant], x_terms[~is_distant]
    sums = np.zeros((len(x_terms), weights.shape[1]))
    for z_slice in _slice_rows(z, _TILE_SIZE):
        tile, tile_terms, tile_weights = scale * z[z_slice], z_terms[z_slice], np.ascontiguousarray(weights[z_slice].T)
        if sp.issparse(tile):
            features, column_indices = np.unique(tile.indices), np.full(tile.shape[1], -1, np.int32)
            column_indices[features] = np.arange(len(features))
            columns, csr_arrays = tile[:, features].T.toarray(order="C"), (x.data, x.indices, x.indptr)
            accumulate_sparse(csr_arrays, column_indices, columns, x_terms, tile_terms, degree, tile_weights, sums)
        else:
            for x_slice in _slice_rows(x, _TILE_SIZE):
                products = x[x_slice] @ tile.T
                accumulate_dense(products, x_terms[x_slice], tile_terms, degree, tile_weights, sums[x_slice])
    result[~is_distant] = sums
    return result


def _multiply_in_threads(multiply: Callable[[Matrix], Vector], rows: Matrix) -> Vector:
    from harness.spec.blas import limit_blas_threads

    def multiply_slice(row_slice: slice) -> Vector:
        with np.errstate(all="ignore"):
            return multiply(rows[row_slice])

    thread_count = count_cores()
    slice_length = min(-(-rows.shape[0] // thread_count), _MAX_TASK_ROW_COUNT)
    with limit_blas_threads(), ThreadPoolExecutor(thread_count) as pool:
        return np.vstack(list(pool.map(multiply_slice, _slice_rows(rows, slice_length))))


def _slice_rows(rows: Matrix, slice_length: int) -> Iterator[slice]:
    return (slice(start, start + slice_length) for start in range(0, rows.shape[0], slice_length))
