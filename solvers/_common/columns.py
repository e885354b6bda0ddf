"""Dropping empty columns, and centring. With a free intercept, neither changes the optimum of a linear problem."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from .arrays import Indices, Matrix, Vector


@dataclass(frozen=True)
class ReducedMatrix:
    """`X` is the `kept_columns` (None: all) of a matrix with `feature_count` columns, minus `center` (if any)."""

    X: Matrix
    feature_count: int
    kept_columns: Indices | None = None
    center: Vector | None = None

    def subtract_center(self, center: Vector) -> "ReducedMatrix":
        """Subtract `center` from each row of the uncentred `X`. In sparse data its non-zero columns become full."""
        if not sp.issparse(self.X):
            return replace(self, X=self.X - center, center=center)
        if not center.any():
            return self
        X = self.X - sp.csr_array(np.ones((self.X.shape[0], 1))) @ sp.csr_array(center[None])
        X.sum_duplicates()  # a sparse product leaves its indices unsorted, and the compiled loops need them sorted
        return replace(self, X=X, center=center)

    def subtract_mean(self) -> "ReducedMatrix":
        """Centre every dense column, and each sparse column that is full: only those can be far from the origin."""
        X, (row_count, column_count) = self.X, self.X.shape
        if not sp.issparse(X):
            return self.subtract_center(X.mean(axis=0))
        is_full = np.bincount(X.indices, minlength=column_count) == row_count
        if not is_full.any():
            return self
        return self.subtract_center(is_full * np.bincount(X.indices, X.data, column_count) / row_count)

    def restore_model(self, w: Vector, b: float) -> tuple[Vector, float]:
        """Return the model for the original matrix that has the same decision values as (w, b) on `X`."""
        if self.center is not None:
            b -= float((w * self.center).sum())
        if self.kept_columns is None:
            return w, b
        full_w = np.zeros(self.feature_count)
        full_w[self.kept_columns] = w
        return full_w, b


def drop_empty_columns(X: Matrix) -> ReducedMatrix:
    """Drop the empty columns of a sparse matrix if they are the majority. The values are not copied."""
    row_count, feature_count = X.shape
    if not sp.issparse(X) or feature_count <= X.nnz // 16:
        return ReducedMatrix(X, feature_count)
    is_used = np.zeros(feature_count, bool)
    is_used[X.indices] = is_used[0] = True  # keep at least one column
    kept_columns = np.flatnonzero(is_used)
    if 2 * len(kept_columns) > feature_count:
        return ReducedMatrix(X, feature_count)
    new_indices = np.zeros(feature_count, X.indices.dtype)
    new_indices[kept_columns] = np.arange(len(kept_columns))
    reduced_X = sp.csr_array((X.data, new_indices[X.indices], X.indptr), shape=(row_count, len(kept_columns)))
    return ReducedMatrix(reduced_X, feature_count, kept_columns)
