"""Multilevel block SMO. docs/smo.md describes the method, and `driver.solve` is the entry point."""

from __future__ import annotations

import math

import harness

# If X and K are each smaller than this, querying the available memory is not worth its time.
_SMALL_PROBLEM_BYTES = 2**24


@harness.solver("smo", kernels={"linear", "poly", "rbf"}, hard_margin=True, sparse=True, reference=True, priority=1)
def smo(problem: harness.Problem, tol: float, *, memory_mb: float = 2000.0, threads: int = 0) -> harness.Solution:
    """Multilevel block SMO on the dual, in numba.

    tol: the relative duality gap at which it stops, checked in float64.
    memory_mb: megabytes that it may use beyond the data, if that much is available.
    threads: 0 uses every core that the process may use.
    """
    if not 1 <= memory_mb < math.inf:
        raise harness.InputError(f"smo: memory_mb must be finite and at least 1, not {memory_mb!r}")
    if threads < 0:
        raise harness.InputError(f"smo: threads must be at least 1, or 0 for every core, not {threads!r}")
    from .driver import solve

    memory_bytes = 1e6 * memory_mb
    if 8 * max(len(problem.y) ** 2, problem.X.size) > _SMALL_PROBLEM_BYTES:
        memory_bytes = max(1e6, min(memory_bytes, 0.7 * harness.get_available_memory()))
    return solve(problem, tol, memory_bytes, threads or harness.count_cores())
