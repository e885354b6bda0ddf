"""Drops empty columns and centres distant ones. Neither changes the optimum, because the intercept is free."""

from dataclasses import dataclass

import numpy as np

import harness

from .._common.arrays import Indices, Vector
from .._common.columns import ReducedMatrix, drop_empty_columns
from .._common.validation import Candidate, validate_candidate
from .duality_gap import ObjectiveBounds
from .packed_matrix import PackedMatrix, compute_dot

_MAX_SAMPLE_ROWS = 128  # from which the columns' means and variances are estimated
_MAX_MEAN_DEVIATIONS = 20.0  # a column is centred if its mean is more standard deviations than this from the origin


@dataclass(frozen=True)
class PreprocessedProblem:
    """`matrix` holds `reduced_matrix.X` for the compiled loops. `variance` estimates the mean ‖x − x̄‖²."""

    problem: harness.Problem
    reduced_matrix: ReducedMatrix
    matrix: PackedMatrix
    variance: float

    def build_solution(self, bounds: ObjectiveBounds, iterations: int) -> harness.Solution:
        """Return the best model and multipliers in `bounds`, validated and in the problem's original coordinates."""
        w, b = self.reduced_matrix.restore_model(bounds.z[:-1], float(bounds.z[-1]))
        objective = bounds.upper if np.isfinite(bounds.upper) else None
        solution = harness.Solution(w=w, b=b, alpha=bounds.alpha, objective=objective, iterations=iterations)
        candidate = Candidate(solution, bounds.upper, bounds.lower, bounds.margins, uses_gram=False)
        return validate_candidate(self.problem, candidate, bounds.tol)


def preprocess_problem(problem: harness.Problem) -> PreprocessedProblem:
    """Drop the empty columns if they are many, and centre those far from the origin. Most data is not copied."""
    reduced_matrix = drop_empty_columns(problem.X)
    matrix = PackedMatrix(reduced_matrix.X, problem.y)
    sample = sample_indices(matrix.n, min(_MAX_SAMPLE_ROWS, max(16, matrix.n // 8)))
    means, variances = _compute_mean_and_variance(matrix, sample)
    is_distant = means**2 > _MAX_MEAN_DEVIATIONS**2 * variances
    if compute_dot(distant_means := means[is_distant], distant_means) > 4 * variances.sum():
        # A distant column has few or no zeros, so sparse rows stay sparse.
        reduced_matrix = reduced_matrix.subtract_center(np.where(is_distant, means, 0.0))
        matrix = PackedMatrix(reduced_matrix.X, problem.y)
        _, variances = _compute_mean_and_variance(matrix, sample)
    variance = variances.sum() or _compute_mean_and_variance(matrix, matrix.all_indices)[1].sum() or 1.0
    return PreprocessedProblem(problem, reduced_matrix, matrix, float(variance))


def sample_indices(n: int, count: int) -> Indices:
    """Return about `count` of n indices, ascending. Golden-ratio offsets avoid aliasing with a period in the data."""
    if count >= n:
        return np.arange(n)
    steps = np.arange(count)
    return ((steps + steps * 0.6180339887498949 % 1) * (n / count)).astype(np.int64)


def _compute_mean_and_variance(matrix: PackedMatrix, indices: Indices) -> tuple[Vector, Vector]:
    means, variances = matrix.compute_moments(indices)
    means /= len(indices)
    variances /= len(indices)
    variances -= means**2
    return means, np.maximum(variances, 0, out=variances)
