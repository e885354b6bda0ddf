"""Explicit features for a kernel: a pivoted Cholesky factor of its Gram matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from .arrays import Indices, Vector


@dataclass(frozen=True)
class KernelFactor:
    """K ≈ F Fᵀ. The rows `pivots` of F form a lower triangle, and are reproduced exactly."""

    F: Vector
    pivots: Indices

    def compute_coefficients(self, w: Vector) -> Vector:
        """Return the coefficients, non-zero only at `pivots`, of the model whose scores are F w."""
        coef = np.zeros(len(self.F))
        if len(self.pivots):
            coef[self.pivots] = solve_triangular(self.F[self.pivots], w, trans="T", lower=True, check_finite=False)
        return coef


def factorize_kernel(K: Vector, max_residual: float) -> KernelFactor:
    """Add pivots until every row is within √max_residual, or within its own rounding error, of their span."""
    n, diagonal = len(K), K.diagonal()
    # Scale each row's threshold to 1. A single threshold for all rows would lose a polynomial kernel's short rows.
    thresholds = np.sqrt(np.maximum(8 * np.finfo(float).eps * np.sqrt(n) * diagonal, max(max_residual, 1e-300)))
    scaled_K = K / thresholds
    scaled_K /= thresholds[:, None]
    L, order, rank, _ = lapack.dpstrf(scaled_K.T, tol=1.0, lower=True, overwrite_a=True)
    rank = rank if L[0, 0] >= 1 else 0  # LAPACK takes the first pivot however small it is
    order = order.astype(np.intp) - 1
    F = np.zeros((n, max(rank, 1)))
    F[order, :rank] = np.tril(L[:, :rank])
    F *= thresholds[:, None]
    # Entries this small change K by less than `max_residual`. For a narrow RBF kernel, they are nearly all of F.
    F[np.abs(F) < (thresholds**2 / np.sqrt(n * np.maximum(diagonal, thresholds**2)))[:, None]] = 0
    return KernelFactor(F, order[:rank])
