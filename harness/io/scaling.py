"""Feature scaling, x ↦ (x − shift) / scale, fitted on the training rows.

scikit-learn's scalers are not used because a problem's id hashes the scaled values, and theirs differ in the last bits.
They also map a constant column to −1 (MinMaxScaler) or to rounding error (StandardScaler), and are slow to import.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import scipy.sparse as sp

from harness.spec.arrays import Matrix, Vector, to_dense

ScalingMethod: TypeAlias = Literal["none", "standard", "range", "maxabs"]


@dataclass(frozen=True, eq=False)
class Scaling:
    shift: Vector
    scale: Vector

    def transform(self, X: Matrix) -> Matrix:
        """Return (X − shift) / scale. A sparse X stays sparse if `shift` is zero."""
        if sp.issparse(X) and not self.shift.any():
            return sp.csr_array((X.data / self.scale[X.indices], X.indices, X.indptr), shape=X.shape)
        X_scaled = to_dense(X) - self.shift
        X_scaled /= self.scale
        return X_scaled


def fit_scaling(X: Matrix, method: ScalingMethod) -> Scaling:
    """Return the scaling to mean 0 and variance 1 (standard), onto [−1, 1] (range), or by max |x| alone (maxabs)."""
    low, high = to_dense(X.min(axis=0)).ravel(), to_dense(X.max(axis=0)).ravel()
    if method == "maxabs":
        shift, scale = np.zeros_like(low), np.maximum(-low, high)
    elif method == "range":
        shift, scale = low / 2 + high / 2, high / 2 - low / 2
    else:
        mean, variance = compute_column_moments(X)
        # The computed variance of a constant column is rounding error, which must not be scaled up to 1.
        shift, scale = np.where(low == high, low, mean), np.where(low == high, 0, np.sqrt(variance))
    return Scaling(shift, np.where(scale > 0, scale, 1.0))


def compute_column_moments(X: Matrix) -> tuple[Vector, Vector]:
    """Return each column's mean and population variance, computed in two passes and without a dense copy of `X`."""
    n, p = X.shape
    mean = np.asarray(X.sum(axis=0)).ravel() / n
    if sp.issparse(X):
        nonzero_squares = np.bincount(X.indices, (X.data - mean[X.indices]) ** 2, p)
        return mean, (nonzero_squares + (n - np.bincount(X.indices, minlength=p)) * mean**2) / n
    step = 1 + 2**18 // p
    return mean, sum((((X[i : i + step] - mean) ** 2).sum(axis=0) for i in range(0, n, step)), np.zeros(p)) / n
