"""The dual in OSQP's form: minimise ½ xᵀPx + qᵀx subject to l ≤ Ax ≤ u, where x starts with α / alpha_scale.

Soft margin: minimise ½ αᵀQα − Σ α_i subject to Σ α_i y_i = 0 and 0 ≤ α ≤ C.
Hard margin: the same dual with α normalised, which is the minimum distance between the classes' convex hulls
(Bennett and Bredensteiner, 2000). It stays bounded when the classes overlap, and its solution is then the witness.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from .arrays import Vector
from .feature_space import FeatureSpace, GramMatrix
from .kernel_factor import factorize_kernel

# ADMM only penalises an equality. With this weight the equalities hold almost exactly after each step.
_EQUALITY_WEIGHT = 30.0
# A factor with fewer columns than this fraction of its rows is cheaper than K.
_MAX_RANK_FRACTION = 0.45


@dataclass(frozen=True)
class DualQP:
    """The first n rows of A are the box constraints. `iteration_cost` estimates the entries in the KKT factor."""

    P: Any
    q: Vector
    A: Any
    lower: Vector
    upper: Vector
    iteration_cost: int


def build_dual_qp(space: FeatureSpace, y: Vector, C: float, alpha_scale: float, kernel_tol: float) -> DualQP:
    """Build the QP. Kernel values below `kernel_tol` may be dropped."""
    n = len(y)
    F = _find_low_rank_factor(space, kernel_tol) if isinstance(space, GramMatrix) else space.X
    equalities = _EQUALITY_WEIGHT * (np.array([y > 0, y < 0], dtype=float) if C == math.inf else y[None])
    right_sides = np.full(len(equalities), _EQUALITY_WEIGHT if C == math.inf else 0.0)
    box_indices, (i, j) = np.arange(n), np.nonzero(equalities)
    values, rows, columns = [np.ones(n), equalities[i, j]], [box_indices, n + i], [box_indices, j]
    if F is None:
        assert isinstance(space, GramMatrix)
        p, P = 0, _build_upper_triangle(space.K, y, alpha_scale, kernel_tol)
        factor_size = P.nnz
    else:  # add the variables v = √alpha_scale Σ x_i y_i F_i, so that xᵀQx is ‖v‖²
        G, p, first_row = sp.coo_array(F), F.shape[1], n + len(equalities)
        v_indices = np.arange(p)
        values += [G.data * (_EQUALITY_WEIGHT * math.sqrt(alpha_scale) * y)[G.row], np.full(p, -_EQUALITY_WEIGHT)]
        rows += [first_row + G.col, first_row + v_indices]
        columns += [G.row, n + v_indices]
        P = sp.csc_matrix((np.ones(p), n + v_indices, np.concatenate([np.zeros(n, int), np.arange(p + 1)])))
        factor_size = G.nnz + min(n, p) ** 2 // 2
    A = sp.csc_matrix((np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))))
    q = np.concatenate([np.full(n, 0.0 if C == math.inf else -1.0), np.zeros(p)])
    lower = np.concatenate([np.zeros(n), right_sides, np.zeros(p)])
    upper = np.concatenate([np.full(n, C / alpha_scale), right_sides, np.zeros(p)])
    return DualQP(P, q, A, lower, upper, factor_size + 15 * n)


def _find_low_rank_factor(gram: GramMatrix, kernel_tol: float) -> Vector | None:
    """Return a factor of K, or None if its rank is too high for it to be cheaper than K."""
    if gram.rows is not None:  # wide data is seldom of low rank
        return None
    for step in (2, 1):  # half of the rows show most kernels to be of high rank, at an eighth of the cost
        F = factorize_kernel(gram.K[::step, ::step], kernel_tol).F
        if F.shape[1] >= _MAX_RANK_FRACTION * len(gram.K):
            return None
    return F


def _build_upper_triangle(K: Vector, y: Vector, alpha_scale: float, kernel_tol: float) -> Any:
    n = len(y)
    # K is symmetric, so its lower triangle row by row is its upper triangle column by column.
    is_stored = np.tri(n, dtype=bool) & (np.abs(K) > kernel_tol / n)
    counts = is_stored.sum(axis=1)
    rows = np.broadcast_to(np.arange(n, dtype=np.int32), K.shape)[is_stored]
    values = K[is_stored] * y[rows] * np.repeat(alpha_scale * y, counts)
    return sp.csc_matrix((values, rows, np.concatenate([[0], counts.cumsum()])), shape=K.shape)
