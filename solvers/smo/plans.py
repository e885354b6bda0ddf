"""Chooses the size of a level's next subproblem, and how accurately to solve it.

The constants were tuned by measurement. None is critical: changing one by a third moves the mean time by a few percent.
A subproblem consists of the free rows and some *extra* rows. A cost is a `GramOperator.entry_cost`, in multiply-adds.
"""

from typing import NamedTuple

import numpy as np

from .compilation import Array
from .kernel.gram import GramOperator
from .state import DELTA, OptimalityStats, find_free_rows
from .working_set import select_neighbors, select_working_set

_SINGLE_BLOCK_ROWS = 1024  # up to this many rows are solved as one block
_BREAK_EVEN_COST = 170  # at which recomputing a kernel value takes about as long as allocating and caching it
# A subproblem's target gap over its initial gap: at α = 0, with many violators, with few, and with only some free rows.
_FIRST_GAP_FACTOR, _COARSE_GAP_FACTOR, _FINE_GAP_FACTOR, _PARTIAL_GAP_FACTOR = 0.04, 0.1, 0.001, 0.05
_EXTRA_ROWS_PER_VIOLATOR_IF_FEW = 4  # violators are few if there are at least this many extra rows for each

# A level's extra rows are proportional to its violators, up to the larger of two caps, and at least two minimums.
_LEVEL_EXTRA_ROWS_PER_VIOLATOR = 1.5
_LEVEL_EXTRA_CAP_FRACTION, _LEVEL_EXTRA_CAP_ROWS = 1 / 8, 768  # the fraction is of the level's rows
_LEVEL_MIN_EXTRA_PER_FREE_ROW, _LEVEL_MIN_EXTRA_ROWS = 1 / 4, 256
# Near the optimum, a level has more than this many rows for each free or minimum extra row, and for each violator.
_LATE_ROWS_PER_FREE_ROW, _LATE_ROWS_PER_VIOLATOR = 5, 12
_LATE_EXTRA_DIVISOR = 3  # the third of the rows nearest to the margin is then likely to hold every support vector
# With few free rows the worst violators are all alike: a few of them move, and others replace them. So above this many
# extra rows for each free row, the violators are sampled.
_SAMPLING_EXTRA_PER_FREE_ROW = 3

# A float32 cache's row limit grows with the cost, as a cheap value is faster to compute than to read from a huge one.
_MAX_CACHE_BASE_ROWS, _MAX_CACHE_ROWS_PER_COST = 6000, 100
_MAX_SUBPROBLEM_FRACTION = 0.6  # of a level's rows; above it, the level caches kernel rows itself if they fit
# The predicted fraction of free rows has a minimum. Weighted by the cost, it makes a level cache above the threshold.
_MIN_FREE_FRACTION, _CACHING_THRESHOLD = 0.12, 0.95
# A subproblem caches kernel rows if it has at most this many rows for each free row: the first ratio up to
# _SMALL_CACHE_ROWS, the second beyond. Steps in a larger block wait for memory, so it has to be mostly free rows.
_SMALL_CACHE_ROWS_PER_FREE_ROW, _LARGE_CACHE_ROWS_PER_FREE_ROW, _SMALL_CACHE_ROWS = 5, 1.7, 3200
_PARTIAL_ROWS, _PARTIAL_FREE_FRACTION = 2048, 0.7  # a subproblem that cannot take all free rows, and its free part

# A block's extra rows follow the same scheme. Its two `cheap` row counts are for a cost of 0, and fall as that grows.
_BLOCK_EXTRA_ROWS_PER_VIOLATOR = 1.1
_BLOCK_CHEAP_EXTRA_CAP_ROWS, _BLOCK_EXTRA_CAP_PER_FREE_ROW = 1000, 0.3
_BLOCK_CHEAP_MIN_EXTRA_ROWS, _BLOCK_MIN_EXTRA_ROWS = 64, 16
_BLOCK_HALVING_COST = 2 * _BREAK_EVEN_COST  # at which the `cheap` row counts are halved
# A block takes all rows of its level if its size, or the rows predicted to change, exceed these fractions of them.
_MAX_BLOCK_FRACTION, _MAX_CHANGING_FRACTION = 0.8, 0.7


class Plan(NamedTuple):
    rows: Array
    gap_factor: float  # the target duality gap of `rows` over their current one; 0 solves them to the level's target
    uses_cache: bool = True  # the subproblem is the last level, which caches kernel rows


