"""The kernel matrix as an operator in one precision: its blocks, its products, and their rounding error."""

import math

import numpy as np
from numba import types

from ..._common.jit import INDICES, VECTOR
from ..compilation import Array, compile_for
from .data import KERNEL_DATA_64, KernelData
from .thread_pool import ThreadPool
from .tiles import MAX_TILE_WIDTH, compute_tiles

# Costs in float32 multiply-adds: of the kernel function, and of one term of a sparse dot product.
_FUNCTION_COST, _SPARSE_TERM_COST = 16, 1.7
# The partial sums of a symmetric product. Their number is fixed, so that the result does not depend on the threads.
_MAX_PARTIAL_SUMS = 16


class GramOperator:
    """`norms` holds each row's ‖φ(x)‖. With `is_linear`, products go through w and need no kernel values.

    `sources` and `targets` are indices of data rows, and their first `shared_count` elements are equal.
    """

    def __init__(self, data: KernelData, norms: Array, pool: ThreadPool, *, is_linear: bool = False) -> None:
        self.data, self.norms, self.pool, self.is_linear = data, norms, pool, is_linear
        self.dtype, self.is_rbf = data.values.dtype, data.degree == 0
        self.is_float32, self.eps = self.dtype == np.float32, float(np.finfo(self.dtype).eps)
        dot_cost = len(data.values) / len(norms) * (_SPARSE_TERM_COST if len(data.columns) else 1)
        self.entry_cost = (dot_cost + _FUNCTION_COST) * self.dtype.itemsize / 4
        self._dot_error = self.eps * (1 + math.sqrt(data.max_row_length) / 8)
        self._typical_exponent = min(8.0, -3 * float(data.offsets.min()))

    def fill_block(self, sources: Array, targets: Array, K: Array, starts: Array, shared_count: int = 0) -> None:
        """Set K[starts[s] + t] = K(sources[s], targets[t])."""
        self._run_tiles(sources, targets, shared_count, K, starts, np.empty((0, 0), self.dtype), np.empty((1, 0, 0)))

    def multiply(self, sources: Array, weights: Array, targets: Array, shared_count: int = 0) -> Array:
        """Return weights @ K(sources, targets) in float64."""
        if self.is_linear:
            data = self.data
            return np.array([compute_scores(data, combine_rows(data, sources, row), targets, False) for row in weights])
        sums = np.zeros((min(1 + shared_count // MAX_TILE_WIDTH, _MAX_PARTIAL_SUMS), len(weights), len(targets)))
        shared_count, weights = shared_count if len(sums) > 1 else 0, np.ascontiguousarray(weights, self.dtype)
        self._run_tiles(sources, targets, shared_count, np.empty(0, self.dtype), np.empty(0, np.int64), weights, sums)
        return sums.sum(axis=0) if shared_count else sums[0]

    def _run_tiles(self, sources: Array, targets: Array, shared_count: int, *arrays: Array) -> None:
        cost = (len(sources) * len(targets) - shared_count**2 / 2) * self.entry_cost
        self.pool.run(cost, compute_tiles, self.data, sources, targets, shared_count, *arrays)

    def append_magnitudes(self, weights: Array) -> Array:
        """Return `weights` as a matrix for `multiply`, with a second row |weights| if `bound_error` needs it."""
        return np.array([weights, np.abs(weights)] if self.is_rbf else [weights])

    def bound_error(self, sources: Array, weights: Array, targets: Array, product: Array) -> Array:
        """Return an error bound for `product[0]`, assuming that n rounding errors add up like √n.

        An RBF entry's relative error grows with γ‖x‖² of its two rows, which is similar wherever the entry matters.
        A polynomial entry may cancel, so its error is relative to ‖φ(x)‖‖φ(z)‖.
        """
        if self.is_rbf:
            return (0.5 + self._typical_exponent - self.data.offsets.take(targets)) * product[1] * (8 * self._dot_error)
        weighted_norm_sum = float((np.abs(weights) * self.norms[sources]).sum())
        return self._dot_error * 2 * (1 + self.data.degree) * weighted_norm_sum * self.norms[targets]


@compile_for((KERNEL_DATA_64, INDICES, VECTOR))
def combine_rows(data: KernelData, sources: Array, weights: Array) -> Array:
    """Return Σ_s weights[s] x_sources[s]."""
    w = np.empty(data.feature_count, np.float64)
    for k in range(len(w)):
        w[k] = 0.0
    for s in range(len(sources)):
        start, end, weight = data.starts[sources[s]], data.starts[sources[s] + 1], weights[s]
        if len(data.columns):
            for k in range(start, end):
                w[data.columns[k]] += weight * data.values[k]
        else:
            for k in range(len(w)):
                w[k] += weight * data.values[np.uint64(start + k)]
    return w


@compile_for((KERNEL_DATA_64, VECTOR, INDICES, types.boolean))
def compute_scores(data: KernelData, w: Array, targets: Array, is_absolute: bool) -> Array:
    """Return w·x for each target or, with `is_absolute`, |w|·|x|."""
    scores = np.empty(len(targets), np.float64)
    for t in range(len(targets)):
        start, end, total = data.starts[targets[t]], data.starts[targets[t] + 1], 0.0
        if len(data.columns):
            for k in range(start, end):
                term = w[data.columns[k]] * data.values[k]
                total += abs(term) if is_absolute else term
        else:
            for k in range(len(w)):
                term = w[k] * data.values[np.uint64(start + k)]
                total += abs(term) if is_absolute else term
        scores[t] = total
    return scores
