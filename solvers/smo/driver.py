"""From a Problem to a Solution: optimise in the cheapest precision that works, and verify the gap in float64."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

import harness

from .._common.rescaling import confirm_overlap, solve_rescaled
from .._common.validation import Candidate, validate_candidate, validate_solution
from .dual import DualProblem, Evaluation
from .duplicates import find_duplicates
from .hard_margin import HardMargin
from .kernel.gram import GramOperator
from .kernel.layout import choose_layout, compute_diagonal
from .kernel.thread_pool import ThreadPool
from .kernel.tiles import compute_scratch_bytes
from .multilevel import MultilevelSolver
from .state import COEF, GRADIENT

_FLOAT32_GAP_FACTOR = 1e-6  # one round in float32 multiplies the gap by about this, before its rounding errors dominate
_MAX_STALLED_ROUNDS = 3  # consecutive rounds without progress, after which float64 is assumed to be the limit
# Rounds that increase D without halving the gap or doubling D. Rounding alone can increase D for thousands of them.
_MAX_SLOW_ROUNDS = 12
_OVERSHOOT_FRACTION = 0.35  # the target margin is 1 + this fraction of `tol`
_VECTOR_BYTES_PER_ROW = 400  # the peak memory of the solver's own vectors


@np.errstate(all="ignore")  # an overflow leaves a gap that does not meet `tol`
@confirm_overlap
def solve(problem: harness.Problem, tol: float, memory_bytes: float, threads: int) -> harness.Solution:
    solution = None
    with suppress(harness.GaveUp, harness.NotSeparable):  # neither error would apply to the original problem
        solution = solve_rescaled(problem, lambda rescaled: _solve_dual(rescaled, tol / 4, memory_bytes, threads))
    if solution is None:
        return _solve_dual(problem, tol, memory_bytes, threads)
    return validate_solution(problem, solution, tol)


def _solve_dual(problem: harness.Problem, tol: float, memory_bytes: float, threads: int) -> harness.Solution:
    layout = choose_layout(problem, 0.35 * memory_bytes)
    # The threads' tiles get a tenth of the memory whatever their number, so that the cache size does not depend on it.
    thread_bytes = compute_scratch_bytes(layout.data64)
    pool_bytes = max(0.1 * memory_bytes, thread_bytes)
    pool, norms = ThreadPool(min(threads, int(pool_bytes / thread_bytes))), np.sqrt(compute_diagonal(layout.data64))
    gram = GramOperator(layout.data64, norms, pool, is_linear=problem.kernel.name == "linear")
    fast_gram = gram if layout.data32 is None else GramOperator(layout.data32, norms, pool)
    hard_margin = HardMargin(problem, gram) if problem.hard_margin else None
    duplicates = find_duplicates(layout.data64, problem.y)
    C, max_alpha = (problem.C, math.inf) if hard_margin is None else (hard_margin.C, hard_margin.C)
    dual = DualProblem(problem, gram, duplicates, C, layout.reduced_matrix.center)
    free_bytes = memory_bytes - pool_bytes - layout.count_copied_bytes(problem) - _VECTOR_BYTES_PER_ROW * len(norms)
    cache_bytes, best_result, iterations = max(free_bytes, 0.1 * memory_bytes), None, 0
    for result, step_count in _run_rounds(dual, fast_gram, min(max(tol, 1e-15), 0.5), cache_bytes, max_alpha):
        iterations += step_count
        if best_result is None or (result.gap, result.upper) <= (best_result.gap, best_result.upper):
            best_result = result
        if hard_margin is not None and result.primal == math.inf:
            hard_margin.reject_overlap(duplicates.expand_alpha(np.abs(result.coef), problem.C), result.squared_norm)
    assert best_result is not None
    result = best_result
    w, b = layout.reduced_matrix.restore_model(result.w, result.b) if gram.is_linear else (None, result.b)
    alpha = duplicates.expand_alpha(np.abs(result.coef), problem.C)
    objective = result.primal if result.primal < math.inf else None
    solution = harness.Solution(alpha=alpha, b=b, w=w, objective=objective, iterations=iterations)
    margins, common_error = np.repeat(result.margins, duplicates.counts), 2 * (result.dual - result.lower)
    candidate = Candidate(solution, result.upper, result.lower, margins, not gram.is_linear, common_error)
    return validate_candidate(problem, candidate, tol)


def _run_rounds(
    dual: DualProblem, gram: GramOperator, tol: float, cache_bytes: float, max_alpha: float
) -> Iterator[tuple[Evaluation, int]]:
    """Optimise and evaluate until the gap is `tol` or progress ends. Each round starts from float64 gradients."""
    solver = MultilevelSolver(gram, dual.row_ids, cache_bytes, max_alpha)
    best_gap, best_dual, stall_count, slow_count = math.inf, 0.0, 0, 0
    dual.set_overshoot(tol * _OVERSHOOT_FRACTION)
    while best_gap > tol and stall_count < _MAX_STALLED_ROUNDS and slow_count < _MAX_SLOW_ROUNDS:
        round_tol, previous_step_count = 0.95 * tol / 2**stall_count, solver.step_count
        if solver.gram.is_float32 and round_tol < 0.5 * _FLOAT32_GAP_FACTOR * min(best_gap, 1):
            round_tol = 30 * _FLOAT32_GAP_FACTOR * min(best_gap, 1)
        # A margin counts only beyond its rounding error, so the solver may not use that part of the overshoot.
        solver.run(dual.state, max(dual.overshoot - dual.compute_margin_error(), dual.overshoot / 3), round_tol)
        if solver.gram.is_float32 and not solver.is_halted:
            # Rows at C add nothing to the gap, but the objective needs their gradients if float32 cannot reach `tol`.
            dual.refresh_gradients((dual.state[COEF] != 0) & (tol < 30 * _FLOAT32_GAP_FACTOR))
        else:
            dual.refresh_gradients(np.ones(len(dual.row_ids), bool))
        result = dual.evaluate()
        yield result, solver.step_count - previous_step_count

        has_progress = result.gap < 0.5 * best_gap
        if solver.is_exhausted or not np.isfinite(dual.state[[COEF, GRADIENT]]).all():
            return
        if not solver.gram.is_float32:
            slow_count += not (has_progress or result.lower > 2 * best_dual)
            has_progress = has_progress or result.dual > best_dual * (1 + max(1e-12, 1e-4 * min(result.gap, 1)))
            stall_count = 0 if has_progress else stall_count + 1
        elif result.gap > tol and (solver.is_halted or not has_progress):
            if not solver.is_halted:
                dual.refresh_gradients(np.ones(len(dual.row_ids), bool))
            del solver  # free its kernel cache before allocating the next one
            solver = MultilevelSolver(dual.gram, dual.row_ids, cache_bytes, max_alpha)
        best_gap, best_dual = min(best_gap, result.gap), max(best_dual, result.dual)
        dual.set_overshoot(min(max(tol * _OVERSHOOT_FRACTION, 1.5 * dual.compute_margin_error()), 0.125))
