"""Threads that divide the tasks of a compiled loop. No result depends on which thread runs which task."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numba import types

from ..compilation import intrinsic

_MIN_COST_PER_THREAD = 4e6  # multiply-adds, below which waking a thread costs more than it saves


@intrinsic
def claim_task(_: Any, counter: Any) -> Any:
    """Atomically increment counter[0], and return its previous value: the index of the next unclaimed task."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(counter), generate_code


@cache
def _get_executor(worker_count: int, pid: int) -> ThreadPoolExecutor:
    """Reuse threads between solves, because a new one starts on its parent's core. A forked `pid` needs its own."""
    return ThreadPoolExecutor(max(1, worker_count), "smo")


class ThreadPool:
    """Python threads, because numba's own pool is slow to compile for and does not survive a fork."""

    def __init__(self, thread_count: int) -> None:
        self._worker_count = thread_count - 1  # the calling thread works too
        self._executor = _get_executor(self._worker_count, os.getpid())

    def run(self, cost: float, function: Callable[..., None], *arguments: Any) -> None:
        """Call `function(counter, *arguments)` on as many threads as `cost` multiply-adds justify."""
        counter, worker_count = np.zeros(1, np.int64), min(self._worker_count, int(cost / _MIN_COST_PER_THREAD))
        futures = [self._executor.submit(function, counter, *arguments) for _ in range(worker_count)]
        function(counter, *arguments)
        for future in futures:
            if not future.cancel():
                future.result()
