"""Incremental subgradient descent on Σ max(0, 1 − y_i f(x_i)) + ‖w‖² / 2C.

An epoch multiplies w by 1 − rate, which is the regulariser's step, then visits the rows in a random order. A row with a
loss takes a step of rate × C along its subgradient, truncated where its loss reaches 0 (Asi and Duchi, 2019). The rate
falls to 0 over a cycle of epochs. Each cycle is as long as all before it, and yields the mean of its last iterates.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import harness

from .._common.arrays import Vector, pack_rows
from .._common.feature_space import GramMatrix, build_feature_space, compute_centering_terms
from .._common.incumbent import Incumbent
from .epochs import run_epochs

_MAX_GRAM_ROWS = 10_000
# The default budget is about this many multiplications, clipped to this range of epochs.
_BUDGET_OPERATIONS, _MIN_EPOCHS, _MAX_EPOCHS = 4e8, 512, 65_536
# A shorter cycle would take less time than evaluating its model does.
_MIN_CYCLE_OPERATIONS = 3e5
# The intercept moves like the weight of a constant feature whose square is this fraction of the rows' variance.
_INTERCEPT_VARIANCE_FRACTION = 0.05
_AVERAGED_EPOCH_FRACTION = 0.15


def solve(problem: harness.Problem, tol: float, seed: int, max_epochs: int) -> Iterator[harness.Solution]:
    space = build_feature_space(problem, _MAX_GRAM_ROWS)
    y, C, n = problem.y, problem.C, len(problem.y)
    mean_dots, squared_distances = compute_centering_terms(space)
    variance = float(squared_distances.mean()) or 1.0
    matrix, is_gram = (space.K, True) if isinstance(space, GramMatrix) else (space.X, False)
    packed_rows, epoch_cost = pack_rows(matrix), matrix.size + 20 * n
    max_epochs = max_epochs or 1 << int(math.log2(min(max(_BUDGET_OPERATIONS / epoch_cost, _MIN_EPOCHS), _MAX_EPOCHS)))
    min_cycle_length = 1 << int(math.log2(max(_MIN_CYCLE_OPERATIONS / epoch_cost, 1)))
    incumbent, rng = Incumbent(problem, space), np.random.default_rng(seed)
    row_sum, coef, b = np.zeros(matrix.shape[1]), np.zeros(n), 0.0
    epoch_count, loss_fraction = 0, 1.0
    while epoch_count < max_epochs:
        cycle_length = min(max(epoch_count, min_cycle_length), max_epochs - epoch_count)
        burn_in, coef_total = int((1 - _AVERAGED_EPOCH_FRACTION) * cycle_length), np.zeros(n)
        rates, previous_primal = _compute_rates(cycle_length, C * variance * loss_fraction**2), incumbent.primal
        b = run_epochs(
            *packed_rows, is_gram, y, mean_dots, squared_distances, C, _INTERCEPT_VARIANCE_FRACTION * variance, rates,
            burn_in, b, row_sum, coef, coef_total, rng.integers(2**63, dtype=np.uint64),
        )  # fmt: skip
        epoch_count += cycle_length
        mean_coef = coef_total / (cycle_length - burn_in)
        incumbent.update_model(space.combine_rows(mean_coef - mean_coef.mean()))
        if previous_primal - incumbent.primal <= 100 * tol * incumbent.primal:  # only then can the gap be near `tol`
            incumbent.update_alpha(mean_coef * y)
        if incumbent.gap <= tol or epoch_count == max_epochs:
            break
        # This α is good enough for the stopping test, but too inexact to return unless it has met `tol`.
        yield replace(incumbent.build_solution(epoch_count), alpha=None)
        assert incumbent.model is not None
        loss_fraction = max(1 - space.compute_squared_norm(incumbent.model) / 2 / incumbent.primal, 1e-6)
    solution = incumbent.build_final_solution(tol, epoch_count)
    yield solution if solution.converged else replace(solution, alpha=None)


def _compute_rates(cycle_length: int, margin_change: float) -> Vector:
    """Return one cycle's rates. `margin_change` estimates how far a step at rate 1 moves its own row's margin.

    The caller lowers it if the loss is a small fraction of the objective, because nearly all steps are then truncated.
    """
    max_rate = min(16 / (cycle_length + 32), 2 / (max(margin_change, 1e-300) * cycle_length**0.25))
    return max_rate * (1 - (np.arange(cycle_length) + 0.5) / cycle_length) ** 3
