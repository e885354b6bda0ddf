"""Each level passes its most promising rows to a smaller level, down to a last level that caches kernel rows.

A level updates its other rows only when the level below returns, and only for the coefficients that changed. So most
steps touch few rows, and from α = 0 the first levels are nested samples.
"""

import math

import numpy as np

from .active_set import solve_by_active_set
from .compilation import Array
from .kernel.gram import GramOperator
from .kernel_cache import KernelCache, allocate_cache_buffer
from .pair_updates import solve_by_pair_updates
from .plans import plan_block, plan_level
from .state import COEF, ERROR
from .stopping import ProgressMonitor, StopCriteria
from .subproblem import extract_substate, merge_coefficients, merge_gradients, update_gradients

# The steps allowed while the gradient's rounding error can exceed the margin: a base count, and more for each row.
_BASE_NOISY_STEPS, _NOISY_STEPS_PER_ROW = 200_000, 200


class MultilevelSolver:
    """Optimises in the precision of `gram`. `row_ids` maps each column of a `state` to its row in the data.

    It `is_halted` when float32 is too inexact, when some α reaches `max_alpha`, or when it `is_exhausted`.
    """

    def __init__(self, gram: GramOperator, row_ids: Array, memory_bytes: float, max_alpha: float) -> None:
        self.gram, self.step_count, self.is_halted = gram, 0, False
        self._row_ids, self._max_alpha, self._noisy_step_count = row_ids, max_alpha, 0
        cache_bytes = memory_bytes if gram.is_float32 else memory_bytes / 2  # the active-set method needs a factor too
        self._K, self._max_cache_rows = allocate_cache_buffer(len(row_ids), cache_bytes, gram.dtype)

    @property
    def is_exhausted(self) -> bool:
        return self._noisy_step_count > _BASE_NOISY_STEPS + _NOISY_STEPS_PER_ROW * len(self._row_ids)

    def run(self, state: Array, overshoot: float, tol: float) -> None:
        """Improve `state` until its estimated gap is `tol` × D, or progress ends."""
        self.is_halted = False
        self._solve_level(self._row_ids, state, StopCriteria(overshoot / 16, 0.0, overshoot, tol))

    def _solve_level(self, row_ids: Array, state: Array, criteria: StopCriteria) -> None:
        gram, monitor, previous_size = self.gram, ProgressMonitor(state, criteria, self._max_cache_rows), 0
        while not self.is_halted and (stats := monitor.check_progress()):
            plan = plan_level(gram, row_ids, state, stats, self._max_cache_rows, previous_size)
            previous_size = len(plan.rows)
            if len(plan.rows) == len(row_ids):
                return self._solve_last_level(row_ids, state, criteria)
            substate = extract_substate(state, plan.rows)
            solve_subproblem = self._solve_last_level if plan.uses_cache else self._solve_level
            solve_subproblem(row_ids[plan.rows], substate, monitor.derive_criteria(substate, plan.gap_factor))
            changed_rows, deltas = merge_coefficients(state, plan.rows, substate)
            if len(changed_rows) == 0:
                break
            stale_rows = merge_gradients(state, plan.rows, substate)
            sources, targets = row_ids[changed_rows], row_ids[stale_rows]
            product = gram.multiply(sources, gram.append_magnitudes(deltas), targets)
            update_gradients(state, stale_rows, product[0], gram.bound_error(sources, deltas, targets, product))
        return None

    def _solve_last_level(self, row_ids: Array, state: Array, criteria: StopCriteria) -> None:
        gram, monitor = self.gram, ProgressMonitor(state, criteria, self._max_cache_rows)
        cache = KernelCache(gram, row_ids, self._K)
        while not self.is_halted and (stats := monitor.check_progress()):
            plan = plan_block(gram, state, stats, cache.cached_count)
            rows, starts = cache.load_block(plan.rows)
            substate, previous_step_count = extract_substate(state, rows), self.step_count
            self._solve_block(starts, substate, monitor.derive_criteria(substate, plan.gap_factor))
            changed_rows, deltas = merge_coefficients(state, rows, substate)
            if len(changed_rows) == 0:
                break
            product = cache.multiply(changed_rows, gram.append_magnitudes(deltas))
            error_bounds = gram.bound_error(row_ids[changed_rows], deltas, row_ids[cache.column_order], product)
            update_gradients(state, cache.column_order, product[0], error_bounds)
            if not gram.is_float32 and not state[ERROR].max() < 1:
                self._noisy_step_count += self.step_count - previous_step_count
                self.is_halted = self.is_halted or self.is_exhausted

    def _solve_block(self, starts: Array, state: Array, criteria: StopCriteria) -> None:
        K, size = self._K, len(starts)
        step_count, is_slow = solve_by_pair_updates(K, starts, state, criteria, self.gram.eps, self.gram.is_rbf)
        self.step_count += step_count
        if is_slow and not self.gram.is_float32:
            diagonal = K[starts + np.arange(size)]
            ridge = float(np.median(diagonal)) or float(diagonal.max()) or 1.0
            self.step_count += solve_by_active_set(K, starts, state, criteria, ridge, np.empty((size, size)))
        has_reached_max = self._max_alpha < math.inf and np.abs(state[COEF]).max() >= self._max_alpha
        self.is_halted = (is_slow and self.gram.is_float32) or has_reached_max
