"""The kernel functions in float64. `kernel(A, B)` returns the matrix of K(a, b) for the rows a of A and b of B."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, TypeAlias

import numpy as np
import scipy.sparse as sp

from harness.spec.arrays import Matrix, Vector, compute_squared_norms, to_dense
from harness.spec.errors import InputError

_MAX_DEGREE = 100
_MIN_DENSE_FRACTION = 0.03  # with at least this fraction of non-zeros, a dense product is faster than a sparse one
# ‖x‖² + ‖z‖² − 2x·z suffers cancellation, so rows with γ‖x‖² above this limit are recomputed from x − z.
RBF_CANCELLATION_LIMIT = 16.0
_EXPONENT_ERROR = 64 * np.finfo(float).eps  # bounds the rounding error of that sum, relative to ‖x‖² + ‖z‖²
_NEGLIGIBLE_EXPONENT = -46.0  # exp(−46) ≈ 1e-20; smaller entries of K need no correct digits
_CDIST_FEATURE_COUNT = 16  # `cdist` computes all rows if the fraction to recompute exceeds feature count / this
_BATCH_ENTRY_COUNT = 2**20  # entries of the differences x − z that are in memory at once


@dataclass(frozen=True)
class Linear:
    """K(x, z) = x·z."""

    name: ClassVar[str] = "linear"

    def __call__(self, A: Matrix, B: Matrix) -> Vector:
        A, B = _convert_operands(A, B)
        return to_dense(A @ B.T)

    def diagonal(self, X: Matrix) -> Vector:
        return compute_squared_norms(X)


@dataclass(frozen=True)
class Polynomial:
    """K(x, z) = (γ x·z + c₀)^degree."""

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0
    name: ClassVar[str] = "poly"

    def __post_init__(self) -> None:
        if not (isinstance(self.degree, Real) and 1 <= self.degree <= _MAX_DEGREE and self.degree == int(self.degree)):
            raise InputError(f"degree must be an integer from 1 to {_MAX_DEGREE}, not {self.degree!r}")
        if not (isinstance(self.coef0, Real) and 0 <= self.coef0 < math.inf):
            raise InputError(f"coef0 must be finite and at least 0, or the problem is not convex; got {self.coef0!r}")
        object.__setattr__(self, "degree", int(self.degree))
        object.__setattr__(self, "gamma", _validate_gamma(self.gamma))
        object.__setattr__(self, "coef0", float(self.coef0))

    def __call__(self, A: Matrix, B: Matrix) -> Vector:
        return self._transform_products(Linear()(A, B))

    def diagonal(self, X: Matrix) -> Vector:
        return self._transform_products(compute_squared_norms(X))

    def _transform_products(self, base: Vector) -> Vector:
        base *= self.gamma
        base += self.coef0
        power = base.copy()
        for _ in range(self.degree - 1):  # many times faster than pow() on each entry
            power *= base
        return power


@dataclass(frozen=True)
class RBF:
    """K(x, z) = exp(−γ‖x − z‖²)."""

    gamma: float
    name: ClassVar[str] = "rbf"

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", _validate_gamma(self.gamma))

    def __call__(self, A: Matrix, B: Matrix) -> Vector:
        exponents = self._compute_exponents(*_convert_operands(A, B))
        return np.exp(exponents, out=exponents)

    def diagonal(self, X: Matrix) -> Vector:
        return np.ones(X.shape[0])

    def _compute_exponents(self, A: Matrix, B: Matrix) -> Vector:
        centre = None if sp.issparse(A) else B.mean(axis=0)
        left, right = (A, B) if centre is None else (A - centre, B - centre)
        left_norms, right_norms = self.gamma * compute_squared_norms(left), self.gamma * compute_squared_norms(right)
        distant_rows = np.flatnonzero(left_norms > RBF_CANCELLATION_LIMIT)
        if centre is not None and len(distant_rows) * _CDIST_FEATURE_COUNT > len(left_norms) * A.shape[1]:
            from scipy.spatial.distance import cdist

            return -self.gamma * cdist(A, B, "sqeuclidean")
        exponents = to_dense((2 * self.gamma * left) @ right.T)
        exponents -= left_norms[:, None]
        exponents -= right_norms
        if len(distant_rows):
            error_bounds = _EXPONENT_ERROR * (left_norms[distant_rows, None] + right_norms)
            rows, columns = np.nonzero(exponents[distant_rows] + error_bounds > _NEGLIGIBLE_EXPONENT)
            batch_size = 1 + _BATCH_ENTRY_COUNT // (A.shape[1] if centre is not None else 1 + A.nnz // A.shape[0])
            for start in range(0, len(rows), batch_size):
                i, j = distant_rows[rows[start : start + batch_size]], columns[start : start + batch_size]
                exponents[i, j] = -self.gamma * compute_squared_norms(A[i] - B[j])
        return exponents


Kernel: TypeAlias = Linear | Polynomial | RBF


def _validate_gamma(gamma: Any) -> float:
    if not (isinstance(gamma, Real) and 0 < float(gamma) < math.inf):
        raise InputError(f"gamma must be finite and above 0, not {gamma!r}")
    return float(gamma)


def _convert_operands(A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
    """Return `A` and `B` both dense or both CSR, whichever multiplies faster."""
    sparse_operands = [M for M in (A, B) if sp.issparse(M)]
    if all(M.nnz >= _MIN_DENSE_FRACTION * M.shape[0] * M.shape[1] for M in sparse_operands):
        return to_dense(A), to_dense(B)
    return sp.csr_array(A, dtype=np.float64), sp.csr_array(B, dtype=np.float64)
