"""A problem's rows in feature space, stored either explicitly or as their Gram matrix.

A `model` is a vector: w for a CenteredMatrix, and one coefficient for each row for a GramMatrix.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

import harness

from .arrays import Indices, Matrix, Vector
from .columns import ReducedMatrix, drop_empty_columns
from .objectives import RELATIVE_ROUNDING_ERROR
from .size_limits import check_gram_size


class CenteredMatrix:
    """The rows of a linear problem. With `should_center`, they are centred and their empty columns are dropped."""

    def __init__(self, X: Matrix, *, should_center: bool = True) -> None:
        self.reduced_matrix = drop_empty_columns(X).subtract_mean() if should_center else ReducedMatrix(X, X.shape[1])
        self.X = self.reduced_matrix.X

    @cached_property
    def diagonal(self) -> Vector:
        if sp.issparse(self.X):
            return self.X.power(2) @ np.ones(self.X.shape[1])
        return np.einsum("ij,ij->i", self.X, self.X)

    @cached_property
    def column_norms(self) -> Vector:
        if sp.issparse(self.X):
            return np.sqrt(np.bincount(self.X.indices, self.X.data**2, self.X.shape[1]))
        return np.sqrt(np.einsum("ij,ij->j", self.X, self.X))

    def combine_rows(self, coef: Vector) -> Vector:
        """Return the model Σ coef_i φ(x_i)."""
        return self.X.T @ coef

    def compute_scores(self, model: Vector) -> Vector:
        return self.X @ model

    def compute_squared_norm(self, model: Vector, scores: Vector | None = None) -> float:
        return float(model @ model)

    def compute_error_bounds(self, model: Vector) -> tuple[float, float]:
        """Return bounds on the rounding error of any row's score, and of ‖w‖²."""
        offsets = 0.0 if self.reduced_matrix.center is None else np.abs(self.reduced_matrix.center)
        return RELATIVE_ROUNDING_ERROR * float((self.column_norms + offsets) @ np.abs(model)), 0.0

    def compute_kernel_block(self, indices: Indices) -> Vector:
        rows = self.X[indices]
        return harness.Linear()(rows, rows)

    def to_solution_fields(self, model: Vector, b: float) -> dict[str, Any]:
        """Return the model as keyword arguments of Solution, in the problem's original coordinates."""
        return dict(zip(("w", "b"), self.reduced_matrix.restore_model(model, b), strict=True))


@dataclass(frozen=True)
class GramMatrix:
    """The whole kernel matrix, with the `rows` that it was computed from if the kernel is linear."""

    K: Vector
    diagonal: Vector
    rows: CenteredMatrix | None = None

    def combine_rows(self, coef: Vector) -> Vector:
        return coef

    def compute_scores(self, model: Vector) -> Vector:
        return self.K @ model

    def compute_squared_norm(self, model: Vector, scores: Vector | None = None) -> float:
        return max(float(model @ (self.compute_scores(model) if scores is None else scores)), 0.0)

    def compute_error_bounds(self, model: Vector) -> tuple[float, float]:
        row_norms = np.sqrt(self.diagonal)
        max_norm = float(row_norms @ np.abs(model))
        norm_error = RELATIVE_ROUNDING_ERROR * max_norm
        return norm_error * float(row_norms.max()), norm_error * max_norm

    def compute_kernel_block(self, indices: Indices) -> Vector:
        return self.K[np.ix_(indices, indices)]

    def to_solution_fields(self, model: Vector, b: float) -> dict[str, Any]:
        rows = self.rows
        return {"coef": model, "b": b} if rows is None else rows.to_solution_fields(rows.combine_rows(model), b)


FeatureSpace: TypeAlias = CenteredMatrix | GramMatrix


def build_feature_space(problem: harness.Problem, max_gram_rows: int) -> FeatureSpace:
    """Return the smaller of the two representations, but no Gram matrix of more than `max_gram_rows` rows."""
    check_gram_size(problem, max_gram_rows)
    X, n = problem.X, len(problem.y)
    if problem.kernel.name != "linear":
        K = problem.kernel(X, X)
        return GramMatrix(K, K.diagonal().copy())
    if n > max_gram_rows or X.size <= n * n:  # a sparse matrix's size counts its stored entries
        return CenteredMatrix(X)
    rows, K = CenteredMatrix(X, should_center=False), problem.kernel(X, X)
    if K.mean() > 0.9 * K.diagonal().mean():  # the mean row costs K at least one digit, so centring is worth a copy
        rows = CenteredMatrix(X)
        K = problem.kernel(rows.X, rows.X)
    return GramMatrix(K, K.diagonal().copy(), rows)


def compute_centering_terms(space: FeatureSpace) -> tuple[Vector, Vector]:
    """Return φ(x_i)·μ and ‖φ(x_i) − μ‖² for each row, where μ is the mean row."""
    n = len(space.diagonal)
    mean_dots = space.compute_scores(space.combine_rows(np.full(n, 1 / n)))
    return mean_dots, np.maximum(space.diagonal - 2 * mean_dots + mean_dots.mean(), 0.0)


def compute_variance(space: FeatureSpace) -> float:
    """Return the mean ‖φ(x_i) − μ‖², or 1 if it is 0."""
    return float(compute_centering_terms(space)[1].mean()) or 1.0
