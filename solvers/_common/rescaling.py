"""Problems in which some columns, such as timestamps, are so large that the others are lost to rounding in K."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Concatenate, ParamSpec

import numpy as np
import scipy.sparse as sp

import harness

from .arrays import Matrix, Vector
from .columns import ReducedMatrix, drop_empty_columns
from .infeasibility import normalize_witness
from .validation import validate_solution

_MIN_HUGE_RATIO, _TARGET_RATIO = 1e7, 1e5  # a huge column's scale over the others', before and after shrinking
_MAX_OBJECTIVE_FRACTION = 1e-6
# The distance between the classes' means in any column, over its scale, up to which a linear witness is reliable.
_MAX_COLUMN_DISTANCE = 1e-5
_MAX_SAFE_RATIO = 100.0  # between the scales of columns, from which a polynomial kernel's witness is checked

P = ParamSpec("P")


def solve_rescaled(
    problem: harness.Problem, solve: Callable[[harness.Problem], harness.Solution]
) -> harness.Solution | None:
    """Return the unverified solution that `solve` gives with the huge columns shrunk.

    The weight of such a column is tiny, and so is its share of ½‖w‖². Shrinking the column to `_TARGET_RATIO` times the
    scale of the others keeps that share negligible, so the optimal model hardly changes. The multipliers then need a
    small correction, because Σ α_i y_i x_i = w must hold in the original units.

    Return None if no column is huge, or if their share of the objective turns out not to be negligible.
    """
    if problem.kernel.name != "linear" or problem.C * problem.max_diagonal < _MIN_HUGE_RATIO**2:
        return None
    matrix = drop_empty_columns(problem.X).subtract_mean()
    scales = _compute_column_scales(matrix.X)
    # A column below 1/√C has little effect on the model.
    base_scale = max(scales[scales > 0].min(initial=math.inf), 1 / math.sqrt(problem.C))
    if scales.max() < _MIN_HUGE_RATIO * base_scale:
        return None
    factors = _TARGET_RATIO * base_scale / np.maximum(scales, _TARGET_RATIO * base_scale)
    solution = solve(harness.Problem(matrix.X * factors, problem.y, problem.C))
    assert solution.w is not None and solution.b is not None and solution.alpha is not None
    weights, is_shrunk = solution.w * factors, factors < 1
    if np.square(solution.w[is_shrunk]).sum() > _MAX_OBJECTIVE_FRACTION * (solution.objective or 0.0):
        return None
    columns = matrix.X[:, is_shrunk] * (1 / scales[is_shrunk])
    alpha = _correct_multipliers(problem, solution.alpha, columns, weights[is_shrunk] / scales[is_shrunk])
    w, b = matrix.restore_model(weights, solution.b)
    return replace(solution, w=w, b=b, alpha=alpha)


def confirm_overlap(
    solve: Callable[Concatenate[harness.Problem, float, P], harness.Solution],
) -> Callable[Concatenate[harness.Problem, float, P], harness.Solution]:
    """Make `solve` raise NotSeparable only if the classes also overlap once all columns have one scale.

    A witness's distance is relative to the radius of the data, so a margin in the small columns can go undetected.
    Scaling a column does not change whether the classes are separable, with the linear or a polynomial kernel.
    """

    @functools.wraps(solve)
    def solve_and_confirm(
        problem: harness.Problem, tol: float, /, *args: P.args, **kwargs: P.kwargs
    ) -> harness.Solution:
        try:
            return solve(problem, tol, *args, **kwargs)
        except harness.NotSeparable as error:
            if (normalization := _normalize_if_unreliable(problem, error.witness)) is None:
                raise
            matrix, factors, rescaled_problem = normalization
            try:
                solution = solve(rescaled_problem, tol, *args, **kwargs)
            except harness.NotSeparable:
                raise error from None
        if solution.w is None:
            raise harness.GaveUp(
                "the classes are separable, but by a margin too thin for float64 at these scales; rescale X "
                "(--scale standard), or use a finite C"
            )
        w, b = matrix.restore_model(solution.w * factors, solution.b or 0.0)
        return validate_solution(problem, harness.Solution(w=w, b=b, iterations=solution.iterations), tol)

    return solve_and_confirm


def _normalize_if_unreliable(
    problem: harness.Problem, witness: Vector
) -> tuple[ReducedMatrix, Vector, harness.Problem] | None:
    """Return the reduced matrix, each column's factor, and the scaled problem; None if `witness` is reliable."""
    kernel = problem.kernel
    if isinstance(kernel, harness.RBF):
        return None
    matrix = drop_empty_columns(problem.X)
    if isinstance(kernel, harness.Linear) or kernel.coef0:  # a shift changes a homogeneous polynomial's span
        matrix = matrix.subtract_mean()
    scales = _compute_column_scales(matrix.X)
    factors = 1 / np.where(scales > 0, scales, 1.0)
    if isinstance(kernel, harness.Polynomial):
        is_reliable = factors.max() < _MAX_SAFE_RATIO * factors.min() and problem.max_diagonal < _MAX_SAFE_RATIO**4
        kernel = harness.Polynomial(kernel.degree, 1.0, float(kernel.coef0 > 0))
    else:
        coef = problem.y * normalize_witness(witness, problem.y)
        is_reliable = np.abs(coef @ matrix.X * factors).max() <= _MAX_COLUMN_DISTANCE
    return None if is_reliable else (matrix, factors, harness.Problem(matrix.X * factors, problem.y, math.inf, kernel))


def _compute_column_scales(X: Matrix) -> Vector:
    """Return the largest magnitude in each column."""
    return _to_dense(abs(X).max(axis=0)).ravel()


def _correct_multipliers(problem: harness.Problem, alpha: Vector, columns: Matrix, w: Vector) -> Vector:
    """Make the least change to the free α that gives Σ α_i y_i `columns`_i = `w` and Σ α_i y_i = 0."""
    free = np.flatnonzero((alpha > 0) & (alpha < problem.C))
    coef, system = alpha * problem.y, np.c_[_to_dense(sp.csr_array(columns)[free]), np.ones(len(free))].T
    coef[free] += np.linalg.lstsq(system, np.append(w - coef @ columns, -coef.sum()))[0]
    return np.clip(coef * problem.y, 0, problem.C)


def _to_dense(X: Matrix) -> Vector:
    return X.toarray() if sp.issparse(X) else X
