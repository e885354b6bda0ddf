"""Detects from timings that a call reuses work from an earlier one, wherever that work is stored."""

from collections.abc import Callable

from harness.runner.permutation import Permutation, draw_permutation

# A speedup is significant if it exceeds this factor, plus the time that CPU caches can save.
_SPEEDUP_FACTOR, _CPU_CACHE_SECONDS = 1.5, 1e-3
# Noise often causes one significant speedup, but almost never this many in a row.
_CONFIRMATION_COUNT = 4


def is_speedup_significant(first_seconds: float, repeat_seconds: float) -> bool:
    return first_seconds > _SPEEDUP_FACTOR * repeat_seconds + _CPU_CACHE_SECONDS


def measure_cache_speedup(
    time_call: Callable[[Permutation], float | None], row_count: int, repeat_seconds: float = 0.0
) -> float | None:
    """Return how many times faster a second call on the same data is than the first, or None if it is not faster.

    `time_call` times the solver on a permutation of the problem, and returns None if it fails. `repeat_seconds` is
    the time of a repeated call on the problem itself; a first call that is no slower ends the test at once.
    """
    speedups = []
    for index in range(_CONFIRMATION_COUNT):
        permutation = draw_permutation(row_count, index)
        first_seconds = time_call(permutation)
        if first_seconds is None or not is_speedup_significant(first_seconds, repeat_seconds):
            return None
        second_seconds = time_call(permutation)
        if second_seconds is None or not is_speedup_significant(first_seconds, second_seconds):
            return None
        speedups.append(first_seconds / second_seconds)
    return min(speedups)