def plan_level(
    gram: GramOperator, row_ids: Array, state: Array, stats: OptimalityStats, max_cache_rows: int, previous_size: int
) -> Plan:
    """Select the free rows and the most promising others, or all rows if this level should cache kernel rows itself.

    `previous_size` is the size of this level's previous subproblem, or 0.
    """
    n, free_count, violator_count, cost = len(row_ids), stats.free_count, stats.violator_count, gram.entry_cost
    if gram.is_float32:
        max_cache_rows = min(max_cache_rows, int(_MAX_CACHE_BASE_ROWS + _MAX_CACHE_ROWS_PER_COST * cost))
    max_extra = max(_LEVEL_EXTRA_CAP_FRACTION * n, _LEVEL_EXTRA_CAP_ROWS)
    min_extra = max(_LEVEL_MIN_EXTRA_PER_FREE_ROW * free_count, _LEVEL_MIN_EXTRA_ROWS)
    extra_count = int(max(min(_LEVEL_EXTRA_ROWS_PER_VIOLATOR * violator_count, max_extra), min_extra))
    gap_factor = _choose_gap_factor(violator_count, extra_count) if stats.dual else _FIRST_GAP_FACTOR
    has_few_free_rows = n > _LATE_ROWS_PER_FREE_ROW * (free_count + _LEVEL_MIN_EXTRA_ROWS)
    if has_few_free_rows and 0 < violator_count < n / _LATE_ROWS_PER_VIOLATOR:  # the others wait until it is solved
        extra_count, gap_factor = max(extra_count, n // _LATE_EXTRA_DIVISOR), 0.0
    size, max_size = free_count + extra_count, _MAX_SUBPROBLEM_FRACTION * n
    # Predict that the violators will become free in the same proportion as the rows of the previous subproblem did.
    free_fraction = (free_count + violator_count * free_count / previous_size) / n if previous_size else 0
    caching_score = max(_MIN_FREE_FRACTION, free_fraction) * (1 + (cost / _BREAK_EVEN_COST) ** 2)
    if n <= max_cache_rows and (n <= _SINGLE_BLOCK_ROWS or size > max_size or caching_score > _CACHING_THRESHOLD):
        return Plan(np.arange(n), 0.0)
    if size <= max(max_size, max_cache_rows) and size < n:
        small_cache_rows = max(_SINGLE_BLOCK_ROWS, min(_SMALL_CACHE_ROWS_PER_FREE_ROW * free_count, _SMALL_CACHE_ROWS))
        uses_cache = size <= min(max_cache_rows, max(small_cache_rows, _LARGE_CACHE_ROWS_PER_FREE_ROW * free_count))
        sampling_ids = row_ids if _SAMPLING_EXTRA_PER_FREE_ROW * free_count < extra_count < violator_count else None
        rows = select_working_set(state, stats.b, size, find_free_rows(state), sampling_ids)
        return Plan(rows, gap_factor, uses_cache)
    size = min(_PARTIAL_ROWS, max_cache_rows)
    neighbors = select_neighbors(gram, row_ids, state, stats.b, int(_PARTIAL_FREE_FRACTION * size))
    return Plan(select_working_set(state, stats.b, size, neighbors), _PARTIAL_GAP_FACTOR)


def plan_block(gram: GramOperator, state: Array, stats: OptimalityStats, cached_count: int) -> Plan:
    """Select the next block of a last level that has cached `cached_count` kernel rows.

    Each new row needs a kernel row. So an expensive kernel adds fewer at once, unless most rows will change anyway.
    """
    n, free_count, violator_count = state.shape[1], stats.free_count, stats.violator_count
    cost_factor = 1 + gram.entry_cost / _BLOCK_HALVING_COST
    max_extra = max(_BLOCK_CHEAP_EXTRA_CAP_ROWS / cost_factor, _BLOCK_EXTRA_CAP_PER_FREE_ROW * free_count)
    min_extra = max(_BLOCK_CHEAP_MIN_EXTRA_ROWS / cost_factor, _BLOCK_MIN_EXTRA_ROWS)
    extra_count = int(max(min(_BLOCK_EXTRA_ROWS_PER_VIOLATOR * violator_count, max_extra), min_extra))
    size = free_count + extra_count
    changing_count = np.count_nonzero(state[DELTA]) * (1 + violator_count / cached_count) if cached_count else 0
    if n <= _SINGLE_BLOCK_ROWS or size > _MAX_BLOCK_FRACTION * n or changing_count > _MAX_CHANGING_FRACTION * n:
        return Plan(np.arange(n), 0.0)
    rows = select_working_set(state, stats.b, size, find_free_rows(state))
    return Plan(rows, _choose_gap_factor(violator_count, extra_count))


def _choose_gap_factor(violator_count: int, extra_count: int) -> float:
    return _COARSE_GAP_FACTOR if _EXTRA_ROWS_PER_VIOLATOR_IF_FEW * violator_count > extra_count else _FINE_GAP_FACTOR
