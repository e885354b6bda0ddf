"""When a level or a block stops iterating."""

import math
from typing import NamedTuple

from numba import types

from .compilation import Array
from .state import OptimalityStats, compute_stats


class StopCriteria(NamedTuple):
    """Iteration stops on reaching either `violation` or `gap`."""

    violation: float
    gap: float
    # The target margin is 1 + overshoot. A margin below 1 costs C − α and one above only α, so the gap closes sooner.
    overshoot: float
    tol: float = 0.0  # at the top level, the only one that knows D, `tol` × D replaces `gap`


STOP_CRITERIA = types.NamedUniTuple(types.float64, 4, StopCriteria)


class ProgressMonitor:
    """Stops a level when it meets its criteria, or when neither its gap nor its violation decreases any more."""

    def __init__(self, state: Array, criteria: StopCriteria, max_block_size: int) -> None:
        self._state, self._criteria = state, criteria
        # The smaller the blocks, the more iterations one pass over the rows takes.
        self._max_stall_count = 8 + state.shape[1] // min(128, max_block_size // 8 + 1)
        self._min_violation, self._min_gap, self._stall_count = math.inf, math.inf, 0

    def check_progress(self) -> OptimalityStats | None:
        """Return the state's statistics if another iteration is needed, and otherwise None."""
        criteria = self._criteria
        stats = OptimalityStats(*compute_stats(self._state, criteria.overshoot))
        if criteria.tol:
            target_gap = max(0.0, criteria.tol * stats.dual - criteria.overshoot * stats.free_alpha_sum)
            criteria = self._criteria = criteria._replace(gap=target_gap)
        is_stalled = self._stall_count >= self._max_stall_count
        if is_stalled or not (stats.violation > criteria.violation and stats.gap > criteria.gap):
            return None
        self._stall_count += 1
        if stats.violation < 0.9 * self._min_violation or stats.gap < 0.9 * self._min_gap:
            self._min_violation = min(self._min_violation, stats.violation)
            self._min_gap, self._stall_count = min(self._min_gap, stats.gap), 0
        return stats

    def derive_criteria(self, substate: Array, gap_factor: float) -> StopCriteria:
        """Return criteria that multiply a subproblem's gap by `gap_factor`, but not far below this level's target."""
        criteria = self._criteria
        current_gap = OptimalityStats(*compute_stats(substate, criteria.overshoot)).gap
        gap = min(0.5 * current_gap, max(gap_factor * current_gap, 0.85 * criteria.gap))
        # At α = 0, D is unknown; at a violation of `overshoot`, the gap is within the tolerance.
        return StopCriteria(0.5 * criteria.violation if gap else criteria.overshoot, gap, criteria.overshoot)
