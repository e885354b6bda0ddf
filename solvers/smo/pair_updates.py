"""SMO inside one block, with the second-order pair selection of Fan, Chen and Lin (JMLR 6, 2005)."""

import numpy as np
from numba import types

from .._common.jit import FLOAT, INDICES, MATRIX
from .._common.prefetch import prefetch
from .compilation import FLOAT_TYPES, Array, allocate_aligned, compile_for, jit_internal
from .kernel import simd
from .state import COEF, DELTA, GRADIENT, HIGH, LOW, compute_stats
from .stopping import STOP_CRITERIA, StopCriteria

# Avoids a branch: `mask` is minus this where a coefficient cannot increase, and plus this where it cannot decrease.
_MASK_VALUE = 1e30
_STEPS_PER_CHECK = 64
_PREFETCH_ENTRIES = 640  # the prefetch distance, needed because a large block does not fit the CPU cache


@jit_internal
def _prefetch_ahead(K: Array, position: int) -> None:
    for cache_line in range(simd.VECTOR_BYTES // 64):
        prefetch(K, position + _PREFETCH_ENTRIES + cache_line * 64 // K.itemsize)


@jit_internal
def _reduce_argmax(scores: Array, indices: Array) -> int:
    return int(simd.reduce_max(simd.select_greater(simd.reduce_max(scores), scores, -1.0, indices)))


@jit_internal
def _compute_mask(state: Array, t: int) -> float:
    coef = state[COEF, t]
    return -_MASK_VALUE if coef >= state[HIGH, t] else _MASK_VALUE if coef <= state[LOW, t] else 0.0


@jit_internal
def _step_and_select_first(K: Array, start_i: int, start_j: int, step: float, gradient: Array, mask: Array) -> int:
    """Update `gradient` for a step on rows i and j. Return the row with the largest gradient that can increase."""
    best_scores, best_indices, indices = simd.make_zeros(K) - _MASK_VALUE, simd.make_zeros(K), simd.make_range(K)
    for t in range(0, len(gradient), simd.count_lanes(K)):
        _prefetch_ahead(K, start_j + t)
        new_gradient = simd.load(gradient, t) - (simd.load(K, start_i + t) - simd.load(K, start_j + t)) * step
        simd.store(gradient, t, new_gradient)
        scores = new_gradient + simd.select_greater(0.0, simd.load(mask, t), simd.load(mask, t), 0.0)
        best_indices = simd.select_greater(scores, best_scores, indices, best_indices)
        best_scores = simd.select_greater(scores, best_scores, scores, best_scores)
        indices = indices + simd.count_lanes(K)
    return _reduce_argmax(best_scores, best_indices)


@jit_internal
def _select_second(
    K: Array, start: int, i: int, gradient: Array, mask: Array, half_diagonal: Array, stride: int, min_curvature: float
) -> int:
    """Return the row j that can decrease and has the largest (gradient_i − gradient_j)² / curvature.

    `stride` is 0 if K's diagonal is constant, which keeps `half_diagonal` out of the CPU cache, and otherwise 1.
    """
    best_scores, best_indices, indices = simd.make_zeros(K), simd.make_zeros(K), simd.make_range(K)
    gradient_i, half_diagonal_i = simd.broadcast(gradient, i), simd.broadcast(half_diagonal, i)
    for t in range(0, len(gradient), simd.count_lanes(K)):
        _prefetch_ahead(K, start + t)
        masks = simd.load(mask, t)
        difference = gradient_i - simd.load(gradient, t) - simd.select_greater(masks, 0.0, masks, 0.0)
        difference = simd.select_greater(difference, 0.0, difference, 0.0)
        curvature = half_diagonal_i + simd.load(half_diagonal, stride * t) - simd.load(K, start + t)
        scores = difference * difference / simd.select_greater(curvature, min_curvature, curvature, min_curvature)
        best_indices = simd.select_greater(scores, best_scores, indices, best_indices)
        best_scores = simd.select_greater(scores, best_scores, scores, best_scores)
        indices = indices + simd.count_lanes(K)
    return _reduce_argmax(best_scores, best_indices)


@jit_internal
def _compute_relaxation(state: Array, initial_gradient: Array, half_diagonal: Array) -> float:
    """Return an over-relaxation factor from 1 to 1.6: the lower the curvature along the change so far, the larger.

    Along directions of low curvature the steps zigzag, and over-relaxation shortens that. Elsewhere it only adds steps.
    """
    curvature = diagonal_curvature = 0.0
    for t in range(len(initial_gradient)):
        curvature += state[DELTA, t] * (initial_gradient[t] - state[GRADIENT, t])
        diagonal_curvature += state[DELTA, t] * state[DELTA, t] * 2 * half_diagonal[t]
    if not curvature > 0.08 * diagonal_curvature:
        return 1.6
    return max(1.0, 2 / (1 + 0.9 * np.sqrt(curvature / diagonal_curvature)))


@compile_for(*[(dtype[::1], INDICES, MATRIX, STOP_CRITERIA, FLOAT, types.boolean) for dtype in FLOAT_TYPES])
def solve_by_pair_updates(
    K: Array, starts: Array, state: Array, criteria: StopCriteria, eps: float, is_rbf: bool
) -> tuple[int, bool]:
    """Improve `state` in place, where K_ij is K[starts[i] + j].

    Return the step count, and whether it stopped early because the active-set method would have been cheaper.
    """
    coef, low, high, delta, size = state[COEF], state[LOW], state[HIGH], state[DELTA], state.shape[1]
    width = size + -size % simd.count_lanes(K)
    gradient, half_diagonal, mask = allocate_aligned(width, K), allocate_aligned(width, K), allocate_aligned(width, K)
    initial_gradient, min_curvature, step_count = np.empty(size, np.float64), 1e-300, 0
    for t in range(size):
        initial_gradient[t] = state[GRADIENT, t]
    for t in range(width):  # the padding beyond `size` can neither increase nor decrease
        half_diagonal[t] = 0.5 if is_rbf else K[starts[t] + t] / 2 if t < size else 0.0
        gradient[t], mask[t] = -_MASK_VALUE, _compute_mask(state, t) if t < size else 2 * _MASK_VALUE
        min_curvature = max(min_curvature, eps * eps * half_diagonal[t])
    while True:
        violation, b, gap, free_count = compute_stats(state, criteria.overshoot)[:4]
        if not (violation > criteria.violation and gap > criteria.gap):
            return step_count, False
        if step_count > 20 * size + free_count * free_count // 4:
            return step_count, True
        # Centred and scaled, the gradients stay accurate in float32 however small the violation is.
        for t in range(size):
            gradient[t] = (state[GRADIENT, t] - b) / violation
        relaxation = _compute_relaxation(state, initial_gradient, half_diagonal) if step_count else 1.0
        i = _step_and_select_first(K, starts[0], starts[0], 0.0, gradient, mask)
        for _ in range(_STEPS_PER_CHECK):
            if i >= size:  # gradients that overflow, or exceed `_MASK_VALUE`, can select the padding
                break
            j = _select_second(K, starts[i], i, gradient, mask, half_diagonal, np.int64(not is_rbf), min_curvature)
            difference = (np.float64(gradient[i]) - gradient[j]) * violation
            if not difference > 0 or mask[i] < 0 or mask[j] > 0:
                break
            diagonal_sum = np.float64(K[starts[i] + i]) + K[starts[j] + j]
            curvature = max(diagonal_sum - 2.0 * K[starts[i] + j], eps * diagonal_sum, 1e-300)
            max_increase, max_decrease = high[i] - coef[i], coef[j] - low[j]
            step = min(relaxation * difference / curvature, max_increase, max_decrease)
            coef[i] = high[i] if step == max_increase else min(coef[i] + step, high[i])
            coef[j] = low[j] if step == max_decrease else max(coef[j] - step, low[j])
            delta[i] += step
            delta[j] -= step
            mask[i], mask[j] = _compute_mask(state, i), _compute_mask(state, j)
            i = _step_and_select_first(K, starts[i], starts[j], step / violation, gradient, mask)
        step_count += _STEPS_PER_CHECK
        for t in range(size):
            state[GRADIENT, t] = b + gradient[t] * violation
