"""Computes kernel values one tile at a time, and stores or sums them while they are in the CPU cache.

Each tile of targets is combined with the sources in batches. If the first `shared_count` sources are also the first
targets, an entry above the diagonal is used for its mirror image too.
"""

import numpy as np

from ..._common.jit import FLOAT, INDICES, INT
from ..._common.prefetch import prefetch
from ..compilation import FLOAT_TYPES, Array, allocate_aligned, compile_for, jit_internal
from . import simd
from .data import KernelData, make_data_type
from .dots import allocate_column_starts, compute_dots, pack_tile, reset_column_starts
from .thread_pool import claim_task
from .transpose import copy_transposed

BATCH_SIZE = 48  # sources: a multiple of the six that the dense loop takes at once, and of a CPU cache line
MAX_TILE_WIDTH = simd.VECTOR_BYTES  # targets: four vectors of float32


def compute_scratch_bytes(data: KernelData) -> int:
    """Return an upper bound on the memory that one thread of `compute_tiles` allocates."""
    column_count = min(data.feature_count, MAX_TILE_WIDTH * data.max_row_length)
    return 4 * simd.VECTOR_BYTES * (column_count + BATCH_SIZE + 4) + 8 * data.feature_count


@jit_internal
def _apply_kernel(data: KernelData, source: int, target_offsets: Array, batch: Array, start: int) -> None:
    """Replace one source's dot products, at `start` in `batch`, with kernel values."""
    lanes, source_offset = simd.count_lanes(batch), simd.broadcast(data.offsets, source)
    for v in range(4):
        base = simd.load(batch, start + v * lanes) * data.scale + (source_offset + simd.load(target_offsets, v * lanes))
        if data.degree == 0:  # rounding may leave the exponent just above 0
            value = simd.compute_exp2(simd.select_greater(0.0, base, base, 0.0))
        else:
            value = base
            for _ in range(data.degree - 1):
                value = value * base
        simd.store(batch, start + v * lanes, value)


@jit_internal
def _store_batch(batch: Array, K: Array, starts: Array, column: int) -> None:
    lanes = simd.count_lanes(batch)
    for s in range(len(starts)):
        for v in range(4):
            simd.store(K, starts[s] + column + v * lanes, simd.load(batch, (4 * s + v) * lanes))


@jit_internal
def _sum_over_sources(batch: Array, weights: Array, buffer: Array, out: Array) -> None:
    lanes = simd.count_lanes(batch)
    sum0 = sum1 = sum2 = sum3 = simd.make_zeros(batch)
    for s in range(len(weights)):
        weight = simd.broadcast(weights, s)
        sum0 = sum0 + weight * simd.load(batch, 4 * s * lanes)
        sum1 = sum1 + weight * simd.load(batch, (4 * s + 1) * lanes)
        sum2 = sum2 + weight * simd.load(batch, (4 * s + 2) * lanes)
        sum3 = sum3 + weight * simd.load(batch, (4 * s + 3) * lanes)
    simd.store(buffer, 0, sum0)
    simd.store(buffer, lanes, sum1)
    simd.store(buffer, 2 * lanes, sum2)
    simd.store(buffer, 3 * lanes, sum3)
    for t in range(len(out)):
        out[t] += buffer[t]


@jit_internal
def _sum_over_targets(batch: Array, weights: Array, buffer: Array, out: Array) -> None:
    lanes = simd.count_lanes(batch)
    for t in range(4 * lanes):
        buffer[t] = weights[t] if t < len(weights) else 0
    for s in range(len(out)):
        terms = simd.make_zeros(batch)
        for v in range(4):
            terms = terms + simd.load(buffer, v * lanes) * simd.load(batch, (4 * s + v) * lanes)
        out[s] += simd.reduce_sum(terms)


