"""Dot products between a batch of *source* rows and a *tile*: four SIMD vectors' width of *target* rows, transposed."""

import numpy as np

from ..compilation import Array, jit_allocating, jit_internal
from . import simd
from .data import KernelData
from .transpose import copy_transposed


@jit_allocating
def allocate_column_starts(data: KernelData, prototype: Array) -> Array:
    """Return each column's start in a tile, followed by scratch space. `pack_tile` assigns those of sparse columns."""
    column_starts = np.empty(data.feature_count + simd.count_lanes(prototype), np.int64)
    for k in range(len(column_starts)):
        column_starts[k] = 0 if len(data.columns) else k * simd.count_lanes(prototype)
    return column_starts


@jit_internal
def pack_tile(data: KernelData, targets: Array, tile: Array, column_starts: Array, target_offsets: Array) -> None:
    """Transpose `targets` into `tile`. For sparse rows, all unused columns share the zeros at the tile's start."""
    lanes, p = simd.count_lanes(tile), data.feature_count
    width = 4 * lanes
    for t in range(width):
        target_offsets[t] = data.offsets[targets[min(t, len(targets) - 1)]]
    if len(data.columns) == 0:
        row_starts = column_starts[p:]
        for v in range(4):
            for t in range(lanes):
                row_starts[t] = data.starts[targets[min(v * lanes + t, len(targets) - 1)]]
            copy_transposed(data.values, row_starts, 0, tile, column_starts[:p], v * lanes * p)
        return
    for t in range(width):
        tile[t] = 0
    next_start = width
    for t in range(len(targets)):
        for k in range(data.starts[targets[t]], data.starts[targets[t] + 1]):
            column = data.columns[k]
            if column_starts[column] == 0:
                column_starts[column] = next_start
                for v in range(4):
                    simd.store(tile, next_start + v * lanes, simd.make_zeros(tile))
                next_start += width
            tile[column_starts[column] + t] = data.values[k]


@jit_internal
def reset_column_starts(data: KernelData, targets: Array, column_starts: Array) -> None:
    if len(data.columns):
        for target in targets:
            for k in range(data.starts[target], data.starts[target + 1]):
                column_starts[data.columns[k]] = 0


@jit_internal
def _compute_dense_dots(data: KernelData, sources: Array, tile: Array, out: Array) -> None:
    lanes, values, last_row = simd.count_lanes(tile), data.values, len(sources) - 1
    for v in range(4):
        for s in range(0, len(sources), 6):
            r0, r1 = data.starts[sources[s]], data.starts[sources[min(s + 1, last_row)]]
            r2, r3 = data.starts[sources[min(s + 2, last_row)]], data.starts[sources[min(s + 3, last_row)]]
            r4, r5 = data.starts[sources[min(s + 4, last_row)]], data.starts[sources[min(s + 5, last_row)]]
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = simd.make_zeros(tile)
            for k in range(data.feature_count):
                column = simd.load(tile, (v * data.feature_count + k) * lanes)
                sum0 = sum0 + column * simd.broadcast(values, r0 + k)
                sum1 = sum1 + column * simd.broadcast(values, r1 + k)
                sum2 = sum2 + column * simd.broadcast(values, r2 + k)
                sum3 = sum3 + column * simd.broadcast(values, r3 + k)
                sum4 = sum4 + column * simd.broadcast(values, r4 + k)
                sum5 = sum5 + column * simd.broadcast(values, r5 + k)
            position = (4 * s + v) * lanes
            simd.store(out, position, sum0)
            simd.store(out, position + 4 * lanes, sum1)
            simd.store(out, position + 8 * lanes, sum2)
            simd.store(out, position + 12 * lanes, sum3)
            simd.store(out, position + 16 * lanes, sum4)
            simd.store(out, position + 20 * lanes, sum5)


@jit_internal
def _compute_dense_distances(data: KernelData, sources: Array, tile: Array, out: Array) -> None:
    lanes, p = simd.count_lanes(tile), data.feature_count
    for v in range(4):
        for s in range(len(sources)):
            start, total = data.starts[sources[s]], simd.make_zeros(tile)
            for k in range(p):
                difference = simd.load(tile, (v * p + k) * lanes) - simd.broadcast(data.values, start + k)
                total = total + difference * difference
            simd.store(out, (4 * s + v) * lanes, total)


@jit_internal
def _compute_sparse_dots(data: KernelData, sources: Array, tile: Array, column_starts: Array, out: Array) -> None:
    lanes = simd.count_lanes(tile)
    for s in range(len(sources)):
        sum0 = sum1 = sum2 = sum3 = simd.make_zeros(tile)
        for k in range(data.starts[sources[s]], data.starts[sources[s] + 1]):
            start, value = column_starts[np.uint32(data.columns[np.uint64(k)])], simd.broadcast(data.values, k)
            sum0 = sum0 + value * simd.load(tile, start)
            sum1 = sum1 + value * simd.load(tile, start + lanes)
            sum2 = sum2 + value * simd.load(tile, start + 2 * lanes)
            sum3 = sum3 + value * simd.load(tile, start + 3 * lanes)
        simd.store(out, 4 * s * lanes, sum0)
        simd.store(out, (4 * s + 1) * lanes, sum1)
        simd.store(out, (4 * s + 2) * lanes, sum2)
        simd.store(out, (4 * s + 3) * lanes, sum3)


@jit_internal
def compute_dots(data: KernelData, sources: Array, tile: Array, column_starts: Array, out: Array) -> None:
    """Write one row of `out` for each of `sources`. For a sparse source, only its non-zeros are visited."""
    if len(data.columns):
        _compute_sparse_dots(data, sources, tile, column_starts, out)
    elif data.uses_distances:
        _compute_dense_distances(data, sources, tile, out)
    else:
        _compute_dense_dots(data, sources, tile, out)
