"""Selects the rows of a subproblem."""

import numpy as np

from .._common.jit import FLOAT, INDICES, MATRIX
from .compilation import Array, compile_for
from .kernel.gram import GramOperator
from .state import COEF, GRADIENT, HIGH, LOW, find_free_rows


def select_neighbors(gram: GramOperator, row_ids: Array, state: Array, b: float, count: int) -> Array:
    """Return the `count` free rows that are nearest to the free row with the largest violation.

    Weight must move between close rows long before their gradients show it, and it can only do so within a block.
    """
    free_rows = find_free_rows(state)
    if len(free_rows) <= count:
        return free_rows
    free_ids = row_ids[free_rows]
    seed_id = free_ids[[np.abs(state[GRADIENT, free_rows] - b).argmax()]]
    kernel_row = gram.multiply(seed_id, np.ones((1, 1)), free_ids)[0]
    return free_rows[_find_top_k(kernel_row / (gram.norms[seed_id] * gram.norms[free_ids] + 1e-300), count)]


def select_working_set(state: Array, b: float, size: int, required_rows: Array, row_ids: Array | None = None) -> Array:
    """Return `size` sorted rows: `required_rows`, then those that violate the KKT conditions most, or nearly do.

    If `row_ids` is given, violators are sampled by a hash of their ids instead of by their violation.
    A step increases one coefficient and decreases another, so each direction gets a minimum number of rows.
    """
    scores, directions = _score_rows(state, b, required_rows, required_rows[:0] if row_ids is None else row_ids)
    rows, quota = _find_top_k(scores, size), max(1, (size - len(required_rows)) // 4)
    for sign in (1, -1):
        if np.count_nonzero(directions[rows] == sign) < quota and len(candidates := np.flatnonzero(directions == sign)):
            scores[candidates[_find_top_k(scores[candidates], min(quota, len(candidates)))]] = 1e300
            rows = _find_top_k(scores, size)
    return rows


def _find_top_k(scores: Array, k: int) -> Array:
    rows = np.flatnonzero(scores >= np.partition(scores, -k)[-k])  # several times faster than argpartition
    return rows if len(rows) == k else np.sort(rows[np.argpartition(scores[rows], -k)[-k:]])


@compile_for((MATRIX, FLOAT, INDICES, INDICES))
def _score_rows(state: Array, b: float, required_rows: Array, row_ids: Array) -> tuple[Array, Array]:
    """Return each row's violation, and its direction: 1 (up) or −1 (down). A jitter turns ties into an even sample."""
    scores, directions = np.empty(state.shape[1], np.float64), np.empty(state.shape[1], np.int8)
    for i in range(len(scores)):
        residual = (state[GRADIENT, i] - b) * (1 + 1e-14 * ((i * 2654435761) & 0xFFFFFFFF))
        is_up = (state[COEF, i] < state[HIGH, i]) & ((residual > 0) | (state[COEF, i] <= state[LOW, i]))
        scores[i], directions[i] = residual if is_up else -residual, 1 if is_up else -1
    min_score = 0.0  # ties on the margin violate only by rounding, and must not displace the true violators
    for i in range(len(row_ids)):
        min_score = max(min_score, 1e-3 * scores[i])
    for i in range(len(row_ids)):
        random_key = 2.0 + (((row_ids[i] + 977 * len(required_rows)) * 2654435761) & 0xFFFFFFFF)
        scores[i] = min_score * random_key if scores[i] > min_score else scores[i]
    for i in required_rows:
        scores[i], directions[i] = np.inf, 0
    return scores, directions
