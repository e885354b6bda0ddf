"""Limits BLAS to one thread on small matrices, where waking its threads costs more than they save.

NumPy and SciPy each have a thread pool, and the idle threads of one spin while the other works.
"""

from contextlib import nullcontext
from typing import Any

import harness

_MAX_SERIAL_SIDE, _MAX_SERIAL_GRAM_OPERATIONS = 512, 1e9


def limit_threads_for_shape(n: int, p: int) -> Any:
    """Return a context that limits BLAS to one thread, unless the Gram matrix of an n × p matrix is large."""
    is_large = min(n, p) > _MAX_SERIAL_SIDE or (p > n and n * n * p > _MAX_SERIAL_GRAM_OPERATIONS)
    return nullcontext() if is_large else harness.limit_blas_threads()


def limit_threads_for_problem(problem: harness.Problem) -> Any:
    n, p = problem.X.shape
    return limit_threads_for_shape(n, p if problem.kernel.name == "linear" else max(n, p))
