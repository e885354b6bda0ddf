"""A fixed workload that measures the machine's current speed. Runs in the solver worker, around each timed call.

Stored control times are compared across runs, so a change to the workload needs a new format version.
"""

from time import perf_counter

import numpy as np

_VALUES = np.linspace(0.0, 1.0, 32)  # small, so that the solver's data stays in the processor's caches
_REPEAT_COUNT = 3


def time_control_workload() -> float:
    """Return the seconds of the workload: the minimum of a few repeats, since an interrupt only adds time."""
    return min(_time_workload() for _ in range(_REPEAT_COUNT))


def _time_workload() -> float:
    """Time integer arithmetic and NumPy calls on one thread. On a shared core, this mix slows down as solvers do.

    A long vectorised loop would not: it waits on the floating-point unit's latency, which sharing hardly changes.
    """
    start, total = perf_counter(), 0
    for index in range(700):
        total += index * index % 7
    for _ in range(12):
        np.maximum(_VALUES, 0.5).sum()
    return perf_counter() - start
