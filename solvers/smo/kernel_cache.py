"""The kernel rows that the last level caches. Columns are permuted in place, so that a block is the leading columns."""

import math

import numpy as np

from .._common.jit import INDICES, INT, MATRIX
from .._common.prefetch import prefetch
from .compilation import FLOAT_TYPES, Array, allocate_aligned, compile_for, jit_internal
from .kernel import simd
from .kernel.gram import GramOperator
from .kernel.thread_pool import claim_task
from .kernel.tiles import BATCH_SIZE, MAX_TILE_WIDTH
from .kernel.transpose import copy_transposed

# Multiply-adds that take as long as reading one entry from memory, and as copying one across the diagonal.
_READ_COST, _COPY_COST = 12, 40
_COLUMNS_PER_TASK = 512


def compute_stride(width: int) -> int:
    """Return a kernel row's length: padded for a last tile, to an odd multiple of 16 to use all CPU cache sets."""
    return 16 * ((width + MAX_TILE_WIDTH + 15) // 16 | 1)


def allocate_cache_buffer(row_count: int, max_bytes: float, dtype: np.dtype) -> tuple[Array, int]:
    """Return an aligned buffer for a cache of `row_count` rows, or as many as `max_bytes` allows, and that number."""
    max_padding = compute_stride(0) + 32
    max_rows = max(32, int(math.sqrt(max_bytes / dtype.itemsize + max_padding**2 / 4) - max_padding / 2))
    row_count = min(row_count, max_rows)
    buffer = np.empty(row_count * compute_stride(row_count) + 16, dtype)  # pages are committed only when written
    return buffer[-buffer.ctypes.data % 64 // buffer.itemsize :], row_count


class KernelCache:
    """`row_ids` are the level's rows in the data. Methods take indices into it; `column_order` has each column's."""

    def __init__(self, gram: GramOperator, row_ids: Array, K: Array) -> None:
        self._K, self._gram, self._row_ids = K, gram, row_ids
        self._stride, self.cached_count = compute_stride(len(row_ids)), 0
        self.column_order = np.arange(len(row_ids))
        self._starts = np.full(len(row_ids), -1)  # of each kernel row in K, or −1 if it is not cached

    def load_block(self, rows: Array) -> tuple[Array, Array]:
        """Cache `rows`, and make them the leading columns. Return them in column order, and their starts in K."""
        new_rows, width = rows[self._starts[rows] < 0], len(self._row_ids)
        old_count, new_count = len(rows) - len(new_rows), len(new_rows)
        groups = np.full(width, 2)
        groups[rows], groups[new_rows] = 0, 1
        if new_count < width:
            self._sort_columns(groups[self.column_order])
        rows = self.column_order[: len(rows)].copy()
        self._starts[rows[old_count:]] = self._stride * (self.cached_count + np.arange(new_count))
        self.cached_count += new_count
        starts, targets = self._starts[rows], self._row_ids[self.column_order][old_count:]
        if new_count:
            self._gram.fill_block(targets[:new_count], targets, self._K, starts[old_count:] + old_count, new_count)
        if new_count and old_count:
            cost = old_count * new_count * _COPY_COST
            self._gram.pool.run(cost, _mirror_entries, self._K, starts[:old_count], starts[old_count:], width)
        return rows, starts

    def _sort_columns(self, groups: Array) -> None:
        """Sort the columns by `groups`, moving only those that lie in another group's range."""
        destinations = np.flatnonzero(groups != np.sort(groups))
        origins = destinations[np.argsort(groups[destinations], kind="stable")]
        self.column_order[destinations] = self.column_order[origins]
        if self.cached_count and len(destinations):
            cost, starts = self.cached_count * len(origins) * _COPY_COST, self._stride * np.arange(self.cached_count)
            self._gram.pool.run(cost, _move_columns, self._K, starts, origins, destinations)

    def multiply(self, rows: Array, weights: Array) -> Array:
        """Return weights @ K(rows, all columns) in float64. `rows` must be cached."""
        if self._gram.is_linear:
            return self._gram.multiply(self._row_ids[rows], weights, self._row_ids[self.column_order])
        product, cost = np.zeros((len(weights), len(self._row_ids))), len(rows) * len(self._row_ids) * _READ_COST
        self._gram.pool.run(cost, _add_rows, self._K, self._starts[rows], weights.astype(self._K.dtype), product)
        return product


@compile_for(*[(INDICES, dtype[::1], INDICES, INDICES, INDICES) for dtype in FLOAT_TYPES])
def _move_columns(counter: Array, K: Array, starts: Array, origins: Array, destinations: Array) -> None:
    """Set row[destinations] = row[origins] in each kernel row."""
    values = allocate_aligned(len(destinations), K)
    while True:
        first_row = 32 * claim_task(counter)
        if first_row >= len(starts):
            return
        for start in starts[first_row : first_row + 32]:
            for t in range(len(destinations)):
                values[t] = K[np.uint64(start + origins[t])]
            for t in range(len(destinations)):
                K[np.uint64(start + destinations[t])] = values[t]


@compile_for(*[(INDICES, dtype[::1], INDICES, INDICES, INT) for dtype in FLOAT_TYPES])
def _mirror_entries(counter: Array, K: Array, old_starts: Array, new_starts: Array, width: int) -> None:
    """Copy the new rows' leading columns from the old rows, and zero the padding that SIMD reads beyond `width`."""
    while True:
        first_row = 64 * claim_task(counter)
        if first_row >= len(new_starts):
            return
        task_starts, column = new_starts[first_row : first_row + 64], len(old_starts) + first_row
        for start in task_starts:
            simd.store(K, start + width, simd.make_zeros(K))
        for s in range(0, len(old_starts), 32):
            for start in old_starts[s + 32 : s + 64]:
                for t in range(0, 64, 16):
                    prefetch(K, start + column + t)
            for start in task_starts:
                prefetch(K, start + s + 32)
                prefetch(K, start + s + 48)
            copy_transposed(K, old_starts[s : s + 32], column, K, task_starts, s)


@jit_internal
def _sum_batch(K: Array, starts: Array, weights: Array, column: int, sums: Array) -> None:
    """Sum the weighted rows from `column` on, four at a time, so that four memory streams are in flight."""
    last_row, zero = len(starts) - 1, simd.make_zeros(K)
    for s in range(0, len(starts), 4):
        p0, w0 = starts[s] + column, simd.broadcast(weights, s)
        p1, w1 = starts[min(s + 1, last_row)] + column, simd.broadcast(weights, s + 1) if s + 1 <= last_row else zero
        p2, w2 = starts[min(s + 2, last_row)] + column, simd.broadcast(weights, s + 2) if s + 2 <= last_row else zero
        p3, w3 = starts[min(s + 3, last_row)] + column, simd.broadcast(weights, s + 3) if s + 3 <= last_row else zero
        for t in range(0, len(sums), simd.count_lanes(K)):
            total = (simd.load(sums, t) if s else zero) + w0 * simd.load(K, p0 + t) + w1 * simd.load(K, p1 + t)
            simd.store(sums, t, total + w2 * simd.load(K, p2 + t) + w3 * simd.load(K, p3 + t))


@compile_for(*[(INDICES, dtype[::1], INDICES, dtype[:, ::1], MATRIX) for dtype in FLOAT_TYPES])
def _add_rows(counter: Array, K: Array, starts: Array, weights: Array, out: Array) -> None:
    """Add weights @ (the kernel rows at `starts`) to `out`, one batch of rows at a time."""
    sums = allocate_aligned(_COLUMNS_PER_TASK, K)
    while True:
        column = _COLUMNS_PER_TASK * claim_task(counter)
        if column >= out.shape[1]:
            return
        width = min(_COLUMNS_PER_TASK, out.shape[1] - column)
        padded_sums = sums[: width + -width % simd.count_lanes(K)]
        for s in range(0, len(starts), BATCH_SIZE):
            for k in range(len(out)):
                _sum_batch(K, starts[s : s + BATCH_SIZE], weights[k][s:], column, padded_sums)
                for t in range(width):
                    out[k, np.uint64(column + t)] += sums[t]
