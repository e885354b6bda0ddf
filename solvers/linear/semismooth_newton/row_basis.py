"""n rows span at most n dimensions, so wide data is solved in the coordinates of a basis of its rows."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpstrf

from ..._common.arrays import Vector
from ..packed_matrix import PackedMatrix

ModelRestorer = Callable[[Vector], Vector]  # maps a model in the basis to the original coordinates


def reduce_by_cholesky(matrix: PackedMatrix) -> tuple[PackedMatrix, ModelRestorer]:
    """Use a pivoted Cholesky factor of X Xᵀ. This is fast, but loses components below 1e-8 of the largest row norm."""
    gram = (matrix.X @ matrix.X.T).toarray().T if matrix.is_sparse else dsyrk(1.0, matrix.X.T, trans=1)
    factor, pivots, rank, _ = dpstrf(gram, overwrite_a=1)
    rank, order = max(rank, 1), pivots.astype(np.int64) - 1
    narrow_X, basis = np.empty((matrix.n, rank)), order[:rank]
    narrow_X[order] = np.triu(factor[:rank]).T

    def restore_model(z: Vector) -> Vector:
        coef = solve_triangular(factor[:rank, :rank], z[:-1], check_finite=False) if z[:-1].any() else z[:-1]
        full_z = matrix.combine_rows(coef * matrix.y[basis], basis)
        full_z[-1] = z[-1]
        return full_z

    return PackedMatrix(narrow_X, matrix.y), restore_model


def reduce_by_qr(matrix: PackedMatrix) -> tuple[PackedMatrix, ModelRestorer]:
    """Use Xᵀ = Q R. This takes several times as long, but stays accurate for small columns beside huge ones."""
    Q, R = qr((matrix.X.toarray() if matrix.is_sparse else matrix.X).T, mode="economic", check_finite=False)
    return PackedMatrix(np.ascontiguousarray(R.T), matrix.y), lambda z: np.append(Q @ z[:-1], z[-1])