@jit_internal
def _prefetch_rows(K: Array, starts: Array, column: int, width: int) -> None:
    """Prefetch the destination during the arithmetic, because stores to K are scattered."""
    for start in starts:
        for t in range(column, column + width, 64 // K.itemsize):
            prefetch(K, start + t)


@jit_internal
def _compute_tile(
    data: KernelData, sources: Array, targets: Array, shared_count: int, tile_start: int,
    K: Array, starts: Array, weights: Array, sums: Array, scratch: tuple[Array, ...],
) -> None:  # fmt: skip
    tile, column_starts, target_offsets, batch, batch_starts, buffer = scratch
    width = 4 * simd.count_lanes(K)
    tile_end = min(tile_start + width, len(targets))
    mirror_starts = starts[tile_start : min(tile_end, shared_count)]
    pack_tile(data, targets[tile_start:tile_end], tile, column_starts, target_offsets)
    start = 0
    while start < len(sources):
        is_mirrored = start < tile_start < shared_count  # the batch lies above the diagonal
        max_end = tile_start if is_mirrored else tile_end if start < tile_end < shared_count else len(sources)
        end = min(start + BATCH_SIZE, max_end)
        compute_dots(data, sources[start:end], tile, column_starts, batch)
        for s in range(end - start):
            if len(starts):
                _prefetch_rows(K, starts[start + s : start + s + 1], tile_start, width)
                if is_mirrored:
                    _prefetch_rows(K, mirror_starts[3 * s : 3 * s + 3], start, BATCH_SIZE)
            _apply_kernel(data, sources[start + s], target_offsets, batch, s * width)
        if len(starts):
            _store_batch(batch, K, starts[start:end], tile_start)
            if is_mirrored:
                copy_transposed(batch, batch_starts[: end - start], 0, K, mirror_starts, start)
        for k in range(len(weights)):
            _sum_over_sources(batch, weights[k][start:end], buffer, sums[k][tile_start:tile_end])
            if is_mirrored:
                mirror_weights = weights[k][tile_start : min(tile_end, shared_count)]
                _sum_over_targets(batch, mirror_weights, buffer, sums[k][start:end])
        start = max(end, shared_count) if tile_start < shared_count and end == tile_end else end
    reset_column_starts(data, targets[tile_start:tile_end], column_starts)


@compile_for(*[
    (INDICES, make_data_type(dtype), INDICES, INDICES, INT, dtype[::1], INDICES, dtype[:, ::1], FLOAT[:, :, ::1])
    for dtype in FLOAT_TYPES
])  # fmt: skip
def compute_tiles(
    counter: Array, data: KernelData, sources: Array, targets: Array, shared_count: int,
    K: Array, starts: Array, weights: Array, partial_sums: Array,
) -> None:  # fmt: skip
    """Compute K(sources[s], targets[t]), and either store or sum it.

    If `starts` is not empty, store it at K[starts[s] + t]; a row's padding gets finite values. If `weights` is not,
    add weights @ K to `partial_sums`, which the caller sums over its first axis. No two threads write the same element.
    """
    width = 4 * simd.count_lanes(K)
    tile = allocate_aligned((min(data.feature_count, width * data.max_row_length) + 1) * width, K)
    batch, batch_starts = allocate_aligned(BATCH_SIZE * width, K), np.empty(BATCH_SIZE, np.int64)
    for s in range(BATCH_SIZE):
        batch_starts[s] = s * width
    column_starts = allocate_column_starts(data, K)
    scratch = tile, column_starts, allocate_aligned(width, K), batch, batch_starts, allocate_aligned(width, K)
    tile_count = -(-len(targets) // width)
    task_count = len(partial_sums) if len(partial_sums) > 1 else tile_count
    while True:  # numba cannot type `while (task := claim_task(counter)) < task_count`
        task = claim_task(counter)
        if task >= task_count:
            return
        sums = partial_sums[task % len(partial_sums)]
        for tile_index in range(tile_count - 1 - task, -1, -task_count):
            _compute_tile(data, sources, targets, shared_count, tile_index * width, K, starts, weights, sums, scratch)
